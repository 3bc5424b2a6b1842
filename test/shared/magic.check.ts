import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, SHARED } from "../support/cli.ts";

test("the gamma fraction of one part of the MAGIC file is recovered from the other", () => {
  const lines = readFileSync(join(SHARED, "data/physics/magic04.data"), "utf8").trimEnd().split("\n");
  const training = lines.filter((_, row) => row % 2 === 0);
  // Every hadron and a quarter of the gammas, so that the truth is far from the training fraction.
  const mixture = lines.filter((line, row) => row % 2 === 1 && (line.endsWith("h") || row % 8 === 1));
  const truth = mixture.filter((line) => line.endsWith("g")).length / mixture.length;
  const directory = createTemporaryDirectory({
    "training.data": training.join("\n"),
    "mixture.data": mixture.map((line) => line.slice(0, -2)).join("\n"),
  });

  const { classes, results } = runCliJson(directory, "estimate", "training.data", "mixture.data", "--label", "c11");
  expect(classes).toEqual(["g", "h"]);
  expect(Math.abs(results[0].fractions[0] - truth)).toBeLessThan(2 * results[0].errors[0]);
  expect(results[0].errors[0]).toBeLessThan(0.012);
});
