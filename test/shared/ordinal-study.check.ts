import { copyFileSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, ROOT, runCliJson, SHARED } from "../support/cli.ts";
import { computeMean } from "../support/statistics.ts";

test("the example study runs the ordinal benchmark on every table", () => {
  const directory = createTemporaryDirectory();
  copyFileSync(join(ROOT, "examples/study/ordinal.yaml"), join(directory, "study.yaml"));
  symlinkSync(join(SHARED, "data/ordinal"), join(directory, "ordinal"));
  // The network would take a minute.
  const estimators = "estimators={ linear: { projector: logistic }, constant: constant }";
  const { cells, rankings } = runCliJson(directory, "study", "study.yaml", "--out", "out", "--set", estimators);
  const published = JSON.parse(readFileSync(join(directory, "ordinal/published.json"), "utf8"));
  expect(cells.map(({ estimators: [{ trials, failed }] }) => [trials, failed])).toEqual(
    Object.keys(published).map(() => [80, 0]),
  );
  expect(rankings[0].comparisons).toMatchObject([{ first: "linear", second: "constant", distinguishable: true }]);
  expect(computeMean(rankings[0].estimators[0].means)).toBeGreaterThan(0.9);
});
