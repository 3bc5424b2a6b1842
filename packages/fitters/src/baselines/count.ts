import { mapChunks, type Posteriors, type ProjectedMixture, sumClassWeights } from "@mixfit/core";
import { applyFixedFractions, type FixedFractions, type Matrix, type Vector } from "@mixfit/numeric";
import { getNominalSample } from "../binning/choose.ts";
import { createLinearParents, findBin, type Partition } from "../binning/partition.ts";
import type { CountOptions } from "../options.ts";
import { type Baseline, createBaseline, MAX_RESAMPLED_EVENTS } from "./baseline.ts";
import { computeMixtureMean, resampleMeans, type Statistic } from "./event-sums.ts";

/** Multiplies each class's posterior by its factor, and normalises each event's. */
function rescalePosteriors(posteriors: Posteriors, factors: readonly number[]): Posteriors {
  const rescaled = new Float64Array(posteriors.length);
  for (let offset = 0; offset < posteriors.length; offset += factors.length) {
    let total = 0;
    for (let k = 0; k < factors.length; k++) total += rescaled[offset + k] = factors[k] * posteriors[offset + k];
    for (let k = 0; k < factors.length; k++) rescaled[offset + k] /= total;
  }
  return rescaled;
}

const rescaleMixture = (mixture: ProjectedMixture, factors: readonly number[] | null): ProjectedMixture =>
  factors
    ? mapChunks(mixture, (chunk) => ({
        ...chunk,
        copies: chunk.copies.map((posteriors) => rescalePosteriors(posteriors, factors)),
      }))
    : mixture;

/** An event's posteriors with `soft`, and otherwise the indicator of its likeliest class. */
function createCountStatistic(classCount: number, soft: boolean): Statistic {
  const partition: Partition = { kind: "decision", parents: createLinearParents(classCount) };
  return {
    length: classCount,
    addEvent(sums, posteriors, offset, weight): void {
      if (soft) for (let k = 0; k < classCount; k++) sums[k] += weight * posteriors[offset + k];
      else sums[findBin(partition, posteriors, offset)] += weight;
    },
  };
}

const toFractions = (mean: Vector, fixed: FixedFractions): number[] =>
  applyFixedFractions(
    mean.map((proportion) => Math.max(0, proportion)),
    fixed,
  );

/**
 * Classify and count (CC), or the mean of the posteriors (PCC), with the posteriors at the class proportions of the
 * training sample (Forman 2008; Bella et al. 2010). The state has each class's factor, or null in a model that was
 * trained to count at the projector's priors.
 */
export const count: Baseline<CountOptions, number[] | null> = createBaseline({
  usesTemplates: false,
  prepare: (training): number[] | null =>
    sumClassWeights(getNominalSample(training)).map((weight, classIndex) => weight / training.priors[classIndex]),
  fit(factors, mixture, { soft }, { classes, fixed }) {
    const mean = computeMixtureMean(createCountStatistic(classes.length, soft), rescaleMixture(mixture, factors));
    return { fractions: toFractions(mean, fixed) };
  },
  errors({ state }, mixture, _fit, { soft }, context) {
    if (mixture.size <= MAX_RESAMPLED_EVENTS) return undefined;
    const solve = (_classMeans: Matrix, observed: Vector): Vector => toFractions(observed, context.fixed);
    const statistic = createCountStatistic(context.classes.length, soft);
    return resampleMeans(statistic, solve, undefined, rescaleMixture(mixture, state), context);
  },
});
