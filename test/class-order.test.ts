import { apply, check, createRandom, fit, run, train } from "mixfit";
import { describe, expect, test } from "vitest";
import { estimators, settings } from "./support/analysis.ts";

const MASSES = { p: 0, He: 2, Fe: 4 };

/** Three mass groups, with a true energy that is flat on [8, 11). */
function generateShowers(size, seed, probabilities = [1 / 3, 1 / 3, 1 / 3]) {
  const random = createRandom(seed, "showers");
  const group = Array.from({ length: size }, () => Object.keys(MASSES)[random.pick(probabilities)]);
  const trueEnergy = group.map(() => 8 + 3 * random.uniform());
  const energy = trueEnergy.map((value) => value + 0.3 * random.normal());
  return { group, trueEnergy, energy, muons: group.map((name) => MASSES[name] + random.normal()) };
}

const data = generateShowers(3000, 1);
const { energy, muons } = generateShowers(3000, 2, [0.6, 0.3, 0.1]);
const single = { training: { data, label: "group" }, mixture: { data: { energy, muons } }, estimators };
const crossed = { ...single, derive: { bin: "floor(trueEnergy)" }, training: { data, label: ["group", "bin"] } };
const crossNames = (groups, bins) => groups.flatMap((group) => bins.map((bin) => `${group} / ${bin}`));

describe("classOrder", () => {
  test("orders the classes and their fractions, and a model keeps the order", async () => {
    const pipeline = { ...single, classOrder: ["p", "He", "Fe"] };
    const document = await run(pipeline, settings);
    expect(document.classes).toEqual(["p", "He", "Fe"]);
    const [{ fractions, errors }] = document.results;
    for (const [index, truth] of [0.6, 0.3, 0.1].entries())
      expect(Math.abs(fractions[index] - truth)).toBeLessThan(4 * errors[index]);
    expect(document.provenance.pipeline.classOrder).toEqual(pipeline.classOrder);
    const applied = await apply(await train(pipeline, settings), single.mixture, settings);
    expect(applied.classes).toEqual(document.classes);
    expect(applied.results[0].fractions).toEqual(fractions);
  });

  test("orders the templates of a histogram fit", async () => {
    const histograms = {
      data: [70, 30],
      templates: [
        { name: "a", sumw: [900, 100] },
        { name: "b", sumw: [100, 900] },
      ],
    };
    const { classes, results } = await fit(histograms, { classOrder: ["b", "a"] }, settings);
    expect(classes).toEqual(["b", "a"]);
    expect(results[0].fractions[0]).toBeCloseTo(0.25, 2);
  });

  test.each([
    [["p", "He"], /lacks "Fe"/],
    [["p", "He", "Fe", "Fee"], /Unknown class "Fee"/],
    [["p", "He", "p"], /listed twice/],
  ])("rejects %j", async (classOrder, message) => {
    await expect(check({ ...single, classOrder }, settings)).rejects.toThrow(message);
  });
});

describe("a list of label columns", () => {
  test("sorts by column, with numbers in numeric order, and fits each combination", async () => {
    const { classes, results } = await run(crossed, settings);
    expect(classes).toEqual(crossNames(["Fe", "He", "p"], [8, 9, 10]));
    const [{ fractions, errors }] = results;
    for (const [index, fraction] of fractions.entries())
      expect(Math.abs(fraction - [0.1, 0.3, 0.6][Math.floor(index / 3)] / 3)).toBeLessThan(4 * errors[index]);
  });

  test("takes an order of one column's labels, or of the class names", async () => {
    const byLabel = await check({ ...crossed, classOrder: ["p", "He", "Fe"] }, settings);
    expect(byLabel.classes).toEqual(crossNames(["p", "He", "Fe"], [8, 9, 10]));
    const classOrder = byLabel.classes.toReversed();
    expect((await check({ ...crossed, classOrder }, settings)).classes).toEqual(classOrder);
    await expect(check({ ...crossed, classOrder: ["p", "He"] }, settings)).rejects.toThrow(/lacks "Fe"/);
  });

  test("keeps the source of a derived label out of the default features", async () => {
    const derive = { ...crossed.derive, linearEnergy: "10 ^ trueEnergy" };
    const { features } = await check({ ...crossed, derive, mixture: { holdout: 0.3 } }, settings);
    expect(features.used).toEqual(["energy", "muons"]);
  });

  test("rejects a default feature that determines one label column", async () => {
    const training = { ...crossed.training, data: { ...data, mass: data.group.map((name) => MASSES[name] + 0.5) } };
    await expect(check({ ...crossed, training, mixture: { holdout: 0.3 } }, settings)).rejects.toThrow(/"mass".*leak/);
  });
});

describe("a class of 5 training events", () => {
  const takeRows = (counts) => {
    const rows = Object.entries(counts).flatMap(([name, count]) =>
      [...data.group.keys()].filter((row) => data.group[row] === name).slice(0, count),
    );
    return Object.fromEntries(["group", "energy", "muons"].map((key) => [key, rows.map((row) => data[key][row])]));
  };
  const projectors = ["mlp", "logistic", "brain", "parzen", "knn"];
  const everyProjector = {
    ...Object.fromEntries(projectors.map((projector) => [projector, { projector }])),
    brain: { projector: { use: "brain", epochs: 30 } },
    manyFolds: { projector: { use: "logistic", folds: 20 } },
    bootstrap: "bootstrap-bayes",
  };
  const mixture = { data: { energy: energy.slice(0, 300), muons: muons.slice(0, 300) } };

  test.each([
    { p: 5, He: 5, Fe: 5 },
    { p: 100, He: 100, Fe: 5 },
  ])("gives every projector a result whose errors cover the truth: %j", async (counts) => {
    const training = { data: takeRows(counts), label: "group" };
    const { results } = await run({ training, mixture, estimators: everyProjector }, settings);
    for (const { error, fractions, errors } of results) {
      expect(error).toBeUndefined();
      for (const [index, truth] of [0.1, 0.3, 0.6].entries())
        expect(Math.abs(fractions[index] - truth)).toBeLessThan(4 * errors[index]);
    }
  });

  test("is the limit", async () => {
    const training = { data: takeRows({ p: 100, Fe: 4 }), label: "group" };
    await expect(check({ training, mixture }, settings)).rejects.toThrow(/4 events, and needs at least 5/);
  });
});
