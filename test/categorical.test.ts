import { join } from "node:path";
import { apply, check, createRandom, features, loadModel, run, saveModel, study, train, z } from "mixfit";
import { describe, expect, test } from "vitest";
import { estimators, settings } from "./support/analysis.ts";
import { createTemporaryDirectory } from "./support/cli.ts";

const COLOURS = ["red", "green", "blue"];
const PROBABILITIES = { a: [0.7, 0.2, 0.1], b: [0.1, 0.3, 0.6] };

/** Only `colour` separates the classes. */
function generateEvents(size, fraction, seed) {
  const random = createRandom(seed, "categorical");
  const kind = Array.from({ length: size }, () => (random.uniform() < fraction ? "a" : "b"));
  const colour = kind.map((name) => COLOURS[random.pick(PROBABILITIES[name])]);
  return { x: kind.map(random.normal), colour, kind };
}

const data = generateEvents(2000, 0.5, 1);
const { kind: _kind, ...observed } = generateEvents(1000, 0.25, 2);
const pipeline = { training: { data, label: "kind" }, mixture: { data: observed }, estimators };

/** The Cramér-Rao bound for exact templates: 1 / √(n Σ (a − b)² / (f a + (1 − f) b)). */
const MIN_ERROR =
  (1000 *
    PROBABILITIES.a.reduce(
      (total, a, i) => total + (a - PROBABILITIES.b[i]) ** 2 / (0.25 * a + 0.75 * PROBABILITIES.b[i]),
      0,
    )) **
  -0.5;

function expectTruth({ fractions, errors }) {
  expect(Math.abs(fractions[0] - 0.25)).toBeLessThan(3.5 * errors[0]);
  expect(errors[0]).toBeGreaterThan(0.9 * MIN_ERROR);
  expect(errors[0]).toBeLessThan(1.8 * MIN_ERROR);
}

/** `pipeline` with more columns, each a function of a row's index and label. The mixture's rows all count as "b". */
function addColumns(columns, mixtureColumns = columns) {
  const evaluate = (functions, labels) =>
    Object.fromEntries(Object.entries(functions).map(([name, getValue]) => [name, labels.map(getValue)]));
  return {
    ...pipeline,
    training: { data: { ...data, ...evaluate(columns, data.kind) }, label: "kind" },
    mixture: {
      data: {
        ...observed,
        ...evaluate(
          mixtureColumns,
          observed.x.map(() => "b"),
        ),
      },
    },
  };
}

describe("a text column", () => {
  test.each([
    { projector: { use: "mlp", hidden: [4], epochs: 10 } },
    { projector: "logistic" },
    { projector: { use: "brain", epochs: 3 } },
    { projector: "parzen" },
    { projector: "knn" },
    { use: "bootstrap-bayes", replicas: 20 },
  ])("is a default feature of %j", async (estimator) => {
    const { results, provenance } = await run({ ...pipeline, estimators: { estimator } }, settings);
    expect(provenance.features.used).toEqual(["x", "colour"]);
    expectTruth(results[0]);
  });

  test("is one-hot encoded for a projector and an estimator that take only numbers", async () => {
    const seen = new Set();
    const getRed = ({ features: names, columns }) => {
      seen.add(names.join());
      return columns[names.indexOf("colour=red")];
    };
    const common = { description: "A test", options: z.object({}) };
    const projector = {
      train: (sample) => getRed(sample).length,
      project: (_, events) =>
        Float64Array.from([...getRed(events)].flatMap((red) => (red ? [0.9, 0.1] : [0.25, 0.75]))),
    };
    const estimator = {
      train: (sample) => getRed(sample).length,
      estimate(_, mixture) {
        const red = [...mixture].flatMap((chunk) => [...getRed(chunk)]).filter(Boolean).length / mixture.size;
        return { fractions: [red, 1 - red] };
      },
    };
    const plugin = {
      name: "numbers",
      projectors: [{ ...common, name: "red", load: () => projector }],
      estimators: [{ ...common, name: "count", load: () => estimator }],
    };
    const { results } = await run(
      { ...pipeline, plugins: [plugin], estimators: { red: { projector: "red" }, count: "count" } },
      settings,
    );
    expect([...seen]).toEqual(["x,colour=red,colour=blue,colour=green,colour=(other)"]);
    expectTruth(results[0]);
    expect(results[1].fractions[0]).toBeCloseTo(observed.colour.filter((value) => value === "red").length / 1000, 12);
  });

  test("has its dictionary saved, which ignores case, padding and the order of the mixture's rows", async () => {
    const file = join(createTemporaryDirectory(), "model.mixfit");
    await saveModel(await train(pipeline, settings), file);
    const colour = observed.colour.map((value) => ` ${value.toUpperCase()}`).toReversed();
    const applied = await apply(loadModel(file), { data: { colour, x: observed.x.toReversed() } }, settings);
    expect(applied.results[0].fractions[0]).toBeCloseTo((await run(pipeline, settings)).results[0].fractions[0], 6);
  });

  test("keeps events with rare, unseen or missing values, and warns if many are unseen", async () => {
    const model = await train(pipeline, settings);
    const replaceEvery = async (step, value) => {
      const colour = observed.colour.map((own, row) => (row % step === 0 ? value : own));
      return (await apply(model, { data: { ...observed, colour } }, settings)).results[0];
    };
    for (const value of ["violet", null]) {
      const result = await replaceEvery(100, value);
      expect(result).toMatchObject({ events: 1000, warnings: [] });
      expectTruth(result);
    }
    expect((await replaceEvery(5, "violet")).warnings.map(({ code }) => code)).toContain("unseen-categories");
    await expect(replaceEvery(1, "violet")).rejects.toThrow(/"colour" has a value that is rare or absent/);
  });

  test("is left out, with the reason, if it holds ids, leaks the label, or is not shared", async () => {
    const columns = {
      uuid: (_, row) => `e${row}`,
      firstName: (_, row) => `n${row % 100}`,
      particle: (label, row) => (label === "a" ? `a${row % 3}` : null),
      source: () => "simulation",
      period: (_, row) => `mc${row % 2}`,
    };
    const report = await check(addColumns(columns, { ...columns, period: () => "2026" }), settings);
    expect(report.features.used).toEqual(["x", "colour"]);
    expect(Object.fromEntries(report.features.leftOut.map(({ column, reason }) => [column, reason]))).toEqual({
      kind: "label",
      uuid: "names or ids",
      firstName: "names or ids",
      particle: "determines the label",
      source: "constant",
      period: "other values in the mixture",
    });
  });

  test("of ids in a large table is left out, and is an error where the mixture has numbers", async () => {
    const large = generateEvents(50_000, 0.5, 3);
    const training = { data: { ...large, tag: large.kind.map((_, row) => `e${row}`) }, label: "kind" };
    const checkWith = (tag) => check({ training, mixture: { data: { ...observed, tag } } }, settings);
    const report = await checkWith(observed.x.map(String));
    expect(report.features.leftOut).toContainEqual({ column: "tag", reason: "names or ids" });
    await expect(checkWith(observed.x)).rejects.toThrow(/Expected a number, but found the text "e0"/);
  });

  test("with many values is kept if they depend on the class", async () => {
    const district = (label, row) => `d${(row % 60) + (label === "a" ? 20 : 0)}`;
    expect((await check(addColumns({ district }), settings)).features.used).toContain("district");
  });

  test("may be the only feature, and its repeated values are not taken for duplicates", async () => {
    const [result] = (await run({ ...pipeline, features: ["colour"] }, settings)).results;
    expect(result.warnings).toEqual([]);
    expectTruth(result);
  });

  test("that tags the copies of an event does not hide them", async () => {
    const repeat = (values) => [...values.slice(0, 500), ...values.slice(0, 500)];
    const copy = Array.from({ length: 1000 }, (_, row) => (row < 500 ? "original" : "flipped"));
    const doubled = { x: repeat(data.x), colour: repeat(data.colour), kind: repeat(data.kind), copy };
    const closure = { training: { data: doubled, label: "kind" }, mixture: { holdout: 0.3 }, estimators };
    expect((await run(closure, settings)).results[0].warnings.map(({ code }) => code)).toContain("copied-events");
  });

  test("has the nominal dictionary in a variation and under a nuisance parameter", async () => {
    const reversed = Object.fromEntries(Object.entries(data).map(([name, values]) => [name, values.toReversed()]));
    const varied = await run({ ...pipeline, variations: { reversed: { data: reversed } } }, settings);
    expect(varied.results[1].fractions[0]).toBeCloseTo(varied.results[0].fractions[0], 6);
    const [profiled] = (
      await run({ ...pipeline, nuisances: { shift: { transform: { x: "x + 0.1 * shift" } } } }, settings)
    ).results;
    expectTruth(profiled);
  });

  test("is ranked as one feature, plotted by name, and studied", async () => {
    expect((await features(pipeline, {}, settings)).ranking.map(({ name }) => name)).toEqual(["colour", "x"]);
    const [{ details }] = (await run(pipeline, { ...settings, plots: true })).results;
    const { axis, data: counts } = details.features.find((stack) => stack.axis.title === "colour");
    expect(counts[axis.categories.indexOf("green")]).toBe(observed.colour.filter((value) => value === "green").length);
    const protocol = { use: "uniform", mixtures: 10, events: 300 };
    const keys = {
      data: pipeline.training,
      repeats: 1,
      protocol,
      estimators: { ...estimators, blind: { projector: "logistic", features: ["x"] } },
    };
    const summary = await study(keys, { ...settings, out: createTemporaryDirectory() });
    const [fast, blind] = summary.cells[0].estimators.map(({ absoluteError }) => absoluteError.mean);
    expect(fast).toBeLessThan(0.08);
    expect(blind).toBeGreaterThan(0.15);
  });
});

test("`categorical` makes numeric codes categories", async () => {
  const toCodes = ({ colour, ...rest }) => ({
    ...rest,
    pdg: colour.map((value) => ({ red: 13, green: 211, blue: 11 })[value]),
  });
  const coded = { training: { data: toCodes(data), label: "kind" }, mixture: { data: toCodes(observed) }, estimators };
  const [{ results }, expected] = [
    await run({ ...coded, categorical: ["pdg"] }, settings),
    await run(pipeline, settings),
  ];
  expect(results[0].fractions).toEqual(expected.results[0].fractions);
});

test("an estimator's own features give the result of a pipeline with those features", async () => {
  const own = { ...estimators, own: { projector: "logistic", features: ["colour"] } };
  const document = await run({ ...pipeline, features: ["x"], estimators: own }, settings);
  const expected = await run({ ...pipeline, features: ["colour"] }, settings);
  expect(document.results[1].fractions).toEqual(expected.results[0].fractions);
  expect(document.results[0].errors[0]).toBeGreaterThan(5 * MIN_ERROR);
  expect(document.provenance.pipeline.estimators.own.features).toEqual(["colour"]);
  await expect(check({ ...pipeline, estimators: { own: { features: ["kind"] } } }, settings)).rejects.toThrow(
    /is the label/,
  );
});
