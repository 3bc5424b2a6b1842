import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { apply, formatResults, loadModel, runReport, saveModel, studyReport } from "mixfit";
import { expect, test } from "vitest";
import { createTemporaryDirectory, runCliJson } from "./support/cli.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const TOLERANCE = 1e-5;

const readFixture = (name) => JSON.parse(readFileSync(join(FIXTURES, name), "utf8"));

/** Each leaf of `expected` that `actual` does not reproduce. `actual` may have more keys, and other messages and titles. */
function findDifferences(actual, expected, path, tolerance = TOLERANCE) {
  if (typeof expected !== "object" || expected === null) {
    const isEqual = typeof expected === "number" ? Math.abs(actual - expected) <= tolerance : actual === expected;
    return isEqual ? [] : [`${path}: expected ${expected}, received ${actual}`];
  }
  const keys = Array.isArray(expected) ? [...expected.keys(), "length"] : Object.keys(expected);
  return keys
    .filter((key) => key !== "message" && key !== "title")
    .flatMap((key) => {
      // A yield is a fraction times the number of events.
      const scale = /yield/i.test(String(key)) ? expected.events : 1;
      return findDifferences(actual?.[key], expected[key], `${path}.${key}`, scale * tolerance);
    });
}

const applySlicedModel = async (file) =>
  (await apply(loadModel(file), "mixture.csv", { folder: join(FIXTURES, "sliced"), plots: true, threads: 1 })).results;

test("a model of format 1 gives every stored fraction, error and interval", () => {
  // This fixture predates a correction, in release 0.1.0, to the goodness of fit of weighted templates.
  const expected = readFixture("result-1.json").results.map((result) =>
    result.variation ? { ...result, goodnessOfFit: { dof: result.goodnessOfFit?.dof } } : result,
  );
  const { results } = runCliJson(FIXTURES, "apply", "model-1.mixfit", "mixture.csv");
  expect(findDifferences(results, expected, "results")).toEqual([]);
});

test("a model of format 1 with groups, weights, slices and variations gives every stored number", async () => {
  // Two corrections since release 0.1.0 act at fit time, and so on its models too: the bias correction of poisson and
  // chi2 sums over groups, and the weights behind the errors of barlow-beeston give an empty template bin a variance.
  const corrected = readFixture("sliced/corrected-results.json");
  const expected = readFixture("sliced/result-1.json").results.map((released) => {
    const replacement = corrected.find((result) =>
      ["estimator", "slice", "variation"].every((key) => result[key] === released[key]),
    );
    for (const [classIndex, fraction] of replacement?.fractions.entries() ?? [])
      expect(Math.abs(fraction - released.fractions[classIndex])).toBeLessThan(0.05 * released.errors[classIndex]);
    return replacement ?? released;
  });
  // Intervals have since become profiles of the objective. These ends moved, most by under 1e-4.
  for (const [path, value] of Object.entries(readFixture("sliced/profile-intervals.json"))) {
    expect(path).toMatch(/interval/i);
    const keys = path.split(".");
    keys.slice(0, -1).reduce((parent, key) => parent[key], expected)[keys.at(-1)] = value;
  }
  const results = await applySlicedModel(join(FIXTURES, "sliced/model-1.mixfit"));
  expect(findDifferences(results, expected, "results")).toEqual([]);
});

test.each(["model-1.mixfit", "sliced/model-1.mixfit"])("%s loses nothing when saved in format 2", async (name) => {
  const model = loadModel(join(FIXTURES, name));
  const file = join(createTemporaryDirectory(), name.replace("/", "-"));
  await saveModel(model, file);
  expect(readFileSync(file, "latin1")).toMatch(/^mixfit model 2 /);
  expect(isDeepStrictEqual(loadModel(file), model)).toBe(true);
});

test("a model of format 2 gives every stored number", () => {
  const { results } = runCliJson(FIXTURES, "apply", "model-2.mixfit", "mixture.csv");
  expect(findDifferences(results, readFixture("model-2-result.json").results, "results")).toEqual([]);
});

test("a model of format 2 with nuisance parameters and a categorical feature gives every stored number", async () => {
  const folder = join(FIXTURES, "nuisances");
  const { results } = await apply(loadModel(join(folder, "model-2.mixfit")), "mixture.csv", { folder, threads: 1 });
  expect(findDifferences(results, readFixture("nuisances/results.json"), "results")).toEqual([]);
});

test("a result and a study of format 1 can still be shown", async () => {
  const result = readFixture("result-1.json");
  expect(formatResults(result)).toContain(result.results[0].fractions[0].toFixed(4));
  expect((await runReport(result)).html).toContain("barlow-beeston");
  expect((await studyReport(readFixture("study-1.json"))).html).toContain("linear");
});
