import { combineRows, computeCriticalValue, createVector, dot, replaceElement, type Vector } from "@mixfit/numeric";
import { sum, type Fit, type FitContext, type Interval, type Matrix } from "@mixfit/core";
import type { ResampledMixture } from "./mixture.ts";
import type { BootstrapModel } from "./training.ts";
import { Matrix as Dense, pseudoInverse } from "ml-matrix";

// The variance over replicas includes the noise of each replica's classifier, which averages out of their mean. What
// remains is the sampling variance of the events' mean votes. The fitter's covariance is for hard (one-hot) votes of
// independent events, so each fraction's variance is scaled by the ratio of the two, which also accounts for groups.

/**
 * A ratio measured on few clusters is shrunk toward the conservative one, which has the weight of this many clusters.
 * Set by judgement; `npm run bench -- bootstrap-coverage` checks the coverage.
 */
const SHRINKAGE_CLUSTER_COUNT = 3;

/** gᵀ C g, for the coefficients g in `influence` and a row-major covariance C. */
function computeContrastVariance(influence: Vector, covariance: ArrayLike<number>): number {
  const size = influence.length;
  return sum(influence.map((left, i) => left * sum(influence.map((right, j) => right * covariance[i * size + j]))));
}

/** Σ pₖ (gₖ − g · p)²: the variance of g at a predicted class that has the probabilities p. */
function computeHardVoteVariance(influence: Vector, probabilities: Vector): number {
  const mean = dot(influence, probabilities);
  return sum(influence.map((value, k) => Math.max(0, probabilities[k]) * (value - mean) ** 2));
}

/** The variance of the mixture's mean votes over that of hard votes, along `influence`. */
function computeMixtureRatio(influence: Vector, { mean, ofMean, events, units }: ResampledMixture): number {
  const conservativeRatio = Math.max(1, events / units);
  const hardVariance = computeHardVoteVariance(influence, mean) / events;
  if (!(units > 1.5 && hardVariance > 1e-14)) return Number.isFinite(conservativeRatio) ? conservativeRatio : 1;
  const measured = Math.max(0, computeContrastVariance(influence, ofMean.flat())) / hardVariance;
  return measured + ((conservativeRatio - measured) * SHRINKAGE_CLUSTER_COUNT) / (SHRINKAGE_CLUSTER_COUNT + units - 1);
}

/** The same for the training sample. One pseudo-event for each class is added to both variances. */
function computeTrainingRatio(influence: Vector, model: BootstrapModel, fractions: Vector): number {
  const { meanMatrix, sizes, blocks } = model;
  const pseudocountVariance = sum(fractions.map((fraction, k) => (fraction / sizes[k]) ** 2));
  const hardVariance = sum(
    fractions.map((fraction, k) => (fraction ** 2 * computeHardVoteVariance(influence, meanMatrix[k])) / sizes[k]),
  );
  let measured = 0;
  for (const { classes, covariance } of blocks)
    measured += fractions[classes[0]] * fractions[classes[1]] * computeContrastVariance(influence, covariance);
  return (Math.max(0, measured) + pseudocountVariance) / (hardVariance + pseudocountVariance);
}

/** Scales each variance, and then restores the fixed sum of the fractions. */
function scaleCovariance(covariance: Matrix, ratios: Vector): Matrix {
  const scaled = covariance.map((row, i) => row.map((value, j) => value * Math.sqrt(ratios[i] * ratios[j])));
  const trace = sum(scaled.map((row, i) => row[i]));
  if (!(trace > 0)) return scaled;
  const [weights, rowSums] = [scaled.map((row, i) => row[i] / trace), scaled.map(sum)];
  const total = sum(rowSums);
  return scaled.map((row, i) =>
    row.map((value, j) => value - weights[i] * rowSums[j] - rowSums[i] * weights[j] + weights[i] * weights[j] * total),
  );
}

/** The derivative of each fraction by each predicted class's proportion, at a constant sum of the free fractions. */
function computeInfluenceWeights(meanMatrix: Matrix, fixed: FitContext["fixed"]): Matrix {
  const isFree = meanMatrix.map((_, k) => fixed?.[k] === undefined);
  const free = meanMatrix.filter((_, k) => isFree[k]);
  const centre = meanMatrix.map((_, predicted) => sum(free.map((row) => row[predicted])) / free.length);
  const centredRows = meanMatrix.map((row, k) =>
    row.map((proportion, predicted) => (isFree[k] ? proportion - centre[predicted] : 0)),
  );
  return pseudoInverse(new Dense(centredRows).transpose(), 1e-10).to2DArray();
}

/**
 * The uncertainty of `fractions`, from the `fit` with the mean confusion matrix. The factor 1 + 1 / replicas adds the
 * Monte Carlo variance of the mean over replicas.
 */
export function computeUncertainty(
  fractions: Vector,
  fit: Fit,
  { model, resampled, replicas }: { model: BootstrapModel; resampled: ResampledMixture; replicas: number },
  { fixed, level }: FitContext,
): Omit<Fit, "fractions"> {
  const { covariance: hardCovariance, intervalAlong: computeHardInterval, unbounded } = fit;
  if (!hardCovariance) return {};
  const influenceWeights = computeInfluenceWeights(model.meanMatrix, fixed);
  // Where classes are not identifiable, the errors span the allowed range, and averaging does not narrow them.
  const minRatio = fit.warnings?.some(({ code }) => code === "indistinguishable-classes") ? 1 : 0;
  const computeRatios = (influence: Vector): number[] =>
    [computeMixtureRatio(influence, resampled), computeTrainingRatio(influence, model, fractions)].map((ratio) =>
      Math.max(minRatio, ratio * (1 + 1 / replicas)),
    );
  const components = [hardCovariance.mixture, hardCovariance.training];
  const ratiosByClass = influenceWeights.map(computeRatios);
  const getRatios = (index: number): number[] => ratiosByClass.map((ratios) => ratios[index]);
  const [mixture, training] = components.map((component, index) => scaleCovariance(component, getRatios(index)));

  // Scaling a variance is equivalent to scaling the interval's threshold, which also holds near a bound.
  const computeContrastInterval =
    computeHardInterval &&
    ((coefficients: Vector, criticalValue: number): Interval => {
      const variances = components.map((component) =>
        Math.max(0, computeContrastVariance(coefficients, component.flat())),
      );
      const influence = combineRows(influenceWeights, coefficients);
      const ratio = sum(variances) > 0 ? dot(computeRatios(influence), variances) / sum(variances) : 1;
      const [low, high] = computeHardInterval(coefficients, criticalValue * Math.sqrt(ratio));
      const centre = dot(fractions, coefficients);
      return [Math.min(centre, low), Math.max(centre, high)];
    });
  const unitVectors = fractions.map((_, k) => replaceElement(createVector(fractions.length), k, 1));
  const criticalValue = computeCriticalValue(level);
  return {
    covariance: { mixture, training },
    intervalAlong: computeContrastInterval,
    intervals: computeContrastInterval && unitVectors.map((vector) => computeContrastInterval(vector, criticalValue)),
    unbounded: unbounded?.map((value, k) => value + fractions[k] - fit.fractions[k]),
    withTotal: influenceWeights.map((influence) => dot(influence, resampled.withTotal)),
  };
}
