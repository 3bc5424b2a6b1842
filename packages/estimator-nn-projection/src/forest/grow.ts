import { gather, type Context, type LabelledSample, type Random } from "@mixfit/core";
import { LEAF, LEVELS_PER_UNIT, MIXED_LEAF, Splitter, type ForestData, type TreeTrainingData } from "@mixfit/kernels";
import { balanceClasses } from "../balance.ts";
import { encodeColumn, type Input } from "../preprocessing/encoding.ts";

export interface ForestHyperparameters {
  readonly treeCount: number;
  /** The number of random splits that are compared at each node. */
  readonly maxFeatures: number;
  /** The approximate size of the training set, for estimates of cost. */
  readonly eventCount: number;
}

/** The arrays of `ForestData`, as they grow. */
interface ForestBuffers {
  readonly nodes: number[];
  readonly votes: number[];
}

/** A tree is grown on at most about this many events. */
export const MAX_FOREST_EVENTS = 40_000;
/** A node of two events, or of this proportion of all, is not split. That bounds a tree's size. Set by judgement. */
const MAX_LEAF_PROPORTION = 1 / 2500;

/**
 * Grows extremely randomised trees (Geurts, Ernst and Wehenkel, Mach. Learn. 63 (2006) 3) on the given rows of each
 * class, with balanced classes. Events of negative weight are ignored.
 */
export async function growForest(
  sample: LabelledSample,
  classRows: readonly Uint32Array[],
  inputs: readonly Input[],
  { treeCount, maxFeatures }: ForestHyperparameters,
  random: Random,
  context: Context,
): Promise<ForestData> {
  const { rows, weights } = balanceClasses(sample, classRows, {
    maxEvents: sample.size > MAX_FOREST_EVENTS ? MAX_FOREST_EVENTS : Infinity,
  });
  // A feature's two encodings put events in the same order, so one will do.
  const inputIndices = [...inputs.keys()].filter(
    (index) => inputs[index].kind !== "standard" || inputs[index + 1]?.kind !== "rank",
  );
  const treeInputs = inputIndices.map((index) => inputs[index]);
  const columns = treeInputs.map((input) => quantiseInputs(encodeColumn(input, sample.columns, rows)));
  const data: TreeTrainingData = {
    columns,
    features: listSplitFeatures(treeInputs, columns),
    labels: gather(sample.labels, rows, new Uint16Array(rows.length)),
    weights,
  };
  const splitter = new Splitter(data, maxFeatures, random.integer(2 ** 32));
  const buffers: ForestBuffers = { nodes: [], votes: [] };
  const roots = new Uint32Array(treeCount);
  for (let tree = 0; tree < treeCount; tree++) {
    roots[tree] = growTree(data, splitter, inputIndices, buffers);
    await context.progress(tree / treeCount);
  }
  const [nodes, votes] = [new Int32Array(buffers.nodes), new Float32Array(buffers.votes)];
  return { roots, nodes, votes, factor: 1, biases: classRows.map(() => 0) };
}

function listSplitFeatures(inputs: readonly Input[], columns: readonly Int32Array[]): TreeTrainingData["features"] {
  const features = Map.groupBy(inputs.keys(), (index) =>
    inputs[index].kind === "category" ? inputs[index].column : inputs[index],
  );
  return Array.from(features.values(), (indices) => {
    if (indices.length === 1) return indices[0];
    const ownColumns = new Int16Array(columns[0].length).fill(-1);
    // A centred indicator is positive for the events of its category alone.
    for (const index of indices)
      for (let row = 0; row < ownColumns.length; row++) if (columns[index][row] > 0) ownColumns[row] = index;
    return ownColumns;
  });
}

function quantiseInputs(inputs: Float32Array): Int32Array {
  const levels = new Int32Array(inputs.length);
  for (let row = 0; row < inputs.length; row++) levels[row] = inputs[row] * LEVELS_PER_UNIT;
  return levels;
}

/** Appends a tree to `buffers`, and returns the offset of its root. */
function growTree(
  data: TreeTrainingData,
  splitter: Splitter,
  inputIndices: readonly number[],
  buffers: ForestBuffers,
): number {
  const { nodes, votes } = buffers;
  const leafSize = Math.max(2, MAX_LEAF_PROPORTION * splitter.size);
  const addNode = (): number => nodes.push(0, 0, 0) - 3;
  const root = addNode();
  splitter.resetOrder();
  const pending = [{ node: root, start: 0, end: splitter.size }];
  for (let range = pending.pop(); range; range = pending.pop()) {
    const { node, start, end } = range;
    const label = data.labels[splitter.getRow(start)];
    const isMixed = label !== data.labels[splitter.getRow(end - 1)];
    const split = isMixed && end - start > leafSize && splitter.splitNode(start, end);
    if (!split) {
      nodes[node] = node - root;
      nodes[node + 2] = isMixed ? MIXED_LEAF + votes.length : LEAF + label;
      if (isMixed) appendLeafVotes(votes, data, splitter, start, end);
      continue;
    }
    const { column, threshold, middle } = split;
    nodes[node] = nodes.length - root;
    nodes[node + 1] = inputIndices[column];
    nodes[node + 2] = threshold;
    pending.push({ node: addNode(), start, end: middle }, { node: addNode(), start: middle, end });
  }
  return root;
}

function appendLeafVotes(
  votes: number[],
  { labels, weights }: TreeTrainingData,
  splitter: Splitter,
  start: number,
  end: number,
): void {
  let total = 0;
  for (let index = start; index < end; index++) total += weights[splitter.getRow(index)];
  const count = votes.push(0) - 1;
  for (let index = start; index < end; votes[count]++) {
    const label = labels[splitter.getRow(index)];
    let proportion = 0;
    for (; index < end && labels[splitter.getRow(index)] === label; index++)
      proportion += weights[splitter.getRow(index)] / total;
    votes.push(label, proportion);
  }
}
