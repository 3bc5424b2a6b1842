import type { Axis } from "@mixfit/core";
import type { AxisOptions } from "../../config/plot-options.ts";

// These constants are set by judgement, and affect only the binning of plots.
const MAX_SUBSAMPLE_SIZE = 10_000;
/** The fraction of the events that an axis leaves beyond each end, so that outliers do not set its scale. */
const TAIL_FRACTION = 0.002;
/** Over more grid points, a bin holds so many that one more makes no visible step. */
const MAX_GRID_POINTS = 5000;
/** How far a value may lie from its grid point, in steps. It allows for thirds that were written with two decimals. */
const GRID_TOLERANCE = 0.05;

/** At most `MAX_SUBSAMPLE_SIZE` row indices. A golden-ratio sequence avoids aliasing with any period in the rows. */
export function subsampleRows(size: number): number[] {
  return Array.from({ length: Math.min(size, MAX_SUBSAMPLE_SIZE) }, (_, index) =>
    size <= MAX_SUBSAMPLE_SIZE ? index : Math.floor(size * ((index * 0.6180339887498949) % 1)),
  );
}

/** The spacing of the regular grid that the increasing `levels` lie on, if there is one. */
function findGridStep(levels: readonly number[]): number | undefined {
  if (levels.length < 2) return 1;
  const span = levels.at(-1)! - levels[0];
  const minGap = levels.reduce((gap, level, index) => Math.min(gap, level - (levels[index - 1] ?? -Infinity)), span);
  // Each level refines the step, since the rounding error of one gap would add up over the span.
  const refinedStep = levels
    .slice(1)
    .reduce((step, level) => (level - levels[0]) / Math.round((level - levels[0]) / step), minGap);
  const isOnGrid = (step: number): boolean =>
    span / step < MAX_GRID_POINTS &&
    levels.every((level) => {
      const offset = (level - levels[0]) / step;
      return Math.abs(offset - Math.round(offset)) <= GRID_TOLERANCE;
    });
  return (levels.every(Number.isInteger) ? [Math.round(refinedStep), 1] : [refinedStep]).find(isOnGrid);
}

/** One bin for each of the increasing `levels`, which names it. */
function createLevelAxis(title: string, levels: readonly number[]): Axis {
  const midpoints = levels.slice(1).map((level, index) => (levels[index] + level) / 2);
  const [low, high] = [2 * levels[0] - midpoints[0], 2 * levels.at(-1)! - midpoints.at(-1)!];
  const categories = levels.map((level) => String(Number(level.toPrecision(4))));
  return { title, low, high, bins: levels.length, edges: [low, ...midpoints, high], categories };
}

/** Bins with the given increasing `edges`. */
export function createEdgeAxis(title: string, edges: readonly number[], isLog: boolean = false): Axis {
  const [low, high] = [edges[0], edges.at(-1)!];
  return { title, low, high, bins: edges.length - 1, edges, ...(isLog && low > 0 && { isLog }) };
}

/**
 * Up to `defaultBins` equal bins over the bulk of the values, unless `options` says otherwise. Values on a regular grid
 * get the same number of grid points in each bin, a few irregular ones a bin each, and long tails a log scale.
 */
export function createAxis(
  title: string,
  values: readonly number[],
  defaultBins: number,
  { bins = defaultBins, range, log }: AxisOptions = {},
): Axis {
  if (typeof bins !== "number") return createEdgeAxis(title, bins, log);
  if (range) return { title, low: range[0], high: range[1], bins, ...(log && { isLog: true }) };
  const positive = log ? values.filter((value) => value > 0) : [];
  const sorted = Float64Array.from(positive.length > 0 ? positive : values.filter(Number.isFinite)).sort();
  const getQuantile = (probability: number): number => sorted[Math.round(probability * (sorted.length - 1))] ?? 0;
  const trimmed = [TAIL_FRACTION, 1 - TAIL_FRACTION].map(getQuantile);
  const [low, high] = trimmed[0] < trimmed[1] ? trimmed : [0, 1].map(getQuantile);
  if (log && low > 0 && low < high) return { title, low, high, bins, isLog: true };

  const levels = [...new Set(sorted.filter((value) => value >= low && value <= high))];
  const median = getQuantile(0.5);
  const hasLongTail = low > 0 && high - median > 10 * (median - low);
  const step = findGridStep(levels);
  const pointCount = step === undefined ? Infinity : Math.round((high - low) / step) + 1;
  const hasFewLevels = levels.length <= bins && 2 * levels.length <= sorted.length;
  if (hasFewLevels && pointCount > bins) return createLevelAxis(title, levels);
  // The grid of a continuous value is only the precision that it was written with.
  if (step !== undefined && (Number.isInteger(step) || !hasLongTail)) {
    const pointsPerBin = Math.ceil(pointCount / bins);
    const binCount = Math.ceil(pointCount / pointsPerBin);
    return { title, low: low - step / 2, high: low - step / 2 + binCount * pointsPerBin * step, bins: binCount };
  }
  return { title, low, high, bins, ...(hasLongTail && log === undefined && { isLog: true }) };
}

/** Maps a value to its bin. The end bins take underflow and overflow, and NaN gets the extra index `bins`. */
export function createBinFinder({ low, high, bins, isLog, edges }: Axis): (value: number) => number {
  if (edges) return (value) => (Number.isNaN(value) ? bins : searchEdges(edges, value));
  const [start, end] = isLog ? [Math.log(low), Math.log(high)] : [low, high];
  const scale = bins / (end - start);
  return (value) => {
    if (Number.isNaN(value)) return bins;
    const position = ((isLog ? Math.log(value) : value) - start) * scale;
    return position > 0 ? Math.min(bins - 1, Math.floor(position)) : 0;
  };
}

function searchEdges(edges: readonly number[], value: number): number {
  let [low, high] = [0, edges.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (value < edges[middle]) high = middle;
    else low = middle;
  }
  return low;
}
