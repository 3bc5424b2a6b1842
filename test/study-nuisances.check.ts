import { study } from "mixfit";
import { expect, test } from "vitest";
import { createTemporaryDirectory } from "./support/cli.ts";

test("with a parameter drawn from its prior, a study's profiled intervals cover", async () => {
  const { cells } = await study(
    {
      data: { generate: { use: "gaussians", events: 8000, classes: { a: { mean: [0, 0] }, b: { mean: [2, 0] } } } },
      nuisances: { shift: { transform: { x1: "x1 + 0.3 * shift" } } },
      protocol: { use: "fixed", fractions: [1, 1], mixtures: 25, events: 500 },
      repeats: 16,
      estimators: { profiled: { projector: "logistic" } },
    },
    { out: createTemporaryDirectory(), threads: 1 },
  );
  const [{ coverage, failed }] = cells[0].estimators;
  expect(failed).toBe(0);
  // Three binomial standard errors of 400 trials.
  expect(Math.abs(coverage.mean - 0.6827)).toBeLessThan(0.07);
});
