import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "../support/cli.ts";
test("infinite slice edges and an empty slice survive the model file", () => {
  const header = ["x", "y", "primary"];
  const directory = createTemporaryDirectory({
    "training.csv": formatCsv([header, ...generateTwoClassRows(900, 0.5, 1)]),
    "mixture.csv": formatCsv([header, ...generateTwoClassRows(600, 0.3, 2).filter(([, y]) => Number(y) < 0.5)]),
    "pipeline.yaml": `
slices: { by: y, edges: [-.inf, 0.5, .inf] }
training: { file: training.csv, label: primary }
mixture: mixture.csv
estimators: { linear: { projector: logistic } }`,
  });
  const expected = runCliJson(directory, "run", "pipeline.yaml");
  expect(expected.results.map(({ sliceRange, error }) => [sliceRange, error?.code])).toEqual([
    [["-Infinity", 0.5], undefined],
    [[0.5, "Infinity"], "no-events"],
  ]);
  runCliJson(directory, "train", "pipeline.yaml", "--model", "m.mixfit");
  expect(runCliJson(directory, "apply", "m.mixfit", "mixture.csv")).toEqual(expected);
});

test("train and features work before the mixture file exists, and the model keeps the mixture's keys", () => {
  const addNight = (rows) =>
    formatCsv([["x", "y", "primary", "night"], ...rows.map((row, index) => [...row, index % 2])]);
  const directory = createTemporaryDirectory({
    "training.csv": addNight(generateTwoClassRows(600, 0.5, 1)),
    "pipeline.yaml": `
training: { file: training.csv, label: primary }
mixture: { file: later.csv, by: night }
estimators: { linear: { projector: logistic } }`,
  });
  expect(runCli(directory, "run", "pipeline.yaml").stderr).toMatch(/No file matches "later.csv"/);
  expect(runCliJson(directory, "features", "pipeline.yaml").ranking).toHaveLength(2);
  runCliJson(directory, "train", "pipeline.yaml", "--model", "m.mixfit");
  writeFileSync(join(directory, "later.csv"), addNight(generateTwoClassRows(400, 0.3, 2)));
  expect(runCliJson(directory, "apply", "m.mixfit", "later.csv")).toEqual(
    runCliJson(directory, "run", "pipeline.yaml"),
  );
});
