import { formatCount, InputError, type ProjectedTraining } from "@mixfit/core";
import { type Bins, MAX_CELLS } from "../options.ts";
import { createLinearParents, type Grid, type Partition, type Tree } from "./partition.ts";
import { sampleOffsets } from "./subsample.ts";
import { growTree } from "./tree.ts";

const MAX_GRID_AXES = 2;
/** Enough events to place each quantile to a small part of a bin. */
const QUANTILE_EVENTS = 20_000;
/**
 * How many training events a tree is grown from, for each of its bins. These four constants are judgements that trade
 * precision against overfitted cuts; `bench/calibration/grid.ts` checks the result.
 */
const MIN_EVENTS_PER_BIN = 10;
const TARGET_EVENTS_PER_BIN = 60;
const MIN_TARGET_EVENTS = 4000;
/** Cuts follow chance clumps in the events that they are chosen on, so the templates must rest mostly on others. */
const CUT_SAMPLE_PROPORTION = 1 / 8;

/** The sample that bins are chosen on. A variation takes the nominal bins, since new ones would shift the fit by chance. */
export const getNominalSample = (training: ProjectedTraining): ProjectedTraining => training.nominal ?? training;

export function buildTree(sample: ProjectedTraining, bins: number): Tree {
  const training = getNominalSample(sample);
  const classes = training.classes.length;
  const minEvents = (MIN_EVENTS_PER_BIN * bins) / classes;
  const targetEvents = Math.max(MIN_TARGET_EVENTS, TARGET_EVENTS_PER_BIN * bins) / classes;
  const offsets = sampleOffsets(training, (size) =>
    Math.min(targetEvents, Math.max(minEvents, CUT_SAMPLE_PROPORTION * size)),
  );
  return growTree(training.posteriors, classes, offsets, bins);
}

/** The bins that the user asked for. */
export function buildPartition(sample: ProjectedTraining, bins: Exclude<Bins, "auto">): Partition {
  const training = getNominalSample(sample);
  const axes = training.classes.length - 1;
  if (typeof bins === "number") {
    if (axes > MAX_GRID_AXES) return buildTree(training, Math.min(MAX_CELLS, Math.max(bins ** 2, 2 * axes + 2)));
    const offsets = sampleOffsets(training, () => Math.max(QUANTILE_EVENTS, TARGET_EVENTS_PER_BIN * bins) / (axes + 1));
    const computeQuantiles = (axis: number): number[] => {
      const values = Float64Array.from(offsets, (offset) => training.posteriors[offset + axis]).sort();
      return Array.from({ length: bins - 1 }, (_, cut) => values[Math.floor(((cut + 1) * values.length) / bins)]);
    };
    return buildGrid(Array.from({ length: axes }, (_, axis) => computeQuantiles(axis)));
  }

  const isShared = (edges: typeof bins): edges is number[] => typeof edges[0] === "number";
  const edges = isShared(bins) ? Array.from({ length: axes }, () => bins) : bins;
  if (edges.length !== axes) {
    throw new InputError(
      `"bins" has ${formatCount(edges.length, "list")} of edges, and ${axes + 1} classes need ${axes}: ` +
        "one for the posterior of each class but the last.",
    );
  }
  return buildGrid(edges.map((list) => list.filter((edge) => edge > 0 && edge < 1)));
}

function buildGrid(cuts: number[][]): Grid {
  const cells = cuts.reduce((count, list) => count * (list.length + 1), 1);
  if (cells > MAX_CELLS) {
    throw new InputError(
      `"bins" makes a grid of ${formatCount(cells, "cell")}, and the limit is ${MAX_CELLS.toLocaleString("en")}. ` +
        'Give fewer bins, or leave "bins" out to have them chosen.',
    );
  }
  return {
    kind: "grid",
    parents: cuts.length > 1 ? createDyadicParents(cuts, cells) : createLinearParents(cells),
    cuts,
  };
}

/**
 * Parents under which sparse cells merge into compact blocks, and not into strips that lose an axis: a cell's parent has
 * the lowest set bit among its indices cleared.
 */
function createDyadicParents(cuts: readonly (readonly number[])[], cellCount: number): number[] {
  return Array.from({ length: cellCount }, (_, cell) => {
    let [lowestBit, step, stride] = [Infinity, 0, 1];
    for (const { length } of cuts.toReversed()) {
      const index = Math.floor(cell / stride) % (length + 1);
      const bit = index & -index;
      if (bit > 0 && bit < lowestBit) [lowestBit, step] = [bit, bit * stride];
      stride *= length + 1;
    }
    return cell - step;
  });
}
