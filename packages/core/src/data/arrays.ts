export type NumberArray = Float64Array | Float32Array | Uint32Array | Int32Array | Uint16Array | Uint8Array;

export interface ArrayType<Items extends NumberArray> {
  new (buffer: ArrayBufferLike): Items;
  readonly BYTES_PER_ELEMENT: number;
}

/** A zero-filled typed array on a `SharedArrayBuffer`, which worker threads read and write without a copy. */
export function createSharedArray<Items extends NumberArray>(type: ArrayType<Items>, length: number): Items {
  return new type(new SharedArrayBuffer(length * type.BYTES_PER_ELEMENT));
}

/** Sets `target[i] = values[rows[i]]`, and returns `target`. */
export function gather<Items extends NumberArray>(values: NumberArray, rows: Uint32Array, target: Items): Items {
  if (values instanceof Float64Array && target instanceof Float64Array) gatherFloats(values, rows, target);
  else for (let i = 0; i < rows.length; i++) target[i] = values[rows[i]];
  return target;
}

/** A loop that sees one array type is compiled for it, and columns are nearly all of the work. */
function gatherFloats(values: Float64Array, rows: Uint32Array, target: Float64Array): void {
  for (let i = 0; i < rows.length; i++) target[i] = values[rows[i]];
}

/** A stable counting sort of the row indices by `codes`, which are below `count`. `ends` has each code's end offset. */
export function sortRowsByCode(codes: NumberArray, count: number): Record<"rows" | "ends", Uint32Array> {
  const ends = countCodes(codes, count + 1, 1);
  for (let code = 0; code < count; code++) ends[code + 1] += ends[code];
  return { rows: scatterRows(codes, ends), ends: ends.subarray(0, count) };
}

/** For each code from 0 to `count - 1`, the indices of the rows that have it, in ascending order. Rows with the code `count` are left out. */
export function groupRowsByCode(codes: NumberArray, count: number): Uint32Array[] {
  const { rows, ends } = sortRowsByCode(codes, count);
  return Array.from({ length: count }, (_, code) => rows.subarray(code === 0 ? 0 : ends[code - 1], ends[code]));
}

// Each long loop has a function of its own, so that it is compiled once, and not again for the loop after it.

function countCodes(codes: NumberArray, length: number, offset: number): Uint32Array {
  const counts = new Uint32Array(length);
  for (let row = 0; row < codes.length; row++) counts[codes[row] + offset]++;
  return counts;
}

function scatterRows(codes: NumberArray, offsets: Uint32Array): Uint32Array {
  const rows = new Uint32Array(codes.length);
  for (let row = 0; row < codes.length; row++) rows[offsets[codes[row]]++] = row;
  return rows;
}

/** The sum of `values`, added in index order. */
export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

/** `values` divided by their sum, which must not be 0. */
export function normalised(values: ArrayLike<number>): number[] {
  const total = sum(values);
  return Array.from(values, (value) => value / total);
}

/** True only if no value is NaN or infinite; false also if their sum overflows. Several times faster than a search. */
export function isSurelyFinite(values: Float64Array): boolean {
  let a = 0;
  let b = 0;
  let c = 0;
  let d = 0;
  let i = 0;
  for (; i + 3 < values.length; i += 4) {
    a += values[i];
    b += values[i + 1];
    c += values[i + 2];
    d += values[i + 3];
  }
  for (; i < values.length; i++) a += values[i];
  return Number.isFinite(a + b + c + d);
}
