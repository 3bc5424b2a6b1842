import { expect, test } from "vitest";
import { LEVELS } from "../../bench/calibration/answers.ts";
import { HARD_SCENARIOS, REGULAR_SCENARIOS } from "../../bench/calibration/grid.ts";
import { computeMean, measureScenario } from "../../bench/calibration/measure.ts";

// The benchmark's calibration on fewer toys: each target is widened by 2.5 standard errors.
const TARGETS = [0.04, 0.02];
const computeTolerance = (level, toys) => 2.5 * Math.sqrt((level * (1 - level)) / toys);

test.for([
  ["3 × 200", "mlp", 120],
  ["2 × 200", "exact", 600],
  ["3 × 200 weighted", "exact", 600],
  ["10 × 200", "exact", 150],
  ["2 × 20000", "exact", 150],
] as const)(
  "intervals, pulls and p-values are calibrated for %s with %s posteriors",
  async ([name, projector, toys]) => {
    for (const { fitter, mixture, coverage, pulls, distance } of await measureScenario(
      REGULAR_SCENARIOS[name],
      projector,
      toys,
    )) {
      const cell = `${fitter}, ${mixture} events`;
      for (const [levelIndex, level] of LEVELS.entries()) {
        expect(Math.abs(computeMean(coverage[levelIndex]) - level), `${cell}`).toBeLessThan(
          TARGETS[levelIndex] + computeTolerance(level, toys),
        );
      }
      expect(Math.max(...pulls.map(Math.abs)), `${cell}`).toBeLessThan(0.2 + 2.5 / Math.sqrt(toys));
      expect(distance, `${cell}`).toBeLessThan(0.03 + 1.95 / Math.sqrt(toys));
    }
  },
);

test.for(Object.keys(HARD_SCENARIOS))("no class is under-covered with %s", async (name) => {
  const toys = 500;
  for (const { fitter, mixture, coverage } of await measureScenario(HARD_SCENARIOS[name], "exact", toys)) {
    for (const [levelIndex, level] of LEVELS.entries()) {
      expect(Math.min(...coverage[levelIndex]), `${fitter}, ${mixture} events`).toBeGreaterThan(
        level - 1.2 * computeTolerance(level, toys),
      );
    }
  }
});
