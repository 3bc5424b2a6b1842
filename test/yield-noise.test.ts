import { createRandom, fit, sum } from "mixfit";
import { expect, test } from "vitest";
import { fitYieldToy, YIELD_SCENARIOS } from "../bench/calibration/constrained-yields.ts";
import { computeRelativeCovariances, computeYieldResponse } from "../packages/pipeline/src/nuisance/yield-noise.ts";
import { createTemporaryDirectory } from "./support/cli.ts";

test("independent samples with no effect leave their parameter at its prior", async () => {
  const [{ parameters, fractions, errors }] = await fitYieldToy(
    YIELD_SCENARIOS["Slices, independent samples with no effect"],
    1,
  );
  expect(parameters[0].error).toBeGreaterThan(0.95);
  expect(Math.abs(fractions[1] - 0.2)).toBeLessThan(3 * errors[1]);
});

test("a slice's yield has the Poisson noise of its template's sum", async () => {
  // The classes have nearly one shape, so the signal is the data less the background, which is known to 1 / √400.
  const rows = [1, 2].flatMap((slice) => [`${slice},31270,200,5010`, `${slice},31230,200,4990`]);
  const folder = createTemporaryDirectory({ "t.csv": `slice,data,b,s\n${rows.join("\n")}\n` });
  const constrainedYields = { b: { value: 100_000, error: 0 } };
  const { results } = await fit(
    { file: "t.csv", sliceBy: "slice", templates: ["b", "s"] },
    { constrainedYields },
    { folder },
  );
  expect(results[0].fractions[1]).toBeCloseTo(0.2, 2);
  expect(results[0].errors[1]).toBeCloseTo(0.8 / Math.sqrt(400), 2);
});

test("events that migrate between slices add noise to each, and none to the total", () => {
  const units = new Uint32Array(100).map((_, row) => row);
  const createEvents = (edge) => ({
    units,
    slices: units.map((row) => Number(row >= edge)),
    weights: new Float64Array(100).fill(1),
  });
  const [first, , total] = computeRelativeCovariances([createEvents(50), createEvents(60)], 2);
  expect(first.flat()).toEqual([1 / 50, 50 / (50 * 60), 50 / (50 * 60), 1 / 60]);
  expect(total.flat()).toEqual([0.01, 0.01, 0.01, 0.01]);
});

test("a significant change of the total is kept, and the noise between slices is not", () => {
  const random = createRandom(1, "sums");
  const kept = [0.8, 1, 1.2].map((ratio) => Array.from({ length: 10 }, () => random.poisson(1000 * ratio)));
  const covariances = [...kept[0].keys(), undefined].map((slice) =>
    kept.map((row, m) => kept.map((_, n) => (m === n ? 1 / (row[slice] ?? sum(row)) : 0))),
  );
  const { ratios, variances } = computeYieldResponse([-1, 0, 1], kept, () => covariances);
  for (const ratio of ratios[2]) expect(ratio).toBeCloseTo(1 + (sum(kept[2]) - sum(kept[0])) / 2 / sum(kept[1]), 12);
  // Var((up − down) / 2) is half that of one sum.
  expect(sum(variances) / 10).toBeCloseTo(0.5 / 1000, 3.5);
});
