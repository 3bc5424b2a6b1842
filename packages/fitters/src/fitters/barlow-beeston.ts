import type { Matrix } from "@mixfit/core";
import {
  addBarrierCounts,
  createExactCost,
  evaluateLiteCost,
  findFeasibleStart,
  lineariseFit,
  minimiseOnSimplex,
  type MomentModel,
} from "@mixfit/inference";
import {
  addScaled,
  Cholesky,
  combineRows,
  type Cost,
  createVector,
  dot,
  type Evaluation,
  findMin,
  listIndices,
  multiplyElementwise,
  multiplyMatrixVector,
  propagateCovariance,
  replaceElement,
  scaleVector,
  solveSimplexLeastSquares,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { computeSmoothedProbabilities, createBinnedModel } from "../binning/binned-model.ts";
import type { Histograms } from "../binning/histograms.ts";
import { computeExpectationVariances, hasEqualWeights } from "../binning/template-statistics.ts";
import type { TemplateFit } from "./template-bins.ts";

/** The first step from the least-squares estimate towards equal fractions. It changes only the start. */
const INITIAL_SHRINKAGE = 0.01;

/** The inverse of each bin's variance from both samples, for one mixture event. */
function computePrecisions(histograms: Histograms, fractions: Vector): number[] {
  const noises = computeExpectationVariances(histograms, fractions);
  const precisions = addScaled(computeSmoothedProbabilities(histograms, fractions), noises, histograms.events);
  for (let bin = 0; bin < precisions.length; bin++) precisions[bin] = precisions[bin] > 0 ? 1 / precisions[bin] : 0;
  return precisions;
}

/** From the covariance of yields that sum to 1 at the fit to that of their fractions. */
const propagateYieldCovariance = (covariance: Matrix, fractions: Vector): Matrix =>
  propagateCovariance(
    fractions.map((fraction, k) => replaceElement(createVector(fractions.length, -fraction), k, 1 - fraction)),
    covariance,
  );

/** The covariance from the curvature, less the fluctuation of each template's total, which moves no fraction. */
function computeShapeOnlyCovariance(hessian: Matrix, fractions: Vector, sizes: Vector): Matrix | undefined {
  const factor = new Cholesky(hessian);
  if (factor.dependentRows.length > 0) return undefined;
  const ofYields = factor
    .invert()
    .map((row, k) => replaceElement(scaleVector(row, 2), k, 2 * row[k] - fractions[k] ** 2 / sizes[k]));
  return propagateYieldCovariance(ofYields, fractions);
}

/** The lite form fits the total yield too, so a change of scale carries no weight. */
function projectOutTotal(model: MomentModel): MomentModel {
  const expected = combineRows(model.means, model.fractions);
  const scale = model.applyWeights(expected);
  return {
    ...model,
    applyWeights: (vector) => addScaled(model.applyWeights(vector), scale, -dot(vector, scale) / dot(expected, scale)),
  };
}

/** Near the least-squares answer, since a long first step can land in a false minimum on the boundary. */
function findStart(histograms: Histograms): number[] {
  const { shapes, shares, fixed } = histograms;
  const even = findFeasibleStart(shapes, fixed);
  const scales = computePrecisions(histograms, even);
  for (let bin = 0; bin < scales.length; bin++) scales[bin] = Math.sqrt(scales[bin]);
  const { fractions } = solveSimplexLeastSquares(
    shapes.map((shape) => multiplyElementwise(shape, scales)),
    multiplyElementwise(shares, scales),
    fixed,
  );
  for (let share = INITIAL_SHRINKAGE; share < 1; share *= 2) {
    const start = addScaled(fractions, addScaled(even, fractions, -1), share);
    if (findMin(combineRows(shapes, start)) > 0) return start;
  }
  return even;
}

/**
 * Each class's pull on the fit. An empty bin that only an absent class fills pulls that class down, though it holds
 * just what is expected. That pull is taken out, or it would cut half an event off the upper limit.
 */
function computeScores(histograms: Histograms, fractions: Vector, gradient: Vector): number[] {
  const { shapes, shares, events } = histograms;
  const slopes = scaleVector(gradient, -0.5 / events);
  if (fractions.every((fraction) => fraction * events >= 0.5)) return slopes;
  const expected = combineRows(shapes, fractions);
  const idle = computeSmoothedProbabilities(histograms, fractions).map((smooth, bin) =>
    shares[bin] === 0 && smooth > 0 ? 1 - Math.max(0, expected[bin]) / smooth : 0,
  );
  return slopes.map((slope, k) => slope + dot(shapes[k], idle));
}

/**
 * Fits histograms with the Barlow-Beeston cost: exact where each template has one weight, and lite otherwise. Every
 * bin must expect events under some mix of the templates.
 */
export function solveBarlowBeeston(histograms: Histograms): TemplateFit {
  const { shares, shapes, variances, events, fixed } = histograms;
  const data = addBarrierCounts(scaleVector(shares, events), shapes);
  const sizes = variances.map((variance) => 1 / sum(variance));
  const isExact = hasEqualWeights(histograms);
  // The exact cost is least where the yields sum to the data, so it needs no total of its own.
  const evaluate: Cost = isExact
    ? createExactCost(data, shapes, sizes, events)
    : (point, order): Evaluation => evaluateLiteCost(data, shapes, variances, events, point, order);
  const { point: fractions, value, lastIterate } = minimiseOnSimplex(evaluate, findStart(histograms), fixed);
  // The last step is about 10⁻⁴ standard errors at most, so the derivatives follow from those before it.
  const { hessian } = lastIterate!.hessian ? lastIterate! : evaluate(fractions, 2);
  const lastStep = addScaled(fractions, lastIterate!.point, -1);
  const gradient = addScaled(lastIterate!.gradient!, multiplyMatrixVector(hessian!, lastStep), 1);
  const atMinimum = { value, gradient, hessian };
  // A profile starts from the minimum, normalised again.
  const cost: Cost = (point, order) =>
    point.every((fraction, k) => Math.abs(fraction - fractions[k]) <= 4 * Number.EPSILON * fraction)
      ? atMinimum
      : evaluate(point, order);
  const slopes = computeScores(histograms, fractions, gradient);
  const linear = { ...createBinnedModel(histograms, fractions, computePrecisions(histograms, fractions)), slopes };
  const model = isExact ? linear : projectOutTotal(linear);
  const total = isExact ? computeShapeOnlyCovariance(hessian!, fractions, sizes) : undefined;
  return {
    histograms,
    model,
    influences: lineariseFit(model),
    cost,
    minimum: value,
    targets: listIndices(shares.length),
    total,
    templateTotals: propagateYieldCovariance(
      fractions.map((fraction, k) => replaceElement(createVector(fractions.length), k, fraction ** 2 / sizes[k])),
      fractions,
    ),
  };
}
