import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  computeChiSquareSurvival,
  computeCriticalValue,
  computeNormalCdf,
  computeNormalLogSurvival,
  computeNormalQuantile,
  computeNormalSurvival,
  computeTwoSidedTPValue,
} from "../src/index.ts";
import scipy from "./fixtures/distributions.json" with { type: "json" };

const expectRelative = (actual, expected, tolerance) =>
  expect(Math.abs(actual - expected)).toBeLessThanOrEqual(tolerance * Math.abs(expected));

test.each(scipy.normal)("the normal tail at z = %d matches scipy", (z, survival, logSurvival) => {
  expectRelative(computeNormalSurvival(z), survival, 1e-12);
  expectRelative(computeNormalCdf(-z), survival, 1e-12);
  expectRelative(computeNormalLogSurvival(z), logSurvival, 1e-13);
});

test.each(scipy.quantile)("the normal quantile of %d matches scipy", (probability, z) => {
  expectRelative(computeNormalQuantile(probability), z, 1e-12);
});

test.each(scipy.chiSquare)("the χ² tail at %d with %d degrees of freedom matches scipy", (statistic, dof, survival) => {
  expectRelative(computeChiSquareSurvival(statistic, dof), survival, dof < 1000 ? 1e-12 : 1e-8);
});

test.each(scipy.student)("the p-value of t = %d with %d degrees of freedom matches scipy", (value, dof, pValue) => {
  expectRelative(computeTwoSidedTPValue(value, dof), pValue, dof < 1000 ? 1e-12 : 1e-9);
});

test("the quantile inverts the cdf", async () => {
  await fc.assert(
    fc.property(fc.double({ min: -37, max: 3, noNaN: true }), (z) => {
      expect(computeNormalQuantile(computeNormalCdf(z))).toBeCloseTo(z, 11);
    }),
    { seed: 1 },
  );
});

test("the ends of each range give the limiting values", () => {
  expect([0, 0.5, 1].map(computeNormalQuantile)).toEqual([-Infinity, 0, Infinity]);
  expect([0, 1].map(computeCriticalValue)).toEqual([0, Infinity]);
  expect(computeCriticalValue(0.95)).toBeCloseTo(1.959963984540054, 13);
  expect([-Infinity, Infinity].map(computeNormalSurvival)).toEqual([1, 0]);
  expect([-1, 0, Infinity].map((statistic) => computeChiSquareSurvival(statistic, 3))).toEqual([1, 1, 0]);
  expect(computeTwoSidedTPValue(Infinity, 3)).toBe(0);
  expect(computeNormalSurvival(NaN)).toBeNaN();
});
