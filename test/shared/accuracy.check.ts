import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, SHARED } from "../support/cli.ts";
import { computeMean } from "../support/statistics.ts";

const BENCHMARK = join(SHARED, "data/benchmark");
const PIPELINE = "training: { file: training.csv, label: class }\nmixture: { file: mixtures.csv, by: sample }\n";

// One split of each table, to be quick. QuaPy's figures are means over three, as in tools/accuracy.mjs.
test("the default estimator beats QuaPy's best set-up on six real tables, with intervals that cover", async () => {
  const { writeMixtures } = await import(join(SHARED, "tools/mixtures.mjs"));
  const peer = JSON.parse(readFileSync(join(BENCHMARK, "quapy.json"), "utf8"));
  const tables = Object.keys(peer).map((name) => {
    const directory = createTemporaryDirectory({ "pipeline.yaml": PIPELINE });
    const truth = writeMixtures(join(BENCHMARK, `${name}.csv.gz`), directory, 1);
    const { classes, results } = runCliJson(directory, "run", "pipeline.yaml");
    expect(results).toHaveLength(truth.samples.length);
    const cells = results.flatMap(({ group, fractions, intervals }) =>
      classes.map((className, index) => {
        const { realised, population } = truth.samples[Number(group)];
        const k = truth.classes.indexOf(className);
        const [low, high] = intervals[index];
        return [Math.abs(fractions[index] - realised[k]), Number(low <= population[k] && population[k] <= high)];
      }),
    );
    const [error, coverage] = [0, 1].map((column) => computeMean(cells.map((cell) => cell[column])));
    return { name, ratio: error / Math.min(...Object.values<number>(peer[name])), coverage };
  });
  console.table(tables);
  expect(Math.exp(computeMean(tables.map(({ ratio }) => Math.log(ratio))))).toBeLessThan(0.85);
  expect(Math.max(...tables.map(({ ratio }) => ratio))).toBeLessThan(1.1);
  expect(Math.abs(computeMean(tables.map(({ coverage }) => coverage)) - 0.685)).toBeLessThan(0.045);
});
