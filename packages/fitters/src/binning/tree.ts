import type { Posteriors } from "@mixfit/core";
import {
  Cholesky,
  createVector,
  dot,
  findMaxIndex,
  getDiagonal,
  MomentAccumulator,
  replaceElement,
  sum,
} from "@mixfit/numeric";
import { NO_CUT, type Tree } from "./partition.ts";

/** A judgement, like the next: both change only which bins are chosen, and so the precision but not the coverage. */
const MIN_EVENTS_PER_BIN = 5;
const MAX_CANDIDATE_AXES = 3;
/** Keeps directions in which the posteriors barely vary from claiming bins. */
const RIDGE = 1e-4;
/** Two axes can part the same events. Rounding, which follows the order of the classes, must not choose between them. */
const MIN_GAIN_RATIO = 1 + 1e-6;

interface Cut {
  readonly axis: number;
  readonly threshold: number;
  readonly gain: number;
}

interface Leaf {
  /** Where each of its events starts among the posteriors. */
  readonly offsets: Uint32Array;
  /** The place in `next` that leads here. */
  readonly link: number;
  readonly cut: Cut;
}

/**
 * Cuts the posteriors into at most `bins` bins, always where that keeps the most information on the
 * fractions. Labels play no part, so the bins cannot follow the noise of the templates.
 */
export function growTree(posteriors: Posteriors, classCount: number, offsets: Uint32Array, bins: number): Tree {
  const metric = computeMetric(posteriors, classCount, offsets);
  const createLeaf = (leafOffsets: Uint32Array, link: number): Leaf => ({
    offsets: leafOffsets,
    link,
    cut: findBestCut(posteriors, classCount, leafOffsets, metric),
  });
  const leaves = [createLeaf(offsets.slice(), -1)];
  const parents = [0];
  const cuts: Cut[] = [];
  const next = new Uint16Array(2 * bins).fill(NO_CUT);
  while (leaves.length < bins) {
    const bin = findMaxIndex(leaves.map((leaf) => leaf.cut.gain));
    const { offsets: leafOffsets, link, cut } = leaves[bin];
    if (!(cut.gain > 0)) break;
    const lower = moveLowerToFront(posteriors, leafOffsets, cut);
    if (link >= 0) next[link] = cuts.length;
    leaves[bin] = createLeaf(leafOffsets.subarray(0, lower), 2 * cuts.length);
    leaves.push(createLeaf(leafOffsets.subarray(lower), 2 * cuts.length + 1));
    parents.push(bin);
    cuts.push(cut);
  }
  const axes = Uint16Array.from(cuts, (cut) => cut.axis);
  return { kind: "tree", parents, axes, thresholds: Float64Array.from(cuts, (cut) => cut.threshold), next };
}

/** Distances in units of the posteriors' own spread, so that a weak contrast counts as much as a strong one. */
function computeMetric(posteriors: Posteriors, classCount: number, offsets: Uint32Array): Cholesky {
  const scatter = new MomentAccumulator(classCount, true);
  for (let i = 0; i < offsets.length; i++) scatter.add(posteriors, offsets[i], 1, -1);
  const { perEvent } = scatter.getMoments();
  const ridge = (RIDGE * sum(getDiagonal(perEvent))) / classCount;
  return new Cholesky(perEvent.map((row, k) => replaceElement(row, k, row[k] + ridge)));
}

/** The best cut at the mean of one of the posteriors that vary the most. */
function findBestCut(posteriors: Posteriors, classCount: number, offsets: Uint32Array, metric: Cholesky): Cut {
  let best: Cut = { axis: 0, threshold: 0, gain: 0 };
  const size = offsets.length;
  if (size < 2 * MIN_EVENTS_PER_BIN) return best;
  const means = createVector(classCount);
  const spreads = createVector(classCount);
  for (let k = 0; k < classCount; k++) {
    let total = 0;
    let squares = 0;
    for (let i = 0; i < size; i++) {
      const value = posteriors[offsets[i] + k];
      total += value;
      squares += value * value;
    }
    means[k] = total / size;
    spreads[k] = squares - total * means[k];
  }

  const widest = means.map((_, k) => k).toSorted((a, b) => spreads[b] - spreads[a]);
  for (const axis of widest.slice(0, classCount === 2 ? 1 : MAX_CANDIDATE_AXES)) {
    const threshold = means[axis];
    const sums = new Float64Array(classCount);
    let above = 0;
    for (let i = 0; i < size; i++) {
      const upper = +(posteriors[offsets[i] + axis] > threshold);
      above += upper;
      for (let k = 0; k < classCount; k++) sums[k] += upper * posteriors[offsets[i] + k];
    }
    if (Math.min(above, size - above) < MIN_EVENTS_PER_BIN) continue;
    const shift = metric.solveLower(means.map((mean, k) => sums[k] - above * mean));
    const gain = (dot(shift, shift) * size) / (above * (size - above));
    if (gain > MIN_GAIN_RATIO * best.gain) best = { axis, threshold, gain };
  }
  return best;
}

function moveLowerToFront(posteriors: Posteriors, offsets: Uint32Array, { axis, threshold }: Cut): number {
  let lower = 0;
  for (let i = 0; i < offsets.length; i++) {
    const offset = offsets[i];
    offsets[i] = offsets[lower];
    offsets[lower] = offset;
    lower += +(posteriors[offset + axis] <= threshold);
  }
  return lower;
}
