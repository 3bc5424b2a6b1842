import { createRandom, normalised, type ProjectedChunk, type Random } from "@mixfit/core";
import { describe, expect, test } from "vitest";
import { createComplexToys } from "./complex-toys.ts";
import {
  computeMean,
  createCornerClasses,
  createNormalClasses,
  createToy,
  drawMixture,
  drawTraining,
  getErrors,
  getWarningCodes,
  loadFitter,
  measureCalibration,
  paper,
} from "./toys.ts";

const FITTERS = ["score", "poisson", "chi2", "barlow-beeston", "confusion"];
const TOYS = 250;
const three = createCornerClasses(3, 1.5);
const truth = [0.55, 0.3, 0.15];

// The limits are about three standard errors of this many toys.
describe("over toys with fresh training samples", () => {
  test.for(
    Object.entries({
      "small training": createToy(three, truth, 200, 2000),
      "small mixture": createToy(three, truth, 1000, 300),
      ...createComplexToys(truth),
    }),
  )("errors, intervals and p-values hold: %s", async ([, toy]) => {
    for (const { name, spread, bias, coverage, rejected } of await measureCalibration(FITTERS, toy, truth, TOYS)) {
      expect(Math.abs(spread - 1), `${name}`).toBeLessThan(0.14);
      expect(bias, `${name}`).toBeLessThan(0.33);
      expect(Math.abs(computeMean(coverage) - 0.6827), `${name}`).toBeLessThan(0.08);
      expect(rejected, `${name}`).toBeLessThan(0.1);
    }
  });

  test.for([0, 0.01])("a class at %d among 50 events is covered", async (rare) => {
    const shares = [0.7, 0.3 - rare, rare];
    for (const { name, coverage } of await measureCalibration(
      FITTERS,
      createToy(createCornerClasses(3, 3), shares, 200, 50),
      shares,
      TOYS,
    )) {
      expect(coverage[2], `${name}`).toBeGreaterThan(0.68);
    }
  });

  test("identical classes are named and covered, and leave the third class precise", async () => {
    const shares = [0.65, 0.05, 0.3];
    const twins = createNormalClasses([
      [0, 0],
      [0, 0],
      [2, 0],
    ]);
    // As a trained model would, these posteriors see a difference between the twins that is not there.
    const fooled = {
      classes: 3,
      draw: (label: number, random: Random) => twins.draw(label, random).map((log) => log + 0.3 * random.normal()),
    };
    for (const { name, merged, coverage } of await measureCalibration(
      FITTERS,
      createToy(fooled, shares, 300, 2000),
      shares,
      100,
    )) {
      expect(merged, `${name}`).toBeGreaterThan(0.97);
      expect(Math.min(coverage[0], coverage[1]), `${name}`).toBeGreaterThan(0.95);
      expect(Math.abs(coverage[2] - 0.72), `${name}`).toBeLessThan(0.15);
    }
  });

  test("intervals allow for the bias of too many bins", async () => {
    const shares = [0.8, 0.15, 0.05];
    const [{ coverage }] = await measureCalibration(["poisson"], createToy(three, shares, 400, 3000), shares, 150, {
      bins: 12,
    });
    expect(Math.min(...coverage)).toBeGreaterThan(0.57);
  });
});

describe("on the projection paper's example", () => {
  const [training, mixture] = createToy(paper, [0.4, 0.2, 0.4], 250_000, 250_000)(createRandom(1, "paper"));
  test.for([
    ["score", 0.03],
    ["poisson", 0.06],
    ["chi2", 0.06],
  ] as const)("%s is near the Cramér-Rao bound", async ([name, margin]) => {
    const fit = await (await loadFitter(name)).fit(training, mixture);
    const errors = getErrors(fit, "mixture");
    expect(Math.abs(errors[1] / 0.00974 - 1)).toBeLessThan(margin);
    expect(Math.abs(errors[2] / 0.00945 - 1)).toBeLessThan(margin);
    expect(Math.abs(fit.fractions[1] - 0.2)).toBeLessThan(3 * getErrors(fit)[1]);
    expect(getWarningCodes(fit)).toEqual([]);
  });
});

test.for(FITTERS)("%s warns of a class that the training sample lacks", async (name) => {
  const random = createRandom(1, "lacking");
  const [full, known] = [createNormalClasses([[0], [3], [1.5]]), createNormalClasses([[0], [3]])];
  const drawn = drawMixture(full, [0.4, 0.4, 0.2], 5000, random).copies[0];
  const posteriors = Float64Array.from(
    Array.from({ length: 5000 }, (_, row) => normalised(drawn.subarray(3 * row, 3 * row + 2))).flat(),
  );
  const chunk: ProjectedChunk = { size: 5000, copies: [posteriors] };
  const fit = await (await loadFitter(name)).fit(drawTraining(known, 5000, random), chunk);
  expect(getWarningCodes(fit)).toEqual(["poor-fit"]);
  expect(fit.warnings![0].message).toContain("does not describe the mixture, or lacks a class");
});
