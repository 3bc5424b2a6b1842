import { createRandom, type ProjectedTraining } from "@mixfit/core";
import { expect, test } from "vitest";
import { createCornerClasses, createToy, getErrors, loadFitter } from "./toys.ts";

const drawToy = (seed: number) =>
  createToy(createCornerClasses(3, 1.5), [0.5, 0.3, 0.2], 600, 3000)(createRandom(seed, "varied"));

/** Each event twice, as one group. */
function doubled({ size, labels, posteriors, ...rest }: ProjectedTraining): ProjectedTraining {
  const groups = Uint32Array.from({ length: 2 * size }, (_, row) => row >> 1);
  return {
    ...rest,
    size: 2 * size,
    groups,
    labels: Uint16Array.from(groups, (row) => labels[row]),
    posteriors: Float64Array.from([...groups].flatMap((row) => [...posteriors.subarray(3 * row, 3 * row + 3)])),
  };
}

test.for([
  ["score", {}],
  ["poisson", {}],
  ["poisson", { bins: 4 }],
  ["barlow-beeston", {}],
] as const)("%s %o hardly moves under a slight variation, with or without groups", async ([name, options]) => {
  const { fit } = await loadFitter(name, options);
  const [plain, mixture] = drawToy(1);
  for (const nominal of [plain, doubled(plain)]) {
    const posteriors = nominal.posteriors.map((value) => value * (1 - 1e-6) + 1e-6 / 3);
    const [before, after] = [await fit(nominal, mixture), await fit({ ...nominal, posteriors, nominal }, mixture)];
    for (const [k, error] of getErrors(before).entries())
      expect(Math.abs(after.fractions[k] - before.fractions[k])).toBeLessThan(0.02 * error);
  }
});

test("a reweighted variation takes as many bins as the nominal sample, and a far smaller one fewer", async () => {
  const { fit } = await loadFitter("poisson");
  const [nominal, mixture] = drawToy(2);
  const countBins = async (getWeight: (row: number) => number) => {
    const weights = Float64Array.from(nominal.labels, (_, row) => getWeight(row));
    return (await fit({ ...nominal, weights, nominal }, mixture)).details!.histogram!.data.length;
  };
  const bins = (await fit(nominal, mixture)).details!.histogram!.data.length;
  expect(await countBins((row) => 1 + (row % 2) * 2)).toBe(bins);
  expect(await countBins((row) => Number(row < 300))).toBeLessThan(bins);
});
