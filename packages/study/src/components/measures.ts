import { type MeasuredTrial, sum } from "@mixfit/core";
import { computeMean } from "@mixfit/numeric";

// The measures of QuaPy; see Sebastiani (2020), "Evaluation measures for quantification: an axiomatic approach".
// p is `realised` and q is `fractions`. Each sums to 1 over the K classes.

type Fractions = readonly number[];
type Estimate = Pick<MeasuredTrial, "realised" | "fractions" | "events">;

/** Additive smoothing (p + ε) / (1 + K ε), with ε = 1 / (2 eventCount). It keeps ratios and logarithms finite. */
function smoothFractions(fractions: Fractions, eventCount: number): number[] {
  const epsilon = 1 / (2 * eventCount);
  return fractions.map((fraction) => (fraction + epsilon) / (epsilon * fractions.length + 1));
}

/** Σ |q − p| / K. */
export function computeAbsoluteError({ realised, fractions }: Estimate): number {
  return computeMean(realised.map((fraction, index) => Math.abs(fractions[index] - fraction)));
}

/** Σ (q − p)² / K. */
export function computeSquaredError({ realised, fractions }: Estimate): number {
  return computeMean(realised.map((fraction, index) => (fractions[index] - fraction) ** 2));
}

/** Σ (|q − p| / p) / K, after smoothing for a mixture of `events` events. */
export function computeRelativeAbsoluteError({ realised, fractions, events }: Estimate): number {
  const [actual, estimated] = [smoothFractions(realised, events), smoothFractions(fractions, events)];
  return computeMean(actual.map((fraction, index) => Math.abs(estimated[index] - fraction) / fraction));
}

/** The Kullback–Leibler divergence Σ p ln(p / q), after smoothing for a mixture of `events` events. */
export function computeKld({ realised, fractions, events }: Estimate): number {
  const [actual, estimated] = [smoothFractions(realised, events), smoothFractions(fractions, events)];
  return sum(actual.map((fraction, index) => fraction * Math.log(fraction / estimated[index])));
}

/** Σ |Q − P| over the cumulative sums: the earth mover's distance, for neighbouring classes that are 1 apart. */
function computeMatchDistance({ realised, fractions }: Estimate): number {
  let difference = 0;
  return sum(realised.slice(0, -1).map((fraction, index) => Math.abs((difference += fractions[index] - fraction))));
}

/** The match distance over K − 1, as in LeQua 2024's ordinal task. */
export const computeNormalisedMatchDistance = (estimate: Estimate): number =>
  computeMatchDistance(estimate) / (estimate.realised.length - 1);

/**
 * 1 minus the match distance over the largest that any estimate has from p, which is that of the first or the last
 * class alone. It is the score of Castaño et al.'s ordinal benchmark.
 */
export function computeEarthMoverScore(estimate: Estimate): number {
  const meanIndex = sum(estimate.realised.map((fraction, index) => fraction * index));
  return 1 - computeMatchDistance(estimate) / Math.max(meanIndex, estimate.realised.length - 1 - meanIndex);
}

/**
 * Winkler's interval score, averaged over the classes: (u − l) + 2 d / (1 − level), where the population's fraction is
 * at the distance d from the interval [l, u]. The quantiles of the truth's distribution minimise its expectation.
 */
export function computeIntervalScore({ truth, intervals, level }: MeasuredTrial): number | undefined {
  return (
    intervals &&
    computeMean(
      intervals.map(
        ([low, high], index) => high - low + (2 * Math.max(0, low - truth[index], truth[index] - high)) / (1 - level),
      ),
    )
  );
}
