// The usual pages of a flat column of numbers, decoded straight into their target. hyparquet boxes each dictionary index, expands
// the definition levels and needs a timeout, which is slower, most of all on small row groups. Every loop here is bounded by
// the page's size or its value count. The layouts are those of Encodings.md in apache/parquet-format.
import type { ParquetType, SchemaElement } from "hyparquet";
import { createDataView } from "../bytes.ts";
import type { Header } from "./headers.ts";

const ENCODINGS = new Set(["PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY"]);
const MAX_INDEX_BITS = 32;

/** Whether `decodeNumberPage` can decode this page. */
export function hasUsualEncoding({ data_page_header, data_page_header_v2, dictionary_page_header }: Header): boolean {
  const { encoding = "" } = data_page_header ?? data_page_header_v2 ?? dictionary_page_header ?? {};
  return ENCODINGS.has(encoding);
}

/** Fills `target` from the hybrid of run-length encoding and bit packing, with `bitCount` bits for each value. */
function decodeRuns(bytes: Uint8Array, bitCount: number, target: Uint32Array): void {
  let position = 0;
  for (let index = 0; index < target.length;) {
    let header = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      if (position >= bytes.length || scale > 2 ** 28) throw new Error("a page holds fewer values than it declares");
      header += ((byte = bytes[position++]) & 127) * scale;
    }
    const isPacked = header % 2 === 1;
    const length = Math.floor(header / 2);
    const end = Math.min(target.length, index + (isPacked ? 8 * length : length));
    const byteCount = Math.ceil((isPacked ? (end - index) * bitCount : bitCount) / 8);
    if (position + byteCount > bytes.length) throw new Error("a page holds fewer values than it declares");
    if (isPacked) unpackBits(bytes, position, bitCount, target, index, end);
    else {
      let value = 0;
      for (let byte = 0; byte < byteCount; byte++) value |= bytes[position + byte] << (8 * byte);
      target.fill(value, index, end);
    }
    position += byteCount;
    index = end;
  }
}

function unpackBits(
  bytes: Uint8Array,
  position: number,
  bitCount: number,
  target: Uint32Array,
  start: number,
  end: number,
): void {
  const mask = (2 ** bitCount - 1) | 0;
  for (let index = start, offset = position, byte = 0, unusedCount = 0; index < end; index++) {
    let value = byte >>> (8 - unusedCount);
    for (; unusedCount < bitCount; unusedCount += 8) value |= (byte = bytes[offset++]) << unusedCount;
    target[index] = value & mask;
    unusedCount -= bitCount;
  }
}

/** Whether a column holds floats or signed integers, with no other meaning. */
export function hasPlainNumbers({ type, converted_type = "INT_64", logical_type }: SchemaElement): boolean {
  const isSigned = logical_type
    ? logical_type.type === "INTEGER" && logical_type.isSigned
    : converted_type.startsWith("INT_");
  return isSigned && (type === "FLOAT" || type === "DOUBLE" || type === "INT32" || type === "INT64");
}

/** False if one is too large for a double to hold exactly. */
function convertLongIntegers(words: Int32Array, target: Float64Array): boolean {
  for (let row = 0; 2 * row < words.length; row++) {
    target[row] = words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
    if (Math.abs(target[row]) > Number.MAX_SAFE_INTEGER) return false;
  }
  return true;
}

/** Copies the first `count` numbers of `bytes`, which need not be aligned. False if a double cannot hold one. */
function copyNumbers(bytes: Uint8Array, type: ParquetType, count: number, target: Float64Array): boolean {
  const byteCount = count * (type === "DOUBLE" || type === "INT64" ? 8 : 4);
  if (byteCount > bytes.length) throw new Error("a page holds fewer values than it declares");
  const stored = type === "DOUBLE" ? target : new (type === "FLOAT" ? Float32Array : Int32Array)(byteCount / 4);
  new Uint8Array(stored.buffer, stored.byteOffset, byteCount).set(bytes.subarray(0, byteCount));
  if (type === "INT64") return convertLongIntegers(stored as Int32Array, target);
  if (stored !== target) target.set(stored);
  return true;
}

let scratch = new Uint32Array(0);

/** Writes the value of each index to `target`, and returns it. */
export function lookUpNumbers(indices: Uint32Array, dictionary: Float64Array, target: Float64Array): Float64Array {
  for (let row = 0; row < indices.length; row++) {
    if (indices[row] >= dictionary.length) throw new Error("a value is not in its dictionary");
    target[row] = dictionary[indices[row]];
  }
  return target;
}

function countOnes(levels: Uint32Array): number {
  let count = 0;
  for (let row = 0; row < levels.length; row++) count += Number(levels[row] === 1);
  return count;
}

/** Moves the first `valueCount` values to the rows that have one, and writes NaN to the others. */
function spreadValues(target: Float64Array, levels: Uint32Array, valueCount: number): void {
  for (let row = target.length - 1, remainingCount = valueCount; row >= remainingCount; row--)
    target[row] = levels[row] === 1 ? target[--remainingCount] : Number.NaN;
}

export interface NumberColumn {
  readonly type: ParquetType;
  readonly isOptional: boolean;
  readonly decompress: (bytes: Uint8Array, length: number) => Uint8Array;
}

/** A page's definition levels, if it has any, and its values, decompressed. */
function splitPage(
  header: Header,
  body: Uint8Array,
  { isOptional, decompress }: NumberColumn,
): [Uint8Array | undefined, Uint8Array] {
  if (header.type === "DATA_PAGE_V2") {
    const {
      repetition_levels_byte_length: start,
      definition_levels_byte_length,
      is_compressed,
    } = header.data_page_header_v2!;
    const end = start + definition_levels_byte_length;
    const length = header.uncompressed_page_size - end;
    const values = is_compressed !== false && length > 0 ? decompress(body.subarray(end), length) : body.subarray(end);
    return [isOptional ? body.subarray(start, end) : undefined, values];
  }
  const content = decompress(body, header.uncompressed_page_size);
  if (!isOptional || header.type === "DICTIONARY_PAGE") return [undefined, content];
  const end = 4 + createDataView(content).getUint32(0, true);
  return [content.subarray(4, end), content.subarray(end)];
}

/**
 * Writes each row of a page to `target`, with NaN for a missing value. Pass `dictionary` if the page holds indices.
 * Returns false if it has an integer that a double cannot hold.
 */
export function decodeNumberPage(
  header: Header,
  body: Uint8Array,
  column: NumberColumn,
  dictionary: Float64Array | undefined,
  target: Float64Array,
): boolean {
  const [levels, values] = splitPage(header, body, column);
  const rowCount = target.length;
  if (scratch.length < 2 * rowCount) scratch = new Uint32Array(2 * rowCount);
  const rowLevels = scratch.subarray(0, rowCount);
  if (levels) decodeRuns(levels, 1, rowLevels);
  const valueCount = levels ? countOnes(rowLevels) : rowCount;
  if (!dictionary && !copyNumbers(values, column.type, valueCount, target)) return false;
  if (dictionary && valueCount > 0) {
    if (!(values[0] <= MAX_INDEX_BITS)) throw new Error(`a dictionary's indices have ${values[0]} bits`);
    const indices = scratch.subarray(rowCount, rowCount + valueCount);
    decodeRuns(values.subarray(1), values[0], indices);
    lookUpNumbers(indices, dictionary, target);
  }
  spreadValues(target, rowLevels, valueCount);
  return true;
}
