// The npy format, as numpy/lib/format.py of numpy/numpy specifies it.
import type { SourceFile } from "@mixfit/core";
import { createField, createScalarType, type ElementType, type Field } from "../arrays/fields.ts";
import { countElements } from "../binary/lists.ts";
import { isScalar } from "../binary/scalars.ts";
import { createFileError } from "../errors.ts";

/** Returns `length` bytes from `position`, which are valid until the next call. */
export type ReadRange = (position: number, length: number) => Buffer | Promise<Buffer>;

export interface NpyHeader {
  readonly shape: readonly number[];
  readonly content: ElementType | Field[];
  readonly isColumnMajor: boolean;
  readonly dataOffset: number;
  readonly rowBytes: number;
}

const RECORD_FIELD = /\((?:'([^']*)'|"([^"]*)"), '([^']+)'(?:, \(([\d, ]*)\))?\),? ?/gy;
const UNSUPPORTED: ElementType = { type: "other", size: 0 };

const parseShape = (tuple: string = ""): number[] => (tuple.match(/\d+/g) ?? []).map(Number);

function decodeUtf32(bytes: Buffer, isLittleEndian: boolean): string {
  let text = "";
  for (let offset = 0; offset < bytes.length; offset += 4)
    text += String.fromCodePoint(isLittleEndian ? bytes.readUInt32LE(offset) : bytes.readUInt32BE(offset));
  return text;
}

/** From a type string such as `<f8`. */
function parseElementType(code: string): ElementType {
  const [, kind, digits] = /^[<>|]([a-zA-Z])(\d+)/.exec(code) ?? [];
  if (!kind || kind === "O") return UNSUPPORTED;
  const [scalar, isLittleEndian] = [kind + digits, code[0] !== ">"];
  if (isScalar(scalar)) return createScalarType(scalar, isLittleEndian);
  const size = Number(digits) * (kind === "U" ? 4 : 1);
  if (kind !== "S" && kind !== "U") return { type: "other", size };
  const decodeText = (bytes: Buffer): string => (kind === "S" ? bytes.toString() : decodeUtf32(bytes, isLittleEndian));
  return {
    type: "text",
    size,
    decode: (block, count, stride) =>
      Array.from({ length: count }, (_, row) =>
        decodeText(block.subarray(row * stride, row * stride + size)).replaceAll("\0", ""),
      ),
  };
}

function parseRecordFields(file: SourceFile, list: string): Field[] {
  const matches = [...list.matchAll(RECORD_FIELD)];
  if (matches.map(([match]) => match).join("") !== list)
    throw createFileError(file, "its records are nested. Save flat records.");
  let offset = 0;
  return matches.map(([, name, quotedName, code, shape]) => {
    const element = parseElementType(code);
    if (element === UNSUPPORTED)
      throw createFileError(file, "its records hold pickled Python objects. Save numbers, or text of a fixed size.");
    const field = createField(name ?? quotedName, offset, element, parseShape(shape));
    offset += field.size;
    return field;
  });
}

/** Reads the header of an array that takes `byteCount` bytes in all. */
export async function readNpyHeader(file: SourceFile, read: ReadRange, byteCount: number): Promise<NpyHeader> {
  const preamble = await read(0, 8);
  if (preamble.toString("latin1", 0, 6) !== "\x93NUMPY") throw new Error("the NumPy magic number is missing");
  const version = preamble[6];
  const lengthBytes = version === 1 ? 2 : 4;
  const headerLength = (await read(8, lengthBytes)).readUIntLE(0, lengthBytes);
  const header = (await read(8 + lengthBytes, headerLength)).toString(version < 3 ? "latin1" : "utf8");
  const parts = /'descr': (?:'([^']+)'|\[(.*)\]), *'fortran_order': (True|False), *'shape': \(([^)]*)\)/.exec(header);
  if (!parts) throw new Error("its header cannot be read");
  const [, code, list, fortranOrder, tuple] = parts;
  const shape = parseShape(tuple);
  const fields = list ? parseRecordFields(file, list) : undefined;
  const element = fields ? UNSUPPORTED : parseElementType(code);
  const rowBytes = countElements(shape.slice(1)) * (fields ?? [element]).reduce((total, { size }) => total + size, 0);
  const dataOffset = 8 + lengthBytes + headerLength;
  // Arrays that were saved one after another into one file would otherwise be lost.
  if (rowBytes > 0 && dataOffset + (shape[0] ?? 1) * rowBytes !== byteCount)
    throw new Error("its length does not match its shape");
  const isColumnMajor = fortranOrder === "True" && !fields && shape.length > 1;
  // An unnamed field is padding.
  const content =
    fields?.filter(({ name }) => name !== "") ?? (isColumnMajor && shape.length > 2 ? UNSUPPORTED : element);
  return { shape, content, isColumnMajor, dataOffset, rowBytes };
}
