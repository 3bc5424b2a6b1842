// jsroot reads an RNTuple's description. Its own page reader rounds 64-bit numbers and stops after the
// first group of clusters, so the pages are read here.
import { type Context, sum } from "@mixfit/core";
import { createDataView, type FileBytes } from "../bytes.ts";
import { concatenateNumbers, countElements, createFixedListPage, ListPage, toFloat64Array } from "../binary/lists.ts";
import type { Page, PagedFile, StoredColumn } from "../binary/paged.ts";
import { jsroot } from "#jsroot";
import type { Locator, RootFile, TupleDescriptor, TuplePages } from "./objects.ts";
import { decodePage, ENCODINGS } from "./tuple-pages.ts";
import { decompressRecord, decompressRecords } from "./decompress.ts";

interface Field extends StoredColumn {
  /** Its stored columns: one for a number, and the ends and characters for a string. */
  readonly stored: readonly number[];
  /** For a jagged field, the stored column that holds the end offset of each entry. */
  readonly offsetColumn?: number;
}

interface Reader {
  readonly bytes: FileBytes;
  readonly context: Context;
}

type Cluster = readonly TuplePages[];

const [LEAF, COLLECTION, RECORD] = [0, 1, 2];
/** After a byte count, a class version and the four parts of the format's version. */
const ANCHOR_START = 14;
const ANCHOR_FIELDS = ["fSeekHeader", "fNBytesHeader", "fLenHeader", "fSeekFooter", "fNBytesFooter", "fLenFooter"];

function listFields({ fieldDescriptors, columnDescriptors, aliasColumns }: TupleDescriptor): Field[] {
  const children = Map.groupBy(fieldDescriptors.keys(), (id) =>
    fieldDescriptors[id].parentFieldId === id ? -1 : fieldDescriptors[id].parentFieldId,
  );
  const owned = Map.groupBy(columnDescriptors.keys(), (index) => columnDescriptors[index].fieldId);
  const flattenField = (id: number, name: string): Field[] => {
    const { typeName, structRole, arraySize } = fieldDescriptors[id];
    const childIds = children.get(id) ?? [];
    if (structRole === RECORD)
      return childIds.flatMap((child) => flattenField(child, `${name}.${fieldDescriptors[child].fieldName}`));
    const stored =
      owned.get(id) ?? aliasColumns.filter(({ fieldId }) => fieldId === id).map((alias) => alias.physicalColumnId);
    const encodings = stored.map((index) => ENCODINGS[columnDescriptors[index].coltype]);
    const isDecodable =
      !encodings.includes(undefined) && stored.every((index) => !columnDescriptors[index].firstElementIndex);
    const isJagged = structRole === COLLECTION && stored.length === 1;
    if (isDecodable && childIds.length === 1 && (isJagged || arraySize !== null)) {
      return flattenField(childIds[0], name).map((element): Field => {
        const field = { name: element.name, type: "other", stored: element.stored } as const;
        if (isJagged) return { ...field, isList: element.type === "number", offsetColumn: stored[0] };
        if (element.type !== "number" && !element.shape) return field;
        return { ...field, isList: true, shape: [Number(arraySize), ...(element.shape ?? [])] };
      });
    }
    const isFlat = isDecodable && structRole === LEAF && arraySize === null;
    const isText = typeName === "std::string" && stored.length === 2;
    const isNumber = stored.length === 1 && !encodings[0]?.isIndex;
    return [{ name, stored, type: isFlat && isText ? "text" : isFlat && isNumber ? "number" : "other" }];
  };
  return (children.get(-1) ?? []).flatMap((id) => flattenField(id, fieldDescriptors[id].fieldName));
}

const readLocator = (bytes: FileBytes, { offset, size }: Locator, length: number): Promise<Buffer> =>
  decompressRecord(bytes.read(Number(offset), size), length);

/** The locations of the header and footer. jsroot cannot read this from a file that uproot wrote. */
async function readAnchor(path: string, root: RootFile): Promise<object> {
  const { arr: view } = await root.readObjBuffer(await root.getKey(path));
  return Object.fromEntries(
    ANCHOR_FIELDS.map((name, index) => [name, Number(view.getBigUint64(ANCHOR_START + 8 * index))]),
  );
}

export async function describeTuple(
  path: string,
  root: RootFile,
  opened: FileBytes,
): Promise<Omit<PagedFile, "format">> {
  const descriptor = await jsroot.readHeaderFooter({ ...(await readAnchor(path, root)), $file: root });
  if (!descriptor) throw new Error("the RNTuple's description cannot be read");
  const { columnDescriptors, clusterGroups } = descriptor;
  const clusters: Cluster[] = [];
  for (const { pageListLocator, pageListLength } of clusterGroups) {
    descriptor.deserializePageList(createDataView(await readLocator(opened, pageListLocator, Number(pageListLength))));
    for (const cluster of descriptor.pageLocations) clusters.push(cluster);
  }

  function readStoredPages(
    { bytes, context }: Reader,
    cluster: Cluster,
    index: number,
  ): AsyncGenerator<[Buffer, { readonly count: number }], void> {
    const records = cluster[index].pages.values().map(({ locator, numElements }) => ({
      compressed: bytes.read(Number(locator.offset), locator.size),
      length: Math.ceil((Number(numElements) * columnDescriptors[index].bitsOnStorage) / 8),
      count: Number(numElements),
    }));
    return decompressRecords(records, context);
  }

  async function readNumbers(reader: Reader, cluster: Cluster, index: number): Promise<Float64Array> {
    const pages = await Array.fromAsync(readStoredPages(reader, cluster, index), ([content, { count }]) =>
      toFloat64Array(decodePage(content, count, columnDescriptors[index].coltype)),
    );
    return concatenateNumbers(pages);
  }

  /** A page for each cluster, since offsets count from the start of their cluster. */
  async function* readListPages(
    { stored, shape = [], offsetColumn }: Field,
    reader: Reader,
  ): AsyncGenerator<Page, void> {
    for (const cluster of clusters) {
      const values = await readNumbers(reader, cluster, stored[0]);
      const ends = offsetColumn === undefined ? undefined : await readNumbers(reader, cluster, offsetColumn);
      yield ends
        ? new ListPage(
            ends.map((end, row) => end - (ends[row - 1] ?? 0)),
            values,
          )
        : createFixedListPage(values, values.length / countElements(shape), countElements(shape));
    }
  }

  async function* readFieldPages({ stored: [values, characters] }: Field, reader: Reader): AsyncGenerator<Page, void> {
    for (const cluster of clusters) {
      const text =
        characters === undefined
          ? undefined
          : Buffer.concat(await Array.fromAsync(readStoredPages(reader, cluster, characters), ([page]) => page));
      let start = 0;
      for await (const [content, { count }] of readStoredPages(reader, cluster, values)) {
        const page = decodePage(content, count, columnDescriptors[values].coltype);
        yield text ? Array.from(page, (end) => text.toString("utf8", start, (start = Number(end)))) : page;
      }
    }
  }

  const fields = listFields(descriptor);
  return {
    rows: sum(clusterGroups.map(({ entrySpan }) => Number(entrySpan))),
    columns: fields,
    pages: (selected, bytes, context) =>
      selected.map((index) =>
        (fields[index].isList ? readListPages : readFieldPages)(fields[index], { bytes, context }),
      ),
  };
}
