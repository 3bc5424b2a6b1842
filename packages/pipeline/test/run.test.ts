import * as fc from "fast-check";
import { createRandom, Registry, z } from "@mixfit/core";
import { replayBlocks, Spool } from "@mixfit/core/host";
import { describe, expect, test, vi } from "vitest";
import { apply } from "../src/run/apply.ts";
import { check, run, train } from "../src/run/run.ts";
import toys from "./toy-plugin.ts";

const settings = { registry: new Registry([toys]), threads: 1, folder: import.meta.dirname };
const random = createRandom(1);
const drawNormals = (size) => Array.from({ length: size }, random.normal);
const repeatValues = (size, values) => Array.from({ length: size }, (_, row) => values[row % values.length]);
const createLabelledData = (size = 60, overrides = {}) => ({
  x: drawNormals(size),
  y: drawNormals(size),
  kind: repeatValues(size, ["b", "a"]),
  ...overrides,
});
const createPipeline = (overrides = {}) => ({
  training: { data: createLabelledData(), label: "kind" },
  mixture: { data: { x: drawNormals(30), y: drawNormals(30) } },
  estimators: { spy: "spy" },
  ...overrides,
});
const runSpy = async (overrides) => (await run(createPipeline(overrides), settings)).results[0].details;
const joinColumn = (chunks, index = 0) => chunks.flatMap((chunk) => [...chunk.columns[index]]);

describe("cross-fitting", () => {
  const estimators = { one: { projector: "memory", fitter: "echo" } };

  test("no training event is projected by a model that saw it or its group", async () => {
    const x = drawNormals(40).flatMap((value) => [value, value, value]);
    const data = { x, kind: repeatValues(120, ["a", "b"]), shower: x.map(String) };
    const getSeenFlags = async (training) =>
      (await runSpy({ estimators, training })).training.filter((_, i) => i % 2 === 0);
    expect(await getSeenFlags({ data, label: "kind", group: "shower" })).not.toContain(1);
    expect(await getSeenFlags({ data, label: "kind" })).toContain(1);
  });

  test("each fold draws its own numbers, the same on threads for a plugin loaded by path", async () => {
    const input = createPipeline({ estimators, plugins: ["./toy-plugin.ts"] });
    const emptySettings = { ...settings, registry: new Registry() };
    const inline = await run(input, emptySettings);
    expect(new Set(inline.results[0].details.training).size).toBe(1 + 5);
    expect(inline.results[0].details.copies).toEqual([5]);
    expect(await run(input, { ...emptySettings, threads: 3 })).toEqual(inline);
  });

  test("estimators share a training where the resolved options agree", async () => {
    const inner = await toys.projectors[0].load();
    const trainOnce = vi.fn(inner.train);
    const counting = {
      name: "counting",
      projectors: [{ ...toys.projectors[0], name: "counted", load: () => ({ ...inner, train: trainOnce }) }],
    };
    const createEstimator = (projector) => ({ projector, fitter: "echo" });
    const all = {
      a: createEstimator("counted"),
      b: createEstimator({ use: "counted", tag: 0 }),
      c: createEstimator({ use: "counted", tag: 1 }),
    };
    await run(createPipeline({ plugins: [counting], estimators: all }), { ...settings, threads: 2 });
    expect(trainOnce).toHaveBeenCalledTimes(2 * 5);
  });

  test("run is train, then apply, on a model of plain data", async () => {
    const input = createPipeline({ estimators });
    const model = structuredClone(await train(input, settings));
    expect(await apply(model, input.mixture, settings)).toEqual(await run(input, settings));
  });

  test("errors add in quadrature, and intervals stay inside [0, 1]", async () => {
    const [result] = (await run(createPipeline({ estimators, level: 0.382925 }), settings)).results;
    expect(result).toMatchObject({ errors: [0.5, 0.5], errorParts: { mixture: [0.3, 0.3], training: [0.4, 0.4] } });
    expect(result.correlation[0]).toEqual([1, -1]);
    expect(result.intervals[0]).toEqual([0, expect.closeTo(0.5, 5)]);
  });
});

describe("reading", () => {
  test("labels sort by value and then by code unit, and classes keep their written order", async () => {
    const data = createLabelledData(60, { kind: repeatValues(60, ["b", "Z", 10, 9]) });
    const { sample } = await runSpy({ training: { data, label: "kind" } });
    expect(sample.classes).toEqual(["9", "10", "Z", "b"]);
    expect([...sample.labels.subarray(0, 4)]).toEqual([3, 2, 1, 0]);
    const classes = new Map([56, 1].map((mass) => [String(mass), { data: createLabelledData() }]));
    expect((await runSpy({ training: { classes } })).sample.classes).toEqual(["56", "1"]);
  });

  test("default features leave out columns that are not measurements, and say why", async () => {
    const ids = Array.from({ length: 60 }, (_, row) => 100 + 3 * row);
    const extra = {
      id: ids,
      w: repeatValues(60, [1, 2, 3]),
      energy: drawNormals(60),
      note: repeatValues(60, ["u"]),
      skip: drawNormals(60),
      none: repeatValues(60, [null]),
    };
    const mixture = { data: createLabelledData(60, { ...extra, energy: undefined }) };
    delete mixture.data.energy;
    const report = await check(
      createPipeline({
        exclude: ["skip"],
        training: { data: createLabelledData(60, extra), label: "kind", weight: "w" },
        mixture,
      }),
      settings,
    );
    expect(report.features.used).toEqual(["x", "y"]);
    expect(Object.fromEntries(report.features.leftOut.map(({ column, reason }) => [column, reason]))).toEqual({
      kind: "label",
      id: "id",
      w: "weight",
      energy: "not in the mixture",
      note: "constant",
      skip: "excluded",
      none: "empty",
    });
  });

  test("columns match whatever their order, case or padding, and a missing value keeps its event", async () => {
    const { chunks } = await runSpy({ mixture: { data: { " Y": [1, null, 3], X: [4, 5, -999] }, missing: [-999] } });
    expect([joinColumn(chunks, 0), joinColumn(chunks, 1)]).toEqual([
      [4, 5, Number.NaN],
      [1, Number.NaN, 3],
    ]);
  });

  test("`by` gives every event, with its weight, to its own mixture", async () => {
    const sizes = fc.record({ size: fc.integer({ min: 1, max: 30_000 }), groups: fc.integer({ min: 1, max: 12 }) });
    const property = fc.asyncProperty(sizes, async ({ size, groups }) => {
      const x = Array.from({ length: size }, (_, row) => row + 1);
      const data = { x, y: x, w: x.map((value) => 2 * value), run: x.map((value) => (7 * value) % groups) };
      const { results } = await run(createPipeline({ mixture: { data, by: "run", weight: "w" } }), settings);
      expect(results.map(({ group }) => Number(group))).toEqual([...new Set(data.run)].toSorted((a, b) => a - b));
      for (const { group, events, details } of results) {
        const expected = x.filter((_, row) => data.run[row] === Number(group));
        expect(events).toBe(expected.length);
        expect(joinColumn(details.chunks).join()).toBe(expected.join());
        expect(details.chunks.flatMap(({ weights }) => [...weights].map((weight) => weight / 2)).join()).toBe(
          expected.join(),
        );
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 8 });
  });

  test("a spool gives back what it was given, from memory and from its file", async () => {
    const blocks = fc.array(fc.array(fc.float64Array({ maxLength: 20 }), { maxLength: 3 }));
    const property = fc.property(blocks, fc.nat(500), (given, memory) => {
      using spool = new Spool(memory);
      const kept = given.map((arrays) => spool.put(arrays));
      expect(Array.from(replayBlocks(kept), (arrays) => arrays.map((array) => array.slice()))).toEqual(given);
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe("a closure test", () => {
  const size = 1200;
  const kind = repeatValues(size, ["a", "b"]);
  // The sign of x tells an event's class, and its size the event's row.
  const x = kind.map((name, row) => (name === "a" ? 1 : -1) * (row + 1));
  const runClosure = (seed, keys = {}) =>
    runSpy({
      seed,
      features: ["x"],
      training: {
        data: {
          x,
          kind,
          w: kind.map((name, row) => (name === "a" ? 0.001 : 5) * (1 + (row % 3))),
          shower: x.map((_, row) => Math.floor(row / 4)),
        },
        label: "kind",
        ...keys,
      },
      mixture: { holdout: 0.5, fractions: { a: 0.7, b: 0.3 }, events: 200 },
    });

  test("shares no event or group with the training sample", async () => {
    const { sample, chunks } = await runClosure(1, { group: "shower" });
    const getShowers = (values) => new Set([...values].map((value) => Math.floor((Math.abs(value) - 1) / 4)));
    expect(sample.size).toBe(600);
    expect(getShowers(sample.columns[0]).isDisjointFrom(getShowers(joinColumn(chunks)))).toBe(true);
    expect(new Set(joinColumn(chunks)).size).toBe(200);
    expect(chunks[0].groups).toEqual(chunks[0].groups.toSorted());
  });

  test.each([
    [{}, 1],
    [{ weight: "w" }, 7 / 6],
    [{ group: "shower" }, 2],
  ])("has class fractions that fluctuate about the truth as a real mixture's do, with %o", async (keys, inflation) => {
    const squares = [];
    for (let seed = 0; seed < 300; seed++) {
      const [{ columns, weights = columns[0].map(() => 1) }] = (await runClosure(seed, keys)).chunks;
      const fraction =
        weights.filter((_, row) => columns[0][row] > 0).reduce((a, b) => a + b) / weights.reduce((a, b) => a + b);
      squares.push((fraction - 0.7) ** 2);
    }
    const ratio = squares.reduce((a, b) => a + b) / 300 / ((inflation * 0.7 * 0.3) / 200);
    expect(Math.abs(ratio - 1)).toBeLessThan(0.25);
  });
});

describe("refusals", () => {
  const createTraining = (overrides, keys = {}) => ({
    training: { data: createLabelledData(60, overrides), label: "kind", ...keys },
  });
  const repeated = createLabelledData(50_000);

  test.each([
    [{ sed: 1 }, /sed: Unknown key "sed". Did you mean "seed"/],
    [{ level: 95 }, /level: .* such as 0.95/],
    [{ estimators: { a: "spi" } }, /estimators.a: Unknown estimator "spi". Did you mean "spy"/],
    [{ estimators: { a: "echo" } }, /name of a fitter/],
    [
      { estimators: { a: { projector: { use: "memory", tags: 1 }, fitter: "echo" } } },
      /a.projector.tags: .* Did you mean "tag"/,
    ],
    [{ features: ["x", "kind"] }, /"kind" is the label/],
    [{ features: ["x", "yy"] }, /features.1: .* no column "yy". Did you mean "y"/],
    [{ exclude: ["xx"] }, /No input has a column "xx"/],
    [{ plugins: ["./absent.ts"] }, /Cannot load the plugin ".\/absent.ts"/],
    [{ plugins: ["mixfit-plugin-absent"] }, /no such file or package/],
    [{ plugins: [{ ...toys, name: "twin" }] }, /"toys" and "twin" both have the estimator "spy"/],
    [{ mixture: undefined }, /mixture: This key is missing/],
    [{ mixture: { data: { x: [], y: [] } } }, /mixture is empty/],
    [{ mixture: { data: { x: [1, "two"], y: [1, 2] } } }, /x.1: Expected a number, but found the text "two"/],
    [{ mixture: { data: { x: [1, Infinity], y: [1, 2] } } }, /index 1, column "x": the value is infinite/],
    [{ mixture: { data: { x: [1, 2], y: [1] } } }, /1 values, and "x" has 2/],
    [{ mixture: { holdout: 0.3, fractions: { c: 1 } } }, /Unknown class "c"/],
    [{ mixture: { holdout: 0.9 } }, /has 3 events after the holdout/],
    [
      createTraining({ kind: repeatValues(60, ["a", "b"]).with(7, "c") }),
      /class "c" has 1 event, and needs at least 5/,
    ],
    [
      createTraining({ kind: repeatValues(60, ["a", "b"]).with(7, null) }),
      /index 7, column "kind": the value is missing/,
    ],
    [createTraining({ kind: repeatValues(60, ["a"]) }), /only the class "a"/],
    [
      createTraining({ w: repeatValues(60, [1, Number.NaN]) }, { weight: "w" }),
      /index 1, column "w": the weight is missing/,
    ],
    [createTraining({ w: repeatValues(60, [1, -1]) }, { weight: "w" }), /class "a" sum to -30/],
    [createTraining({ run: repeatValues(60, [1, 2, 3]) }, { group: "run" }), /has 3 groups/],
    [createTraining({ y: repeatValues(60, [56, 1]) }), /"y" alone separates the classes/],
    [
      {
        training: { data: repeated, label: "kind" },
        mixture: { data: { x: repeated.x.slice(0, 900), y: repeated.y.slice(0, 900) } },
      },
      /mixture repeats/,
    ],
  ])("invalid input %# is refused with its cause", async (overrides, message) => {
    await expect(run(createPipeline(overrides), settings)).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
  });

  test("a separating column is allowed where `features` lists it", async () => {
    expect(
      (await runSpy({ ...createTraining({ y: repeatValues(60, [56, 1]) }), features: ["y"] })).sample.features,
    ).toEqual(["y"]);
  });

  test.each([2, 30, 300, 3000])("features with %i values repeat by nature, and are not refused", async (values) => {
    const drawIntegers = (size) => Array.from({ length: size }, () => random.integer(values));
    const input = createPipeline({
      training: { data: createLabelledData(4000, { x: drawIntegers(4000), y: drawIntegers(4000) }), label: "kind" },
      mixture: { data: { x: drawIntegers(20_000), y: drawIntegers(20_000) } },
    });
    expect((await check(input, settings)).mixtures).toBe(1);
  });
});

test.each([
  [{ train: () => Promise.reject(new Error("training error")) }, /projector "faulty" failed: training error/],
  [
    { train: () => 0, project: (_, events) => new Float64Array(2 * events.size).fill(Number.NaN) },
    /"faulty" failed: expected finite, .* the posterior NaN/,
  ],
  [{ train: () => 0, project: () => new Float64Array(1) }, /"faulty" failed: expected \d+ posteriors .*, received 1\./],
])("a faulty component is named, and the other results stand (%#)", async (projector, message) => {
  const plugins = [
    { name: "faults", projectors: [{ name: "faulty", description: "", options: z.object({}), load: () => projector }] },
  ];
  const { results } = await run(
    createPipeline({ plugins, estimators: { bad: { projector: "faulty", fitter: "echo" }, good: "spy" } }),
    settings,
  );
  expect(results[0].error.message).toMatch(message);
  expect(results[1].fractions).toEqual([0.5, 0.5]);
});
