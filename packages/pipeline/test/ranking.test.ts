import { createRandom, sum } from "@mixfit/core";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { anchorForecasts, extrapolateForecast, isScreeningAccurate, scaleForecast } from "../src/analysis/anchoring.ts";
import { cacheForecasts, eliminateFeatures } from "../src/analysis/ranking.ts";
import { subsampleForScreening } from "../src/analysis/subsample.ts";

const createForecast = (error, trainingProportion = 0.6) => ({
  error,
  errors: [error, error],
  errorParts: {
    mixture: Array(2).fill(error * Math.sqrt(1 - trainingProportion ** 2)),
    training: Array(2).fill(error * trainingProportion),
  },
});

/** Independent terms: a pair that helps only jointly, two features with a copy each, and a weak one. */
const computeInformation = (names) =>
  0.1 +
  9 * Number(names.has("left") && names.has("right")) +
  4 * Number(names.has("strong") || names.has("strongCopy")) +
  2 * Number(names.has("medium") || names.has("mediumCopy")) +
  1 * Number(names.has("weak"));

test("elimination keeps a joint pair and one of each copy, in under four forecasts for each feature", async () => {
  const property = fc.asyncProperty(fc.integer({ min: 3, max: 120 }), fc.nat(), async (uselessCount, seed) => {
    const random = createRandom(seed);
    const useless = Array.from({ length: uselessCount }, (_, index) => `useless${index}`);
    const features = random.shuffle([
      "left",
      "right",
      "strong",
      "strongCopy",
      "medium",
      "mediumCopy",
      "weak",
      ...useless,
    ]);
    let forecastCount = 0;
    const forecastSubsets = cacheForecasts(async (subsets) => {
      forecastCount += subsets.length;
      return subsets.map((names) =>
        createForecast((1 + 0.003 * random.normal()) / Math.sqrt(computeInformation(new Set(names)))),
      );
    });
    const { order, remainingSets } = await eliminateFeatures(features, forecastSubsets);
    expect(order.slice(0, 2).toSorted()).toEqual(["left", "right"]);
    expect(order.slice(2, 5).map((name) => name.replace("Copy", ""))).toEqual(["strong", "medium", "weak"]);
    expect(remainingSets.map((names) => new Set(names))).toEqual(
      order.map((_, index) => new Set(order.slice(0, index + 1))),
    );
    expect(forecastCount).toBeLessThan(4 * features.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("a subset follows the anchor whose error is nearer, and anchors are reported unchanged", () => {
  const screened = [0.3, 0.1, 0.0102, 0.0101, 0.01].map((error) => createForecast(error));
  const trained = [undefined, createForecast(0.2), undefined, undefined, createForecast(0.009)];
  const anchored = anchorForecasts(screened, trained);
  expect([anchored[0], anchored[1], anchored[4]]).toEqual([screened[0], trained[1], trained[4]]);
  for (const index of [2, 3]) {
    const { error, errors, errorParts } = anchored[index];
    expect(error / screened[index].error).toBeCloseTo(0.9, 1);
    expect(Math.hypot(errorParts.mixture[0], errorParts.training[0])).toBeCloseTo(errors[0], 12);
  }
});

test("scaling raises no error past 0.5", () => {
  expect(scaleForecast(createForecast(0.4), [2, 0.5]).errors).toEqual([
    expect.closeTo(0.5, 12),
    expect.closeTo(0.2, 12),
  ]);
});

test("a quarter of the training sample has twice its part of the error, unless that is saturated", () => {
  expect(extrapolateForecast(createForecast(0.01), 1 / 4).error).toBeCloseTo(Math.hypot(0.008, 0.003), 12);
  expect(extrapolateForecast(createForecast(0.4), 1 / 4).error).toBeCloseTo(0.4, 12);
});

test("a large sample is screened on whole groups, in the proportions of its classes, unless one is rare", () => {
  const size = 240_000;
  const groups = new Uint32Array(size).map((_, row) => row >> 1);
  const labels = new Uint16Array(size).map((_, row) => Number(groups[row] % 4 === 0));
  const sample = {
    size,
    classes: ["a", "b"],
    features: ["group"],
    columns: [new Float64Array(groups)],
    labels,
    groups,
  };
  const {
    columns: [keptGroups],
    labels: keptLabels,
  } = subsampleForScreening(sample);
  expect(keptGroups.length / size).toBeCloseTo(1 / 2, 3);
  expect(new Set(keptGroups).size).toBe(keptGroups.length / 2);
  expect(sum(keptLabels) / keptLabels.length).toBeCloseTo(1 / 4, 3);
  expect(subsampleForScreening({ ...sample, labels: labels.fill(0, 2000) }).size).toBe(size);
});

test("a screening is rejected for a clearly larger error, but not for the noise of a weak signal", () => {
  expect(isScreeningAccurate(createForecast(0.011), createForecast(0.01))).toBe(true);
  expect(isScreeningAccurate(createForecast(0.013), createForecast(0.01))).toBe(false);
  expect(isScreeningAccurate(createForecast(0.26), createForecast(0.2))).toBe(true);
});
