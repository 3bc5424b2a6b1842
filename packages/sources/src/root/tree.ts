import type { Context } from "@mixfit/core";
import { createDataView, validateBufferLength, type FileBytes } from "../bytes.ts";
import { countElements, createFixedListPage, ListPage } from "../binary/lists.ts";
import type { Page, PagedFile, StoredColumn } from "../binary/paged.ts";
import { decodeScalars, gatherBytes, getScalarSize, type Scalar } from "../binary/scalars.ts";
import { jsroot } from "#jsroot";
import { registerLeafStreamers } from "./leaf-streamers.ts";
import type { Basket, Branch, Leaf, RootFile, Tree } from "./objects.ts";
import { type CompressedRecord, decompressRecords } from "./decompress.ts";

registerLeafStreamers();

interface LeafFormat {
  readonly kind?: Scalar | "string";
  readonly shape?: readonly number[];
  /** Set for a jagged leaf: the bytes that precede the elements of each entry. */
  readonly headerBytes?: number;
}

interface TreeColumn extends StoredColumn, LeafFormat {
  readonly branch: Branch;
  /** This leaf's byte offset in each entry of a leaf list, and the size of an entry. */
  readonly offset: number;
  readonly stride: number;
}

const LEAF_SCALARS: Readonly<Record<string, readonly Scalar[]>> = {
  TLeafO: ["b1"],
  TLeafB: ["i1", "u1"],
  TLeafS: ["i2", "u2"],
  TLeafI: ["i4", "u4"],
  TLeafL: ["i8", "u8"],
  TLeafG: ["i8", "u8"],
  TLeafF: ["f4"],
  TLeafD: ["f8"],
};
/** The members of a split class, by TStreamerInfo's type number. */
const MEMBER_KINDS: Readonly<Record<number, TreeColumn["kind"]>> = {
  1: "i1",
  2: "i2",
  3: "i4",
  4: "i8",
  5: "f4",
  6: "i4",
  8: "f8",
  11: "u1",
  12: "u2",
  13: "u4",
  14: "u8",
  16: "i8",
  17: "u8",
  18: "b1",
  65: "string",
};

/** The element types of a `vector` or an `RVec`, as ROOT normalises their names. */
const ELEMENT_SCALARS: ReadonlyMap<string, Scalar> = new Map(
  Object.entries({
    b1: ["bool"],
    i1: ["char"],
    u1: ["unsigned char"],
    i2: ["short"],
    u2: ["unsigned short"],
    i4: ["int"],
    u4: ["unsigned int"],
    i8: ["long", "long long", "Long64_t"],
    u8: ["unsigned long", "unsigned long long", "ULong64_t"],
    f4: ["float"],
    f8: ["double"],
  }).flatMap(([scalar, names]) => names.map((name) => [name, scalar as Scalar] as const)),
);
const VECTOR_CLASS = /^(?:vector|ROOT::VecOps::RVec)<([\w ]+)(?:,.*Allocator<.*)?>$/;
/** A byte count, a class version and the number of elements. */
const VECTOR_HEADER_BYTES = 10;
/** The `fType` of a member of the objects in a TClonesArray, and in an STL collection. */
const COLLECTION_MEMBER_TYPES = [31, 41];
/** TStreamerInfo's kOffsetL, which it adds to the type number of a fixed-size array. */
const ARRAY_TYPE_OFFSET = 20;

/** From the leaf's title, as in `pos[3][2]`. */
function getLeafShape({ fTitle, fLen }: Leaf): number[] {
  const shape = Array.from(fTitle.matchAll(/\[(\d+)\]/g), ([, length]) => Number(length));
  return shape.length > 0 && countElements(shape) === fLen ? shape : [fLen];
}

function getMemberFormat(leaf: Leaf, { fClassName = "", fType = 0, fStreamerType = 0, fID = -1 }: Branch): LeafFormat {
  if (fClassName === "string") return { kind: "string" };
  const elementType = fID < 0 ? VECTOR_CLASS.exec(fClassName)?.[1] : undefined;
  if (elementType) return { kind: ELEMENT_SCALARS.get(elementType), headerBytes: VECTOR_HEADER_BYTES };
  const isArray = fStreamerType > ARRAY_TYPE_OFFSET && fStreamerType < 2 * ARRAY_TYPE_OFFSET;
  const kind = MEMBER_KINDS[fStreamerType - (isArray ? ARRAY_TYPE_OFFSET : 0)];
  if (COLLECTION_MEMBER_TYPES.includes(fType)) return isArray || kind === "string" ? {} : { kind, headerBytes: 0 };
  if (fType !== 0 || leaf.fLeafCount) return {};
  return { kind, shape: isArray ? getLeafShape(leaf) : undefined };
}

/** It has no `kind` if the leaf cannot be read. */
function getLeafFormat(leaf: Leaf, branch: Branch): LeafFormat {
  if (branch.fFileName) return {};
  if (branch._typename === "TBranchElement") return getMemberFormat(leaf, branch);
  const leaves = branch.fLeaves.arr;
  const kind = LEAF_SCALARS[leaf._typename]?.at(leaf.fIsUnsigned ? -1 : 0);
  if (leaves.some(({ fLeafCount }) => fLeafCount))
    return leaves.length === 1 && leaf.fLen === 1 ? { kind, headerBytes: 0 } : {};
  if (leaves.some(({ _typename }) => _typename === "TLeafC")) return leaves.length === 1 ? { kind: "string" } : {};
  return { kind, shape: leaf.fLen === 1 ? undefined : getLeafShape(leaf) };
}

/** ROOT prefixes a split member with its top-level branch only if that branch's name ends in a dot. */
function getColumnName(leaf: Leaf, branch: Branch, topBranch: Branch): string {
  const prefix = topBranch.fName.replace(/\.?$/, ".");
  const name = branch.fName.replace(/(?:\[\d+\])+$/, (dimensions) => (leaf.fLen > 1 ? "" : dimensions));
  const path = branch === topBranch || name.startsWith(prefix) ? name : prefix + name;
  return branch.fLeaves.arr.length > 1 ? path.replace(/\.?$/, ".") + leaf.fName : path;
}

function listBranchColumns(branch: Branch, topBranch: Branch): TreeColumn[] {
  if (branch.fBranches.arr.length > 0)
    return branch.fBranches.arr.flatMap((child) => listBranchColumns(child, topBranch));
  const leaves = branch.fLeaves.arr;
  const sumLeafBytes = (subset: readonly Leaf[]): number =>
    subset.reduce((total, leaf) => total + leaf.fLen * leaf.fLenType, 0);
  return leaves.map((leaf, index) => {
    const format = getLeafFormat(leaf, branch);
    const { kind, shape, headerBytes } = format;
    const isList = kind !== undefined && (shape ?? headerBytes) !== undefined;
    return {
      ...format,
      name: getColumnName(leaf, branch, topBranch),
      type: kind === "string" ? "text" : kind && !isList ? "number" : "other",
      isList,
      shape: isList ? shape : undefined,
      branch,
      offset: sumLeafBytes(leaves.slice(0, index)),
      stride: leaves.length > 1 ? sumLeafBytes(leaves) : Number(kind?.[1]) * countElements(shape ?? []),
    };
  });
}

/** For a basket with no table of entries. A length of 255 means that the next four bytes hold the length. */
function readConsecutiveStrings(content: Buffer, count: number): string[] {
  let end = 0;
  const strings = Array.from({ length: count }, () => {
    const isLong = content[end] === 255;
    const start = end + (isLong ? 5 : 1);
    end = start + (isLong ? content.readUInt32BE(end + 1) : content.readUInt8(end));
    return content.toString("utf8", start, end);
  });
  if (end !== content.length) throw new Error("a basket's length does not match its entries");
  return strings;
}

/** The offset in `content` of the start of `entry`, from the basket's table of entries. */
function getEntryOffset(content: Buffer, { fNevBuf, fLast, fKeylen, fEntryOffset }: Basket, entry: number): number {
  if (entry === fNevBuf) return fLast - fKeylen;
  return (fEntryOffset?.[entry] ?? content.readInt32BE(fLast - fKeylen + 4 + 4 * entry)) - fKeylen;
}

function decodeJaggedBasket(content: Buffer, basket: Basket, scalar: Scalar, headerBytes: number): ListPage {
  const size = getScalarSize(scalar);
  const lengths = new Float64Array(validateBufferLength(8 * basket.fNevBuf) / 8);
  let end = getEntryOffset(content, basket, 0);
  // The elements are moved together in a copy, since an embedded basket is decoded again at each read.
  const elements = Buffer.allocUnsafeSlow(content.length);
  let byteCount = 0;
  for (let entry = 0; entry < lengths.length; entry++) {
    let offset = end + headerBytes;
    end = getEntryOffset(content, basket, entry + 1);
    lengths[entry] = (end - offset) / size;
    if (offset < 0 || end > content.length || (headerBytes > 0 && content.readUInt32BE(offset - 4) !== lengths[entry]))
      throw new Error("a basket's length does not match its entries");
    while (offset < end) elements[byteCount++] = content[offset++];
  }
  return new ListPage(lengths, decodeScalars(createDataView(elements), scalar, false, byteCount / size));
}

/** Each string follows its length, but only the table of entries is right for empty ones and for uproot's. */
function decodeStrings(content: Buffer, basket: Basket): string[] {
  const { fNevBuf, fLast, fKeylen, fEntryOffset } = basket;
  if (!fEntryOffset && content.length < fLast - fKeylen + 4) return readConsecutiveStrings(content, fNevBuf);
  return Array.from({ length: fNevBuf }, (_, entry) => {
    const start = getEntryOffset(content, basket, entry);
    return content.toString(
      "utf8",
      start + (content[start] === 255 ? 5 : 1),
      getEntryOffset(content, basket, entry + 1),
    );
  });
}

function decodeBasket(content: Buffer, basket: Basket, { kind, offset, stride, shape, headerBytes }: TreeColumn): Page {
  if (headerBytes !== undefined) return decodeJaggedBasket(content, basket, kind as Scalar, headerBytes);
  const { fNevBuf, fLast, fKeylen } = basket;
  if (kind === "string" && fNevBuf <= content.length) return decodeStrings(content, basket);
  if (kind === "string" || fNevBuf * stride !== fLast - fKeylen)
    throw new Error("a basket's length does not match its entries");
  if (!shape) return decodeScalars(createDataView(content.subarray(offset)), kind!, false, fNevBuf, stride);
  const length = countElements(shape);
  const elements = gatherBytes(content, offset, length * getScalarSize(kind!), fNevBuf, stride);
  return createFixedListPage(decodeScalars(createDataView(elements), kind!, false, fNevBuf * length), fNevBuf, length);
}

function* listBaskets(
  { fWriteBasket, fBasketSeek, fBasketBytes, fBaskets }: Branch,
  root: RootFile,
  bytes: FileBytes,
): Generator<CompressedRecord & { readonly basket: Basket }, undefined> {
  for (let index = 0; index <= fWriteBasket; index++) {
    const embeddedBasket = fBaskets.arr[index];
    if (index < fWriteBasket && fBasketSeek[index] !== 0) {
      const record = bytes.read(fBasketSeek[index], fBasketBytes[index]);
      const basket = new jsroot.TBuffer(createDataView(record), 0, root).classStreamer({}, "TBasket");
      yield { basket, compressed: record.subarray(basket.fKeylen), length: basket.fObjlen };
    } else if (embeddedBasket?.fBufferRef && embeddedBasket.fNevBuf > 0) {
      const { buffer, byteOffset, byteLength } = embeddedBasket.fBufferRef.arr;
      yield { basket: embeddedBasket, compressed: Buffer.from(buffer, byteOffset, byteLength), length: byteLength };
    }
  }
}

// jsroot's own loop over a tree cannot pause for its reader, and takes each value on its own.
async function* readBaskets(
  column: TreeColumn,
  root: RootFile,
  bytes: FileBytes,
  context: Context,
): AsyncGenerator<Page, void> {
  for await (const [content, { basket }] of decompressRecords(listBaskets(column.branch, root, bytes), context))
    yield decodeBasket(content, basket, column);
}

export function describeTree(tree: Tree, root: RootFile): Omit<PagedFile, "format"> {
  const columns = tree.fBranches.arr.flatMap((branch) => listBranchColumns(branch, branch));
  return {
    rows: tree.fEntries,
    columns,
    pages: (selected, bytes, context) => selected.map((index) => readBaskets(columns[index], root, bytes, context)),
  };
}
