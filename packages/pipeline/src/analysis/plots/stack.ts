import { type Stack, sum } from "@mixfit/core";
import { computeHalfDeviance } from "../../input/matching/significance.ts";
import { roundValue, type Templates, type WeightSums } from "./histograms.ts";

/**
 * The mixture's histogram beside the templates at the fitted `fractions`, with each bin's pull. A bin with negative
 * content gets the normal pull, (data − model) / σ.
 */
export function buildStack(
  mixture: WeightSums,
  { shapes, variances, isMorphed }: Templates,
  fractions: readonly number[],
): Omit<Stack, "axis"> {
  const data = Array.from(mixture.sumw);
  const yields = fractions.map((fraction) => fraction * sum(data));
  const model = data.map((_, bin) => sum(yields.map((events, k) => events * shapes[k][bin])));
  const modelVariances = data.map((_, bin) => sum(yields.map((events, k) => events ** 2 * variances[k][bin])));
  const dataWeights = computeEffectiveWeights(data, mixture.sumw2);
  const modelWeights = computeEffectiveWeights(model, modelVariances);
  return {
    data: data.map(roundValue),
    dataErrors: Array.from(mixture.sumw2, (square) => roundValue(Math.sqrt(square))),
    modelErrors: modelVariances.map((variance) => roundValue(Math.sqrt(variance))),
    shapes,
    ...(isMorphed && { isMorphed }),
    pulls: data.map((observed, bin) => {
      const isCount = observed >= 0 && model[bin] >= 0;
      const pull = isCount
        ? computeDeviancePull(observed, model[bin], dataWeights[bin], modelWeights[bin])
        : (observed - model[bin]) / Math.sqrt(mixture.sumw2[bin] + modelVariances[bin]);
      return Number(pull.toFixed(3)) || 0;
    }),
  };
}

/** Each bin's scale s = Σw² / Σw, with one pseudo-event of the overall scale added for sparse bins. */
function computeEffectiveWeights(sumw: readonly number[], sumw2: ArrayLike<number>): number[] {
  const mean = sum(sumw2) / sum(sumw) || Number.EPSILON;
  return sumw.map((weight, bin) => (sumw2[bin] + mean ** 2) / (Math.max(0, weight) + mean));
}

/**
 * The signed root of the likelihood-ratio statistic for equal means of two scaled Poisson counts, which stays nearly
 * normal in sparse bins. For unweighted events it is equation 17 of Li and Ma (1983).
 */
function computeDeviancePull(data: number, model: number, dataWeight: number, modelWeight: number): number {
  const pooled = (data * modelWeight + model * dataWeight) / (dataWeight + modelWeight);
  const halfDeviance =
    computeHalfDeviance(data, pooled) / dataWeight + computeHalfDeviance(model, pooled) / modelWeight;
  return Math.sign(data - model) * Math.sqrt(2 * Math.max(0, halfDeviance));
}
