import type { Template } from "@mixfit/core";
import { createVector, sum, type Vector } from "@mixfit/numeric";

export type Histogram = Pick<Template, "sumw" | "sumw2">;

/** Consecutive bins, of which the first is `start`. */
export interface BinRange {
  readonly start: number;
  readonly end: number;
}

// These thresholds are judgements, which `bench/calibration/hypothesis-tests.ts` checks.
/** The background events behind each bin, where each class has one weight and so a Poisson count. */
export const MIN_BACKGROUND_EVENTS = 3;
/** The effective events from which Σw² is measured well enough to stand for the weights. */
const MIN_WEIGHTED_EVENTS = 10;
/** A sparse bin stays apart from a neighbour with this multiple of those events, which would hide its signal. */
const MAX_MERGE_RATIO = 20;
/** Above the rounding of a file that holds scaled counts. */
const WEIGHT_TOLERANCE = 1e-5;

/** (Σw)² / Σw², which is infinite for an exact content and 0 for one that is not positive. */
export const countEffectiveEvents = (sumw: number, sumw2: number): number => (sumw > 0 ? sumw * (sumw / sumw2) : 0);

const sumRange = (values: Vector, { start, end }: BinRange): number => sum(values.slice(Math.max(0, start), end));

export const mergeBins = ({ sumw, sumw2 }: Histogram, ranges: readonly BinRange[]): Histogram => ({
  sumw: ranges.map((range) => sumRange(sumw, range)),
  sumw2: ranges.map((range) => sumRange(sumw2, range)),
});

/** Whether all events have one weight. An exact template counts as such. */
export function hasEqualWeights({ sumw, sumw2 }: Histogram): boolean {
  const weight = sum(sumw2) / sum(sumw);
  return sumw.every((value, bin) => Math.abs(sumw2[bin] - weight * value) <= WEIGHT_TOLERANCE * sumw2[bin]);
}

/** Divides `range` into parts that each rest on enough events of the `backgrounds`. */
export function findFilledRanges(backgrounds: readonly Histogram[], { start, end }: BinRange): BinRange[] {
  const minCounts = backgrounds.map((own) => (hasEqualWeights(own) ? MIN_BACKGROUND_EVENTS : MIN_WEIGHTED_EVENTS));
  // Where exact templates are empty, the background is known to be 0.
  const isExact = backgrounds.every(({ sumw2 }) => sum(sumw2) === 0);
  const countFilling = (sums: readonly Histogram[], bin: number): number =>
    sum(sums.map(({ sumw, sumw2 }, k) => countEffectiveEvents(sumw[bin], sumw2[bin]) / minCounts[k]));
  const isDense = (bin: number): boolean => countFilling(backgrounds, bin) > MAX_MERGE_RATIO;
  const createSums = (): Record<keyof Histogram, number[]>[] => backgrounds.map(() => ({ sumw: [0], sumw2: [0] }));
  const ends: number[] = [];
  let sums = createSums();
  for (let bin = start; bin < end; bin++) {
    for (const [k, { sumw, sumw2 }] of backgrounds.entries()) {
      sums[k].sumw[0] += sumw[bin];
      sums[k].sumw2[0] += sumw2[bin];
    }
    if (!isExact && countFilling(sums, 0) < 1 - WEIGHT_TOLERANCE && !(bin + 1 < end && isDense(bin + 1))) continue;
    ends.push(bin + 1);
    sums = createSums();
  }
  // A sparse remainder joins the last part.
  if (ends.length > 0 && (ends.at(-1) === end || !isDense(ends.at(-1)! - 1))) ends.pop();
  return [...ends, end].map((own, index) => ({ start: ends[index - 1] ?? start, end: own }));
}

/**
 * The weight s of one event in each bin, with which Σw is s times a Poisson count (Bohm and Zech, NIM A 748 (2014) 1).
 * It is Σw² / Σw. A few events tend to miss the large weights, so a sparse bin takes the value of its surroundings if
 * that is greater. It is 0 for an exact template.
 */
export function estimateEventWeights(histogram: Histogram): number[] {
  const { sumw, sumw2 } = histogram;
  const getWeight = (total: number, variance: number): number => variance / Math.max(total, Math.sqrt(variance)) || 0;
  const overallWeight = sum(sumw2) / sum(sumw);
  if (hasEqualWeights(histogram)) return createVector(sumw.length, overallWeight);
  return sumw.map((own, bin) => {
    let weight = overallWeight;
    for (let radius = 0; radius < 2 * sumw.length; radius = Math.max(1, 2 * radius)) {
      const window = { start: bin - radius, end: bin + radius + 1 };
      const [total, variance] = [sumRange(sumw, window), sumRange(sumw2, window)];
      weight = getWeight(total, variance);
      if (countEffectiveEvents(total, variance) >= MIN_WEIGHTED_EVENTS) break;
    }
    return Math.max(weight, getWeight(own, sumw2[bin]));
  });
}
