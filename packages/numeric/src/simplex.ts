import { Cholesky } from "./cholesky.ts";
import type { Domain } from "./domain.ts";
import {
  addScaled,
  computeGram,
  createVector,
  dot,
  findMaxIndex,
  type Matrix,
  multiplyMatrixVector,
  sum,
  type Vector,
} from "./matrix.ts";
import { QuadraticModel } from "./quadratic-model.ts";

/** Each class's fraction, where it is fixed. */
export type FixedFractions = readonly (number | undefined)[] | undefined;

const UNIFORM_SHRINKAGE = 0.1;

export const getFixedIndices = (fixed: FixedFractions = []): number[] =>
  fixed.flatMap((value, k) => (value === undefined ? [] : [k]));

/** The fixed fractions, with the remainder divided among the other classes in the given `proportions`. */
export function applyFixedFractions(proportions: Vector, fixed: FixedFractions = []): number[] {
  const freeFractionTotal = 1 - sum(fixed.map((value) => value ?? 0));
  const freeSum = sum(proportions.map((proportion, k) => (fixed[k] === undefined ? proportion : 0)));
  const freeCount = proportions.length - getFixedIndices(fixed).length;
  return proportions.map(
    (proportion, k) =>
      fixed[k] ?? (freeSum > 0 ? (proportion * freeFractionTotal) / freeSum : freeFractionTotal / freeCount),
  );
}

/** Equal fractions for the classes that are not fixed. */
export const createUniformFractions = (classCount: number, fixed?: FixedFractions): number[] =>
  applyFixedFractions(createVector(classCount, 1), fixed);

/** The fractions, moved off the boundary by a tenth of the way to equal ones. */
export const shrinkTowardUniform = (fractions: Vector): number[] =>
  fractions.map((fraction) => (1 - UNIFORM_SHRINKAGE) * fraction + UNIFORM_SHRINKAGE / fractions.length);

/** Fractions from 0 up that sum to 1. */
export function createSimplexDomain(classCount: number, fixed: FixedFractions = []): Domain {
  const [lower, upper] = [createVector(classCount), createVector(classCount, Infinity)];
  for (const index of getFixedIndices(fixed)) lower[index] = upper[index] = fixed[index]!;
  return { lower, upper, equalities: [{ coefficients: createVector(classCount, 1), value: 1 }] };
}

/** The fractions whose mix of `shapes` lies nearest to `target`, and the squared distance. */
export function solveSimplexLeastSquares(
  shapes: Matrix,
  target: Vector,
  fixed?: FixedFractions,
): { fractions: number[]; distance: number } {
  // Since the fractions sum to 1, the residual is their mix of these differences.
  const hessian = computeGram(shapes.map((shape) => addScaled(shape, target, -1)));
  const [start, domain] = [createUniformFractions(shapes.length, fixed), createSimplexDomain(shapes.length, fixed)];
  const model = new QuadraticModel(hessian, domain, start);
  const fractions = model.minimise(multiplyMatrixVector(hessian, start), start, domain).point;
  return { fractions, distance: Math.max(0, dot(fractions, multiplyMatrixVector(hessian, fractions))) };
}

/** The inverse of a Hessian over the moves that keep the equalities and the fixed coordinates. Bounds are ignored. */
export function invertOnDomain(hessian: Matrix, domain: Domain): { inverse: Matrix; isSingular: boolean } {
  const isFixed = (index: number): boolean => domain.lower[index] === domain.upper[index];
  // The coordinates of least curvature become the pivots, which loses the fewest digits.
  const distances = hessian.map((row, index) => (isFixed(index) ? 0 : 1 / (1 + Math.abs(row[index]))));
  const relaxed = {
    equalities: domain.equalities,
    lower: createVector(hessian.length),
    upper: distances.map((_, index) => (isFixed(index) ? 0 : Infinity)),
  };
  const model = new QuadraticModel(hessian, relaxed, distances);
  return { inverse: model.invert(), isSingular: !model.isPositiveDefinite };
}

/**
 * A precision matrix P for a covariance of fractions, which is singular since they sum to 1: dᵀ P d is the squared
 * distance of any move d that keeps the sum and the fixed fractions. The class that varies most is left out of it.
 */
export function invertSimplexCovariance(covariance: Matrix, fixed?: FixedFractions): Matrix {
  const free = [...covariance.keys()].filter((k) => fixed?.[k] === undefined);
  const kept = free.toSpliced(findMaxIndex(free.map((k) => covariance[k][k])), 1);
  const inverse = new Cholesky(kept.map((i) => kept.map((j) => covariance[i][j]))).invert();
  const precision = covariance.map(() => createVector(covariance.length));
  for (let i = 0; i < kept.length; i++)
    for (let j = 0; j <= i; j++) precision[kept[i]][kept[j]] = precision[kept[j]][kept[i]] = inverse[i][j];
  return precision;
}
