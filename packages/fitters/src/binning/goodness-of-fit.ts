import type { Fit, GoodnessOfFit } from "@mixfit/core";
import {
  combineRows,
  computeChiSquareSurvival,
  dot,
  multiplyElementwise,
  scaleVector,
  solveSimplexLeastSquares,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { Histograms } from "./histograms.ts";
import { mergeSparseBins, rebinHistograms } from "./merge.ts";

/**
 * A bin needs this many events, in the smaller of the two samples, for its χ² term to hold. This and the next two
 * constants were set on toys, and `bench/calibration/grid.ts` checks that the p-values are uniform.
 */
const MIN_EXPECTED_EVENTS = 4;
/** A bin's mean weight is shrunk towards that of all bins, as if by this many events. */
const PRIOR_EVENTS = 5;
/** The proportion of the spread between bins' mean weights that is taken as noise, from log-normal weights. */
const WEIGHT_NOISE = 0.5;
/** Stands in for the events of exact templates. */
const MAX_MODEL_EVENTS = 1e15;
const POOR_FIT_P_VALUE = 1e-3;
const MAX_PLOTTED_BINS = 2000;

/** One event's part in the relative variance of its bin's typical weight. It is 0 where weights are equal. */
function estimateWeightNoise(shares: Vector, variances: Vector): number {
  const typical = sum(variances);
  let spread = 0;
  let bins = 0;
  for (let b = 0; b < shares.length; b++) {
    if (!(shares[b] > 0)) continue;
    const excess = variances[b] - typical * shares[b];
    spread += (excess * excess) / shares[b];
    bins++;
  }
  return spread > 0 ? WEIGHT_NOISE * Math.min(1, spread / typical ** 3 / bins) : 0;
}

/** That of the mixture, and that of the templates as they count in the mix. */
function estimateWeightNoises({ shapes, variances, shares, shareVariances }: Histograms, fractions: Vector): Vector {
  const parts = multiplyElementwise(multiplyElementwise(fractions, fractions), variances.map(sum));
  const ofTemplates = shapes.map((shape, k) => estimateWeightNoise(shape, variances[k]));
  return [estimateWeightNoise(shares, shareVariances), dot(parts, ofTemplates) / sum(parts) || 0];
}

/** The weight of a typical event in each bin, as a share of its sample. */
function estimateBinWeights(shares: Vector, variances: Vector, noise: number): number[] {
  const typical = sum(variances);
  if (typical === 0) return scaleVector(shares, 0);
  const [ofVariance, ofShare, weights] = [PRIOR_EVENTS * typical ** 2, PRIOR_EVENTS * typical, shares.slice()];
  for (let b = 0; b < shares.length; b++) weights[b] = (variances[b] + ofVariance) / (Math.max(0, shares[b]) + ofShare);
  // A χ² divides by these, so their noise would raise it on average.
  for (let b = 0; b < shares.length && noise > 1e-12; b++)
    weights[b] *= 1 + noise / (Math.max(0, shares[b]) / weights[b] + PRIOR_EVENTS);
  return weights;
}

/** Each bin's best guess of the true share from both samples, and the weight of one event in each. */
function poolSamples(
  { shapes, variances, shares, shareVariances }: Histograms,
  fractions: Vector,
  noises: Vector,
): Record<"truth" | "ofData" | "ofModel", number[]> {
  const expected = combineRows(shapes, fractions);
  const ofData = estimateBinWeights(shares, shareVariances, noises[0]);
  const ofModel = estimateBinWeights(
    expected,
    combineRows(variances, multiplyElementwise(fractions, fractions)),
    noises[1],
  );
  const truth = shares.slice();
  for (let b = 0; b < truth.length; b++)
    truth[b] = Math.max(0, (shares[b] * ofModel[b] + expected[b] * ofData[b]) / (ofData[b] + ofModel[b]));
  return { truth, ofData, ofModel };
}

/**
 * A two-sample χ² between the mixture and the best mix of the templates, in which both fluctuate.
 * `unmodelled` has the mixture's weight in each bin that no template fills, over that in `histograms`.
 * It is undefined where the bins leave no degree of freedom.
 */
export function computeGoodnessOfFit(
  histograms: Histograms,
  fitted: Vector,
  unmodelled: Vector,
): GoodnessOfFit | undefined {
  const { fixed } = histograms;
  const noises = estimateWeightNoises(histograms, fitted);
  const fine = poolSamples(histograms, fitted, noises);
  const events = fine.truth.slice();
  for (let b = 0; b < events.length; b++) events[b] /= Math.max(fine.ofData[b], fine.ofModel[b]);
  const merged = rebinHistograms(histograms, mergeSparseBins(histograms.parents, [[events, MIN_EXPECTED_EVENTS]]));

  let [fractions, statistic] = [fitted, 0];
  for (let round = 0; round < 2; round++) {
    const { truth, ofData, ofModel } =
      round === 0 && merged === histograms ? fine : poolSamples(merged, fractions, noises);
    const precisions = truth.slice();
    for (let b = 0; b < truth.length; b++)
      precisions[b] =
        1 / Math.sqrt(Math.max(truth[b], Math.min(ofData[b], ofModel[b] || ofData[b])) * (ofData[b] + ofModel[b]));
    // The totals carry no information, so the overall scale is projected out.
    const scale = multiplyElementwise(truth, precisions);
    const norm = dot(scale, scale);
    const whitenShape = (shape: Vector): number[] => {
      const pulls = multiplyElementwise(shape, precisions);
      const along = dot(pulls, scale) / norm;
      for (let b = 0; b < pulls.length; b++) pulls[b] -= along * scale[b];
      return pulls;
    };
    ({ fractions, distance: statistic } = solveSimplexLeastSquares(
      merged.shapes.map(whitenShape),
      whitenShape(merged.shares),
      fixed,
    ));
  }

  const free = fractions.filter((fraction, k) => fraction > 0 && fixed?.[k] === undefined).length;
  let dof = Math.max(0, merged.shares.length - Math.max(1, free));
  if (unmodelled.length > 0) {
    // The chance that all of a bin's events fall in the mixture and none in the templates, as a deviance.
    const modelEvents = Math.min(
      MAX_MODEL_EVENTS,
      1 / dot(multiplyElementwise(fitted, fitted), histograms.variances.map(sum)),
    );
    statistic += 2 * sum(unmodelled) * histograms.events * Math.log1p(modelEvents / histograms.events);
    dof += unmodelled.length;
  }
  return dof > 0 && Number.isFinite(statistic)
    ? { statistic, dof, pValue: computeChiSquareSurvival(statistic, dof) }
    : undefined;
}

/** Adds the goodness of fit, its warning, and the histograms to plot. */
export function addGoodnessOfFit(
  fit: Fit,
  histograms: Histograms,
  shown: Histograms = histograms,
  unmodelled: Vector = [],
): Fit {
  const goodness = computeGoodnessOfFit(histograms, fit.fractions, unmodelled);
  const warnings = [...(fit.warnings ?? [])];
  if (goodness && goodness.pValue < POOR_FIT_P_VALUE) {
    warnings.push({
      code: "poor-fit",
      message:
        `The fit is poor (χ² of ${goodness.statistic.toFixed(1)} on ${goodness.dof} degrees of freedom): ` +
        `the training sample does not describe the mixture, or lacks a class${histograms.fixed ? ", or a fixed fraction is wrong" : ""}. ` +
        "The errors do not allow for that.",
    });
  }
  const { shares, shapes, total } = shown;
  // Rounded, so that whole counts come back whole.
  const data = shares.slice();
  for (let b = 0; b < data.length; b++) data[b] = Math.round(data[b] * total * 1e6) / 1e6;
  const small = shares.length * shapes.length <= 3 * MAX_PLOTTED_BINS;
  return {
    ...fit,
    warnings,
    ...(goodness && { goodnessOfFit: goodness }),
    details: {
      ...fit.details,
      ...(small && { histogram: { data: total < 1 ? scaleVector(shares, total) : data, shapes } }),
    },
  };
}
