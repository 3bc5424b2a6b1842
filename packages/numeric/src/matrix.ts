// Plain arrays: a fit makes dozens of tiny matrices, and its results and state must be plain data.

import { BLOCK_SIZE, multiplyBlock, multiplyBlockByVector } from "./block-product.ts";

export type Vector = readonly number[];
export type Matrix = number[][];

/** Copying is several times as fast as appending, and V8 stores a copy of these as unboxed numbers. */
const zeros = [0.5];
zeros.pop();
for (let i = 0; i < 4096; i++) zeros.push(0);

export function createVector(length: number, value: number = 0): number[] {
  let values = zeros.slice(0, length);
  if (length > zeros.length) {
    const blocks = Array.from({ length: Math.floor(length / zeros.length) }, () => zeros);
    values = zeros.slice(0, length % zeros.length).concat(...blocks);
  }
  if (value !== 0) for (let i = 0; i < values.length; i++) values[i] = value;
  return values;
}

// V8 boxes every number of the arrays that `with`, `toSpliced` and zod make. Once a loop has met one such array it
// converts all others that it meets, which makes a fit several times slower. These two keep them out.

export function copyVector(values: Vector): number[] {
  const copy = createVector(values.length);
  for (let i = 0; i < values.length; i++) copy[i] = values[i];
  return copy;
}

/** 0, 1, … up to `length` − 1. */
export function listIndices(length: number): number[] {
  // oxlint-disable-next-line unicorn/no-new-array -- `keys` and `Array.from` take ten times as long.
  const indices = new Array<number>(length);
  for (let i = 0; i < length; i++) indices[i] = i;
  return indices;
}

export function replaceElement(values: Vector, index: number, value: number): number[] {
  const copy = values.slice();
  copy[index] = value;
  return copy;
}

/** Core's `sum` meets boxed arrays. */
export function sum(values: Vector): number {
  // Sums of their own, so that one addition need not wait for the last.
  let first = 0;
  let second = 0;
  let third = 0;
  let i = 0;
  for (; i + 2 < values.length; i += 3) {
    first += values[i];
    second += values[i + 1];
    third += values[i + 2];
  }
  let total = first + second + third;
  for (; i < values.length; i++) total += values[i];
  return total;
}

/** It sums offsets from the first value, so that the mean of equal values is exact. */
export function computeMean(values: Vector): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i] - values[0];
  return values[0] + total / values.length;
}

export function findMin(values: Vector): number {
  let minimum = Infinity;
  for (let i = 0; i < values.length; i++) if (values[i] < minimum) minimum = values[i];
  return minimum;
}

export function dot(left: Vector, right: Vector): number {
  let first = 0;
  let second = 0;
  let third = 0;
  let i = 0;
  for (; i + 2 < left.length; i += 3) {
    first += left[i] * right[i];
    second += left[i + 1] * right[i + 1];
    third += left[i + 2] * right[i + 2];
  }
  for (; i < left.length; i++) first += left[i] * right[i];
  return first + second + third;
}

// Loops over a copy are several times as fast as `map`, which boxes each number.

/** `base + factor * step`. */
export function addScaled(base: Vector, step: Vector, factor: number): number[] {
  const result = base.slice();
  addRow(result, step, factor);
  return result;
}

export function scaleVector(values: Vector, factor: number): number[] {
  const result = values.slice();
  for (let i = 0; i < result.length; i++) result[i] *= factor;
  return result;
}

export function multiplyElementwise(left: Vector, right: Vector): number[] {
  const result = left.slice();
  scaleInPlace(result, right);
  return result;
}

/** V8 compiles this loop to half the time in a function of its own. */
function scaleInPlace(values: number[], factors: Vector): void {
  for (let i = 0; i < values.length; i++) values[i] *= factors[i];
}

export function multiplyMatrixVector(matrix: readonly Vector[], vector: Vector): number[] {
  const products = createVector(matrix.length);
  for (let i = 0; i < matrix.length; i += BLOCK_SIZE) multiplyBlockByVector(matrix, i, vector, products);
  return products;
}

export const getDiagonal = (matrix: Matrix): number[] => matrix.map((row, i) => row[i]);

export const findMaxIndex = (values: Vector): number => values.indexOf(Math.max(...values));

/** The sum of the rows, each times its factor. */
export const combineRows = (rows: readonly Vector[], factors: Vector): number[] =>
  addRows(createVector(rows[0].length), rows, factors);

/** Adds that sum to `total` in place, and returns it. */
export function addRows(total: number[], rows: readonly Vector[], factors: Vector): number[] {
  // Three rows in each pass, which saves loads and stores of the total.
  let [first, second] = [-1, -1];
  for (let j = 0; j < rows.length; j++) {
    if (factors[j] === 0) continue;
    if (first < 0) first = j;
    else if (second < 0) second = j;
    else {
      addThreeRows(total, rows[first], factors[first], rows[second], factors[second], rows[j], factors[j]);
      first = second = -1;
    }
  }
  if (second >= 0) addTwoRows(total, rows[first], factors[first], rows[second], factors[second]);
  else if (first >= 0) addRow(total, rows[first], factors[first]);
  return total;
}

function addRow(total: number[], x: Vector, a: number): void {
  for (let i = 0; i < total.length; i++) total[i] += a * x[i];
}

function addTwoRows(total: number[], x: Vector, a: number, y: Vector, b: number): void {
  for (let i = 0; i < total.length; i++) total[i] = total[i] + a * x[i] + b * y[i];
}

function addThreeRows(total: number[], x: Vector, a: number, y: Vector, b: number, z: Vector, c: number): void {
  for (let i = 0; i < total.length; i++) total[i] = total[i] + a * x[i] + b * y[i] + c * z[i];
}

/** The sum of the matrices, each times its factor. */
export function combineMatrices(matrices: readonly Matrix[], factors: Vector): Matrix {
  const getRows = (index: number): Vector[] => matrices.map((matrix) => matrix[index]);
  return matrices[0].map((_, index) => combineRows(getRows(index), factors));
}

/** Adds `factor * left rightᵀ` in place. */
export function addOuterProduct(matrix: Matrix, left: Vector, right: Vector, factor: number): void {
  for (let i = 0; i < left.length; i++) {
    for (let j = 0; j < right.length; j++) matrix[i][j] += factor * left[i] * right[j];
  }
}

function multiplyRows(left: readonly Vector[], right: readonly Vector[], isSymmetric: boolean): Matrix {
  const products = left.map(() => createVector(right.length));
  for (let i = 0; i < left.length; i += BLOCK_SIZE) {
    for (let j = 0; j < (isSymmetric ? i + 1 : right.length); j += BLOCK_SIZE) {
      const block = multiplyBlock(left, i, right, j, left[i].length);
      for (let row = i; row < Math.min(i + BLOCK_SIZE, left.length); row++) {
        for (let column = j; column < Math.min(j + BLOCK_SIZE, isSymmetric ? row + 1 : right.length); column++) {
          const product = block[(row - i) * BLOCK_SIZE + column - j];
          products[row][column] = product;
          if (isSymmetric) products[column][row] = product;
        }
      }
    }
  }
  return products;
}

/** `left rightᵀ`: the dot product of each left row with each right row. */
export const multiplyByTranspose = (left: readonly Vector[], right: readonly Vector[]): Matrix =>
  multiplyRows(left, right, false);

/** The same, where the result is known to be symmetric. */
export const computeGram = (left: readonly Vector[], right: readonly Vector[] = left): Matrix =>
  multiplyRows(left, right, true);

export function computeWeightedGram(rows: readonly Vector[], weights: Vector): Matrix {
  const weighted = rows.map((row) => multiplyElementwise(row, weights));
  return computeGram(weighted, rows);
}

/** The covariance of `map x`, given that of `x`. */
export function propagateCovariance(map: Matrix, covariance: Matrix): Matrix {
  return computeGram(multiplyByTranspose(map, covariance), map);
}

/** The diagonal of `propagateCovariance`, from the lower triangle of `covariance`. Rounding cannot make it negative. */
export function propagateVariances(map: readonly Vector[], covariance: readonly Vector[]): number[] {
  const variances = createVector(map.length);
  for (let i = 0; i < covariance.length; i += BLOCK_SIZE) {
    const end = Math.min(i + BLOCK_SIZE, covariance.length);
    for (let j = 0; j < map.length; j += BLOCK_SIZE) {
      const block = multiplyBlock(map, j, covariance, i, i);
      for (let index = j; index < Math.min(j + BLOCK_SIZE, map.length); index++) {
        const vector = map[index];
        for (let row = i; row < end; row++) {
          let below = block[(index - j) * BLOCK_SIZE + row - i];
          for (let column = i; column < row; column++) below += covariance[row][column] * vector[column];
          variances[index] += vector[row] * (2 * below + covariance[row][row] * vector[row]);
        }
      }
    }
  }
  for (let index = 0; index < variances.length; index++) variances[index] = Math.max(0, variances[index]);
  return variances;
}

export const createUnitVector = (length: number, index: number): number[] =>
  replaceElement(createVector(length), index, 1);

/** `vectorᵀ covariance vector`, which rounding cannot make negative. A sparse vector costs little. */
export function computeQuadraticForm(covariance: readonly Vector[], vector: Vector): number {
  let total = 0;
  for (let i = 0; i < vector.length; i++) if (vector[i] !== 0) total += vector[i] * dot(covariance[i], vector);
  return Math.max(0, total);
}
