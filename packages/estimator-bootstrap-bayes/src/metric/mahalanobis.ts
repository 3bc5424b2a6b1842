import { CholeskyDecomposition, EigenvalueDecomposition, Matrix } from "ml-matrix";
import type { ReferenceSample } from "./reference.ts";

/** The Mahalanobis metric of some points. Each counts by its absolute weight, so that it stays positive definite. */
export interface Metric {
  readonly mean: Float64Array;
  /** The lower Cholesky factor of the covariance. */
  readonly root: readonly (readonly number[])[];
  /** ln √det(covariance). */
  readonly logVolume: number;
  /** The sum of absolute weights. */
  readonly mass: number;
}

/**
 * Added to every variance, of order 1, so that collinear features have a metric. Set by judgement; the test of constant
 * and collinear features checks it.
 */
export const computeRidge = (eventCount: number): number => 1e-4 + 0.1 / eventCount;

/**
 * Added to the variance of a category's indicator. Two different categories are then about as far apart as two random
 * values of a number, however rare they are. Set by judgement, on the Adult table.
 */
const INDICATOR_RIDGE = 1;

/** The weighted mean and regularised covariance of the given `rows` of the reference sample. */
export function fitMetric({ axes, points, weights }: ReferenceSample, rows: Uint32Array): Metric {
  const dimension = axes.length;
  const mean = new Float64Array(dimension);
  const mass = rows.reduce((total, row) => total + Math.abs(weights[row]), 0);
  const covariance = Array.from({ length: dimension }, () => new Float64Array(dimension));
  for (const row of rows) {
    for (let i = 0; i < dimension; i++) mean[i] += (Math.abs(weights[row]) / mass) * points[row * dimension + i];
  }
  for (const row of rows) {
    for (let i = 0; i < dimension; i++) {
      const step = (Math.abs(weights[row]) / mass) * (points[row * dimension + i] - mean[i]);
      for (let j = 0; j <= i; j++) covariance[i][j] += step * (points[row * dimension + j] - mean[j]);
    }
  }
  for (let i = 0; i < dimension; i++) {
    covariance[i][i] += computeRidge(rows.length) + (axes[i].code === undefined ? 0 : INDICATOR_RIDGE);
    for (let j = 0; j < i; j++) covariance[j][i] = covariance[i][j];
  }
  const root = dimension > 0 ? new CholeskyDecomposition(new Matrix(covariance)).lowerTriangularMatrix.to2DArray() : [];
  return { mean, root, mass, logVolume: root.reduce((total, rootRow, i) => total + Math.log(rootRow[i]), 0) };
}

/** Fills `target` with root⁻¹ (point − mean), the coordinates in which the metric is Euclidean. */
export function whitenPoint(
  { mean, root }: Metric,
  points: Float64Array,
  row: number,
  target: Float64Array,
): Float64Array {
  for (let i = 0; i < mean.length; i++) {
    const rootRow = root[i];
    let remainder = points[row * mean.length + i] - mean[i];
    for (let j = 0; j < i; j++) remainder -= rootRow[j] * target[j];
    target[i] = remainder / rootRow[i];
  }
  return target;
}

/** `whitenPoint` for each of `rows`, as a new row-major array. */
export function whitenRows(metric: Metric, points: Float64Array, rows: Uint32Array): Float64Array {
  const dimension = metric.mean.length;
  const whitened = new Float64Array(rows.length * dimension);
  for (const [index, row] of rows.entries()) whitenPoint(metric, points, row, whitened.subarray(index * dimension));
  return whitened;
}

/** A metric without some of its points. A whitened step x has the squared length scale (|x|² + Σ (direction · x)²). */
export interface Downdate {
  readonly directions: readonly Float64Array[];
  readonly scale: number;
  readonly logVolume: number;
}

/**
 * Removes `rows` from the metric exactly, by the Sherman-Morrison formula along each eigenvector of the removed
 * scatter. An event that stayed in its class's metric would be nearer to that class than a new event is.
 */
export function downdateMetric(
  metric: Metric,
  points: Float64Array,
  rows: readonly number[],
  weights: Float64Array,
): Downdate {
  const dimension = metric.mean.length;
  const proportions = rows.map((row) => Math.abs(weights[row]) / metric.mass);
  const scale = Math.max(1e-9, 1 - proportions.reduce((total, proportion) => total + proportion, 0));
  const whitened = rows.map((row) => whitenPoint(metric, points, row, new Float64Array(dimension)));

  // The removed scatter, along orthogonal directions. One point needs no decomposition.
  let removedVectors: Float64Array[] = [];
  if (rows.length === 1) removedVectors = [whitened[0].map((value) => value * Math.sqrt(proportions[0] / scale))];
  else if (dimension > 0) {
    const meanShift = metric.mean.map((_, i) =>
      whitened.reduce((total, point, index) => total + proportions[index] * point[i], 0),
    );
    const terms = new Matrix([
      ...whitened.map((point, index) => point.map((value) => value * Math.sqrt(proportions[index]))),
      meanShift.map((value) => value / Math.sqrt(scale)),
    ]);
    const decomposition = new EigenvalueDecomposition(terms.transpose().mmul(terms), { assumeSymmetric: true });
    removedVectors = decomposition.realEigenvalues.flatMap((eigenvalue, index) => {
      const eigenvector = Float64Array.from(decomposition.eigenvectorMatrix.getColumn(index));
      return eigenvalue > 1e-12 ? [eigenvector.map((value) => value * Math.sqrt(eigenvalue))] : [];
    });
  }
  let logVolume = metric.logVolume - (dimension / 2) * Math.log(scale);
  const directions = removedVectors.map((vector) => {
    const remainingVariance = Math.max(1e-9, 1 - vector.reduce((total, value) => total + value * value, 0));
    logVolume += Math.log(remainingVariance) / 2;
    return vector.map((value) => value / Math.sqrt(remainingVariance));
  });
  return { directions, scale, logVolume };
}
