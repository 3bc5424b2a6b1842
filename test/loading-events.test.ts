import { createRandom, run, study } from "mixfit";
import { describe, expect, test } from "vitest";
import { formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "./support/cli.ts";

const settings = { threads: 1 };
const linear = { projector: "logistic" };

function createEvents(labels, eventCount, seed) {
  const random = createRandom(seed);
  const classIndices = Array.from({ length: eventCount }, () => random.integer(labels.length));
  return {
    x: classIndices.map((index) => index + 0.6 * random.normal()),
    y: classIndices.map(() => random.normal()),
    label: classIndices.map((index) => labels[index]),
  };
}

const runClosure = (labels) =>
  run(
    {
      training: { data: createEvents(labels, 2400, 1), label: "label" },
      mixture: { holdout: 0.3 },
      estimators: { linear },
    },
    settings,
  );

describe("labels", () => {
  test.each([
    [Array.from({ length: 12 }, (_, index) => String(index))],
    [["-10", "-2", "0.5", "3", "20", "1e2"]],
    [["2", "10", "He", "p"]],
  ])("sort numbers in numeric order, before other text: %j", async (labels) => {
    expect((await runClosure(labels)).classes).toEqual(labels);
  });

  test("have the same order in a study", async () => {
    const labels = ["1", "2", "10"];
    const input = {
      data: { data: createEvents(labels, 900, 1), label: "label" },
      repeats: 1,
      protocol: { mixtures: 2, events: 50 },
      estimators: { linear },
    };
    const summary = await study(input, { out: createTemporaryDirectory(), threads: 1 });
    expect(summary.cells[0].classes).toEqual(labels);
  });

  test("that differ only by case are named in a warning", async () => {
    const { results } = await runClosure(["Iron", "iron", "proton"]);
    const warning = results[0].warnings.find(({ code }) => code === "similar-labels");
    expect(warning.message).toMatch(/"Iron", "iron" differ only by case/);
  });

  test("that differ only by case are named as the cause of a class that is too small", () => {
    const rows = [["x", "y", "primary"], ...generateTwoClassRows(200, 0.5, 1), [2, 0, "Iron"]];
    const directory = createTemporaryDirectory({
      "t.csv": formatCsv(rows),
      "m.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(50, 0.5, 2)]),
    });
    const { status, stderr } = runCli(directory, "estimate", "t.csv", "m.csv", "--label", "primary");
    expect([status, stderr]).toEqual([2, expect.stringMatching(/"Iron", "iron" differ only by case/)]);
  });
});

describe("a score column", () => {
  const addScore = (data) => {
    const random = createRandom(data.x.length);
    return { ...data, bdt: data.label.map((label) => (label === "b" ? 3 : -3) + 2 * random.normal()) };
  };
  const [training, mixture] = [createEvents(["a", "b"], 2000, 1), createEvents(["a", "b"], 1000, 2)];
  const external = { projector: { use: "scores", columns: { b: "bdt" } } };
  const runEstimators = (estimators, prepare, keys = {}) =>
    run(
      {
        training: { data: prepare(training), label: "label" },
        mixture: { data: prepare(mixture) },
        estimators,
        ...keys,
      },
      settings,
    );

  test("is no default feature of the other estimators", async () => {
    const { results, provenance } = await runEstimators({ external, linear }, addScore);
    expect(provenance.features.leftOut).toContainEqual({ column: "bdt", reason: "score" });
    expect(results[0]).toEqual((await runEstimators({ external }, addScore)).results[0]);
    expect(results[1]).toEqual((await runEstimators({ linear }, (data) => data)).results[0]);
  });

  test("is a feature where `features` lists it", async () => {
    const { provenance } = await runEstimators({ external, linear }, addScore, { features: ["x", "bdt"] });
    expect(provenance.features.used).toEqual(["x", "bdt"]);
  });
});
