import type { Counts, FitContext, Matrix, Objective } from "@mixfit/core";
import {
  computeTemplateCovariance,
  createBinnedCost,
  createFractionBlock,
  createMeansLikelihood,
  deviance,
} from "@mixfit/inference";
import {
  combineRows,
  computeWeightedGram,
  createVector,
  dot,
  listIndices,
  type Moments,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { buildHistograms } from "../binning/counts.ts";
import { computeReferenceWeights } from "../binning/template-statistics.ts";
import { mergeGivenBins } from "./given-bins.ts";

/** Templates count as exact where their noise adds less than this proportion to any variance. */
const MAX_NEGLIGIBLE_NOISE = 0.02;

/** The moments of `observables`, which have a value in each bin, over one normalised histogram. */
function computeBinnedMoments(observables: Matrix, shares: Vector, variances: Vector): Moments {
  const mean = multiplyMatrixVector(observables, shares);
  // With many classes, a template fills few of the bins.
  const filledBins = listIndices(shares.length).filter((bin) => shares[bin] !== 0 || variances[bin] !== 0);
  const selectFilled = (values: Vector, offset: number = 0): number[] => {
    const selected = createVector(filledBins.length);
    for (let i = 0; i < selected.length; i++) selected[i] = values[filledBins[i]] - offset;
    return selected;
  };
  const deviations = observables.map((values, i) => selectFilled(values, mean[i]));
  const [events, filledVariances] = [1 / sum(variances), selectFilled(variances)];
  const perEvent = computeWeightedGram(deviations, selectFilled(shares).map(Math.abs));
  const ofMean = computeWeightedGram(deviations, filledVariances);
  return {
    mean,
    perEvent,
    ofMean,
    events,
    units: events,
    withTotal: multiplyMatrixVector(deviations, filledVariances),
  };
}

/**
 * For counts and exact templates, the Poisson likelihood of the bins. Otherwise that of the means of the optimal
 * observables h_ib = c_i P_ib / Σ_j c_j P_jb, which integrates over the templates' noise.
 */
export async function createHistogramLikelihood(
  counts: Counts,
  fractions: Vector,
  pilot: Vector,
  context: FitContext,
): Promise<Objective> {
  const { classes, fixed } = context;
  const { histograms } = mergeGivenBins(deviance, buildHistograms(counts, fixed).histograms);
  const { shapes, variances, shares, shareVariances, events } = histograms;
  const block = createFractionBlock({ fractions: [...fractions], fixed }, classes);
  if (!counts.dataSumw2 && variances.every((row, k) => events * pilot[k] * sum(row) < MAX_NEGLIGIBLE_NOISE))
    return { parameters: [block], evaluate: createBinnedCost(deviance, scaleVector(shares, events), shapes, events) };

  const weights = computeReferenceWeights(pilot, histograms);
  const positive = shapes.map((shape) => shape.map((share) => Math.max(0, share)));
  const totals = combineRows(positive, weights).map((total) => total || 1);
  const observables = positive.map((shape, i) => shape.map((share, bin) => (weights[i] * share) / totals[bin]));
  const moments = await Array.fromAsync(shapes, async (shape, j) => {
    await context.progress(0);
    const own = computeBinnedMoments(observables, shape, variances[j]);
    // A template's noise is in the observables too, which biases its mean by Σ_b Var(P_jb) ∂h_ib / ∂P_jb.
    const leverages = totals.map((total, bin) => (shape[bin] > 0 ? (weights[j] * variances[j][bin]) / total : 0));
    const mean = own.mean.map((value, i) => value + dot(leverages, observables[i]) - (i === j ? sum(leverages) : 0));
    return { ...own, mean };
  });
  const observed = computeBinnedMoments(observables, shares, shareVariances);
  return createMeansLikelihood(
    { classes: moments, observed, training: computeTemplateCovariance(moments, fractions) },
    block,
  );
}
