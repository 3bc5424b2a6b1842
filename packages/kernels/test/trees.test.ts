import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  Forest,
  LEAF,
  LEVELS_PER_UNIT,
  MIXED_LEAF,
  Splitter,
  TILE_EVENTS,
  TILE_STRIDE,
  Workspace,
} from "../src/index.ts";

const [INPUT_COUNT, CLASS_COUNT] = [3, 5];
const classes = [...Array(CLASS_COUNT).keys()];
const quarters = fc.integer({ min: -8, max: 8 }).map((value) => value / 4);
const { tree: trees } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 14, depthSize: "xlarge" },
    fc.subarray(classes, { minLength: 1 }).map((labels) => ({ labels })),
    fc.record({ input: fc.nat(INPUT_COUNT - 1), threshold: quarters, children: fc.tuple(tie("tree"), tie("tree")) }),
  ),
}));

function encodeTrees(forest) {
  const [roots, nodes, votes] = [[], [], []];
  function writeNode({ labels, input, threshold, children }, offset) {
    if (labels) {
      nodes.splice(
        offset,
        3,
        offset - roots.at(-1),
        0,
        labels.length > 1 ? MIXED_LEAF + votes.length : LEAF + labels[0],
      );
      if (labels.length > 1) votes.push(labels.length, ...labels.flatMap((label) => [label, 1 / labels.length]));
      return;
    }
    const first = nodes.push(0, 0, 0, 0, 0, 0) - 6;
    nodes.splice(offset, 3, first - roots.at(-1), input, threshold * LEVELS_PER_UNIT);
    children.forEach((child, index) => writeNode(child, first + 3 * index));
  }
  for (const tree of forest) {
    roots.push(nodes.push(0, 0, 0) - 3);
    writeNode(tree, roots.at(-1));
  }
  return { roots: Uint32Array.from(roots), nodes: Int32Array.from(nodes), votes: Float32Array.from(votes) };
}

const findLeafLabels = (node, inputs) =>
  node.labels ?? findLeafLabels(node.children[Number(inputs[node.input] >= node.threshold)], inputs);

test("a forest's logits equal those of a recursive traversal", async () => {
  const event = fc.array(quarters, { minLength: INPUT_COUNT, maxLength: INPUT_COUNT });
  const tiles = fc.array(event, { minLength: 1, maxLength: TILE_EVENTS, size: "max" });
  const property = fc.property(fc.array(trees, { minLength: 1 }), tiles, (forest, events) => {
    const workspace = new Workspace(INPUT_COUNT);
    const predictor = new Forest(workspace, { ...encodeTrees(forest), factor: 0.7, biases: classes });
    events.forEach((inputs, index) =>
      inputs.forEach((value, unit) => (workspace.inputs[unit * TILE_STRIDE + index] = value)),
    );
    predictor.runForwardPass(events.length);
    const differences = events.flatMap((inputs, index) => {
      const leaves = forest.map((tree) => findLeafLabels(tree, inputs));
      return classes.map((k) => {
        const votes = leaves.reduce((total, labels) => total + Number(labels.includes(k)) / labels.length, 0);
        return Math.abs(k + 0.7 * Math.log(votes / forest.length + 0.02) - predictor.outputs[k * TILE_STRIDE + index]);
      });
    });
    expect(Math.max(...differences)).toBeLessThan(1e-6);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a split takes the column that separates the classes, and partitions the events of positive weight stably", async () => {
  const property = fc.property(fc.integer({ min: 3, max: 400 }), fc.nat(), (classSize, seed) => {
    const labels = new Uint16Array(2 * classSize).map((_, row) => Number(row >= classSize));
    const columns = [(row) => row % 2, () => 7, (row) => -5 * labels[row]].map((getLevel) =>
      Int32Array.from(labels, (_, row) => getLevel(row)),
    );
    const weights = Float32Array.from(labels, (_, row) => (row === 0 ? -1 : 1 + (row % 3)));
    const splitter = new Splitter({ columns, features: [0, 1, 2], labels, weights }, 30, seed);
    expect(splitter.splitNode(0, splitter.size)).toMatchObject({ column: 2, middle: classSize });
    const rows = [...labels.keys()];
    expect(rows.slice(1).map((_, index) => splitter.getRow(index))).toEqual([
      ...rows.slice(classSize),
      ...rows.slice(1, classSize),
    ]);
    expect(
      new Splitter({ columns, features: [1], labels, weights }, 30, seed).splitNode(0, splitter.size),
    ).toBeUndefined();
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
