import { createRandom, groupRowsByCode } from "@mixfit/core";
import { growForest } from "../src/forest/grow.ts";
import { selectInputs } from "../src/preprocessing/select-inputs.ts";
import { estimateDistinctProportion } from "../src/preprocessing/groups.ts";
import { projectPerFold } from "../src/network/ensemble.ts";
import { averagePosteriors, createSample, trainProjector } from "./toys.ts";
import { createContext } from "@mixfit/core/host";
import * as fc from "fast-check";
import { expect, test } from "vitest";

const selectAllInputs = (sample) => selectInputs(sample, groupRowsByCode(sample.labels, sample.classes.length), "both");

test("where a feature has two values, the votes are the classes' weighted proportions at each", async () => {
  const weight = fc.integer({ min: 1, max: 9 });
  const property = fc.asyncProperty(fc.array(weight, { minLength: 6, maxLength: 6 }), async (weights) => {
    const rows = [[0], [0], [0], [1], [1], [1]];
    const sample = createSample(rows, [0, 1, 2, 0, 1, 2], { weights: Float64Array.from(weights) });
    const [inputs, context] = [selectAllInputs(sample), createContext({ seed: 1 })];
    const hyperparameters = { treeCount: 3, maxFeatures: 2, eventCount: 6 };
    const forest = await growForest(
      sample,
      groupRowsByCode(sample.labels, 3),
      inputs,
      hyperparameters,
      createRandom(1),
      context,
    );
    const [actual] = await projectPerFold({ inputs, copies: [[forest]] }, sample, context);
    const densities = [0, 1, 2].map((k) => weights[k] / (weights[k] + weights[k + 3]));
    const total = densities.reduce((a, b) => a + b);
    for (const k of [0, 1, 2]) expect(actual[k]).toBeCloseTo((densities[k] / total + 0.02) / 1.06, 5);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

function generateStripes(size, seed) {
  const random = createRandom(seed, "stripes");
  const rows = Array.from({ length: size }, () => Array.from({ length: 4 }, random.uniform));
  return createSample(
    rows,
    rows.map(([x]) => (x < 0.25 ? 0 : x > 0.75 ? 1 : Math.floor(16 * x) % 2)),
  );
}

test("mlp learns narrow stripes from few events", async () => {
  const testSample = generateStripes(1000, 2);
  const projector = await trainProjector("mlp", generateStripes(600, 1));
  const posteriors = averagePosteriors(await projector.project(testSample));
  expect(projector.model.copies[0].some((member) => "roots" in member)).toBe(true);
  expect(testSample.labels.filter((label, event) => posteriors[2 * event + label] > 0.5).length).toBeGreaterThan(850);
});

test("groups of duplicates count once, and groups of unrelated events in full", () => {
  const sample = generateStripes(2000, 1);
  const groups = Uint32Array.from({ length: 2000 }, (_, event) => event % 400);
  const rows = Array.from(groups, (group) => sample.columns.map((column) => column[group]));
  const repeated = createSample(
    rows,
    groups.map((group) => sample.labels[group]),
    { groups },
  );
  expect(estimateDistinctProportion(repeated, selectAllInputs(repeated))).toBeCloseTo(0.2, 6);
  expect(estimateDistinctProportion({ ...sample, groups }, selectAllInputs(sample))).toBeGreaterThan(0.97);
});
