import { createRandom, sum } from "mixfit";
import { expect, test } from "vitest";
import { buildEventChannel, drawMixture, testYield } from "../bench/calibration/limit-coverage.ts";
import { modelShiftNoise } from "../packages/pipeline/src/binned-likelihood/independent-shifts.ts";

test("the noise of one independent sample does not lower the signal", async () => {
  const differences = await Array.fromAsync({ length: 60 }, async (_, seed) => {
    const eventChannel = buildEventChannel("One independent sample", seed);
    const { sumw } = await drawMixture(eventChannel, [1100, 10_000], 0, createRandom(seed, "expected data"));
    const counts = sumw.map((count) => count / 20);
    const channel = { ...eventChannel.channel, data: { sumw: counts, sumw2: counts } };
    return testYield(channel, 55).estimate - testYield({ ...channel, systematics: [] }, 55).estimate;
  });
  // As a variance of each bin, it lowers the yield by 1.8 events.
  expect(Math.abs(sum(differences) / differences.length)).toBeLessThan(1);
});

test("independent samples of a linear shift leave no asymmetry, and their noise is correlated between bins", () => {
  const { templates, systematics } = buildEventChannel("Independent samples, up and down", 1).channel;
  const total = sum(templates[1].sumw);
  const template = {
    shape: templates[1].sumw.map((count) => count / total),
    errors: templates[1].sumw.map((count) => Math.sqrt(count) / total),
  };
  const model = modelShiftNoise([systematics[1]], template);
  const [{ up, down }] = model.systematics;
  for (const [bin, change] of up.changes.entries()) expect(change).toBeCloseTo(-down.changes[bin], 12);
  expect(model.varianceFactor).toBe(1);
  // The slope (up − down) / 2 has half of the template's variance, along each of the two modes.
  const pulls = model.modes.flatMap(({ changes }) =>
    changes.map((change, bin) => change * Math.sqrt(templates[1].sumw[bin])),
  );
  expect(sum(pulls.map((pull) => pull ** 2))).toBeCloseTo(1, 0.5);
});
