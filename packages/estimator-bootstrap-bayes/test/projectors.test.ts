import { createRandom, sum, type HoldOutProjector } from "@mixfit/core";
import { createPoissonWeightSampler } from "../src/bootstrap/poisson-weights.ts";
import { knn } from "../src/projectors/knn.ts";
import { createDensities, parzen } from "../src/projectors/parzen.ts";
import { computeRidge } from "../src/metric/mahalanobis.ts";
import { createContext } from "@mixfit/core/host";
import * as fc from "fast-check";
import { determinant, inverse, Matrix } from "ml-matrix";
import { expect, test } from "vitest";

const context = createContext({ seed: 1 });
const OPTIONS = { width: 1, scale: "raw" } as const;
const SIZE = 90;

/** Three classes with weights, duplicates, and groups of 1 to 7 events that span classes. */
function createSample(seed) {
  const random = createRandom(seed, "sample");
  const labels = Uint16Array.from({ length: SIZE }, (_, row) => row % 3);
  const columns = [0, 1, 2].map((axis) =>
    Float64Array.from(labels, (label) => random.normal() * (1 + label / 2) + Number(axis === label)),
  );
  for (const column of columns) column.copyWithin(60, 0, 9);
  const weights = Float64Array.from(labels, () => 0.2 + 2 * random.uniform());
  const groups = Uint32Array.from(labels, (_, row) => (row < 70 ? Math.floor(row / 7) : row - 60));
  return { size: SIZE, features: ["x", "y", "z"], classes: ["a", "b", "c"], columns, labels, weights, groups };
}

/** Eq. 2.2 as written, from the class's rows that pass `isKept`. */
function computeReferenceDensity(model, sample, label, query, isKept: (row: number) => boolean = () => true) {
  const classRows = [...sample.labels.keys()].filter((row) => sample.labels[row] === label);
  const rows = classRows.filter(isKept);
  const getPoint = (row) => Matrix.columnVector(model.points.slice(3 * row, 3 * row + 3));
  const sumWeights = (subset) => sum(subset.map((row) => sample.weights[row]));
  const total = sumWeights(rows);
  const mean = rows.reduce(
    (partialSum, row) => partialSum.add(getPoint(row).mul(sample.weights[row] / total)),
    Matrix.zeros(3, 1),
  );
  const covariance = Matrix.eye(3).mul((computeRidge(classRows.length) * sumWeights(classRows)) / total);
  for (const row of rows)
    covariance.add(
      getPoint(row)
        .sub(mean)
        .mmul(getPoint(row).sub(mean).transpose())
        .mul(sample.weights[row] / total),
    );
  const precision = inverse(covariance);
  const squares = rows.map((row) => getPoint(row).sub(getPoint(query))).map((step) => step.dot(precision.mmul(step)));
  const densities = [0.5, Math.SQRT1_2, 1, Math.SQRT2, 2].map((factor) => {
    const width = factor * model.width;
    const kernels = sum(rows.map((row, index) => sample.weights[row] * Math.exp(-squares[index] / (2 * width ** 2))));
    return kernels / total / ((2 * Math.PI) ** 1.5 * width ** 3 * Math.sqrt(determinant(covariance)));
  });
  return densities.toSorted((a, b) => a - b)[2];
}

test("densities and leave-group-out posteriors equal a direct sum", async () => {
  const property = fc.asyncProperty(fc.nat(), async (seed) => {
    const sample = createSample(seed);
    const { model, posteriors } = await parzen.holdOut(sample, OPTIONS, context);
    const densities = createDensities(model);
    for (let row = 0; row < SIZE; row++) {
      const expected = [0, 1, 2].map((label) =>
        computeReferenceDensity(model, sample, label, row, (other) => sample.groups[other] !== sample.groups[row]),
      );
      const actual = [...posteriors.subarray(3 * row, 3 * row + 3)];
      expect(actual.indexOf(Math.max(...actual))).toBe(expected.indexOf(Math.max(...expected)));
      for (const [label, density] of densities.entries()) {
        expect(actual[label]).toBeCloseTo(expected[label] / sum(expected), 4);
        density.evaluateAt(model.points, row);
        expect(density.logDensity).toBeCloseTo(Math.log(computeReferenceDensity(model, sample, label, row)), 4);
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 4 });
});

test("knn's held-out posteriors equal a direct vote", async () => {
  const sample = createSample(3);
  const { model, posteriors } = await knn.holdOut(sample, { scale: "raw", neighbours: 5 }, context);
  const inverseRoot = inverse(new Matrix(model.metric.root.map((rootRow) => [...rootRow])));
  const getPoint = (row) => inverseRoot.mmul(Matrix.columnVector(model.points.slice(3 * row, 3 * row + 3)));
  for (let row = 0; row < SIZE; row++) {
    const others = [...sample.labels.keys()].filter((other) => sample.groups[other] !== sample.groups[row]);
    const computeDistance = (other) => getPoint(other).sub(getPoint(row)).norm();
    const radius = others.map(computeDistance).toSorted((a, b) => a - b)[4];
    const votes = [0, 1, 2].map((label) => {
      const classRows = others.filter((other) => sample.labels[other] === label);
      const sumWeights = (rows) => sum(rows.map((other) => sample.weights[other]));
      const fullWeight = sumWeights([...sample.labels.keys()].filter((other) => sample.labels[other] === label));
      const total = sumWeights(classRows) < 0.95 * fullWeight ? sumWeights(classRows) : fullWeight;
      return sumWeights(classRows.filter((other) => computeDistance(other) <= radius)) / total;
    });
    for (const [label, vote] of votes.entries()) expect(posteriors[3 * row + label]).toBeCloseTo(vote / sum(votes), 3);
  }
});

test("knn classifies identical classes at chance level, though ties are common", async () => {
  const size = 900;
  const { normal } = createRandom(1, "identical");
  const labels = Uint16Array.from({ length: size }, (_, row) => row % 3);
  const columns = [0, 1].map(() => Float64Array.from(labels, () => normal()));
  const sample = { size, features: ["x", "y"], classes: ["a", "b", "c"], columns, labels };
  const { posteriors } = await knn.holdOut(sample, { scale: "raw", neighbours: 2 }, context);
  const correct = labels.filter(
    (label, row) => posteriors[3 * row + label] === Math.max(...posteriors.subarray(3 * row, 3 * row + 3)),
  );
  expect(Math.abs(correct.length / size - 1 / 3)).toBeLessThan(0.06);
});

test("a set that triples one class's weights changes none of parzen's posteriors by much", async () => {
  const sample = createSample(4);
  const { model } = await parzen.holdOut(sample, OPTIONS, context);
  const count = 21;
  const copies = Uint8Array.from({ length: SIZE * count }, (_, index) =>
    sample.labels[Math.floor(index / count)] === (index % count) % 3 ? 3 : 1,
  );
  const deviations = [];
  const recordDeviations = (_row, expected, byReplica) =>
    byReplica?.forEach((score, index) => deviations.push(Math.abs(score - expected[Math.floor(index / count)])));
  await parzen.reweigh(model, { sets: { count, copies }, visit: recordDeviations }, context);
  expect(deviations.length).toBeGreaterThan(1000);
  expect(sum(deviations) / deviations.length).toBeLessThan(0.01);
});

test.each([
  ["parzen", parzen],
  ["knn", knn],
])(
  "%s handles constant, collinear, missing and far values, and negative weights",
  async (_name, projector: HoldOutProjector<object, unknown>) => {
    const base = createSample(5);
    const [x, y] = base.columns;
    const columns = [
      x,
      x.map((value) => 2 * value),
      x.map(() => 7),
      y.map((value, row) => (row % 5 ? 10 ** (3 * value) : Number.NaN)),
    ];
    const sample = {
      ...base,
      features: ["a", "b", "c", "d"],
      columns,
      weights: base.weights.map((weight, row) => (row % 11 ? weight : -0.3)),
    };
    const events = {
      size: 2,
      features: sample.features,
      columns: columns.map((_, axis) => Float64Array.of(axis % 2 ? -1e300 : 1e300, Number.NaN)),
    };
    for (const scale of ["raw", "normal"]) {
      const { model, posteriors } = await projector.holdOut(sample, { width: 1, scale }, context);
      const [far] = await projector.project(model, events, context);
      expect(sum(posteriors) + sum(far)).toBeCloseTo(SIZE + 2, 9);
      expect(far.subarray(0, 3).toSorted()[2]).toBeGreaterThan(far.subarray(0, 3).toSorted()[1]);
    }
  },
);

test.each([
  [25, 0.1977],
  [50, 0.1395],
  [100, 0.0988],
  [200, 0.07],
  [500, 0.0446],
])("Table 1: 200 replicas give the error of the mean of %i normal numbers", (size, published) => {
  const random = createRandom(size, "table");
  const drawMultiplicities = createPoissonWeightSampler(random, 200);
  const errors = Array.from({ length: 100 }, () => {
    const events = Array.from({ length: size }, () => ({
      value: random.normal(),
      copies: drawMultiplicities().slice(),
    }));
    const means = Array.from(
      { length: 200 },
      (_, replica) =>
        sum(events.map(({ value, copies }) => value * copies[replica])) /
        sum(events.map(({ copies }) => copies[replica])),
    );
    return Math.sqrt(sum(means.map((mean) => mean ** 2)) / 200 - (sum(means) / 200) ** 2);
  });
  expect(sum(errors) / 100 / published).toBeCloseTo(1, 1);
});
