import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "../support/cli.ts";
import { computeMean } from "../support/statistics.ts";

const mixture = generateTwoClassRows(900, 0.3, 2).map(([x, y], row) => [x, y, ["=1+1", '"a,b"'][row % 2]]);
const FILES = {
  "training.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(2000, 0.5, 1)]),
  "mixture.csv": formatCsv([["x", "y", "run"], ...mixture]),
  "pipeline.yaml": `
derive: { w: exp(0.1 * y) }
cuts: [x > -1]
correctForCuts: true
slices: { by: y, edges: [-2, 0, 9] }
training: { file: training.csv, label: primary }
variations: { tilted: { weight: w } }
mixture: { file: mixture.csv, by: run }
estimators: { net: nn-projection, binned: { projector: logistic, fitter: poisson } }`,
};

test("train and apply give exactly the results of run, the per-event file too", () => {
  const directory = createTemporaryDirectory(FILES);
  const readOutput = (name) => readFileSync(join(directory, name), "utf8");
  const direct = runCliJson(directory, "run", "pipeline.yaml", "--per-event", "run.csv");
  runCliJson(directory, "train", "pipeline.yaml", "--model", "m.mixfit");
  expect(runCliJson(directory, "apply", "m.mixfit", "mixture.csv", "--per-event", "apply.csv")).toEqual(direct);
  expect(direct.results).toHaveLength(2 * 2 * 2 * 2);
  expect(readOutput("apply.csv")).toBe(readOutput("run.csv"));

  const [header, ...rows] = readOutput("run.csv").trimEnd().split("\n");
  expect(header).toMatch(/^row,group,slice,net_posterior_iron,net_posterior_proton,net_sweight_iron,/);
  expect(rows.map((row) => row.endsWith(","))).toEqual(mixture.map(([x, y]) => !(Number(x) > -1 && Number(y) >= -2)));
  expect([rows[0].slice(0, 8), rows[1].slice(0, 8)]).toEqual(["1,'=1+1,", '2,"a,b",']);
  const [first] = direct.results;
  const weights = rows
    .filter((row) => row.includes(`'${first.group},"${first.slice}",`))
    .map((row) => Number(row.split(",")[6]));
  expect([weights.length, computeMean(weights)]).toEqual([first.events, expect.closeTo(first.fractions[0], 6)]);
});

test("a corrupt model gets exit code 2, and an input is never overwritten", () => {
  const directory = createTemporaryDirectory(FILES);
  runCliJson(directory, "train", "pipeline.yaml", "--model", "m");
  const bytes = readFileSync(join(directory, "m"));
  for (const damaged of [bytes.subarray(0, 5000), bytes.with(9000, bytes[9000] ^ 1), "", FILES["mixture.csv"]]) {
    writeFileSync(join(directory, "bad"), damaged);
    expect(runCli(directory, "apply", "bad", "mixture.csv")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^error: bad is/),
    });
  }
  expect(runCli(directory, "apply", "m", "mixture.csv", "--per-event", "mixture.csv").status).toBe(2);
  expect(runCli(directory, "train", "pipeline.yaml", "--model", "./training.csv").status).toBe(2);
  for (const name of ["mixture.csv", "training.csv"])
    expect(readFileSync(join(directory, name), "utf8")).toBe(FILES[name]);
});
