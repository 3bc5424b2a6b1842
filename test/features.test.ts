import { createRandom, definePlugin, defineProjector, features, z } from "mixfit";
import { expect, test } from "vitest";

/** `left` and `right` separate the classes only jointly, `copy` repeats `shifted`, and `noise` is useless. */
function generateEvents(size) {
  const random = createRandom(1, "features");
  const rows = Array.from({ length: size }, (_, row) => {
    const [label, left] = [row % 2, random.normal()];
    const shifted = random.normal() + label;
    const sign = Math.sign(left) * (2 * label - 1) * (random.uniform() < 0.85 ? 1 : -1);
    const colour = random.uniform() < 0.5 ? ["red", "blue"][label] : ["red", "blue", "green"][random.integer(3)];
    const right = sign * Math.abs(random.normal());
    return { noise: random.normal(), left, shifted, copy: 3 * shifted, colour, right, label };
  });
  return Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]));
}

test("quick trainings rank joint, redundant, useless and categorical features, and forecast as a full training does", async () => {
  const pipeline = { training: { data: generateEvents(1500), label: "label" } };
  const { ranking, subsets } = await features(pipeline, {}, { threads: 1 });
  const useful = ranking.slice(0, 4).map(({ name }) => name.replace("copy", "shifted"));
  expect(useful.toSorted()).toEqual(["colour", "left", "right", "shifted"]);
  expect(subsets.map(({ approximate }) => approximate)).toEqual([true, true, false, true, true, false]);
  const byName = Object.fromEntries(ranking.map((feature) => [feature.name, feature]));
  expect(byName.left.alone).toBeGreaterThan(0.1);
  expect(byName.left.without / subsets[5].error).toBeGreaterThan(1.15);
  expect(byName.copy.without / subsets[5].error).toBeCloseTo(1, 0.8);

  const trained = await features({ ...pipeline, features: subsets[3].features }, {}, { threads: 1 });
  expect(subsets[3].error / trained.subsets[3].error).toBeCloseTo(1, 0.8);
}, 60_000);

test("a screening that misses what the full training learns is not used", async () => {
  const computePosteriors = ({ size, features: names, columns }, isBlind) => {
    const getColumn = (name) => columns[names.indexOf(name)] ?? new Float64Array(size);
    const [left, right, shifted] = ["left", "right", "shifted"].map(getColumn);
    return new Float64Array(2 * size).map((_, index) => {
      const row = index >> 1;
      const logit = shifted[row] - 0.5 + (isBlind ? 0 : Math.log(0.85 / 0.15) * Math.sign(left[row] * right[row]));
      return 1 / (1 + Math.exp(index % 2 ? -logit : logit));
    });
  };
  const exact = defineProjector({
    name: "exact",
    description: "The true posteriors",
    options: z.object({}),
    load: () => ({
      holdOut: (sample, { isBlind }) => ({ model: null, posteriors: computePosteriors(sample, isBlind) }),
      project: (_model, events) => [computePosteriors(events, false)],
      getScreeningOptions: () => ({ isBlind: true }),
    }),
  });
  const { ranking, subsets } = await features(
    {
      plugins: [definePlugin({ name: "exact", projectors: [exact] })],
      training: { data: generateEvents(3000), label: "label" },
      features: ["left", "noise", "shifted", "right"],
      estimators: { exact: { projector: "exact" } },
    },
    {},
    { threads: 1 },
  );
  expect(ranking.slice(2).map(({ name }) => name)).toEqual(["shifted", "noise"]);
  expect(subsets.some(({ approximate }) => approximate)).toBe(false);
});
