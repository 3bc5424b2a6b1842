import { createRandom } from "@mixfit/core";
import { Pool } from "@mixfit/core/host";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  averagePosteriors,
  computeErrorRatio,
  NESTED,
  generateNormalSample,
  computePosteriorDeviation,
  createSample,
  trainProjector,
  TRIANGLE,
} from "./toys.ts";

test.each([
  ["linear", 300, 1.1, TRIANGLE],
  ["linear", 3000, 1.03, TRIANGLE],
  ["curved", 300, 1.1, NESTED],
  ["curved", 3000, 1.03, NESTED],
])("%s boundaries and %i events give under %f of the exact error", async (_, size, limit, shapes) => {
  const testSample = generateNormalSample(shapes, 6000, 99);
  let total = 0;
  for (const seed of [1, 2, 3])
    total += await computeErrorRatio(await trainProjector("mlp", generateNormalSample(shapes, size, seed)), testSample);
  expect(total / 3).toBeLessThan(limit);
});

test.each([
  ["counts over six decades", ([x, y]) => [Math.round(10 ** (4 + x)), y]],
  ["a constant and huge and tiny units", ([x, y]) => [x * 1e9 + 1e12, 7, y * 1e-200]],
  ["outliers", ([x, y], random) => [random.uniform() < 0.005 ? 1e300 : x, y]],
  ["sentinels", ([x, y], random) => (random.uniform() < 0.3 ? [-999, y, x] : [x, y, -999])],
  ["missing values", ([x, y], random) => (random.uniform() < 0.3 ? [NaN, y, x, NaN] : [x, y, NaN, NaN])],
  ["copies and mixed, skewed features", ([x, y]) => [Math.exp(x + y), Math.exp(x + y), (x - y) ** 3]],
])("%s cost little precision", async (_, transformFeatures) => {
  const projector = await trainProjector("mlp", generateNormalSample(TRIANGLE, 3000, 1, { transformFeatures }));
  expect(
    await computeErrorRatio(projector, generateNormalSample(TRIANGLE, 6000, 2, { transformFeatures })),
  ).toBeLessThan(1.04);
});

test("that a value is missing is information", async () => {
  const labels = Array.from({ length: 400 }, (_, event) => event % 2);
  const { project } = await trainProjector(
    "mlp",
    createSample(
      labels.map((label) => [label ? NaN : 3]),
      labels,
    ),
  );
  const [, present, , missing] = averagePosteriors(await project(createSample([[3], [NaN]], [0, 1])));
  expect(present).toBeLessThan(0.05);
  expect(missing).toBeGreaterThan(0.95);
});

test("posteriors are calibrated for equal priors, though one class is rare", async () => {
  const sample = generateNormalSample(TRIANGLE, 12_000, 1, {
    getLabel: (event) => (event < 300 ? 0 : event < 2000 ? 1 : 2),
  });
  expect(
    await computePosteriorDeviation(await trainProjector("mlp", sample), generateNormalSample(TRIANGLE, 3000, 2)),
  ).toBeLessThan(0.02);
});

test.each(["mlp", "logistic", "brain"])("%s lets negative weights subtract a contamination", async (name) => {
  // Class 0 is given class 1's events twice: once to add and once, drawn afresh, to take away.
  const sample = generateNormalSample(TRIANGLE, 10_000, 1, { getLabel: (event) => [0, 1, 2, 1, 1][event % 5] });
  const labels = sample.labels.map((label, event) => (event % 5 < 3 ? label : 0));
  const weights = Float64Array.from(labels, (_, event) => [2e-6, 2e-6, 2e-6, 1e-6, -1e-6][event % 5]);
  const projector = await trainProjector(name, { ...sample, labels, weights }, name === "brain" ? { epochs: 20 } : {});
  expect(await computePosteriorDeviation(projector, generateNormalSample(TRIANGLE, 3000, 2))).toBeLessThan(0.04);
});

test("a class whose weights cancel is rejected by name", async () => {
  const sample = generateNormalSample(TRIANGLE, 90, 1);
  const weights = Float64Array.from(sample.labels, (label) => (label === 1 ? -1 : 1));
  await expect(trainProjector("mlp", { ...sample, weights })).rejects.toThrow(/"c1" sum to -30/);
});

test("repeated events in a group do not leak across folds", async () => {
  const random = createRandom(1, "noise");
  const points = Array.from({ length: 300 }, () => Array.from({ length: 12 }, random.normal));
  const groups = Uint32Array.from({ length: 1500 }, (_, event) => event % 300);
  const sample = createSample(
    Array.from(groups, (group) => points[group]),
    groups.map((group) => group % 2),
  );
  const computeMeanTruePosterior = ({ posteriors }) =>
    Array.from(sample.labels, (label, event) => posteriors[2 * event + label]).reduce((a, b) => a + b) / 1500;
  expect(computeMeanTruePosterior(await trainProjector("mlp", sample))).toBeGreaterThan(0.7);
  expect(computeMeanTruePosterior(await trainProjector("mlp", { ...sample, groups }))).toBeLessThan(0.52);
});

test("a template event and a mixture event pass through the same function", async () => {
  const sample = generateNormalSample(NESTED, 700, 1);
  const { posteriors, folds, project } = await trainProjector("mlp", sample, { hidden: [7, 6], epochs: 5, folds: 3 });
  const foldPosteriors = await project(sample);
  expect(foldPosteriors).toHaveLength(3);
  expect(posteriors!.map((_, i) => foldPosteriors[folds![Math.floor(i / 3)]][i])).toEqual(posteriors);
});

test("learning curves start at chance, and show a network that overfits", async () => {
  const { details } = await trainProjector("mlp", generateNormalSample(TRIANGLE, 150, 1), {
    hidden: [32, 32],
    epochs: 600,
    penalty: 0,
  });
  expect(details.learningCurves).toHaveLength(5);
  for (const { steps, training, heldOut } of details.learningCurves) {
    expect([steps.length, training.length, heldOut.length]).toEqual([11, 11, 11]);
    expect(heldOut[0]).toBeCloseTo(Math.log(3), 3);
    expect(training.at(-1)).toBeLessThan(heldOut.at(-1));
  }
});

test("a strong penalty does not shrink a network to a constant before it finds a weak signal", async () => {
  const shapes = [1, 1.25].map((sigma) => ({ centre: [0, 0], sigma }));
  const sample = generateNormalSample(shapes, 4000, 1, {
    transformFeatures: (x, random) => [...x, random.normal(), random.normal()],
  });
  const { details } = await trainProjector("mlp", sample, { hidden: [8, 8, 8], penalty: 10, epochs: 30 });
  for (const { training } of details.learningCurves) expect(training.at(-1)).toBeLessThan(Math.LN2 - 0.005);
});

test("threads change no number", async () => {
  await using pool = new Pool(2);
  const sample = generateNormalSample(NESTED, 210_000, 1);
  const options = { hidden: [48, 48], epochs: 3 };
  const [serial, parallel] = [
    await trainProjector("mlp", sample, options),
    await trainProjector("mlp", sample, options, { pool }),
  ];
  expect(parallel.model).toEqual(serial.model);
  expect(parallel.posteriors!.every((value, i) => value === serial.posteriors![i])).toBe(true);
});

test.each(["mlp", "brain"])("%s stops when it is cancelled", async (name) => {
  const signal = AbortSignal.timeout(100);
  await expect(
    trainProjector(name, generateNormalSample(NESTED, 30_000, 1), { epochs: 100_000 }, { signal }),
  ).rejects.toThrow(/abort/);
});

test.each(["mlp", "logistic", "brain"])("%s gives probabilities for any finite or missing values", async (name) => {
  const value = fc.oneof(fc.double({ noDefaultInfinity: true }), fc.constantFrom(0, 1, NaN));
  const table = fc
    .integer({ min: 1, max: 3 })
    .chain((width) =>
      fc.array(fc.array(value, { minLength: width, maxLength: width }), { minLength: 20, maxLength: 40 }),
    );
  const property = fc.asyncProperty(table, async (rows) => {
    const labels = rows.map((_, event) => event % 2);
    const { project } = await trainProjector(name, createSample(rows.slice(0, 14), labels.slice(0, 14)));
    const posteriors = averagePosteriors(await project(createSample(rows, labels)));
    for (let offset = 0; offset < posteriors.length; offset += 2) {
      expect(Math.min(posteriors[offset], posteriors[offset + 1])).toBeGreaterThan(0);
      expect(posteriors[offset] + posteriors[offset + 1]).toBeCloseTo(1, 12);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a spiral that the first networks miss is learned", async () => {
  const generateSpiral = (seed) => {
    const random = createRandom(seed, "spiral");
    const labels = Array.from({ length: 1500 }, (_, event) => event % 2);
    const rows = labels.map((label) => {
      const radius = Math.sqrt(random.uniform());
      const angle = Math.PI * (10 * radius + label);
      return [radius * Math.cos(angle), radius * Math.sin(angle)].map((value) => value + 0.01 * random.normal());
    });
    return createSample(rows, labels);
  };
  // The arms are 10 standard deviations apart, so the Bayes error is near 0.
  const testSample = generateSpiral(2);
  const posteriors = averagePosteriors(await (await trainProjector("mlp", generateSpiral(1))).project(testSample));
  const correct = testSample.labels.filter((label, event) => posteriors[2 * event + label] > 0.5);
  expect(correct.length / testSample.size).toBeGreaterThan(0.9);
});
