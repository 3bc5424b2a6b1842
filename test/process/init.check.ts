import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "../support/cli.ts";
import { ROWS, readText, runInit } from "../support/init.ts";

const MIXTURE = formatCsv([["a", "b"], ...generateTwoClassRows(2000, 0.3, 2).map((row) => row.slice(0, 2))]);

function expectNear({ results: [{ fractions, errors, truth }] }, expected = truth[0]) {
  expect(Math.abs(fractions[0] - expected)).toBeLessThan(3.5 * errors[0]);
  expect(errors[0]).toBeLessThan(0.04);
}

describe("init", () => {
  test("with no files writes a pipeline that runs, and never overwrites it", () => {
    const { directory } = runInit({});
    expectNear(runCliJson(directory, "run", "pipeline.yaml"));
    const before = readText(directory, "pipeline.yaml");
    expect(runCli(directory, "init")).toMatchObject({ status: 2, stderr: expect.stringMatching(/already exists/) });
    expect(readText(directory, "pipeline.yaml")).toBe(before);
  });

  test("finds the column that the mixture lacks, whatever its name, and its paths resolve from --out", () => {
    const training = formatCsv([
      ["a", "b", "yes: #1", "w"],
      ...ROWS.map(([a, b, name], row) => [a, b, Number(name !== "iron"), 1 + row / 1e4]),
    ]);
    const files = { "my data/007": training, "m.csv": MIXTURE };
    const { directory, stdout } = runInit(files, "my data/007", "m.csv", "--out", "analysis");
    expect(stdout).toMatch(/label is "yes: #1"[^]*If "w" holds event weights/);
    expectNear(runCliJson(directory, "run", "analysis/pipeline.yaml"), 0.3);
  });

  test("with no mixture writes a closure test, whose commented keys work too", () => {
    const { directory } = runInit({ "t.csv": formatCsv(ROWS) }, "t.csv");
    expectNear(runCliJson(directory, "run", "pipeline.yaml"));
    const text = readText(directory, "pipeline.yaml").replaceAll(/# (?=(fractions|features|linear):)/g, "");
    const document = runCliJson(
      createTemporaryDirectory({ "t.csv": formatCsv(ROWS), "p.yaml": text }),
      "run",
      "p.yaml",
    );
    expectNear(document, 0.7);
    expect(document.results).toHaveLength(2);
  });

  test("--plugin writes a package whose test passes and whose pipeline runs", () => {
    const directory = join(runInit({}, "--plugin", "@lab/mixfit-plugin-near").directory, "mixfit-plugin-near");
    const report = execFileSync(process.execPath, ["--test", "--test-reporter=tap"], {
      cwd: directory,
      encoding: "utf8",
    });
    expect(report).toMatch(/estimator "near": recovery[^]*# fail 0/);
    expectNear(runCliJson(directory, "run", "pipeline.yaml"));
  });
});
