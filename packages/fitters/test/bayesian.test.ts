import { type Estimate, normalised, sum } from "@mixfit/core";
import { buildResult } from "@mixfit/inference";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createOrderedClasses, drawToy, estimate } from "./posterior-toys.ts";
import { createClassNames, createCornerClasses, createFitContext, loadFitter } from "./toys.ts";

async function estimateCounts(name, data, sumw, sumw2) {
  const { fitCounts } = await loadFitter(name);
  const total = { weight: sum(data), variance: sum(data), units: sum(data) };
  const context = createFitContext(createClassNames(sumw.length));
  return (await buildResult({ estimator: name, events: total.weight }, total, context, () =>
    fitCounts(data, sumw, sumw2),
  )) as Estimate;
}

function expectAgreement(posterior: Estimate, best: Estimate) {
  for (const [k, error] of best.errors!.entries()) {
    expect(Math.abs(posterior.fractions[k] - best.fractions[k])).toBeLessThan(0.15 * error);
    expect(Math.abs(posterior.errors![k] / error - 1)).toBeLessThan(0.08);
    expect(Math.abs(posterior.errorParts!.training[k] / best.errorParts!.training[k] - 1)).toBeLessThan(0.08);
    for (const end of [0, 1])
      expect(Math.abs(posterior.intervals![k][end] - best.intervals![k][end])).toBeLessThan(0.2 * error);
  }
}

test("the posterior agrees with score in a large sample", async () => {
  const { training, mixture } = drawToy(
    { scenario: createCornerClasses(4, 2), sizes: [5000], events: 20_000, truth: [0.5, 0.3, 0.15, 0.05] },
    1,
  );
  expectAgreement(await estimate("bayesian", {}, training, mixture), await estimate("score", {}, training, mixture));
});

test("the posterior agrees with barlow-beeston on well-filled histograms", async () => {
  const templates = [
    [5000, 3000, 1500, 500],
    [1000, 4000, 4000, 1000],
    [300, 700, 3000, 6000],
  ];
  const [posterior, best] = await Array.fromAsync(["bayesian", "barlow-beeston"], (name) =>
    estimateCounts(name, [5750, 5650, 5100, 3500], templates, templates),
  );
  expectAgreement(posterior, best);
});

test("counts in exact, separate templates give the Dirichlet posterior", async () => {
  const templates = [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ];
  const { fractions } = await estimateCounts(
    "bayesian",
    [6, 1, 0],
    templates,
    templates.map(() => [0, 0, 0]),
  );
  expect(fractions).toEqual([0.7, 0.2, 0.1].map((mean) => expect.closeTo(mean, 1.5)));
});

test("classes that do not differ keep their prior, with a warning", async () => {
  const { training, mixture } = drawToy(
    { scenario: createCornerClasses(2, 0), sizes: [200], events: 500, truth: [0.9, 0.1] },
    1,
  );
  const { fractions, errors, warnings } = await estimate("bayesian", {}, training, mixture);
  expect(fractions[0]).toBeCloseTo(0.5, 1);
  expect(errors![0]).toBeCloseTo(Math.sqrt(1 / 12), 1);
  expect(warnings).toEqual([{ code: "indistinguishable-classes", message: expect.stringContaining("the prior") }]);
});

test("any sizes and overlap give a converged posterior with each mean inside its interval", async () => {
  const setUp = fc.tuple(
    fc.integer({ min: 2, max: 5 }),
    fc.constantFrom(0, 0.3, 3, 60),
    fc.constantFrom(5, 40),
    fc.constantFrom(1, 7, 300),
    fc.nat(),
  );
  const property = fc.asyncProperty(setUp, async ([classCount, distance, size, events, seed]) => {
    const truth = normalised(createClassNames(classCount).map((_, k) => k));
    const { training, mixture } = drawToy(
      { scenario: createCornerClasses(classCount, distance), sizes: [size], events, truth },
      seed,
    );
    const result = await estimate("bayesian", { draws: 1000 }, training, mixture, { level: 0.9 });
    expect(JSON.stringify(result)).not.toContain("null");
    expect(result.details!.posterior!.effectiveDraws).toBeGreaterThan(100);
    expect(sum(result.fractions)).toBeCloseTo(1, 9);
    for (const [k, [low, high]] of result.intervals!.entries())
      expect(low < result.fractions[k] && result.fractions[k] < high).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 40, endOnFailure: true });
});

test("the chains converge for ordered classes at the least concentration", async () => {
  const { training, mixture } = drawToy({ scenario: createOrderedClasses(10, 1), sizes: [100], events: 500 }, 0);
  const { details } = await estimate("bayesian", { concentration: 0.1 }, training, mixture);
  expect(details.posterior.effectiveDraws).toBeGreaterThan(100);
  expect(details.posterior.rHat).toBeLessThan(1.05);
}, 30_000);
