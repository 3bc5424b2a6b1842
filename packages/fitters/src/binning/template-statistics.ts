import {
  combineRows,
  createUniformFractions,
  createVector,
  findMin,
  type Matrix,
  multiplyElementwise,
  shrinkTowardUniform,
  solveSimplexLeastSquares,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { Histograms } from "./histograms.ts";

/** A bin with this many effective events measures the weight of one event. Padding has at most one. */
const MIN_EVENTS_FOR_WEIGHT = 3;
/** Stands in for the effective events of an exact template. */
const MAX_EFFECTIVE_EVENTS = 1e15;
/** Limits how many neighbours one negative bin can draw into a merge. */
const MIN_EFFECTIVE_EVENTS = -4;
/** Above the rounding of a file that holds scaled counts. */
const WEIGHT_TOLERANCE = 1e-6;

/** Whether all events of each template have one weight, so that it holds counts up to a factor. */
export function hasEqualWeights({ shapes, variances }: Histograms): boolean {
  return shapes.every((shape, classIndex) => {
    const variance = variances[classIndex];
    const eventCount = 1 / sum(variance);
    for (let bin = 0; bin < shape.length; bin++)
      if (!(Math.abs(variance[bin] * eventCount - shape[bin]) <= WEIGHT_TOLERANCE * shape[bin])) return false;
    return true;
  });
}

/**
 * The weight that one more simulated event would have in each bin: Σw² / |Σw| of the nearest bin that measures it,
 * since weights may vary over orders of magnitude along the axis. It is 0 for an exact template.
 */
export function estimateEventWeights(sumw: Vector, sumw2: Vector): number[] {
  const weights = createVector(sumw.length);
  let previousBin = -1;
  for (let bin = 0; bin < sumw.length; bin++) {
    if (!(sumw2[bin] > 0 && sumw[bin] * sumw[bin] >= MIN_EVENTS_FOR_WEIGHT * sumw2[bin])) continue;
    const weight = sumw2[bin] / Math.abs(sumw[bin]);
    const firstNearestBin = previousBin < 0 ? 0 : (previousBin + bin + 1) >> 1;
    weights[bin] = weight;
    for (let other = previousBin + 1; other < bin; other++)
      weights[other] = other < firstNearestBin ? weights[previousBin] : weight;
    previousBin = bin;
  }
  return weights.fill(previousBin < 0 ? sum(sumw2) / sum(sumw) : weights[previousBin], previousBin + 1);
}

/** A fit needs them at several fractions. */
const flooredVarianceCache = new WeakMap<Matrix, Matrix>();

/**
 * The variance of each bin's expectation, V = Σ α_k² max(v_k, w_k²). The floor of one event of weight w_k keeps an
 * empty template bin from counting as exact.
 */
export function computeExpectationVariances({ shapes, variances }: Histograms, fractions: Vector): number[] {
  const flooredVariances = flooredVarianceCache.getOrInsertComputed(variances, () =>
    variances.map((variance, classIndex) => {
      const floored = estimateEventWeights(shapes[classIndex], variance);
      for (let bin = 0; bin < floored.length; bin++) {
        const floor = floored[bin] * floored[bin];
        floored[bin] = variance[bin] > floor ? variance[bin] : floor;
      }
      return floored;
    }),
  );
  return combineRows(flooredVariances, multiplyElementwise(fractions, fractions));
}

/** The effective number of simulated events behind each bin's expectation μ = Σ α_k P_k, as μ |μ| / V. */
export function computeEffectiveEvents(histograms: Histograms, fractions: Vector): number[] {
  const noise = computeExpectationVariances(histograms, fractions);
  const events = combineRows(histograms.shapes, fractions);
  for (let bin = 0; bin < events.length; bin++) {
    const ratio = (events[bin] * Math.abs(events[bin])) / noise[bin] || 0;
    events[bin] = Math.max(MIN_EFFECTIVE_EVENTS, Math.min(MAX_EFFECTIVE_EVENTS, ratio));
  }
  return events;
}

/** Fractions from two rounds of weighted least squares. Unlike a likelihood, it accepts negative expectations. */
export function computePilotEstimate({ shapes, shares, fixed }: Histograms): number[] {
  const magnitudes = shapes.map((shape) => (findMin(shape) < 0 ? shape.map(Math.abs) : shape));
  let fractions = createUniformFractions(shapes.length);
  for (let round = 0; round < 2; round++) {
    const precisions = combineRows(magnitudes, round === 0 ? fractions : shrinkTowardUniform(fractions));
    for (let bin = 0; bin < precisions.length; bin++)
      precisions[bin] = precisions[bin] > 0 ? 1 / Math.sqrt(precisions[bin]) : 0;
    const whitened = shapes.map((shape) => multiplyElementwise(shape, precisions));
    ({ fractions } = solveSimplexLeastSquares(whitened, multiplyElementwise(shares, precisions), fixed));
  }
  return fractions;
}

/** The class weights c_j = α_j + N α_j² / n_j of the optimal observables, rounded to powers of 2. That costs little precision, and lets similar mixtures share a pass. */
export function computeReferenceWeights(pilot: Vector, { events, variances }: Histograms): number[] {
  const exact = pilot.map((share, k) => share + events * share ** 2 * sum(variances[k]));
  const largest = Math.max(...exact);
  return exact.map((share) => 2 ** Math.round(Math.log2(share / largest)));
}
