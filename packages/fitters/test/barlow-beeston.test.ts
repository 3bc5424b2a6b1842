import { readFileSync } from "node:fs";
import { createRandom } from "@mixfit/core";
import { createExactCost, evaluateLiteCost } from "@mixfit/inference";
import { addScaled, dot } from "@mixfit/numeric";
import { expect, test } from "vitest";
import { getErrors, getWarningCodes, loadFitter } from "./toys.ts";
import * as fc from "fast-check";

const { cases } = JSON.parse(readFileSync(new URL("fixtures/fit-cases.json", import.meta.url), "utf8"));
const { fitCounts } = await loadFitter("barlow-beeston");
const fitCase = ({ data, templates }) =>
  fitCounts(
    data,
    templates.map(({ sumw }) => sumw),
    templates.map(({ sumw2 }) => sumw2),
  );

test.for<(typeof cases)[number]>(cases.filter(({ expected }) => expected))(
  "agrees with scipy and iminuit on $name",
  async (given) => {
    const [fit, expected] = [await fitCase(given), given.expected[given.weighted ? "da" : "barlowBeeston"]];
    const errors = getErrors(fit);
    expect(fit.details!.minimum).toBeCloseTo(expected.minimum, 5);
    for (const [k, fraction] of expected.fractions.entries()) {
      expect(Math.abs(fit.fractions[k] - fraction) / errors[k]).toBeLessThan(1e-4);
      expect(fit.fractions[k] === 0).toBe(expected.atBoundary.includes(k));
    }
    const compared = given.weighted || expected.atBoundary.length > 0 ? [] : errors;
    for (const [k, error] of compared.entries())
      expect(Math.abs(error / expected.errorsShapeOnly[k] - 1)).toBeLessThan(1e-5);
    expect(getWarningCodes(fit).includes("dropped-bins")).toBe(given.droppedEvents > 0);
  },
);

test("names identical classes, and fits their sum as one class", async () => {
  const given = cases.find(({ name }) => name === "identical");
  const [fit, expected] = [await fitCase(given), given.expectedMerged.barlowBeeston];
  expect(fit.fractions[2]).toBeCloseTo(expected.fractions[1], 5);
  expect(fit.details!.minimum).toBeCloseTo(expected.minimum, 5);
  expect(getErrors(fit)[2] / expected.errorsShapeOnly[1]).toBeCloseTo(1, 1);
  expect(getWarningCodes(fit)).toEqual(["indistinguishable-classes"]);
});

test("both costs have the derivatives that differences give, with empty and cancelling bins", async () => {
  const property = fc.asyncProperty(fc.nat(), fc.boolean(), async (seed, isExact) => {
    const { integer, uniform } = createRandom(seed, "derivatives");
    const data = Array.from({ length: 8 }, () => 3 * integer(5));
    const counts = [0, 1, 2].map((k) => data.map((_, bin) => integer(2) * integer(4) + Number(bin % 3 === k)));
    const sizes = counts.map((row) => row.reduce((a, b) => a + b));
    const shapes = counts.map((row, k) => row.map((count) => count / sizes[k]));
    const variances = shapes.map((row) => row.map((share) => share * uniform() * 0.3));
    const cost = (at) =>
      isExact ? createExactCost(data, shapes, sizes, 50)(at, 2) : evaluateLiteCost(data, shapes, variances, 50, at);
    const [at, step] = [
      [0.2 + uniform() / 10, 0.3, 0.4 + uniform() / 10],
      [1, -0.3, -0.7],
    ];
    const [below, centre, above] = [-1e-6, 0, 1e-6].map((length) => cost(addScaled(at, step, length)));
    expect((above.value - below.value) / 2e-6).toBeCloseTo(dot(centre.gradient, step), 3);
    for (const k of [0, 1, 2])
      expect((above.gradient[k] - below.gradient[k]) / 2e-6).toBeCloseTo(dot(centre.hessian[k], step), 2);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("gives a finite answer for sparse, weighted and negative templates", async () => {
  const setUp = fc.record({
    seed: fc.nat(),
    classes: fc.integer({ min: 2, max: 6 }),
    bins: fc.constantFrom(2, 5, 30, 200),
    each: fc.constantFrom(10, 100, 2000),
    size: fc.constantFrom(5, 100, 10_000),
    negative: fc.constantFrom(undefined, 0, 0.1),
  });
  const property = fc.asyncProperty(setUp, async ({ seed, classes, bins, each, size, negative }) => {
    const { integer, normal, uniform } = createRandom(seed, "sparse");
    const binOf = (k) => Math.min(bins - 1, Math.max(0, Math.floor((bins * (k + 0.5 + 0.6 * normal())) / classes)));
    const [[data], sumw, sumw2] = [1, classes, classes].map((rows) =>
      Array.from({ length: rows }, () => Array(bins).fill(0)),
    );
    for (let event = 0; event < each * classes; event++) {
      const [k, bin] = [event % classes, binOf(event % classes)];
      const weight =
        negative === undefined ? 1 : (0.5 + uniform()) * (each >= 10 * bins && uniform() < negative ? -1 : 1);
      sumw[k][bin] += weight;
      sumw2[k][bin] += weight ** 2;
      if (event === 0) data[bin]++;
    }
    for (let event = 0; event < size; event++) data[binOf(integer(classes - 1))]++;
    expect(JSON.stringify(await fitCounts(data, sumw, sumw2))).not.toContain("null");
  });
  await fc.assert(property, { seed: 1, numRuns: 600, endOnFailure: true });
});
