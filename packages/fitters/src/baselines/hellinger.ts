import type { Matrix } from "@mixfit/core";
import { minimiseOnSimplex } from "@mixfit/inference";
import {
  addOuterProduct,
  applyFixedFractions,
  combineMatrices,
  combineRows,
  computeWeightedGram,
  type Cost,
  createUniformFractions,
  createVector,
  type Evaluation,
  type FixedFractions,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { HellingerOptions } from "../options.ts";
import { type Baseline, createBaseline, MAX_RESAMPLED_EVENTS } from "./baseline.ts";
import { computeClassMeans, computeMixtureMean, resampleMeans, type Statistic } from "./event-sums.ts";
import { minimiseNelderMead } from "./nelder-mead.ts";

/** Rounds off the kinks at an empty bin and at a perfect match. */
const SMOOTHING = 1e-16;
/** Brings the distance near the χ² scale that the solver's tolerance assumes. */
const SCALE = 1e3;

/** The derivatives are steep at the boundary, so Newton's method starts this far inside. */
const BOUNDARY_MARGIN = 0.01;

/** The indicators of an event's bin along each posterior. With two classes, the second posterior repeats the first. */
function createBinStatistic(classCount: number, bins: number): Statistic {
  const axisCount = classCount === 2 ? 1 : classCount;
  return {
    length: axisCount * bins,
    addEvent(sums, posteriors, offset, weight): void {
      for (let axis = 0; axis < axisCount; axis++)
        sums[axis * bins + Math.min(bins - 1, Math.floor(posteriors[offset + axis] * bins))] += weight;
    },
  };
}

/** Negative weights can leave a bin below 0, where the distance is undefined. */
function normaliseHistogram(histogram: Vector): number[] {
  const positive = histogram.map((weight) => Math.max(0, weight));
  return scaleVector(positive, 1 / sum(positive));
}

/** The histogram along each posterior, from the mean of the indicators. */
const splitHistograms = (mean: Vector, bins: number): Matrix =>
  createVector(mean.length / bins).map((_, axis) => normaliseHistogram(mean.slice(axis * bins, (axis + 1) * bins)));

/** For each posterior, the histogram of each class. */
function groupByAxis(classMeans: Matrix, bins: number): Matrix[] {
  const byClass = classMeans.map((mean) => splitHistograms(mean, bins));
  return byClass[0].map((_, axis) => byClass.map((histograms) => histograms[axis]));
}

const computeLogRatio = (own: number, other: number): number =>
  Math.log((2 * (own + SMOOTHING)) / (own + other + 2 * SMOOTHING));

/** Each divergence between a mix of the classes' histograms and the mixture's. */
const DIVERGENCES: Record<HellingerOptions["divergence"], (expected: Vector, observed: Vector) => number> = {
  hellinger: (expected, observed) =>
    Math.sqrt(
      sum(expected.map((share, bin) => (Math.sqrt(share + SMOOTHING) - Math.sqrt(observed[bin] + SMOOTHING)) ** 2)) +
        SMOOTHING,
    ),
  topsoe: (expected, observed) =>
    sum(
      expected.map(
        (share, bin) =>
          share * computeLogRatio(share, observed[bin]) + observed[bin] * computeLogRatio(observed[bin], share),
      ),
    ),
};

/** The Hellinger distance of one histogram from a mix of the classes'. */
function evaluateHellinger(shapes: Matrix, observed: Vector, fractions: Vector): Required<Evaluation> {
  const expected = combineRows(shapes, fractions);
  const roots = expected.map((share) => Math.sqrt(share + SMOOTHING));
  const targets = observed.map((share) => Math.sqrt(share + SMOOTHING));
  const value = DIVERGENCES.hellinger(expected, observed);
  const gradient = multiplyMatrixVector(
    shapes,
    roots.map((root, bin) => (1 - targets[bin] / root) / (2 * value)),
  );
  const hessian = computeWeightedGram(
    shapes,
    roots.map((root, bin) => targets[bin] / (4 * value * root ** 3)),
  );
  // Newton's method overshoots a kink, so near a perfect match it is given the curvature of the square alone.
  if (value > 1e-3) addOuterProduct(hessian, gradient, gradient, -0.9 / value);
  return { value, gradient, hessian };
}

/** Topsøe's divergence: twice that of Jensen and Shannon. */
function evaluateTopsoe(shapes: Matrix, observed: Vector, fractions: Vector): Required<Evaluation> {
  const expected = combineRows(shapes, fractions);
  const secondDerivatives = expected.map(
    (share, bin) => (observed[bin] + SMOOTHING) / ((share + SMOOTHING) * (share + observed[bin] + 2 * SMOOTHING)),
  );
  return {
    value: DIVERGENCES.topsoe(expected, observed),
    gradient: multiplyMatrixVector(
      shapes,
      expected.map((share, bin) => computeLogRatio(share, observed[bin])),
    ),
    hessian: computeWeightedGram(shapes, secondDerivatives),
  };
}

/** Newton's method on the mean divergence, from near `start`. */
function minimiseDivergence(
  axes: Matrix[],
  observed: Matrix,
  { divergence }: HellingerOptions,
  start: Vector,
  fixed: FixedFractions,
): number[] {
  const factors = createVector(axes.length, SCALE / axes.length);
  const cost: Cost = (fractions) => {
    const terms = axes.map((shapes, axis) =>
      (divergence === "topsoe" ? evaluateTopsoe : evaluateHellinger)(shapes, observed[axis], fractions),
    );
    return {
      value: factors[0] * sum(terms.map(({ value }) => value)),
      gradient: combineRows(
        terms.map(({ gradient }) => gradient),
        factors,
      ),
      hessian: combineMatrices(
        terms.map(({ hessian }) => hessian),
        factors,
      ),
    };
  };
  const inside = combineRows(
    [start, createUniformFractions(start.length, fixed)],
    [1 - BOUNDARY_MARGIN, BOUNDARY_MARGIN],
  );
  return minimiseOnSimplex(cost, applyFixedFractions(inside, fixed), fixed).point;
}

/** DMy: the mean over the posteriors of the Hellinger distance between their histograms. */
export const hellinger: Baseline<HellingerOptions, Matrix[]> = createBaseline({
  prepare: (training, { bins }) =>
    groupByAxis(computeClassMeans(createBinStatistic(training.classes.length, bins), training), bins),

  fit(axes, mixture, options, { classes, fixed }) {
    const { bins, divergence } = options;
    const observed = splitHistograms(computeMixtureMean(createBinStatistic(classes.length, bins), mixture), bins);
    // The distance has kinks and need not be convex, so a direct search finds the valley, and Newton's method its floor.
    const computeDivergence = (fractions: Vector): number =>
      (SCALE / axes.length) *
      sum(axes.map((shapes, axis) => DIVERGENCES[divergence](combineRows(shapes, fractions), observed[axis])));
    const start = minimiseNelderMead(computeDivergence, classes.length, fixed);
    return { fractions: minimiseDivergence(axes, observed, options, start, fixed) };
  },

  errors(prepared, mixture, { fractions }, options, context) {
    if (Math.max(mixture.size, prepared.training.size) <= MAX_RESAMPLED_EVENTS) return undefined;
    const { bins } = options;
    const solve = (classMeans: Matrix, observed: Vector): Vector =>
      minimiseDivergence(
        groupByAxis(classMeans, bins),
        splitHistograms(observed, bins),
        options,
        fractions,
        context.fixed,
      );
    return resampleMeans(createBinStatistic(context.classes.length, bins), solve, prepared, mixture, context);
  },
});
