import { type FitContext, normalised } from "@mixfit/core";
import { combineRows, dot, sum, type Vector } from "@mixfit/numeric";
import type { Channel } from "./channel.ts";

export type KnownValues = Pick<FitContext, "fixed" | "constrained" | "constrainedYields">;

/** What is known of one class's yield in one channel. */
export interface YieldPrior {
  readonly value: number;
  /** Over `value`. Without it the yield is free, and `value` is only where a fit starts. */
  readonly relativeError?: number;
  /** Whether the nuisance parameters' effects on the class's sum of weights apply. */
  readonly isAbsolute?: boolean;
}

/** A constrained fraction of 0 starts this many of its errors above, so that the error can be relative. */
const MIN_RELATIVE_VALUE = 1e-3;
/** These only set where fits start. */
const START_ITERATION_COUNT = 200;
const MIN_START_YIELD = 0.1;

/** Maximum-likelihood yields with the templates taken as exact, by expectation maximisation. */
function fitFreeYields({ templates, data }: Channel, known: readonly (YieldPrior | undefined)[]): Vector {
  const shapes = templates.map(({ sumw }) => normalised(sumw.map((value) => Math.max(0, value))));
  const counts = data!.sumw.map((value) => Math.max(0, value));
  let yields = known.map((prior) => prior?.value ?? sum(counts) / known.length);
  for (let iteration = 0; iteration < START_ITERATION_COUNT; iteration++) {
    const ratios = combineRows(shapes, yields).map((rate, bin) => (rate > 0 ? counts[bin] / rate : 0));
    yields = yields.map((value, k) => (known[k] ? value : value * dot(shapes[k], ratios)));
  }
  const eventWeight = sum(data!.sumw2) / sum(counts) || 1;
  return yields.map((value) => Math.max(value, MIN_START_YIELD * eventWeight));
}

/**
 * Each class's yield in a channel. A known fraction counts as that fraction of the observed total, which is conservative.
 * The `tested` class is free. With no data its yield is 0, and the other free yields are their training weights.
 */
export function resolveYieldPriors(channel: Channel, known: KnownValues, tested?: number): YieldPrior[] {
  const { templates, proportions, data } = channel;
  const priors = templates.map((_, k): (YieldPrior & { isFraction?: true }) | undefined => {
    if (k === tested) return undefined;
    if (known.fixed?.[k] !== undefined) return { value: known.fixed[k], relativeError: 0, isFraction: true };
    const absolute = known.constrainedYields?.find(({ index }) => index === k);
    if (absolute)
      return {
        value: absolute.value * proportions[k],
        relativeError: absolute.error / absolute.value,
        isAbsolute: true,
      };
    const fraction = known.constrained?.find(({ index }) => index === k);
    const value = fraction && Math.max(fraction.value, MIN_RELATIVE_VALUE * fraction.error);
    return fraction && { value: value!, relativeError: fraction.error / value!, isFraction: true };
  });
  const trainingYields = templates.map(({ sumw }, k) => (k === tested ? 0 : sum(sumw)));
  const otherYield = sum(priors.map((prior, k) => (prior?.isFraction ? 0 : (prior?.value ?? trainingYields[k]))));
  const otherFraction = 1 - sum(priors.map((prior) => (prior?.isFraction ? prior.value : 0)));
  const expectedTotal = otherYield > 0 && otherFraction > 0 ? otherYield / otherFraction : sum(trainingYields);
  const total = data ? Math.max(0, sum(data.sumw)) : expectedTotal;
  const yields = priors.map((prior) => (prior?.isFraction ? { ...prior, value: prior.value * total } : prior));
  const freeYields = data ? fitFreeYields(channel, yields) : trainingYields;
  return yields.map((prior, k) => prior ?? { value: freeYields[k] });
}
