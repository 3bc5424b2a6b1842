// V8 checks the bounds of every load, so a product of rows is as fast as its loads are few. A block of three rows by
// three takes six loads for nine terms, where dot products take eighteen.

type Row = readonly number[];

/** Row `index`, or the last row in place of those that a block lacks. */
const getRow = (rows: readonly Row[], index: number): Row => rows[Math.min(index, rows.length - 1)];

export const BLOCK_SIZE = 3;
const block = new Float64Array(BLOCK_SIZE * BLOCK_SIZE);

/**
 * The dot products, over `length` elements, of the left rows from `leftIndex` with the right rows from `rightIndex`.
 * The result is row-major, and the next call overwrites it.
 */
export function multiplyBlock(
  left: readonly Row[],
  leftIndex: number,
  right: readonly Row[],
  rightIndex: number,
  length: number,
): Float64Array {
  const a = getRow(left, leftIndex);
  const b = getRow(left, leftIndex + 1);
  const c = getRow(left, leftIndex + 2);
  const x = getRow(right, rightIndex);
  const y = getRow(right, rightIndex + 1);
  const z = getRow(right, rightIndex + 2);
  let ax = 0;
  let ay = 0;
  let az = 0;
  let bx = 0;
  let by = 0;
  let bz = 0;
  let cx = 0;
  let cy = 0;
  let cz = 0;
  for (let i = 0; i < length; i++) {
    const xValue = x[i];
    const yValue = y[i];
    const zValue = z[i];
    let value = a[i];
    ax += value * xValue;
    ay += value * yValue;
    az += value * zValue;
    value = b[i];
    bx += value * xValue;
    by += value * yValue;
    bz += value * zValue;
    value = c[i];
    cx += value * xValue;
    cy += value * yValue;
    cz += value * zValue;
  }
  block[0] = ax;
  block[1] = ay;
  block[2] = az;
  block[3] = bx;
  block[4] = by;
  block[5] = bz;
  block[6] = cx;
  block[7] = cy;
  block[8] = cz;
  return block;
}

/** Stores the dot products of `vector` with the rows from `index` in `products`, at the same indices. */
export function multiplyBlockByVector(rows: readonly Row[], index: number, vector: Row, products: number[]): void {
  const a = getRow(rows, index);
  const b = getRow(rows, index + 1);
  const c = getRow(rows, index + 2);
  let first = 0;
  let second = 0;
  let third = 0;
  for (let i = 0; i < a.length; i++) {
    const value = vector[i];
    first += a[i] * value;
    second += b[i] * value;
    third += c[i] * value;
  }
  products[index] = first;
  if (index + 1 < rows.length) products[index + 1] = second;
  if (index + 2 < rows.length) products[index + 2] = third;
}
