import { normalised, run } from "mixfit";
import { describe, expect, test } from "vitest";
import { runCliJson, ROOT } from "../support/cli.ts";
import { settings, estimators, generateEvents, getEqualFraction } from "../support/analysis.ts";
import { computeMean } from "../support/statistics.ts";

describe("derived columns and cuts", () => {
  test("fractions corrected for cuts have unit pulls and nominal coverage", async () => {
    const pulls = [];
    let covered = 0;
    for (let seed = 0; seed < 200; seed++) {
      const input = { features: ["x"], derive: { x: "x - floor(energy)" }, cuts: ["x + y > 1"], correctForCuts: true };
      const samples = {
        training: { data: generateEvents(1500, getEqualFraction, 2 * seed), label: "kind" },
        mixture: { data: generateEvents(3000, () => 0.3, 2 * seed + 1) },
      };
      const [{ beforeCuts }] = (await run({ ...input, ...samples, estimators }, settings)).results;
      pulls.push((beforeCuts.fractions[0] - 0.3) / beforeCuts.errors[0]);
      covered += Number(beforeCuts.intervals[0][0] < 0.3 && 0.3 < beforeCuts.intervals[0][1]) / 200;
    }
    expect(Math.abs(computeMean(pulls))).toBeLessThan(0.25);
    expect(Math.abs(Math.sqrt(computeMean(pulls.map((pull) => pull ** 2))) - 1)).toBeLessThan(0.15);
    expect(Math.abs(covered - 0.68)).toBeLessThan(0.1);
  });
});

test("the example of composition against energy finds the true fractions in every slice", () => {
  const { results } = runCliJson(ROOT, "run", "examples/showers/spectrum.yaml");
  // In the order of the classes: CNO, H, VH and p.
  const spectra = [
    [2, 2.8],
    [1, 2.8],
    [2, 2.5],
    [5, 3.1],
  ];
  const pulls = results.flatMap(({ sliceRange: [low, high], fractions, errors }) => {
    const truth = normalised(
      spectra.map(([abundance, index]) => {
        const computeSurvival = (lgEnergy) => 10 ** ((1 - index) * (lgEnergy - 15));
        return (abundance * (computeSurvival(low) - computeSurvival(high))) / (1 - computeSurvival(16));
      }),
    );
    return truth.map((value, index) => (fractions[index] - value) / errors[index]);
  });
  expect(pulls).toHaveLength(16);
  // The muon scale is nominal, and the protons' index is 0.3 above that of the weights.
  for (const [index, { value, error }] of results[0].parameters.entries())
    expect(Math.abs(value - [0, 1][index])).toBeLessThan(3.3 * error);
  expect(Math.max(...pulls.map(Math.abs))).toBeLessThan(3.3);
});
