import type { Page } from "./paged.ts";

type Getter = (view: DataView, offset: number, isLittleEndian: boolean) => number | bigint | boolean;

/** By NumPy's codes: a letter for the kind, and the size in bytes. */
const GETTERS = {
  b1: (view, offset): boolean => view.getUint8(offset) !== 0,
  i1: (view, offset): number => view.getInt8(offset),
  u1: (view, offset): number => view.getUint8(offset),
  i2: (view, offset, isLittleEndian): number => view.getInt16(offset, isLittleEndian),
  u2: (view, offset, isLittleEndian): number => view.getUint16(offset, isLittleEndian),
  i4: (view, offset, isLittleEndian): number => view.getInt32(offset, isLittleEndian),
  u4: (view, offset, isLittleEndian): number => view.getUint32(offset, isLittleEndian),
  i8: (view, offset, isLittleEndian): bigint => view.getBigInt64(offset, isLittleEndian),
  u8: (view, offset, isLittleEndian): bigint => view.getBigUint64(offset, isLittleEndian),
  f2: (view, offset, isLittleEndian): number => view.getFloat16(offset, isLittleEndian),
  f4: (view, offset, isLittleEndian): number => view.getFloat32(offset, isLittleEndian),
  f8: (view, offset, isLittleEndian): number => view.getFloat64(offset, isLittleEndian),
} satisfies Record<string, Getter>;

export type Scalar = keyof typeof GETTERS;

export const isScalar = (code: string): code is Scalar => Object.hasOwn(GETTERS, code);

export const getScalarSize = (scalar: Scalar): number => Number(scalar[1]);

/** The `count` values that start `stride` bytes apart. */
export function decodeScalars(
  view: DataView,
  scalar: Scalar,
  isLittleEndian: boolean,
  count: number,
  stride: number = getScalarSize(scalar),
): Page {
  if (count * stride >= view.byteLength + stride) throw new Error("a block holds fewer values than it should");
  const getValue: Getter = GETTERS[scalar];
  if (scalar === "b1" || scalar === "i8" || scalar === "u8") {
    return Array.from({ length: count }, (_, row) => getValue(view, row * stride, isLittleEndian));
  }
  const values = new Float64Array(count);
  // The two usual types have loops of their own, since a call for each value triples the time.
  if (scalar === "f8")
    for (let row = 0; row < count; row++) values[row] = view.getFloat64(row * stride, isLittleEndian);
  else if (scalar === "f4")
    for (let row = 0; row < count; row++) values[row] = view.getFloat32(row * stride, isLittleEndian);
  else for (let row = 0; row < count; row++) values[row] = Number(getValue(view, row * stride, isLittleEndian));
  return values;
}

/** From each of `count` records that start `stride` bytes apart, the `size` bytes at `offset`, concatenated. */
export function gatherBytes(records: Buffer, offset: number, size: number, count: number, stride: number): Buffer {
  if (size === stride) return records;
  const gathered = Buffer.allocUnsafeSlow(count * size);
  for (let row = 0, target = 0; row < count; row++)
    for (let source = offset + row * stride, end = source + size; source < end;) gathered[target++] = records[source++];
  return gathered;
}
