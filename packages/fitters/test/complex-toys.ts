import { normalised, type Random } from "@mixfit/core";
import { createClassNames, type Toy } from "./toys.ts";

// Three classes in a plane, sampled in ways that plain counting errors get wrong.
const MEANS = [
  [0, 0],
  [1.8, 0],
  [0.9, 1.5],
];
const base = { classes: createClassNames(3), priors: [1 / 3, 1 / 3, 1 / 3] };

type Point = number[];
const drawNoise = (random: Random, scale = 1): Point => [scale * random.normal(), scale * random.normal()];
const addPoints = (a: Point, b: Point): Point => [a[0] + b[0], a[1] + b[1]];
const computePosteriors = (points: Point[]) =>
  Float64Array.from(
    points.flatMap(([x, y]) => normalised(MEANS.map(([a, b]) => Math.exp(-0.5 * ((x - a) ** 2 + (y - b) ** 2))))),
  );
const createCyclicLabels = (size: number) => Uint16Array.from({ length: size }, (_, row) => row % 3);
const drawLabels = (size: number, truth: number[], random: Random) =>
  Uint16Array.from({ length: size }, () => random.pick(truth));
const drawPoints = (labels: Uint16Array, random: Random) =>
  Array.from(labels, (label) => addPoints(MEANS[label], drawNoise(random)));

/** Drawn off centre and weighted back. A tenth of the events have negative weights, which the others make up for. */
function drawWeightedEvents(labels: Uint16Array, random: Random) {
  const offsets = Array.from(labels, () => addPoints([0.5, 0], drawNoise(random)));
  const weights = Float64Array.from(offsets, ([x]) => Math.exp(-0.5 * x) * (random.uniform() < 0.1 ? -1 : 1));
  return { weights, values: computePosteriors(offsets.map((offset, row) => addPoints(MEANS[labels[row]], offset))) };
}

/** The events of a group share most of their noise. */
function drawClusteredEvents(labels: Uint16Array, groups: Uint32Array, random: Random) {
  const shared = Array.from(groups, () => drawNoise(random, 0.8));
  return computePosteriors(
    Array.from(labels, (label, row) => addPoints(addPoints(MEANS[label], shared[groups[row]]), drawNoise(random, 0.6))),
  );
}

export const createComplexToys = (truth: number[]): Record<string, Toy> => ({
  weights(random) {
    const labels = createCyclicLabels(1500);
    const [training, mixture] = [
      drawWeightedEvents(labels, random),
      drawWeightedEvents(drawLabels(1000, truth, random), random),
    ];
    const weights = training.weights.map((weight, row) => weight * 100 ** labels[row]);
    return [
      { ...base, size: 1500, labels, weights, posteriors: training.values },
      { size: 1000, weights: mixture.weights, copies: [mixture.values] },
    ];
  },
  "groups that span classes"(random) {
    const labels = createCyclicLabels(1200);
    const groups = Uint32Array.from(labels, (_, row) => row % 200);
    const batches = Uint32Array.from({ length: 1500 }, (_, row) => Math.floor(row / 5));
    return [
      { ...base, size: 1200, labels, groups, posteriors: drawClusteredEvents(labels, groups, random) },
      { size: 1500, groups: batches, copies: [drawClusteredEvents(drawLabels(1500, truth, random), batches, random)] },
    ];
  },
  copies(random) {
    const labels = createCyclicLabels(1500);
    const addProjectionNoise = (points: Point[]) =>
      computePosteriors(points.map((point) => addPoints(point, drawNoise(random, 0.7))));
    const points = drawPoints(drawLabels(500, truth, random), random);
    return [
      { ...base, size: 1500, labels, posteriors: addProjectionNoise(drawPoints(labels, random)) },
      { size: 500, copies: [addProjectionNoise(points), addProjectionNoise(points), addProjectionNoise(points)] },
    ];
  },
});
