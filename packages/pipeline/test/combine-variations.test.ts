import { createRandom } from "@mixfit/core";
import { buildResult } from "@mixfit/inference";
import { computeCriticalValue } from "@mixfit/numeric";
import { describe, expect, test } from "vitest";
import { combineVariations } from "../src/analysis/variations/shifts.ts";

const CLASSES = ["a", "b", "c"];
const TOTAL = { weight: 1000, variance: 1000, units: 1000 };

const createCovariance = (direction) => direction.map((first) => direction.map((second) => first * second));

/** The result of a normal measurement of `a` against `b`, with the likelihood-ratio interval on [0, 1]. */
function createResult(unbounded, { variation, error = 0.01, level = 0.6827, ...heading } = {}) {
  const value = Math.min(1, Math.max(0, unbounded));
  const halfWidth = Math.hypot(computeCriticalValue(level) * error, unbounded - value);
  const fit = {
    fractions: [value, 1 - value],
    unbounded: [unbounded, 1 - unbounded],
    covariance: { mixture: createCovariance([error, -error]), training: createCovariance([0, 0]) },
    intervals: [unbounded, 1 - unbounded].map((centre) => [centre - halfWidth, centre + halfWidth]),
  };
  const context = { classes: ["a", "b"], level };
  return buildResult({ estimator: "normal", events: 1000, variation, ...heading }, TOTAL, context, async () => fit);
}

async function combineShifts(nominal, shifts, options = {}) {
  const varied = Object.entries(shifts).map(([variation, shift]) =>
    createResult(nominal + shift, { ...options, variation }),
  );
  return combineVariations(await Promise.all([createResult(nominal, options), ...varied]), ["a", "b"])[0];
}

const matchValues = (values, digits = 6) => values.map((value) => expect.closeTo(value, digits));

describe("pairs", () => {
  test.each([
    ["scaleUp", "scaleDown"],
    ["scale_up", "scale_down"],
    ["JES-UP", "JES-DOWN"],
    ["scaleUp", "scale_down"],
    ["jes.down", "JES Up"],
    ["up", "Down"],
    ["pileupUp", "pileupDown"],
  ])("%s and %s count once", async (first, second) => {
    const { systematicErrors } = await combineShifts(0.4, { [first]: 0.0192, [second]: -0.0192 });
    expect(systematicErrors).toEqual(matchValues([0.0192, 0.0192]));
  });

  test.each([
    [{ scaleUp: 0.03, scaleDown: -0.01 }, 0.03],
    [{ scaleUp: 0.01, scaleDown: 0.03 }, 0.03],
    [{ scaleUp: 0.03, slopeDown: -0.04 }, 0.05],
    [{ scaleUp: 0.03, scale_up: 0.04 }, 0.05],
    [{ upper: 0.03, downer: -0.04 }, 0.05],
    [{ bUp: 0.03, BUp: 0.04, bDown: -0.03, BDown: -0.04 }, 0.05],
    [{ scaleUp: 0.03, scale: 0.04, scaleDown: -0.03 }, 0.05],
  ])("the shifts %o give %f", async (shifts, expected) => {
    expect((await combineShifts(0.4, shifts)).systematicErrors[0]).toBeCloseTo(expected, 9);
  });
});

test.each([0.6827, 0.95])("inside the boundary, totals at the level %f are quadrature sums", async (level) => {
  const result = await combineShifts(0.4, { tilt: -0.04 }, { error: 0.03, level });
  const halfWidth = 0.05 * computeCriticalValue(level);
  expect(result.errors).toEqual(matchValues([0.03, 0.03]));
  expect(result.totalErrors).toEqual(matchValues([0.05, 0.05]));
  expect(result.totalIntervals[0]).toEqual(matchValues([0.4 - halfWidth, 0.4 + halfWidth]));
  expect(result.totalYieldErrors[0]).toBeCloseTo(Math.sqrt(50 ** 2 + 0.4 ** 2 * 1000), 6);
});

test("a limit reaches that of a variation, though both fits are at 0", async () => {
  const [nominal, varied] = await Promise.all([createResult(-0.0165), createResult(-0.0053, { variation: "tilt" })]);
  expect([nominal.upperLimits[0], varied.upperLimits[0]]).toEqual(matchValues([0.0028, 0.006], 4));
  const [result] = combineVariations([nominal, varied], ["a", "b"]);
  expect(result.upperLimits).toEqual([expect.closeTo(varied.upperLimits[0], 9), null]);
  expect(result.totalIntervals).toEqual([matchValues([0, 0.006], 4), matchValues([0.994, 1], 4)]);
  expect(result.warnings).toEqual([]);
});

test("a single variation that the boundary truncates counts in full", async () => {
  expect((await combineShifts(0.01, { tilt: -0.05 })).systematicErrors[0]).toBeCloseTo(0.05, 9);
});

test.each([
  [0.3, { tilt: -0.05 }, 0.72],
  [0.3, { tiltUp: 0.05, tiltDown: -0.05 }, 0.72],
  [0.03, { tilt: -0.05 }, 0.9],
  [0.03, { tilt: 0.05 }, 0.9],
  [0.03, { tiltUp: 0.05, tiltDown: -0.05 }, 0.9],
])("total intervals cover a true %f when %o is one standard deviation", async (truth, shifts, maxCoverage) => {
  const random = createRandom(1, "coverage");
  let coveredCount = 0;
  for (let toy = 0; toy < 2000; toy++) {
    const [[low, high]] = (await combineShifts(truth + 0.05 * random.normal() + 0.01 * random.normal(), shifts))
      .totalIntervals;
    coveredCount += Number(low <= truth && truth <= high);
  }
  expect(coveredCount / 2000).toBeGreaterThan(0.64);
  expect(coveredCount / 2000).toBeLessThan(maxCoverage);
});

test("for any shifts, totals hold the statistical part and every varied fraction, inside [0, 1]", async () => {
  const random = createRandom(2, "shifts");
  for (let trial = 0; trial < 300; trial++) {
    const nominal = 1.2 * random.uniform() - 0.1;
    const names = ["aUp", "aDown", "b", "c", "dUp"].slice(random.integer(5));
    const shifts = names.map((name) => [name, random.normal() * 10 ** (-2 * random.uniform())]);
    const result = await combineShifts(nominal, Object.fromEntries(shifts));
    const [[low, high]] = result.totalIntervals;
    const varied = shifts.map(([, shift]) => Math.min(1, Math.max(0, nominal + shift)));
    for (const value of [...result.intervals[0], ...varied])
      expect(low - 1e-9 <= value && value <= high + 1e-9).toBe(true);
    expect(low >= 0 && high <= 1).toBe(true);
    expect(result.errors[0] <= result.totalErrors[0] && result.totalErrors[0] <= 1).toBe(true);
    expect(result.systematicErrors[0]).toBeLessThanOrEqual(result.totalErrors[0]);
    const reversed = await combineShifts(nominal, Object.fromEntries(shifts.toReversed()));
    expect(reversed.totalIntervals[0]).toEqual(matchValues([low, high], 9));
  }
});

test("sums, correlations and contours follow the direction of a shift", async () => {
  const context = { classes: CLASSES, level: 0.6827, contours: [[0, 1]] };
  const merge = [
    { name: "ab", members: [0, 1] },
    { name: "ac", members: [0, 2] },
  ];
  const covariance = { mixture: createCovariance([0.01, 0, -0.01]), training: createCovariance([0, 0.01, -0.01]) };
  const results = [
    [undefined, [0.3, 0.3, 0.4]],
    ["swapUp", [0.33, 0.27, 0.4]],
    ["swapDown", [0.27, 0.33, 0.4]],
  ].map(([variation, fractions]) =>
    buildResult({ estimator: "normal", events: 1000, variation }, TOTAL, { ...context, merge }, async () => ({
      fractions,
      covariance,
    })),
  );
  const [{ merged, totalCorrelation, contours }] = combineVariations(await Promise.all(results), CLASSES);
  expect(merged.map(({ systematicError }) => systematicError)).toEqual(matchValues([0, 0.03]));
  expect(merged[1].totalInterval).toEqual(matchValues([0.7 - Math.sqrt(0.001), 0.7 + Math.sqrt(0.001)], 5));
  expect(totalCorrelation[0][1]).toBeCloseTo(-0.9, 9);
  // The total covariance of a and b is [[10, -9], [-9, 10]] × 1e-4.
  for (const [x, y] of contours[0].points.map((point) => point.map((value) => 100 * (value - 0.3))))
    expect((10 * x ** 2 + 18 * x * y + 10 * y ** 2) / 19).toBeCloseTo(2.3, 1);
});

test("a failed variation withholds totals and limits, and a failed alternative does not", async () => {
  const results = await Promise.all([createResult(-0.01), createResult(0.02, { variation: "tilt" })]);
  const failure = { estimator: "normal", variation: "other", error: { code: "x", message: "" }, warnings: [] };
  const [withheld] = combineVariations([...results, failure], ["a", "b"]);
  for (const key of ["systematicErrors", "totalErrors", "totalIntervals", "upperLimits"])
    expect(withheld).not.toHaveProperty(key);
  expect(withheld.warnings).toEqual([{ code: "variation-failed", message: expect.stringContaining('"other"') }]);
  expect(combineVariations([...results, { ...failure, alternative: true }], ["a", "b"])[0]).toEqual(
    combineVariations(results, ["a", "b"])[0],
  );
});
