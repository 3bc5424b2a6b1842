import { readFileSync } from "node:fs";
import { createChunks, createRandom, normalised, sum, sumClassWeights } from "@mixfit/core";
import { describe, expect, test } from "vitest";
import { createComplexToys } from "./complex-toys.ts";
import {
  createClassNames,
  createCornerClasses,
  createFitContext,
  createToy,
  getErrors,
  getWarningCodes,
  loadFitter,
} from "./toys.ts";
import { constant } from "../src/baselines/constant.ts";
import * as fc from "fast-check";

const truth = [0.5, 0.3, 0.2];

const fixture = (name) => readFileSync(new URL(`fixtures/posteriors/${name}`, import.meta.url), "utf8");

const { cases } = JSON.parse(fixture("expected.json"));

function eventsIn(name) {
  const rows = fixture(name)
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(",").map(Number));
  const labelled = {
    classes: createClassNames(rows[0].length - 1),
    labels: Uint16Array.from(rows, (row) => row.at(-1)!),
  };
  const posteriors = Float64Array.from(rows.flatMap((row) => row.slice(0, -1)));
  return {
    ...labelled,
    size: rows.length,
    priors: normalised(sumClassWeights(labelled)),
    posteriors,
    copies: [posteriors],
  };
}

describe.for(Object.entries<(typeof cases)[string]>(cases))("the case %s", ([, given]) => {
  test.for([
    ["CC", "count", {}],
    ["PCC", "count", { soft: true }],
    ["ACC", "confusion", {}],
    ["PACC", "confusion", { soft: true }],
    ["EMQ", "em", {}],
    ["KDEyML_h0.1", "kde", {}],
    ["KDEyML_h0.05", "kde", { bandwidth: 0.05 }],
    ["DMy_HD_8bins", "hellinger", {}],
    ["DMy_topsoe_8bins", "hellinger", { divergence: "topsoe" }],
  ] as const)("agrees with scipy on %s", async ([key, name, options]) => {
    const { fractions } = await (await loadFitter(name, options)).fit(eventsIn(given.validation), eventsIn(given.test));
    const misses = fractions.map((fraction, k) => Math.abs(fraction - given.expected[key][k]));
    expect(Math.max(...misses)).toBeLessThan(name === "hellinger" ? 1e-6 : 1e-7);
  });
});

test("kde on a grid, as large samples get it, agrees with exact sums to a small share of the error", async () => {
  const [training, mixture] = createToy(createCornerClasses(3, 2), truth, 1000, 2000)(createRandom(1, "grid"));
  const { fit } = await loadFitter("kde");
  // Nearly the same events again leave the optimum where it is, and make too many points for exact sums.
  const nudged = { ...mixture, copies: mixture.copies.map((copy) => copy.map((value) => value + 1e-7)) };
  const [exact, rounded] = [await fit(training, mixture), await fit(training, mixture, nudged)];
  expect(rounded.fractions[0]).not.toBeCloseTo(exact.fractions[0], 5);
  for (const [k, error] of getErrors(exact).entries()) {
    expect(Math.abs(rounded.fractions[k] - exact.fractions[k])).toBeLessThan(0.1 * error);
    expect(getErrors(rounded, "training")[k] / getErrors(exact, "training")[k]).toBeCloseTo(1, 1);
  }
});

test("kde's errors are wide where its kernel blurs the classes together", async () => {
  const [training, mixture] = createToy(createCornerClasses(2, 2), [0.8, 0.2], 2000, 3500)(createRandom(1, "blurred"));
  const squeezed = (posteriors) => posteriors.map((value) => 0.5 + 1e-3 * (value - 0.5));
  const fit = await (
    await loadFitter("kde")
  ).fit(
    { ...training, posteriors: squeezed(training.posteriors) },
    { ...mixture, copies: mixture.copies.map(squeezed) },
  );
  expect(getErrors(fit)[0]).toBeGreaterThan(Math.abs(fit.fractions[0] - 0.8));
});

test("resampling gives the linearised errors of a mean, with weights, groups and copies", async () => {
  for (const toy of Object.values(createComplexToys(truth))) {
    const [training, mixture] = toy(createRandom(1, "resampled"));
    // Priors that match the training weights leave the posteriors as they are.
    const priors = normalised(sumClassWeights(training));
    const fit = await (await loadFitter("count", { soft: true })).fit({ ...training, priors }, mixture);
    const pulls = new Map<number, number>();
    for (let row = 0; row < mixture.size; row++) {
      const offset = sum(mixture.copies.map((copy) => copy[3 * row])) / mixture.copies.length - fit.fractions[0];
      const unit = mixture.groups?.[row] ?? row;
      pulls.set(unit, (pulls.get(unit) ?? 0) + (mixture.weights?.[row] ?? 1) * offset);
    }
    const expected = Math.hypot(...pulls.values()) / (mixture.weights ? sum(mixture.weights) : mixture.size);
    expect(Math.abs(Math.sqrt(fit.covariance.mixture[0][0]) / expected - 1)).toBeLessThan(0.2);
  }
});

test.for(["count", "em", "hellinger"])("%s has the errors of the event bootstrap in a large sample", async (name) => {
  const [training, mixture] = createToy(createCornerClasses(3, 2.5), truth, 300, 2000)(createRandom(1, "large"));
  const { fit } = await loadFitter(name);
  const oneMore = { size: 1, copies: [mixture.copies[0].slice(0, 3)] };
  const [resampled, approximated] = [await fit(training, mixture), await fit(training, mixture, oneMore)];
  // Each error is uncertain by 7%.
  for (const part of ["mixture", "training"] as const)
    expect(Math.abs(Math.log(sum(getErrors(approximated, part)) / sum(getErrors(resampled, part))))).toBeLessThan(0.2);
});

describe.for(["count", "em", "kde", "hellinger", "energy", "median-sweep"])("%s", async (name) => {
  const { fit, fitter, prepare, options } = await loadFitter(name);

  test("gives finite numbers for any sizes and overlap", async () => {
    const setUp = fc.tuple(
      fc.integer({ min: 2, max: 5 }),
      fc.constantFrom(0, 0.3, 3, 60),
      fc.constantFrom(2, 40),
      fc.constantFrom(1, 7, 50),
      fc.nat(),
    );
    const property = fc.asyncProperty(setUp, async ([classes, distance, each, size, seed]) => {
      const shares = normalised(createClassNames(classes).map((_, k) => k));
      const answer = await fit(
        ...createToy(createCornerClasses(classes, distance), shares, each, size)(createRandom(seed, "any")),
      );
      expect(JSON.stringify(answer)).not.toContain("null");
      expect(Math.min(...getErrors(answer))).toBeGreaterThan(0);
    });
    await fc.assert(property, { seed: 1, numRuns: 40, endOnFailure: true });
  });

  test("names classes that do not differ, and gives them wide intervals", async () => {
    const answer = await fit(...createToy(createCornerClasses(2, 0), [0.8, 0.2], 300, 1000)(createRandom(1, "same")));
    expect(getWarningCodes(answer)).toEqual(["indistinguishable-classes"]);
    expect(answer.intervals![0]).toEqual([0, 1]);
  });

  test("gives the same fractions, and nothing else, without resampled errors", async () => {
    const [training, mixture] = createToy(createCornerClasses(3, 3), truth, 100, 200)(createRandom(1, "no errors"));
    const context = { ...createFitContext(training.classes), resampledErrors: false };
    const { fractions } = await fit(training, mixture);
    expect(await fitter.fit(await prepare(training), createChunks(mixture), options, context)).toEqual({ fractions });
  });

  test("holds a fixed class", async () => {
    const [training, mixture] = createToy(createCornerClasses(3, 3), truth, 100, 200)(createRandom(1, "fixed"));
    const context = { ...createFitContext(training.classes), fixed: [undefined, 0.3, undefined] };
    const answer = await fitter.fit(await prepare(training), createChunks(mixture), options, context);
    expect(answer.fractions[1]).toBe(0.3);
    expect(getErrors(answer)[1]).toBeCloseTo(0, 12);
    expect(getErrors(answer)[0]).toBeCloseTo(getErrors(answer)[2], 10);
  });
});

test("count warns that it is biased", async () => {
  const toy = createToy(createCornerClasses(2, 1), [0.9, 0.1], 3000, 3000);
  expect(getWarningCodes(await (await loadFitter("count")).fit(...toy(createRandom(1, "biased"))))).toEqual([
    "biased-method",
  ]);
});

test.for([false, true])("count takes the posteriors at the training sample's proportions (soft: %s)", async (soft) => {
  const [training, mixture] = createToy(createCornerClasses(2, 1.5), [0.8, 0.2], 2000, 2000)(createRandom(1, "priors"));
  const weights = Float64Array.from(training.labels, (label) => [4, 1][label]);
  const { fractions } = await (await loadFitter("count", { soft })).fit({ ...training, weights }, mixture);
  const posteriors = mixture.copies[0].filter((_, index) => index % 2 === 0).map((p) => (4 * p) / (3 * p + 1));
  expect(fractions[0]).toBeCloseTo(sum(soft ? posteriors : posteriors.map((p) => Number(p > 0.5))) / 2000, 10);
});

const getRows = ({ size, posteriors, labels }, label?: number) =>
  Array.from({ length: size }, (_, row) => [
    ...posteriors.subarray((row * posteriors.length) / size, ((row + 1) * posteriors.length) / size),
  ]).filter((_, row) => label === undefined || labels[row] === label);

describe.for(Object.entries<(typeof cases)[string]>(cases))("a plain implementation on the case %s", ([, given]) => {
  const [training, mixture] = [eventsIn(given.validation), eventsIn(given.test)];
  const byClass = training.classes.map((_, label) => getRows(training, label));

  test("agrees with energy", async () => {
    const computeMeanDistance = (left, right) =>
      sum(left.flatMap((x) => right.map((y) => sum(x.map((value, i) => Math.abs(value - y[i])))))) /
      (left.length * right.length);
    const between = byClass.map((left) => byClass.map((right) => computeMeanDistance(left, right)));
    const toMixture = byClass.map((rows) => computeMeanDistance(rows, getRows(mixture)));
    // Exact line searches between pairs of classes, on 2 αᵀa − αᵀAα.
    const expected = byClass.map(() => 1 / byClass.length);
    const getSlope = (k) => toMixture[k] - sum(between[k].map((distance, j) => distance * expected[j]));
    for (let sweep = 0; sweep < 500; sweep++)
      for (const i of expected.keys())
        for (let j = 0; j < i; j++) {
          const best = (getSlope(j) - getSlope(i)) / (2 * between[i][j] - between[i][i] - between[j][j]);
          const step = Math.max(-expected[i], Math.min(expected[j], best));
          [expected[i], expected[j]] = [expected[i] + step, expected[j] - step];
        }
    const { fractions } = await (await loadFitter("energy")).fit(training, mixture);
    expect(fractions).toEqual(expected.map((value) => expect.closeTo(value, 8)));
  });

  test("agrees with median-sweep", async () => {
    const medians = byClass.map((positives, k) => {
      const getRate = (rows, threshold) => rows.filter((row) => row[k] >= threshold).length / rows.length;
      const samples = [positives, byClass.toSpliced(k, 1).flat(), getRows(mixture)];
      const estimates = [...new Set(byClass.flat().map((row) => row[k]))]
        .map((threshold) => samples.map((rows) => getRate(rows, threshold)))
        .filter(([tpr, fpr]) => tpr - fpr > 0.25 + 1e-9)
        .map(([tpr, fpr, rate]) => (rate - fpr) / (tpr - fpr))
        .toSorted((a, b) => a - b);
      const middle = (estimates.length - 1) / 2;
      return Math.min(1, Math.max(0, (estimates[Math.floor(middle)] + estimates[Math.ceil(middle)]) / 2));
    });
    const { fractions } = await (await loadFitter("median-sweep", { thresholds: 300 })).fit(training, mixture);
    expect(fractions).toEqual(normalised(medians).map((value) => expect.closeTo(value, 10)));
  });
});

test.for([
  ["training", undefined, [0.5, 0.125, 0.375]],
  ["equal", undefined, [1 / 3, 1 / 3, 1 / 3]],
  ["training", [0.2, undefined, undefined], [0.2, 0.2, 0.6]],
] as const)("constant gives the %s fractions, with fixed = %j", async ([fractions, fixed, expected]) => {
  const sample = {
    classes: createClassNames(3),
    labels: Uint16Array.of(0, 0, 1, 2),
    weights: Float64Array.of(2, 2, 1, 3),
  };
  const model = await constant.train(sample as never, { fractions }, undefined as never);
  expect(await constant.estimate(model, createChunks(), { fractions }, { fixed } as never)).toEqual({
    fractions: expected.map((value) => expect.closeTo(value, 12)),
  });
});
