import { type Counts, type Fit, formatCount, type Notice } from "@mixfit/core";
import { type BinCost, deviance, lineariseFit } from "@mixfit/inference";
import {
  combineRows,
  createUniformFractions,
  findMin,
  type FixedFractions,
  listIndices,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { createBinnedModel } from "../binning/binned-model.ts";
import { buildHistograms } from "../binning/counts.ts";
import { addGoodnessOfFit } from "../binning/goodness-of-fit.ts";
import type { Histograms } from "../binning/histograms.ts";
import { mergeSparseBins, type Merging, type Quota, rebinHistograms } from "../binning/merge.ts";
import { computeEffectiveEvents, computePilotEstimate, hasEqualWeights } from "../binning/template-statistics.ts";
import { computeNoiseExcess, getCostQuotas, getMinBinCount } from "./template-bins.ts";

// These thresholds were set with `bench/calibration/histograms.ts`, which also checks them.
/** Each bin's expectation must rest on this many effective template events. */
const MIN_TEMPLATE_EVENTS = 4;
/** Where a template is negative, the expectation at the pilot estimate must be 3 standard errors above 0. */
const MIN_EVENTS_WITH_NEGATIVE_CONTENT = 9;
/** The user's bins stand while the bias and the template noise are within this multiple of the automatic bins' limits. */
const MAX_EXCESS_AS_GIVEN = 3;
/** The multiple for weighted templates, whose bias the lite Barlow-Beeston cost does not remove. */
const MAX_EXCESS_WITH_WEIGHTS = 1.5;
/** A content this many standard errors below 0 is a real negative contribution, such as interference, and is fitted as given. */
const REAL_NEGATIVE_SIGNIFICANCE = 5;
const MAX_BINS_NAMED = 10;

/** Histograms after merging, and the merged bin of each original one. */
export interface MergedHistograms extends Pick<Merging, "targets"> {
  readonly histograms: Histograms;
}

/** What each bin must hold for the cost to apply, and so that template noise cannot make its expectation vanish. */
function getQuotas(cost: BinCost, histograms: Histograms, pilot: Vector, minEvents: number): Quota[] {
  const { shapes, variances, shares, fixed } = histograms;
  // Halfway to equal fractions, so that a class that seems absent keeps the bins that limit it.
  const events = computeEffectiveEvents(
    histograms,
    combineRows([pilot, createUniformFractions(pilot.length, fixed)], [0.5, 0.5]),
  );
  const quotas: Quota[] = [[events, minEvents], ...getCostQuotas(cost, histograms, () => pilot)];
  if (shapes.every((shape) => findMin(shape) >= 0)) return quotas;

  const eventsAtPilot = computeEffectiveEvents(histograms, pilot).map((amount, bin) =>
    shapes.some((shape) => shape[bin] < 0) ? amount : Infinity,
  );
  const isExempt = shares.map(
    (share, bin) =>
      share >= 0 &&
      shapes.some((shape) => shape[bin] > 0) &&
      shapes.some((shape, k) => shape[bin] < -REAL_NEGATIVE_SIGNIFICANCE * Math.sqrt(variances[k][bin])),
  );
  return [...quotas, [eventsAtPilot, MIN_EVENTS_WITH_NEGATIVE_CONTENT] as const].map(([amounts, least]) => [
    amounts.map((amount, bin) => (isExempt[bin] ? Math.max(amount, least) : amount)),
    least,
  ]);
}

/** Effective events add only approximately, so merging repeats until every bin meets the quotas. */
function mergeToQuotas(cost: BinCost, start: MergedHistograms, pilot: Vector, minEvents: number): MergedHistograms {
  let { histograms, targets } = start;
  for (;;) {
    const merging = mergeSparseBins(histograms.parents, getQuotas(cost, histograms, pilot, minEvents));
    if (merging.parents.length === histograms.parents.length) return { histograms, targets };
    histograms = rebinHistograms(histograms, merging);
    targets = targets.map((target) => merging.targets[target]);
  }
}

/**
 * Merges the user's bins where the templates are too sparse for them. Noise in a template acts as an error in a
 * regressor: it attenuates the fit by a bias that grows with the number of bins, and that no likelihood removes.
 */
export function mergeGivenBins(cost: BinCost, given: Histograms): MergedHistograms {
  const classCount = given.shapes.length;
  let merged: MergedHistograms = { histograms: given, targets: listIndices(given.parents.length) };
  const isUnweighted = hasEqualWeights(given);
  let pilot = computePilotEstimate(given);
  let best: (MergedHistograms & { readonly identifiedCount: number }) | undefined;
  for (let minEvents = MIN_TEMPLATE_EVENTS; ; minEvents *= 2) {
    const binCount = merged.histograms.parents.length;
    merged = mergeToQuotas(cost, merged, pilot, minEvents);
    const { histograms } = merged;
    if (histograms.parents.length < binCount) pilot = computePilotEstimate(histograms);
    const model = createBinnedModel(histograms, pilot);
    const influences = lineariseFit(model);
    // Merging serves only while it loses no distinction between classes.
    if (best && influences.length < best.identifiedCount) return best;
    const isIdentified = influences.length === classCount;
    if (!best || isIdentified || influences.length > best.identifiedCount)
      best = { ...merged, identifiedCount: influences.length };
    const fit = { histograms, model, influences };
    const isAccepted =
      computeNoiseExcess(cost, fit) <= (minEvents === MIN_TEMPLATE_EVENTS ? MAX_EXCESS_AS_GIVEN : 1) &&
      (isUnweighted || computeNoiseExcess(deviance, fit) <= MAX_EXCESS_WITH_WEIGHTS);
    if (
      isAccepted ||
      histograms.parents.length <= getMinBinCount(classCount) ||
      minEvents > sum(model.classSizes.filter(Number.isFinite))
    )
      return best;
  }
}

/** Says that bins were merged, unless at most one of each merged set holds data. */
export function describeMerging(given: Histograms, { histograms, targets }: MergedHistograms): Notice[] {
  const [givenCount, mergedCount] = [given.parents.length, histograms.parents.length];
  if (givenCount === mergedCount) return [];
  const occupied = targets.filter((_, bin) => given.shares[bin] !== 0);
  if (new Set(occupied).size === occupied.length) return [];
  const message =
    `Some bins hold too few template or expected events for an unbiased fit, so neighbours were merged: ` +
    `the fit has ${formatCount(mergedCount, "bin")} in place of ${givenCount.toLocaleString("en")}. No event was left out by this.`;
  return [{ code: "sparse-bins", message }];
}

function describeDroppedBins(bins: Vector, events: number): Notice {
  const more = bins.length > MAX_BINS_NAMED ? ` and ${bins.length - MAX_BINS_NAMED} more` : "";
  return {
    code: "dropped-bins",
    message:
      `No template fills ${bins.length > 1 ? "bins" : "bin"} ${bins.slice(0, MAX_BINS_NAMED).join(", ")}${more} ` +
      `(counting from 0), so the fit leaves out the ${formatCount(events, "event")} there. ` +
      "Use wider bins, or add the class that is missing.",
  };
}

/** Fits the user's histograms, and adds the goodness of fit and what was done to the bins. */
export function fitGivenCounts(
  counts: Counts,
  fixed: FixedFractions,
  cost: BinCost,
  fitHistograms: (histograms: Histograms) => Fit,
): Fit {
  const { histograms: given, droppedBins } = buildHistograms(counts, fixed);
  const merged = mergeGivenBins(cost, given);
  const { histograms } = merged;
  const dropped = droppedBins.map((bin) => counts.data[bin]);
  const unmodelled = dropped.map((content) => Math.abs(content) / histograms.total);
  const fit = addGoodnessOfFit(fitHistograms(histograms), histograms, histograms, unmodelled);
  const warnings = [...describeMerging(given, merged), ...(fit.warnings ?? [])];
  if (droppedBins.length === 0) return { ...fit, warnings };
  const leftOutVariance = sum(droppedBins.map((bin) => (counts.dataSumw2 ?? counts.data)[bin]));
  return {
    ...fit,
    leftOut: sum(dropped),
    leftOutVariance,
    warnings: [describeDroppedBins(droppedBins, sum(dropped)), ...warnings],
  };
}
