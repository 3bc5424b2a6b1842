import type { ScoreDirection } from "@mixfit/core";
import { mergeSparseBins } from "../binning/merge.ts";
import { countUpTo, findBin, type Partition } from "../binning/partition.ts";
import type { RowObservables, ScoredTraining } from "./class-moments.ts";

/** Keeps the centroid of an empty bin defined. */
const MIN_POSTERIOR_SUM = 1e-20;

/** The parameters that have a direction, in the order of their impact. */
export const listDirectedParameters = (directions: readonly ScoreDirection[]): number[] => [
  ...new Set(directions.map(({ parameterIndex }) => parameterIndex)),
];

/** The bins of a partition of the posteriors, each divided along some parameters' scores. */
export interface ScoredBins {
  readonly partition: Partition;
  readonly splits: readonly { readonly parameterIndex: number; readonly cuts: number[] }[];
  /** The bin that each cell is part of, once sparse cells are merged. */
  readonly targets: number[];
}

/** Σ_j r_j t_kj: the parameter's score for equally likely classes. */
function combineScores(
  rows: Float32Array,
  offset: number,
  classCount: number,
  directions: readonly ScoreDirection[],
  parameterIndex: number,
): number {
  let total = 0;
  for (let index = 0; index < directions.length; index++)
    if (directions[index].parameterIndex === parameterIndex)
      total += rows[offset + directions[index].classIndex] * rows[offset + classCount + index];
  return total;
}

type BinFinder = (rows: Float32Array, offset: number) => number;

function createBinFinder(
  { partition, splits, targets }: ScoredBins,
  classCount: number,
  directions: readonly ScoreDirection[],
): BinFinder {
  const posteriors = new Float64Array(classCount);
  return (rows, offset) => {
    for (let k = 0; k < classCount; k++) posteriors[k] = rows[offset + k];
    let cell = findBin(partition, posteriors, 0);
    for (const { parameterIndex, cuts } of splits)
      cell =
        cell * (cuts.length + 1) + countUpTo(cuts, combineScores(rows, offset, classCount, directions, parameterIndex));
    return targets[cell];
  };
}

/** Indicators of the bins. */
export function createBinIndicators(
  bins: ScoredBins,
  classCount: number,
  directions: readonly ScoreDirection[],
): RowObservables {
  const findRowBin = createBinFinder(bins, classCount, directions);
  return {
    width: Math.max(...bins.targets) + 1,
    addTo(values, rows, offset, factor): void {
      values[findRowBin(rows, offset)] += factor;
    },
  };
}

/** Each bin's posteriors and class scores: the means of its training events' r_j, and of their t_kj weighted by r_j. */
export function computeBinCentroids(
  bins: ScoredBins,
  { size, rows, rowWidth, weights, totals, directions }: ScoredTraining,
): Float32Array {
  const classCount = totals.length;
  const findRowBin = createBinFinder(bins, classCount, directions);
  const sums = new Float64Array((Math.max(...bins.targets) + 1) * rowWidth);
  for (let row = 0; row < size; row++) {
    const [offset, weight] = [row * rowWidth, Math.abs(weights ? weights[row] : 1)];
    const target = findRowBin(rows, offset) * rowWidth;
    for (let k = 0; k < classCount; k++) sums[target + k] += weight * rows[offset + k];
    for (const [index, { classIndex }] of directions.entries())
      sums[target + classCount + index] += weight * rows[offset + classIndex] * rows[offset + classCount + index];
  }
  return Float32Array.from(sums, (total, index) => {
    const column = index % rowWidth;
    // Observables depend only on the ratios of the posteriors.
    if (column < classCount) return total + MIN_POSTERIOR_SUM;
    return total / (sums[index - column + directions[column - classCount].classIndex] + MIN_POSTERIOR_SUM);
  });
}

/**
 * `observables` at the centroid of each event's bin. For the mixture's scores these are the equations of the binned
 * likelihood, with smooth weights. Weights from the morphed templates would hold the noise of the events that migrate
 * between bins, which looks like information: on a shift that mimics the fraction, intervals then cover 47%.
 */
export function evaluateAtCentroids(
  { width, addTo }: RowObservables,
  bins: ScoredBins,
  centroids: Float32Array,
  { totals, directions, rowWidth }: ScoredTraining,
): RowObservables {
  const findRowBin = createBinFinder(bins, totals.length, directions);
  return {
    width,
    addTo: (values, rows, offset, factor) => addTo(values, centroids, findRowBin(rows, offset) * rowWidth, factor),
  };
}

// Judgements that trade precision against the bias of template noise, which `bench/calibration/nuisances.ts` checks.
/** The number of intervals along each parameter's score, for one parameter with a direction, for two, and for more. */
const SPLIT_COUNTS = [[], [4], [3, 2], [2, 2, 2]];
const MIN_EVENTS_PER_CELL = 40;
const MAX_CELLS_IN_FIT = 128;
const QUANTILE_EVENTS = 20_000;

/** How many times as many cells as bins of the posteriors there will be. */
export const countSplits = (directions: readonly ScoreDirection[]): number =>
  SPLIT_COUNTS[Math.min(3, listDirectedParameters(directions).length)].reduce((product, count) => product * count, 1);

/** Divides each bin at quantiles of the leading parameters' scores, and merges the cells that few training events fill. */
export function splitAlongScores(
  partition: Partition,
  { size, rows, rowWidth, totals, directions }: ScoredTraining,
): ScoredBins {
  const parameters = listDirectedParameters(directions);
  const stride = Math.ceil(size / QUANTILE_EVENTS);
  const splits = SPLIT_COUNTS[Math.min(3, parameters.length)].map((count, rank) => {
    const parameterIndex = parameters[rank];
    const scores = Float64Array.from({ length: Math.floor(size / stride) }, (_, index) =>
      combineScores(rows, index * stride * rowWidth, totals.length, directions, parameterIndex),
    ).sort();
    return {
      parameterIndex,
      cuts: Array.from({ length: count - 1 }, (_, cut) => scores[Math.floor(((cut + 1) * scores.length) / count)]),
    };
  });
  const splitCount = countSplits(directions);
  const parents = partition.parents.flatMap((parent, bin) =>
    Array.from({ length: splitCount }, (_, index) =>
      index === 0 ? parent * splitCount : bin * splitCount + index - 1,
    ),
  );
  const { addTo } = createBinIndicators({ partition, splits, targets: [...parents.keys()] }, totals.length, directions);
  const counts = new Float64Array(parents.length);
  for (let row = 0; row < size; row++) addTo(counts, rows, row * rowWidth, 1);
  const minEvents = Math.max(
    Math.min(MIN_EVENTS_PER_CELL, size / (4 * totals.length)),
    parents.length > MAX_CELLS_IN_FIT ? size / MAX_CELLS_IN_FIT : 0,
  );
  return { partition, splits, targets: mergeSparseBins(parents, [[Array.from(counts), minEvents]]).targets };
}
