import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { apply, createRandom, definePlugin, fit, run, runReport, sum, train, z } from "mixfit";
import { expect, test } from "vitest";
import { computeEllipse } from "../packages/report/src/figures/run/contours.ts";
import { createRunView } from "../packages/report/src/figures/run/run-view.ts";
import { createStackFigure } from "../packages/report/src/figures/run/stacks.ts";
import { formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "./support/cli.ts";

const settings = { threads: 1, plots: true };
const estimators = { linear: { projector: "logistic" } };

/** Classes at x = 0, 2, 4…, with features of noise. */
function generateEvents(size, classFractions, seed, noise = 1) {
  const random = createRandom(seed, "events");
  const kinds = Array.from({ length: size }, () => random.pick(classFractions));
  const drawColumn = (shift) => kinds.map((kind) => random.normal() + shift * kind);
  const others = Array.from({ length: noise }, (_, index) => [`noise${index}`, drawColumn(0)]);
  return { x: drawColumn(2), ...Object.fromEntries(others), kind: kinds.map((kind) => `c${kind}`) };
}

const createPipeline = (training, mixture, overrides = {}) => ({
  training: { data: training, label: "kind" },
  mixture: { data: mixture },
  estimators,
  ...overrides,
});
const computePullWidth = (stacks) => {
  const pulls = stacks.flatMap(({ pulls: all, axis }) => all.slice(0, axis.bins));
  return Math.sqrt(sum(pulls.map((pull) => pull ** 2)) / pulls.length);
};
const getDetails = async (input) => (await run(input, settings)).results[0].details;

test("plots are opt-in, change no number, and are the same from run and apply", async () => {
  const input = createPipeline(generateEvents(3000, [0.3, 0.3, 0.4], 1), generateEvents(2000, [0.6, 0.1, 0.3], 2));
  const [plain] = (await run(input, { threads: 1 })).results;
  const { results } = await run(input, settings);
  expect(plain.details.stack).toBeUndefined();
  expect(results[0]).toMatchObject(plain);
  expect((await apply(await train(input, { threads: 1 }), input.mixture, settings)).results).toEqual(results);
  const { stack, features, plane } = results[0].details;
  for (const { data } of [stack, ...features]) expect(sum(data)).toBe(2000);
  for (const shape of [...stack.shapes, ...plane.shapes]) expect(sum(shape)).toBeCloseTo(1, 4);
});

test("the error matrix is that of two normal classes, two standard deviations apart", async () => {
  const { confusion } = await getDetails(
    createPipeline(generateEvents(20_000, [0.8, 0.2], 1), generateEvents(100, [0.5, 0.5], 2)),
  );
  expect(Math.abs(confusion[0][1] - 0.1587)).toBeLessThan(0.015);
  expect(Math.abs(confusion[1][0] - 0.1587)).toBeLessThan(0.015);
});

test("pulls have unit width with small templates, weights and clustered events", async () => {
  const [training, mixture] = [generateEvents(1500, [0.5, 0.5], 1, 30), generateEvents(6000, [0.3, 0.7], 2, 30)];
  const features = Object.keys(training).filter((name) => name !== "kind");
  const random = createRandom(3, "weights");
  const addWeights = (data) => ({ data: { ...data, w: data.x.map(() => 20 + 100 * random.uniform()) }, weight: "w" });
  const columns = Object.entries({ ...training, shower: training.x.map((_, row) => row) });
  const tripled = Object.fromEntries(columns.map(([name, values]) => [name, [...values, ...values, ...values]]));
  for (const overrides of [
    {},
    { training: { ...addWeights(training), label: "kind" }, mixture: addWeights(mixture) },
    { training: { data: tripled, label: "kind", group: "shower" } },
  ]) {
    const details = await getDetails(createPipeline(training, mixture, { features, ...overrides }));
    expect(Math.abs(computePullWidth(details.features) - 1)).toBeLessThan(0.1);
  }
});

test("of many features, a mismodelled one is kept, and missing values have a bin", async () => {
  const mixture = generateEvents(3000, [0.5, 0.5], 2, 50);
  mixture.noise49 = mixture.noise49.map((value, row) => (row < 7 ? Number.NaN : value + 0.5));
  const { features } = await getDetails(createPipeline(generateEvents(3000, [0.5, 0.5], 1, 50), mixture));
  expect([features.length, features.at(-1).axis.title, features.at(-1).data.at(-1)]).toEqual([36, "noise49", 7]);
  expect(computePullWidth([features.at(-1)])).toBeGreaterThan(3);
});

test("the pull of a histogram's bin is Li and Ma's significance", async () => {
  const templates = [
    { name: "a", sumw: [400, 100, 0] },
    { name: "b", sumw: [0, 0, 300] },
  ];
  const [{ fractions, details }] = (await fit({ data: [7000, 3000, 5000], templates }, {}, settings)).results;
  const [on, off, ratio] = [3000, 100, (15_000 * fractions[0]) / 500];
  const all = (on + off) / (1 + ratio);
  const expected = Math.sqrt(2 * (on * Math.log(on / ratio / all) + off * Math.log(off / all)));
  expect(details.stack.pulls[1]).toBeCloseTo(expected, 1);
});

test("of many groups, only the largest carry plots", async () => {
  const mixture = {
    ...generateEvents(3000, [0.5, 0.5], 2),
    run: Array.from({ length: 3000 }, (_, row) => Math.min(50, row % 60)),
  };
  const input = createPipeline(generateEvents(1000, [0.5, 0.5], 1), {}, { mixture: { data: mixture, by: "run" } });
  const drawn = (await run(input, settings)).results.filter(({ details }) => details.stack);
  expect([drawn.length, drawn.at(-1).group]).toEqual([3, "50"]);
});

test.each([
  ["night 2", "night 9", "night 10"],
  ["-10", "-2", "0.25", "0.5", "none"],
])("groups are in natural sort order, from %s", async (...names) => {
  const mixture = {
    ...generateEvents(600, [0.5, 0.5], 2),
    run: Array.from({ length: 600 }, (_, row) => names[row % names.length]),
  };
  const input = createPipeline(generateEvents(600, [0.5, 0.5], 1), {}, { mixture: { data: mixture, by: "run" } });
  const [{ svg }] = (await runReport(await run(input, settings))).figures;
  const texts = Array.from(svg.matchAll(/>([^<]+)<\/text>/g), ([, text]) => text);
  expect(texts.join("|")).toContain(names.join("|"));
});

test("a plugin's estimator, with no projector and no errors, gets the general plots", async () => {
  const load = () => ({ train: () => null, estimate: () => ({ fractions: [0.2, 0.3, 0.5] }) });
  const plugin = definePlugin({
    name: "own",
    estimators: [{ name: "guess", description: "", options: z.object({}), load }],
  });
  const overrides = { plugins: [plugin], estimators: { guess: "guess" } };
  const document = await run(
    createPipeline(generateEvents(900, [0.3, 0.3, 0.4], 1), generateEvents(500, [0.2, 0.3, 0.5], 2), overrides),
    settings,
  );
  expect(document.results[0].details.stack.axis.title).toBe("x");
  const { figures } = await runReport(document);
  expect(figures.map(({ file }) => file)).toEqual(["fractions.svg", "stack.svg", "features.svg", "plane.svg"]);
});

test("a class keeps its colour from one stack to the next", async () => {
  const classFractions = Array.from({ length: 10 }, () => 0.1);
  const document = await run(
    createPipeline(generateEvents(1500, classFractions, 1), generateEvents(500, classFractions, 2)),
    settings,
  );
  const [result] = document.results;
  const rising = classFractions.map((_, k) => (k + 1) / 55);
  const results = [rising, rising.toReversed()].map((fractions, at) => ({ ...result, estimator: `e${at}`, fractions }));
  const stacks = (await runReport({ ...document, results })).figures.filter(({ file }) => file.startsWith("stack"));
  const [first, second] = stacks.map(({ svg }) => svg.match(/<rect [^>]*\/><text[^>]*>c\d/g));
  expect(first).toHaveLength(7);
  expect(second).toEqual(first);
});

test("a closure test opens with the truth", async () => {
  const mixture = { holdout: 0.3, fractions: { c0: 0.75, c1: 0.25 } };
  const { html } = await runReport(
    await run(createPipeline(generateEvents(900, [0.5, 0.5], 1), {}, { mixture }), settings),
  );
  expect(html).toContain("The truth is known to be 75% c0 and 25% c1.");
});

test("an ellipse lies at the χ² quantile of its probability", async () => {
  const createDoubleArbitrary = (min, max) => fc.double({ min, max, noNaN: true });
  await fc.assert(
    fc.property(createDoubleArbitrary(-0.99, 0.99), createDoubleArbitrary(0.01, 0.99), (rho, probability) => {
      const estimate = { fractions: [0.3, 0.5], errors: [0.01, 0.04], correlation: [[1, rho]] };
      for (const [x, y] of computeEllipse(estimate, [0, 1], probability)) {
        const [u, v] = [(x - 0.3) / 0.01, (y - 0.5) / 0.04];
        expect(1 - Math.exp(-(u * u - 2 * rho * u * v + v * v) / (1 - rho * rho) / 2)).toBeCloseTo(probability, 8);
      }
    }),
    { seed: 1 },
  );
});

test("any names, and any fractions, give a page with no stray markup or number", async () => {
  const document = await run(
    createPipeline(generateEvents(600, [0.3, 0.3, 0.4], 1), generateEvents(200, [1, 0, 0], 2)),
    settings,
  );
  const listTags = ({ html }) => html.match(/<[^\s>]*/g).join("");
  const plain = listTags(await runReport(document));
  const name = fc.oneof(fc.string({ unit: "binary" }), fc.string(), fc.constantFrom("</svg>", "__proto__", '"><x'));
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(name, { minLength: 3, maxLength: 3 }), async (classes) => {
      const report = await runReport({ ...document, classes });
      expect(listTags(report)).toBe(plain);
      expect(report.html).not.toMatch(/NaN|Infinity|undefined/);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("a report removes the figures of the one it replaces, and no other file", () => {
  const directory = createTemporaryDirectory({
    "training.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(600, 0.5, 1)]),
    "mixture.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(300, 0.3, 2)]),
    "counts.json": JSON.stringify({ data: [30, 70], templates: [{ sumw: [90, 10] }, { sumw: [10, 90] }] }),
  });
  runCli(directory, "estimate", "training.csv", "mixture.csv", "--label", "primary", "--out", "out");
  expect(existsSync(join(directory, "out/figures/features.svg"))).toBe(true);
  writeFileSync(join(directory, "out/figures/mine.svg"), readFileSync(join(directory, "out/figures/features.svg")));
  runCli(directory, "fit", "counts.json", "--out", "out");
  expect(readdirSync(join(directory, "out/figures"))).toEqual([
    "classes.svg",
    "fractions.svg",
    "mine.svg",
    "profile.svg",
    "stack.svg",
  ]);
});

test("tied posteriors are drawn as one wide bin, and not as a tall one and empty ones", async () => {
  const input = createPipeline(generateEvents(600, [0.3, 0.3, 0.4], 1), generateEvents(600, [0.3, 0.3, 0.4], 2));
  const tied = { near: { projector: { use: "knn", neighbours: 5 } } };
  const document = await run({ ...input, estimators: tied }, settings);
  const { results } = document;
  const { data } = results[0].details.stack;
  const [panel] = createStackFigure(createRunView(document), results).panels;
  const ticks = [...JSON.stringify(panel).matchAll(/>(\d+)</g)].map(([, text]) => Number(text));
  expect(data.filter((count) => count === 0).length).toBeGreaterThan(10);
  expect(Math.max(...ticks)).toBeGreaterThan(10);
  expect(Math.max(...ticks)).toBeLessThan(Math.max(...data) / 2);
});
