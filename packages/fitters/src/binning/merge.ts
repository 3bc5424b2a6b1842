import { createVector, findMin, listIndices, type Vector } from "@mixfit/numeric";
import type { Histograms, Observed, Templates } from "./histograms.ts";

/** The bins that remain after merging, and the one that each former bin went to. */
export interface Merging {
  readonly parents: number[];
  readonly targets: number[];
}

/** An amount that adds up over bins, and the least of it that a bin must hold. */
export type Quota = readonly [amounts: Vector, least: number];

/** Merges into its parent each bin that misses a quota, or that comes after the first `most`. */
export function mergeSparseBins(parents: Vector, quotas: readonly Quota[], maxBinCount: number = Infinity): Merging {
  const isMet = ([amounts, minimum]: Quota): boolean => findMin(amounts) >= minimum;
  if (maxBinCount >= parents.length && quotas.every(isMet))
    return { parents: parents.slice(), targets: listIndices(parents.length) };
  const totals = quotas.map(([amounts]) => [...amounts]);
  const isSparse = (bin: number): boolean => quotas.some(([, minimum], quota) => !(totals[quota][bin] >= minimum));
  const merged = parents.map(() => false);
  const merge = (bin: number, into: number): void => {
    merged[bin] = true;
    for (const amounts of totals) amounts[into] += amounts[bin];
  };
  for (let bin = parents.length - 1; bin > 0; bin--) if (bin >= maxBinCount || isSparse(bin)) merge(bin, parents[bin]);
  // The first bin has no parent, so it takes in those that follow.
  for (let bin = 1; bin < parents.length && isSparse(0); bin++) if (!merged[bin]) merge(bin, 0);

  const kept = [0];
  const targets = [0];
  for (let bin = 1; bin < parents.length; bin++) {
    const parent = targets[parents[bin]];
    targets.push(merged[bin] ? parent : kept.push(parent) - 1);
  }
  return { parents: kept, targets };
}

function sumMergedBins(values: Vector, { parents, targets }: Merging): number[] {
  const sums = createVector(parents.length);
  for (let bin = 0; bin < values.length; bin++) sums[targets[bin]] += values[bin];
  return sums;
}

export function rebinHistograms(histograms: Histograms, merging: Merging): Histograms {
  if (merging.parents.length === histograms.shapes[0].length) return histograms;
  return {
    ...histograms,
    parents: merging.parents,
    shapes: histograms.shapes.map((row) => sumMergedBins(row, merging)),
    variances: histograms.variances.map((row) => sumMergedBins(row, merging)),
    shares: sumMergedBins(histograms.shares, merging),
    shareVariances: sumMergedBins(histograms.shareVariances, merging),
  };
}

/** Templates and a mixture on the first `bins` bins of a tree. The mixture may be on those already. */
export const mergeToFirstBins = (templates: Templates, observed: Observed, bins: number): Histograms =>
  rebinHistograms({ ...templates, ...observed }, mergeSparseBins(templates.parents, [], bins));
