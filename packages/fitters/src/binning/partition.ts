import type { Posteriors } from "@mixfit/core";

/**
 * Nested bins. Cut `c` divides bin `parents[c + 1]`, and its upper side becomes bin `c + 1`,
 * so the first `n - 1` cuts make `n` bins.
 */
export interface Tree {
  readonly kind: "tree";
  readonly parents: number[];
  /** The class whose posterior each cut tests, and the value above which an event takes the upper side. */
  readonly axes: Uint16Array;
  readonly thresholds: Float64Array;
  /** The cut that follows on the lower side, at `2c`, and on the upper, at `2c + 1`. */
  readonly next: Uint16Array;
}

export const NO_CUT = 0xffff;

/** Cuts along each of the first posteriors. A value on a cut belongs to the bin above it. */
export interface Grid {
  readonly kind: "grid";
  readonly parents: number[];
  readonly cuts: number[][];
}

/** One bin for each class: the Bayes decision. */
export interface Decision {
  readonly kind: "decision";
  readonly parents: number[];
}

/** Bins over the posteriors. Each bin's parent is an earlier bin nearby, which takes it in when it is sparse. */
export type Partition = Tree | Grid | Decision;

/** The parents of bins that lie in a row. */
export function createLinearParents(bins: number): number[] {
  const parents: number[] = [];
  for (let bin = 0; bin < bins; bin++) parents.push(Math.max(0, bin - 1));
  return parents;
}

/** A tree's first `bins` bins. Other partitions have one size. */
export const coarsenPartition = (partition: Partition, bins: number): Partition =>
  partition.kind === "tree" ? { ...partition, parents: partition.parents.slice(0, bins) } : partition;

/** The bin of the event whose posteriors start at `offset`. */
export function findBin(partition: Partition, posteriors: Posteriors, offset: number): number {
  let bin = 0;
  if (partition.kind === "tree") {
    const { axes, thresholds, next } = partition;
    const cuts = partition.parents.length - 1;
    for (let cut = 0; cut < cuts;) {
      // Arithmetic in place of a branch, which would be mispredicted half of the time.
      const upper = +(posteriors[offset + axes[cut]] > thresholds[cut]);
      bin += (cut + 1 - bin) & -upper;
      cut = next[2 * cut + upper];
    }
  } else if (partition.kind === "grid") {
    for (let axis = 0; axis < partition.cuts.length; axis++) {
      const cuts = partition.cuts[axis];
      bin = bin * (cuts.length + 1) + countUpTo(cuts, posteriors[offset + axis]);
    }
  } else {
    for (let k = 1; k < partition.parents.length; k++) if (posteriors[offset + k] > posteriors[offset + bin]) bin = k;
  }
  return bin;
}

export function countUpTo(sorted: readonly number[], value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}
