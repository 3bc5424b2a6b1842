import type { Random } from "@mixfit/core";

export type Columns = readonly Float64Array[];

/** Rows as coordinates for a neighbour search: point `i` starts at `i * dimension`. */
export interface Points {
  readonly count: number;
  readonly dimension: number;
  readonly coordinates: Float64Array;
}

/** The coordinate of a value is (value − centre) / scale, for each column. */
export interface Scaling {
  readonly centres: readonly number[];
  readonly scales: readonly number[];
}

// These constants are set by judgement. test/matching.test.ts checks them on long tails and on 40 columns.
const MAX_DIMENSION = 32;
const SCALING_ROW_COUNT = 1024;
const WINSORISED_FRACTION = 0.004;
/** Any constant that is not a round number, so that a missing value equals only another missing value. */
const MISSING_COORDINATE = -2 * Math.E;

/** 0, 1, …, `count` − 1. */
export function createRowIndices(count: number): Uint32Array {
  const rows = new Uint32Array(count);
  for (let row = 0; row < count; row++) rows[row] = row;
  return rows;
}

/** At most `maxCount` of the rows, evenly spaced. */
export function thinRows(rows: Uint32Array, maxCount: number): Uint32Array {
  if (rows.length <= maxCount) return rows;
  return new Uint32Array(maxCount).map((_, index) => rows[Math.floor((index * rows.length) / maxCount)]);
}

/** Takes each row independently with the same probability, so that adjacent rows are taken together as often as any others. */
export function sampleRows(rowCount: number, expectedCount: number, random: Random): Uint32Array {
  if (rowCount <= expectedCount) return createRowIndices(rowCount);
  const logSkipProbability = Math.log1p(-expectedCount / rowCount);
  const drawStep = (): number => 1 + Math.floor(Math.log1p(-random.uniform()) / logSkipProbability);
  const rows = [];
  for (let row = drawStep() - 1; row < rowCount; row += drawStep()) rows.push(row);
  return Uint32Array.from(rows);
}

/** The values of some rows in ascending order, without the missing ones. */
export function sortValues(column: Float64Array, rows: Uint32Array): Float64Array {
  const values = new Float64Array(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++)
    if (!Number.isNaN(column[rows[index]])) values[count++] = column[rows[index]];
  return values.subarray(0, count).sort();
}

/** The number of `sorted` values that are less than `value`, or with `isInclusive` not greater. */
export function countBelow(sorted: Float64Array, value: number, isInclusive: boolean = false): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value || (isInclusive && sorted[middle] === value)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Each column's median, and its winsorised root-mean-square deviation from that. */
export function fitScaling(columns: Columns, rows: Uint32Array): Scaling {
  const someRows = thinRows(rows, SCALING_ROW_COUNT);
  const [centres, scales]: number[][] = [[], []];
  for (const column of columns) {
    const sorted = sortValues(column, someRows);
    const centre = sorted[sorted.length >> 1] ?? 0;
    centres.push(centre);
    // A column that is nearly constant has no spread once it is winsorised.
    scales.push(
      computeDeviation(sorted, centre, WINSORISED_FRACTION) ||
        computeDeviation(sorted, centre, 0) ||
        Math.abs(centre) ||
        1,
    );
  }
  return { centres, scales };
}

function computeDeviation(sorted: Float64Array, centre: number, tailFraction: number): number {
  const tailCount = Math.floor(tailFraction * sorted.length);
  const [low, high] = [sorted[tailCount], sorted[sorted.length - 1 - tailCount]];
  const deviations = sorted.map((value) => Math.min(high, Math.max(low, value)) - centre);
  // Unlike a sum of squares, this does not overflow.
  return Math.hypot(...deviations) / Math.sqrt(sorted.length);
}

function addToAxis(
  coordinates: Float64Array,
  stride: number,
  column: Float64Array,
  rows: Uint32Array,
  centre: number,
  slope: number,
  missingCoordinate: number,
): void {
  for (let index = 0; index < rows.length; index++) {
    const value = column[rows[index]];
    if (Number.isNaN(value)) coordinates[index * stride] += missingCoordinate;
    else coordinates[index * stride] += (value - centre) * slope;
  }
}

/** Columns past `MAX_DIMENSION` are added to earlier axes with pseudorandom factors (feature hashing). */
export function createPoints(columns: Columns, rows: Uint32Array, { centres, scales }: Scaling): Points {
  const dimension = Math.min(columns.length, MAX_DIMENSION);
  const coordinates = new Float64Array(rows.length * dimension);
  for (const [columnIndex, column] of columns.entries()) {
    const hash = Math.imul(columnIndex ** 2, 0x9e3779b1) / 2 ** 32;
    const factor = columnIndex < dimension ? 1 : hash + 0.75 * Math.sign(hash);
    const slope = factor / scales[columnIndex];
    const missing = factor * MISSING_COORDINATE;
    addToAxis(
      coordinates.subarray(columnIndex % dimension),
      dimension,
      column,
      rows,
      centres[columnIndex],
      slope,
      missing,
    );
  }
  return { count: rows.length, dimension, coordinates };
}

/** The L1 distance, which one column with a large difference dominates less than it does the Euclidean one. */
export function computeDistance(first: Points, firstIndex: number, second: Points, secondIndex: number): number {
  const { dimension } = first;
  let distance = 0;
  for (let axis = 0; axis < dimension; axis++)
    distance += Math.abs(
      first.coordinates[firstIndex * dimension + axis] - second.coordinates[secondIndex * dimension + axis],
    );
  return distance;
}

/** The indices of non-negative `keys` in ascending order, to single precision. Ties keep their order. */
export function sortIndices(keys: Float64Array): Uint32Array {
  // With the key in the high word and the index in the low one, the native sort needs no comparator.
  const packed = new BigUint64Array(keys.length);
  const [words, floats] = [new Uint32Array(packed.buffer), new Float32Array(packed.buffer)];
  for (let index = 0; index < keys.length; index++) {
    words[2 * index] = index;
    floats[2 * index + 1] = keys[index];
  }
  packed.sort();
  const order = new Uint32Array(keys.length);
  for (let index = 0; index < keys.length; index++) order[index] = words[2 * index];
  return order;
}

/** A copy of the points at `indices`. */
export function selectPoints(points: Points, indices: Uint32Array): Points {
  const { dimension } = points;
  const coordinates = new Float64Array(indices.length * dimension);
  for (let index = 0; index < indices.length; index++) {
    for (let axis = 0; axis < dimension; axis++)
      coordinates[index * dimension + axis] = points.coordinates[indices[index] * dimension + axis];
  }
  return { count: indices.length, dimension, coordinates };
}

/** The upper median, or NaN for no values. */
export function computeMedian(values: ArrayLike<number>): number {
  return Float64Array.from(values).sort()[values.length >> 1] ?? Number.NaN;
}
