import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formatResults, runReport } from "mixfit";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "./support/cli.ts";

const TRAINING_ROWS = generateTwoClassRows(6000, 0.5, 1);
const toCsv = (rows) => formatCsv([["x", "y", "kind"], ...rows]);

/** An estimator with a warning of its own for every weighted sample, which fails where a weight is 3. */
const PLUGIN = `import { z } from "@mixfit/core";
const matrix = [[1e-4, -1e-4], [-1e-4, 1e-4]];
function estimate(weight) {
  if (weight === 3) throw new Error("no minimum");
  const warnings = [{ code: "poor-fit", message: weight ? "Varied warning " + weight : "Nominal warning" }];
  const fraction = 0.3 + (weight ?? 0) / 1000;
  return { fractions: [fraction, 1 - fraction], covariance: { mixture: matrix, training: matrix }, warnings };
}
const load = () => ({ train: (sample) => sample.weights?.[0], estimate });
export default { name: "mine", estimators: [{ name: "stub", description: "", options: z.object({}), load }] };`;

function createDirectory(keys, mixtureRows = generateTwoClassRows(3000, 0.3, 2)) {
  const pipeline = {
    features: ["x"],
    derive: { rising: "exp(0.06 * x)", falling: "exp(-0.06 * x)" },
    training: { file: "training.csv", label: "kind" },
    mixture: "mixture.csv",
    estimators: { linear: { projector: "logistic" } },
    ...keys,
  };
  return createTemporaryDirectory({
    "training.csv": toCsv(TRAINING_ROWS),
    "other.csv": toCsv(generateTwoClassRows(6000, 0.5, 3).map(([x, ...rest]) => [Number(x) + 0.3, ...rest])),
    "mixture.csv": toCsv(mixtureRows),
    "plugin.js": PLUGIN,
    "pipeline.yaml": JSON.stringify(pipeline),
  });
}

function runWithReport(directory) {
  const { status, stdout, stderr } = runCli(directory, "run", "pipeline.yaml", "--out", "out", "--quiet");
  const readOutput = (name) => readFileSync(join(directory, "out", name), "utf8");
  return {
    status,
    stdout,
    stderr,
    html: readOutput("report.html"),
    results: JSON.parse(readOutput("result.json")).results,
  };
}

const PAIR = { scaleUp: { weight: "rising" }, scale_down: { weight: "falling" } };
const getLargestShift = (values) => Math.max(...values.slice(1).map((value) => Math.abs(value - values[0])));

test("a pair counts once, and the table and the report lead with the total", () => {
  const keys = { variations: PAIR, cuts: ["x > -1"], correctForCuts: true, merge: { heavy: ["iron"] } };
  const { stdout, html, results } = runWithReport(createDirectory(keys));
  const [{ fractions, errors, systematicErrors, totalErrors, totalIntervals, merged, beforeCuts }] = results;
  expect(systematicErrors[0]).toBe(getLargestShift(results.map((result) => result.fractions[0])));
  expect(systematicErrors[0]).toBeGreaterThan(errors[0]);
  expect(totalErrors[0]).toBeCloseTo(Math.hypot(errors[0], systematicErrors[0]), 12);
  expect((totalIntervals[0][1] - totalIntervals[0][0]) / 2).toBeCloseTo(totalErrors[0], 3);
  expect(merged[0].totalError).toBeCloseTo(totalErrors[0], 9);
  const shiftBeforeCuts = getLargestShift(results.map((result) => result.beforeCuts.fractions[0]));
  expect(beforeCuts.totalErrors[0]).toBeCloseTo(Math.hypot(beforeCuts.errors[0], shiftBeforeCuts), 12);

  const [value, error, low, high] = [fractions[0], totalErrors[0], ...totalIntervals[0]].map((x) => x.toFixed(4));
  expect(stdout).toMatch(new RegExp(`iron +${value} +± ${error} +${low} to ${high} `));
  expect(stdout).toMatch(new RegExp(`heavy = iron +${value} +± ${error} `));
  expect(stdout).toContain(`± ${beforeCuts.totalErrors[0].toFixed(4)}`);
  expect(html).toContain(`<td>${value} ± ${error}</td><td>${low} to ${high}</td>`);
  expect(/class="answer">[^<]*/.exec(html)[0]).toContain(`±\u00A0${(100 * totalErrors[0]).toFixed(1)}%`);
  expect(html).toContain("Bars are 68.27% total intervals");
});

test("the limit of an absent class is at least that of every variation", () => {
  const protonRows = generateTwoClassRows(3000, 0, 2).map(([x, ...rest]) => [Number(x) - 0.05, ...rest]);
  const { stdout, results } = runWithReport(createDirectory({ variations: PAIR, level: 0.95 }, protonRows));
  const [{ fractions, intervals, upperLimits, totalIntervals }, ...varied] = results;
  const largestLimit = Math.max(...varied.map((result) => result.intervals[0][1]));
  expect([fractions[0], largestLimit > 1.5 * intervals[0][1]]).toEqual([0, true]);
  expect(upperLimits[0]).toBeGreaterThan(largestLimit - 1e-12);
  expect(totalIntervals).toEqual([
    [0, upperLimits[0]],
    [expect.closeTo(1 - upperLimits[0], 6), 1],
  ]);
  expect(stdout).toContain(`iron < ${upperLimits[0].toFixed(4)} at 95%, with the systematic error`);
});

test("an alternative model is shown beside the nominal result, and is in no total", () => {
  const directory = createDirectory({ variations: { ...PAIR, epos: { file: "other.csv", alternative: true } } });
  const { stdout, html, results } = runWithReport(directory);
  const [nominal, alternative] = [results[0], results[3]];
  expect([alternative.alternative, alternative.shift[0] < -0.05]).toEqual([true, true]);
  const [withoutAlternative] = runCliJson(directory, "run", "pipeline.yaml", "--set", "variations.epos=").results;
  expect(nominal.totalIntervals).toEqual(withoutAlternative.totalIntervals);

  const cells = [nominal, alternative].map(
    ({ fractions, errors, totalErrors = errors }) => `${fractions[0].toFixed(4)} ± ${totalErrors[0].toFixed(4)}`,
  );
  expect(stdout).toContain(cells.join("  "));
  expect(html).toContain(cells.join("</td><td>"));
  expect(html).toContain("epos (alternative)");

  runCliJson(directory, "train", "pipeline.yaml", "--model", "model");
  expect(runCliJson(directory, "apply", "model", "mixture.csv", "--out", "applied").results).toEqual(results);
});

function createStubKeys(weights) {
  return {
    plugins: ["./plugin.js"],
    estimators: { stub: "stub" },
    derive: Object.fromEntries(weights.map((weight) => [`w${weight}`, weight])),
    variations: Object.fromEntries(weights.map((weight) => [`v${weight}`, { weight: `w${weight}` }])),
  };
}

test("the warnings of 30 varied fits take one line after the nominal one, outside the report's box", () => {
  const weights = Array.from({ length: 30 }, (_, index) => 10 + index);
  const { stderr, html } = runWithReport(createDirectory(createStubKeys(weights)));
  expect(stderr).toBe("warning: stub: Nominal warning\nnote: stub, variation v10 and 29 more: Varied warning 10\n");
  const [box] = /<aside[^]*<\/aside>/.exec(html);
  expect([box.includes("Nominal warning"), box.includes("Varied warning")]).toEqual([true, false]);
  expect(html.match(/Varied warning/g)).toHaveLength(1);
});

test("a variation whose fit fails leaves no total, and the errors are labelled as statistical", () => {
  const { status, stdout, stderr, html, results } = runWithReport(createDirectory(createStubKeys([2, 3])));
  expect([status, results[0].totalErrors, results[0].systematicErrors]).toEqual([1, undefined, undefined]);
  expect(stderr).toMatch(/warning: stub: .*variation "v3".*systematic error is unknown/);
  expect(stdout).toMatch(/fraction +statistical error/);
  expect(html).toContain("fraction ± statistical error");
});

test("a stored result without totals keeps its systematic errors, and its model gains totals", async () => {
  const fixtures = join(import.meta.dirname, "fixtures");
  const stored = JSON.parse(readFileSync(join(fixtures, "result-1.json"), "utf8"));
  const [{ errors, systematicErrors }] = stored.results;
  for (const text of [formatResults(stored), (await runReport(stored)).html]) {
    expect(text).toContain(`± ${systematicErrors[0].toFixed(4)}`);
    expect(text).not.toContain("total error");
  }
  const [{ totalErrors }] = runCliJson(fixtures, "apply", "model-1.mixfit", "mixture.csv").results;
  expect(totalErrors[0]).toBeCloseTo(Math.hypot(errors[0], systematicErrors[0]), 2);
});

test("a single variation that pushes a class below 0 counts as its opposite does", () => {
  const directory = createDirectory(
    { variations: { scale: { weight: "rising" } } },
    generateTwoClassRows(3000, 0.02, 2),
  );
  const [towards, away] = ["exp(0.2 * x)", "exp(-0.2 * x)"].map(
    (weight) => runCliJson(directory, "run", "pipeline.yaml", "--set", `derive.rising=${weight}`).results,
  );
  expect(towards[1].fractions[0]).toBe(0);
  expect(towards[0].systematicErrors[0]).toBeGreaterThan(1.3 * towards[0].fractions[0]);
  expect(Math.abs(Math.log(towards[0].systematicErrors[0] / away[0].systematicErrors[0]))).toBeLessThan(0.4);
});
