import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createRandom, definePlugin, run, study, z } from "mixfit";
import { describe, expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, ROOT } from "./support/cli.ts";

const settings = { threads: 1 };
const FEATURES = ["x0", "x1", "x2", "x3", "x4", "x5"];
// Both remember single events, so a leak between folds shows clearly.
const estimators = {
  network: { projector: { use: "mlp", hidden: [48], epochs: 150, penalty: 0.01 } },
  neighbours: { projector: { use: "knn", neighbours: 3 } },
};

function createRows(rowCount, signalFraction, seed) {
  const random = createRandom(seed, "leakage");
  return Array.from({ length: rowCount }, (_, id) => {
    const isSignal = id < signalFraction * rowCount;
    const values = FEATURES.map((name, column) => [name, random.normal() + (isSignal && column < 2 ? 1.2 : 0)]);
    return {
      ...Object.fromEntries(values),
      id,
      weight: 0.5 + random.uniform(),
      label: isSignal ? "signal" : "background",
    };
  });
}

const toColumns = (rows) =>
  Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]));
const toCsv = (rows) => formatCsv([Object.keys(rows[0]), ...rows.map(Object.values)]);
const mapFeatures = (rows, transform) =>
  rows.map((row) => ({ ...row, ...Object.fromEntries(FEATURES.map((name) => [name, transform(row[name], name)])) }));

const trainingRows = createRows(800, 0.3, 1);
const mixtureRows = createRows(2000, 0.5, 2);
const random = createRandom(3);

async function runPipeline(rows, trainingKeys = {}, pipelineKeys = {}) {
  const training = { data: toColumns(rows), label: "label", ...trainingKeys };
  const input = {
    features: FEATURES,
    training,
    mixture: { data: toColumns(mixtureRows) },
    estimators,
    ...pipelineKeys,
  };
  return (await run(input, settings)).results;
}

describe("repeated training rows", () => {
  const oversampled = Array.from({ length: 320 }, () => trainingRows[random.integer(240)]);

  test.each([
    ["30% of one class", trainingRows.slice(0, 72), {}],
    ["oversampling, with weights", oversampled, { weight: "weight" }],
    ["oversampling with jitter", mapFeatures(oversampled, (value) => value + 1e-3 * random.normal()), {}],
  ])("give the result that `group` gives: %s", async (_, copies, keys) => {
    const rows = [...trainingRows, ...copies];
    const expected = await runPipeline(rows, { ...keys, group: "id" });
    for (const [index, { fractions, errors, warnings }] of (await runPipeline(rows, keys)).entries()) {
      // One chance neighbour among jittered copies is enough to give other folds.
      expect(Math.abs(fractions[0] - expected[index].fractions[0])).toBeLessThan(0.5 * errors[0]);
      expect(errors[0] / expected[index].errors[0]).toBeCloseTo(1, 1);
      expect(Math.abs(fractions[0] - 0.5)).toBeLessThan(3 * errors[0]);
      expect(warnings.map(({ code }) => code)).toContain("copied-events");
    }
  });

  test("count once in the errors of cut efficiencies", async () => {
    const rows = [...trainingRows, ...trainingRows, ...trainingRows];
    // With a large mixture and separate classes, the efficiencies dominate the error.
    const separateClasses = (events) =>
      toColumns(events.map((row) => ({ ...row, x0: row.x0 + (row.label === "signal" ? 6 : 0) })));
    const keys = {
      cuts: ["x2 > 0"],
      correctForCuts: true,
      mixture: { data: separateClasses(createRows(20_000, 0.5, 6)) },
      estimators: { linear: { projector: "logistic" } },
    };
    const [result] = await runPipeline(rows, { data: separateClasses(rows) }, keys);
    const [expected] = await runPipeline(rows, { data: separateClasses(rows), group: "id" }, keys);
    expect(result.beforeCuts.errors[0] / expected.beforeCuts.errors[0]).toBeCloseTo(1, 2);
  });

  test("are never split by a closure test or a study", async () => {
    const trainedIds = new Set();
    const leaks = [];
    const getIds = ({ columns }) => Array.from(columns[0], (value) => value.toFixed(6));
    const spy = {
      name: "spy",
      description: "Counts the mixture events that it was trained on",
      options: z.object({}),
      load: () => ({
        train(sample) {
          trainedIds.clear();
          for (const id of getIds(sample)) trainedIds.add(id);
        },
        estimate(_model, mixture) {
          for (const chunk of mixture) leaks.push(getIds(chunk).filter((id) => trainedIds.has(id)).length);
          return { fractions: [0.5, 0.5] };
        },
      }),
    };
    const data = { data: toColumns([...trainingRows, ...mapFeatures(oversampled, Math.fround)]), label: "label" };
    const common = {
      plugins: [definePlugin({ name: "spy", estimators: [spy] })],
      features: FEATURES,
      estimators: { spy: "spy" },
    };
    await run({ ...common, training: data, mixture: { holdout: 0.4 } }, settings);
    await study(
      { ...common, data, repeats: 1, protocol: { mixtures: 2, events: 60 } },
      { out: createTemporaryDirectory(), threads: 1 },
    );
    expect(leaks).toEqual([0, 0, 0]);
  });
});

test("discrete features give the result of rows that are declared independent", async () => {
  const keys = {
    mixture: { data: toColumns(mapFeatures(mixtureRows, Math.round)) },
    estimators: { linear: { projector: "logistic" } },
  };
  const rows = mapFeatures(createRows(4000, 0.3, 4), Math.round);
  const [[result], [expected]] = [await runPipeline(rows, {}, keys), await runPipeline(rows, { group: "id" }, keys)];
  expect(result.warnings).toEqual([]);
  expect(result.errors[0] / expected.errors[0]).toBeCloseTo(1, 1);
});

test("a variation's shift does not depend on the order of its rows, and is near 0 for a tiny change", async () => {
  const shuffleRows = (rows) => random.shuffle(rows.slice());
  const shifted = mapFeatures(trainingRows, (value, name) => (name === "x0" ? value + 0.4 : value));
  const variations = Object.entries({
    reordered: shuffleRows(trainingRows),
    oneColumn: mapFeatures(shuffleRows(trainingRows).slice(3), (value, name) =>
      name === "x0" ? value * 1.0002 : value,
    ),
    allColumns: mapFeatures(shuffleRows(trainingRows).slice(3), (value) => value + 1e-3 * random.normal()),
    shifted,
    shiftedReordered: shuffleRows(shifted),
    independent: createRows(4000, 0.3, 5),
  }).map(([name, rows]) => [name, { data: toColumns(rows) }]);
  const keys = { variations: Object.fromEntries(variations), estimators: { ...estimators, parzen: "bootstrap-bayes" } };
  for (const results of Map.groupBy(await runPipeline(trainingRows, {}, keys), ({ estimator }) => estimator).values()) {
    const shifts = Object.fromEntries(
      results.slice(1).map(({ variation, shift }) => [variation, shift[0] / results[0].errors[0]]),
    );
    expect(shifts.reordered).toBeCloseTo(0, 6);
    expect(Math.abs(shifts.oneColumn)).toBeLessThan(0.2);
    expect(Math.abs(shifts.allColumns)).toBeLessThan(0.2);
    // Templates that look more like signal leave more of the mixture to the background.
    expect(shifts.shifted).toBeGreaterThan(2);
    expect(shifts.shiftedReordered).toBeCloseTo(shifts.shifted, 6);
    expect(Math.abs(shifts.independent)).toBeLessThan(3);
  }
});

describe("a mixture with training rows", () => {
  test("is refused by run and apply, though rounded and shuffled", () => {
    const copies = mapFeatures(random.shuffle(trainingRows.slice()).slice(0, 200), (value) => value.toPrecision(3));
    const directory = createTemporaryDirectory({
      "training.csv": toCsv(trainingRows),
      "copy.csv": toCsv(copies),
      "independent.csv": toCsv(mapFeatures(mixtureRows, (value) => value.toPrecision(3))),
      "pipeline.yaml": `
exclude: weight
training: { file: training.csv, label: label }
mixture: copy.csv
estimators: { linear: { projector: logistic } }`,
    });
    runCliJson(directory, "train", "pipeline.yaml", "--model", "m.mixfit");
    for (const command of [
      ["run", "pipeline.yaml"],
      ["apply", "m.mixfit", "copy.csv"],
    ]) {
      const { status, stderr } = runCli(directory, ...command);
      expect([status, stderr]).toEqual([2, expect.stringMatching(/mixture repeats 200 training events/)]);
    }
    expect(runCliJson(directory, "apply", "m.mixfit", "independent.csv").results[0].fractions[0]).toBeCloseTo(0.5, 1);
  });

  test("is refused by a model of format 1", () => {
    const directory = createTemporaryDirectory();
    writeFileSync(join(directory, "copy.csv"), readFileSync(join(ROOT, "test/fixtures/training.csv")));
    const { status, stderr } = runCli(directory, "apply", join(ROOT, "test/fixtures/model-1.mixfit"), "copy.csv");
    expect([status, stderr]).toEqual([2, expect.stringMatching(/mixture repeats \d+ training events/)]);
  });
});
