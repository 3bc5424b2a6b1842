import { createChunks, createRandom, type Fit, type ProjectedChunk, sum } from "@mixfit/core";
import { describe, expect, test } from "vitest";
import { createComplexToys } from "./complex-toys.ts";
import {
  createCornerClasses,
  createFitContext,
  createNormalClasses,
  createToy,
  drawMixture,
  drawTraining,
  getErrors,
  getWarningCodes,
  loadFitter,
  measureCalibration,
} from "./toys.ts";
import * as fc from "fast-check";

const three = createCornerClasses(3, 2);
const truth = [0.5, 0.3, 0.2];
const closeTo = (values: readonly number[], digits: number) => values.map((value) => expect.closeTo(value, digits));

function expectSound(fit: Fit) {
  expect(sum(fit.fractions)).toBeCloseTo(1, 12);
  const errors = getErrors(fit);
  for (const [k, [low, high]] of fit.intervals!.entries()) {
    expect([0, low, fit.fractions[k], high, 1].toSorted((a, b) => a - b)).toEqual([0, low, fit.fractions[k], high, 1]);
    expect(high).toBeGreaterThan(low);
    expect(errors[k]).toBeGreaterThan(0);
    expect(errors[k]).toBeLessThan(0.75);
    expect(sum(fit.covariance!.mixture[k]) + sum(fit.covariance!.training[k])).toBeCloseTo(0, 6);
  }
  expect(JSON.stringify(fit)).not.toContain("null");
}

function slice({ copies, weights, groups }: ProjectedChunk, start: number, end: number): ProjectedChunk {
  const cut = copies.map((copy) => copy.subarray(3 * start, 3 * end));
  return {
    size: end - start,
    copies: cut,
    weights: weights?.subarray(start, end),
    groups: groups?.subarray(start, end),
  };
}

describe.for(["score", "poisson", "chi2", "barlow-beeston", "confusion"])("%s", async (name) => {
  const { fit, fitter, prepare, options } = await loadFitter(name);

  test("gives sound numbers for any sizes and overlap", async () => {
    expect.hasAssertions();
    const setUp = fc.record({
      classes: fc.integer({ min: 2, max: 7 }),
      distance: fc.constantFrom(0, 1e-7, 0.3, 2, 6, 60),
      each: fc.constantFrom(2, 5, 30, 300),
      size: fc.constantFrom(1, 2, 7, 50, 1000),
      present: fc.integer({ min: 1, max: 7 }),
      seed: fc.nat(),
    });
    const property = fc.asyncProperty(setUp, async ({ classes, distance, each, size, present, seed }) => {
      const count = Math.min(classes, present);
      const shares = Array.from({ length: classes }, (_, k) => (k < count ? 1 / count : 0));
      expectSound(
        await fit(...createToy(createCornerClasses(classes, distance), shares, each, size)(createRandom(seed, "any"))),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test.for(Object.entries(createComplexToys(truth)))(
    "does not depend on chunks or on a copied state: %s",
    async ([, toy]) => {
      const [training, mixture] = toy(createRandom(1, "chunks"));
      const parts = createChunks(slice(mixture, 0, 0), slice(mixture, 0, 103), slice(mixture, 103, mixture.size));
      const state = structuredClone(await prepare(training));
      expect(JSON.stringify(await fitter.fit(state, parts, options, createFitContext(training.classes)))).toBe(
        JSON.stringify(await fit(training, mixture)),
      );
    },
  );

  test("gives a mixture the same answer after other mixtures", async () => {
    const random = createRandom(1, "order");
    const training = drawTraining(three, 300, random);
    const [first, second] = [truth, [0.1, 0.1, 0.8]].map((shares) => drawMixture(three, shares, 400, random));
    const state = await prepare(training);
    const fitOf = async (chunk: ProjectedChunk) =>
      fitter.fit(state, createChunks(chunk), options, createFitContext(training.classes));
    await fitOf(first);
    expect(JSON.stringify(await fitOf(second))).toBe(JSON.stringify(await fit(training, second)));
  });

  test("counts equal copies of an event, and a group of equal events, once", async () => {
    const [training, mixture] = createToy(three, truth, 2000, 1000)(createRandom(1, "once"));
    const [posteriors] = mixture.copies;
    const plain = getErrors(await fit(training, mixture), "mixture");
    const repeated = {
      size: 4000,
      copies: [Float64Array.from({ length: 12_000 }, (_, at) => posteriors[3 * Math.floor(at / 12) + (at % 3)])],
      groups: Uint32Array.from({ length: 4000 }, (_, row) => row >> 2),
    };
    for (const chunk of [{ size: 1000, copies: [posteriors, posteriors, posteriors] }, repeated]) {
      const errors = getErrors(await fit(training, chunk), "mixture");
      for (const [k, error] of errors.entries()) expect(Math.abs(error / plain[k] - 1)).toBeLessThan(0.1);
    }
  });

  test("counts perfectly separated classes, with binomial errors and an upper limit", async () => {
    const apart = createCornerClasses(3, 100);
    const [training, mixture] = createToy(apart, [0.7, 0.3, 0], 5000, 200)(createRandom(1, "apart"));
    const share = sum(mixture.copies[0].filter((_, at) => at % 3 === 0)) / 200;
    const answer = await fit(training, mixture);
    expect(answer.fractions).toEqual(closeTo([share, 1 - share, 0], 5));
    expect(getErrors(answer)[0] / Math.sqrt((share * (1 - share)) / 200)).toBeCloseTo(1, 1);
    // No event in 200 rules out 1.14 events at 68%, and 1.84 as one side of a central interval.
    expect(answer.intervals![2][1] * 200).toBeGreaterThan(1.14);
    expect(answer.intervals![2][1] * 200).toBeLessThan(2.1);
    expect(getWarningCodes(answer)).toEqual([]);
  });

  test("learns nothing from constant posteriors", async () => {
    const answer = await fit(
      ...createToy(createNormalClasses([[0], [0], [0]]), truth, 500, 5000)(createRandom(1, "flat")),
    );
    expect(answer.fractions).toEqual(closeTo([1 / 3, 1 / 3, 1 / 3], 3));
    expect(answer.intervals).toEqual([
      [0, 1],
      [0, 1],
      [0, 1],
    ]);
    expect(getWarningCodes(answer)).toEqual(["indistinguishable-classes"]);
  });

  test("fits 50 classes", async () => {
    const shares = Array.from({ length: 50 }, (_, k) => (k < 40 ? 1 / 40 : 0));
    const answer = await fit(...createToy(createCornerClasses(50, 5), shares, 100, 3000)(createRandom(1, "fifty")));
    expectSound(answer);
    expect(getWarningCodes(answer)).toEqual([]);
    expect(
      Math.max(...getErrors(answer).map((error, k) => Math.abs(answer.fractions[k] - shares[k]) / error)),
    ).toBeLessThan(4);
    expect(Math.max(...getErrors(answer))).toBeLessThan(0.01);
  });

  test("has no answer for a mixture without weight", async () => {
    const [training, mixture] = createToy(three, truth, 50, 2)(createRandom(1, "none"));
    await expect(fit(training)).rejects.toMatchObject({ name: "FitError", code: "empty-mixture" });
    await expect(fit(training, { ...mixture, weights: Float64Array.of(1, -1) })).rejects.toMatchObject({
      code: "empty-mixture",
    });
  });
});

describe("bins that the user gives", () => {
  const [training, mixture] = createToy(createCornerClasses(2, 2), [0.7, 0.3], 1000, 500)(createRandom(1, "bins"));
  const countBins = async (bins: unknown, events = training, chunk = mixture) =>
    (await (await loadFitter("poisson", { bins })).fit(events, chunk)).details!.histogram!;

  test("edges cut the first posterior", async () => {
    const first = mixture.copies[0].filter((_, at) => at % 2 === 0);
    const countWithin = (low: number, high: number) => first.filter((value) => value >= low && value < high).length;
    expect((await countBins([0, 0.2, 0.9, 1])).data).toEqual([
      countWithin(0, 0.2),
      countWithin(0.2, 0.9),
      countWithin(0.9, 2),
    ]);
  });

  test("a number gives quantiles of the training sample", async () => {
    const { shapes } = await countBins(20);
    expect(shapes[0].map((share, bin) => (share + shapes[1][bin]) / 2)).toEqual(closeTo(Array(20).fill(0.05), 2));
  });

  test.for([3, 5])("no event is dropped from sparse cells of %i classes", async (classes) => {
    const toy = createToy(
      createCornerClasses(classes, 2),
      Array(classes).fill(1 / classes),
      100,
      3000,
    )(createRandom(1, "sparse"));
    expect(sum((await countBins(20, ...toy)).data)).toBe(3000);
  });

  test("bad bins are refused", async () => {
    await expect(countBins([0.5, 0.2])).rejects.toThrow(/above the one before|rising edges/);
    await expect(countBins([[0.5], [0.5]])).rejects.toThrow("2 classes need 1");
    await expect(countBins(200, drawTraining(three, 10, createRandom(1, "many")))).rejects.toThrow("40,000 cells");
  });
});

test("score tells many classes apart from timid posteriors, with true errors", async () => {
  const angles = Array.from({ length: 16 }, (_, k) => (Math.PI * k) / 8);
  const ring = createNormalClasses(angles.map((angle) => [5 * Math.cos(angle), 5 * Math.sin(angle)]));
  const timid = {
    ...ring,
    draw: (label, random) => ring.draw(label, random).map((log) => log / 12 + 0.02 * random.normal()),
  };
  const shares = angles.map(() => 1 / 16);
  const [score, confusion] = await measureCalibration(
    ["score", "confusion"],
    createToy(timid, shares, 100, 1000),
    shares,
    20,
  );
  expect(score.merged).toBe(0);
  expect(score.error).toBeLessThan(1.1 * confusion.error);
  expect(Math.abs(score.spread - 1)).toBeLessThan(0.15);
});
