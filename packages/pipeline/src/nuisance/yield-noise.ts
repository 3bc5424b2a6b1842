// A constrained yield is divided among slices, and follows the parameters, by sums of training weights. This is their noise.
import { countGroups, sortRowsByCode } from "@mixfit/core";
import { computeShiftShrinkage, weighNodes } from "@mixfit/inference";
import {
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  computeQuadraticForm,
  computeWeightedGram,
  createVector,
  dot,
  type Matrix,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { findNearestNode } from "./nodes.ts";

/** How one class's constrained yield follows one parameter. */
export interface YieldResponse {
  /** By node and slice: the sum of weights over its nominal value, without the changes that may be noise. */
  readonly ratios: Matrix;
  /** By slice: the variance of that ratio from the finite samples, averaged over the parameter's prior. */
  readonly variances: Vector;
}

/** The events of one class at one node. Those of one unit, in any sample, are correlated. */
export interface CountedEvents {
  readonly units: Uint32Array;
  readonly slices: Uint32Array;
  /** 0 for an event that fails the selection. */
  readonly weights: Float64Array;
}

const RATIO_TOLERANCE = 1e-12;

/** The nodes at which the noise is measured. */
export const selectInnerNodes = (nodes: Vector): number[] => [
  ...new Set([-1, 0, 1].map((value) => findNearestNode(nodes, value))),
];

/** For each slice, and then for all together: Cov(T_m, T_n) / (T_m T_n) for the `samples`' sums of weights T. */
export function computeRelativeCovariances(samples: readonly CountedEvents[], sliceCount: number): Matrix[] {
  const width = samples.length;
  const unitCount = Math.max(...samples.map(({ units }) => countGroups(units)));
  const sorted = samples.map(({ units }) => sortRowsByCode(units, unitCount).rows);
  const [totals, unitSums] = [0, 1].map(() => new Float64Array((sliceCount + 1) * width));
  const products = new Float64Array(totals.length * width);
  const [positions, touchedSlices] = [new Uint32Array(width), createVector(0)];
  function addUnit(slice: number): void {
    const offset = slice * width;
    for (let m = 0; m < width; m++) {
      totals[offset + m] += unitSums[offset + m];
      for (let n = 0; n < width; n++) products[(offset + m) * width + n] += unitSums[offset + m] * unitSums[offset + n];
    }
    for (let m = 0; m < width; m++) unitSums[offset + m] = 0;
  }
  for (let unit = 0; unit < unitCount; unit++) {
    touchedSlices.length = 0;
    for (let m = 0; m < width; m++) {
      const { units, slices, weights } = samples[m];
      for (; positions[m] < units.length && units[sorted[m][positions[m]]] === unit; positions[m]++) {
        const row = sorted[m][positions[m]];
        if (weights[row] === 0) continue;
        unitSums[slices[row] * width + m] += weights[row];
        unitSums[sliceCount * width + m] += weights[row];
        if (touchedSlices.at(-1) !== slices[row]) touchedSlices.push(slices[row]);
      }
    }
    for (const slice of touchedSlices) addUnit(slice);
    if (touchedSlices.length > 0) addUnit(sliceCount);
  }
  return Array.from({ length: sliceCount + 1 }, (_, slice) =>
    samples.map((_first, m) =>
      samples.map(
        (_second, n) =>
          products[(slice * width + m) * width + n] / (totals[slice * width + m] * totals[slice * width + n]) || 0,
      ),
    ),
  );
}

/** A coefficient of the ratio in each slice and then in all, with its variances. */
type Coefficient = Record<"values" | "variances", Vector>;

/** The χ² of the total, and that of the slices' differences from it. */
function computeChiSquares({ values, variances }: Coefficient): number[] {
  const [total, totalVariance] = [values.at(-1)!, variances.at(-1)!];
  const computeTerm = (value: number, variance: number): number =>
    Math.abs(value) > RATIO_TOLERANCE ? value ** 2 / Math.max(0, variance) : 0;
  return [
    computeTerm(total, totalVariance),
    sum(values.slice(0, -1).map((value, slice) => computeTerm(value - total, variances[slice]))),
  ];
}

/** Judges a coefficient's total and its differences between slices apart, since one can be real and the other noise. */
function judgeCoefficient(
  coefficient: Coefficient,
  supportingChiSquares: Vector,
  proportions: Vector,
): { shrink: (values: Vector) => number[]; shrinkage: number; unresolvedVariances: number[] } {
  const [total, shape] = computeChiSquares(coefficient).map((chiSquare, index) =>
    computeShiftShrinkage(chiSquare, index === 0 ? 1 : proportions.length, supportingChiSquares[index]),
  );
  const mean = coefficient.values.at(-1)!;
  return {
    shrink: (values) =>
      values.slice(0, -1).map((value) => total.shrinkage * values.at(-1)! + shape.shrinkage * (value - values.at(-1)!)),
    shrinkage: Math.max(total.shrinkage, shape.shrinkage),
    // The slices' errors are independent, so each takes enough for their sum to have the total's.
    unresolvedVariances: proportions.map(
      (proportion, slice) =>
        (proportion > 0 ? (total.unresolved * mean ** 2) / proportion : 0) +
        shape.unresolved * (coefficient.values[slice] - mean) ** 2,
    ),
  };
}

/**
 * The shifts at many nodes, by node and slice, as a cubic in θ plus its residuals where those are significant. Events
 * that migrate make the sums a random walk, whose local slopes are far noisier than its trend. `variances` are those at ±1.
 */
function smoothShifts(nodes: Vector, shifts: Matrix, variances: Vector): Matrix {
  const powers = [1, 2, 3].slice(0, nodes.length - 1).map((power) => nodes.map((node) => node ** power));
  const precisions = nodes.map((node) => (node === 0 ? 0 : 1 / Math.abs(node)));
  const factor = new Cholesky(computeWeightedGram(powers, precisions));
  const trends = variances.map((_, slice) => {
    const weighted = shifts.map((row, index) => row[slice] * precisions[index]);
    return combineRows(powers, factor.solve(multiplyMatrixVector(powers, weighted)));
  });
  const residuals = shifts.map((row, index) => row.map((shift, slice) => shift - trends[slice][index]));
  const shrinkages = residuals.flatMap((values, index) =>
    computeChiSquares({ values, variances: scaleVector(variances, Math.abs(nodes[index])) }).map(
      (chiSquare, part) => computeShiftShrinkage(chiSquare, part === 0 ? 1 : variances.length - 1).shrinkage,
    ),
  );
  return combineMatrices([shifts, residuals], [1, Math.max(...shrinkages) - 1]);
}

/**
 * From a class's sums of weights `kept`, by node and slice. Their ratio to the nominal one is 1 + b θ + c θ² near 0.
 * Noise in b or c would constrain θ, so each is shrunk unless significant. `getCovariances` gives the result of
 * `computeRelativeCovariances` for `selectInnerNodes(nodes)`.
 */
export function computeYieldResponse(nodes: Vector, kept: Matrix, getCovariances: () => Matrix[]): YieldResponse {
  const sums = kept.map((row) => [...row, sum(row)]);
  const nominal = sums[nodes.indexOf(0)];
  const shifts = sums.map((row) => row.map((total, slice) => (nominal[slice] > 0 ? total / nominal[slice] - 1 : 0)));
  const proportions = scaleVector(nominal.slice(0, -1), 1 / nominal.at(-1)!);
  if (shifts.flat().every((shift) => Math.abs(shift) <= RATIO_TOLERANCE))
    return { ratios: kept.map(({ length }) => createVector(length, 1)), variances: createVector(proportions.length) };

  const [inner, covariances] = [selectInnerNodes(nodes), getCovariances()];
  const measureCoefficient = (weights: Vector): Coefficient => {
    const columns = nominal.map((_, slice) => inner.map((node) => shifts[nodes.indexOf(node)][slice]));
    const values = columns.map((column) => dot(weights, column));
    const variances = columns.map((column, slice) => {
      const gradient = column.map((shift, m) => weights[m] * (1 + shift) - (inner[m] === 0 ? values[slice] : 0));
      return Math.max(0, computeQuadraticForm(covariances[slice], gradient));
    });
    return { values, variances };
  };
  const [atZero, atOne] = [0, 1].map((value) => weighNodes(inner, value).slopes);
  const [slope, curvature] = [atZero, scaleVector(addScaled(atOne, atZero, -1), 0.5)].map(measureCoefficient);

  // With more nodes the change need not be a parabola, so it is kept whole if that at any node is significant.
  const isParabola = nodes.length === inner.length;
  const nodeVariances = addScaled(slope.variances, curvature.variances, 1);
  const nodeChiSquares = nodes.flatMap((node, index) =>
    Math.abs(node) < 1
      ? []
      : [computeChiSquares({ values: shifts[index], variances: scaleVector(nodeVariances, node ** 2) })],
  );
  const evidence = isParabola ? [] : [...nodeChiSquares, computeChiSquares(slope), computeChiSquares(curvature)];
  const support = [0, 1].map((index) => Math.max(0, ...evidence.map((chiSquares) => chiSquares[index])));
  const [linear, remainder] = [slope, curvature].map((coefficient) =>
    judgeCoefficient(coefficient, support, proportions),
  );
  // A parabola multiplies the noise of c by θ², and E[θ⁴] is 3.
  const curvatureWeight = isParabola ? 3 : 1;
  const smoothed = isParabola ? shifts : smoothShifts(nodes, shifts, nodeVariances);
  return {
    ratios: nodes.map((node, index) =>
      addScaled(
        remainder.shrink(addScaled(smoothed[index], slope.values, -node)),
        linear.shrink(slope.values),
        node,
      ).map((shift) => 1 + shift),
    ),
    variances: proportions.map(
      (_, slice) =>
        slope.variances[slice] +
        linear.unresolvedVariances[slice] +
        curvatureWeight *
          (remainder.shrinkage ** 2 * curvature.variances[slice] + remainder.unresolvedVariances[slice]),
    ),
  };
}
