import { check, createRandom, features, run, sum } from "mixfit";
import { describe, expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli } from "./support/cli.ts";
import { settings, estimators, generateEvents, getEqualFraction } from "./support/analysis.ts";
import { computeMean } from "./support/statistics.ts";

const createPipeline = (overrides = {}) => ({
  training: { data: generateEvents(6000, getEqualFraction, 1), label: "kind" },
  mixture: { data: generateEvents(4000, () => 0.3, 2) },
  estimators,
  ...overrides,
});

describe("derived columns and cuts", () => {
  test("give exactly the result of columns and rows that were prepared by hand", async () => {
    const base = createPipeline();
    const prepareByHand = ({ x, y, energy, kind }) => {
      const columns = {
        z: x.map((value, row) => value - Math.floor(energy[row])),
        w: energy.map((value) => 10 ** -value),
        g: y.map((value) => Math.floor(300 * value)),
        kind,
      };
      return Object.fromEntries(
        Object.entries(columns).map(([name, values]) => [name, values.filter((_, row) => Math.abs(y[row]) < 1)]),
      );
    };
    const keys = { label: "kind", weight: "w", group: "g" };
    const derived = await run(
      {
        ...base,
        features: ["z"],
        derive: { step: "floor(energy)", z: "x - step", w: "10 ^ -energy", g: "floor(300 * y)" },
        cuts: ["-1 < y < 1"],
        training: { ...base.training, ...keys },
      },
      settings,
    );
    const byHand = await run(
      {
        estimators,
        features: ["z"],
        training: { data: prepareByHand(base.training.data), ...keys },
        mixture: { data: prepareByHand(base.mixture.data) },
      },
      settings,
    );
    expect(derived.results).toEqual(byHand.results);
    expect(derived.selection.mixture).toMatchObject({ events: 4000, kept: byHand.results[0].events });
  });

  test("a missing value leaves a cut undecided, and its event is kept and counted", async () => {
    const data = { x: [1, 2, 3, 4], y: [null, 5, 0, null], energy: [1, 1, 1, 9] };
    const { selection } = await check(createPipeline({ mixture: { data }, cuts: ["y < 3", "energy < 2"] }), settings);
    expect(selection.mixture).toEqual({ events: 4, outside: 0, unplaced: 0, cut: 2, kept: 2, undecided: 1 });
  });

  test.each([
    [{ derive: { z: "log10(enrgy)" } }, /derive.z: .*no column "enrgy". Did you mean "energy"/],
    [{ derive: { z: "lg10(x)" } }, /derive.z: Unknown function "lg10". Did you mean "log10"/],
    [{ cuts: ["x + 1"] }, /cuts.0: A cut must be a condition/],
    [{ cuts: ["x > 100"] }, /has 0 events after the cuts/],
    [{ slices: { by: "energy", edges: [0, 2, 3] } }, /0 events in the slice energy in \[2, 3]/],
    [{ slices: { by: "energy", edges: [1, 0] } }, /edges: Each edge must be above/],
    [{ variations: { up: { weight: "w" } } }, /variations.up.weight: .*no column "w"/],
  ])("invalid input %# is refused with its cause", async (overrides, message) => {
    await expect(run(createPipeline(overrides), settings)).rejects.toThrow(message);
  });
});

describe("common pitfalls in input files", () => {
  const estimateFirstClass = async (overrides) => {
    const [{ fractions, errors }] = (await run(createPipeline(overrides), settings)).results;
    return [fractions[0], errors[0]];
  };
  const repeatRows = (data, times) =>
    Object.fromEntries(
      Object.entries(data).map(([name, values]) => [name, values.flatMap((value) => Array(times).fill(value))]),
    );

  test("a sentinel that one sample declares is missing in the other too", async () => {
    const insertMissing = (data, missingValue) => ({
      ...data,
      x: data.x.map((value, row) => (row % 4 === 0 ? missingValue : value)),
    });
    const { training, mixture } = createPipeline();
    const createSamples = (missingValue, keys = {}) => ({
      training: { data: insertMissing(training.data, missingValue), label: "kind", ...keys },
      mixture: { data: insertMissing(mixture.data, missingValue) },
    });
    expect(await estimateFirstClass(createSamples(-999, { missing: [-999] }))).toEqual(
      await estimateFirstClass(createSamples(null)),
    );
  });

  test("copies of training events count once", async () => {
    const data = generateEvents(300, getEqualFraction, 1);
    const [, once] = await estimateFirstClass({ training: { data, label: "kind" } });
    const [, tenTimes] = await estimateFirstClass({ training: { data: repeatRows(data, 10), label: "kind" } });
    expect(Math.abs(tenTimes / once - 1)).toBeLessThan(0.15);
    await expect(
      estimateFirstClass({ training: { data: repeatRows(data, 2), label: "kind" }, mixture: { data } }),
    ).rejects.toThrow(/mixture repeats/);
  });

  test("clustered mixture events count once, with `group`", async () => {
    const data = { ...generateEvents(500, () => 0.3, 2), jet: Array.from({ length: 500 }, (_, row) => row) };
    const [, once] = await estimateFirstClass({ mixture: { data } });
    const [, grouped] = await estimateFirstClass({ mixture: { data: repeatRows(data, 4), group: "jet" } });
    expect(Math.abs(grouped / once - 1)).toBeLessThan(0.05);
    await expect(
      estimateFirstClass({ mixture: { data: { ...data, jet: data.jet.map((row) => row % 7) }, group: "jet" } }),
    ).rejects.toThrow(/not adjacent/);
  });

  test("counters that repeat or were shuffled are no features, and a sorted count still is", async () => {
    const data = generateEvents(6000, getEqualFraction, 1);
    const rows = data.x.map((_, row) => row);
    const overrides = {
      pair: rows.map((row) => row >> 1),
      mc_id: rows.map((row) => (row * 77) % 6007),
      "Unnamed: 0": rows.toReversed(),
      pdg_id: rows.map((row) => row % 7),
      hits: rows.map((row) => Math.floor(Math.sqrt(row))),
    };
    const report = await check({ training: { data: { ...data, ...overrides }, label: "kind" } }, settings);
    expect(report.features.used).toEqual(["x", "y", "energy", "pdg_id", "hits"]);
  });

  test.each(["mlp", "parzen"])("neither the labels' spelling nor a feature's unit matters to %s", async (projector) => {
    const [training, mixture] = [generateEvents(1000, getEqualFraction, 1), generateEvents(1000, () => 0.3, 2)];
    const estimateWith = (names, unit) => {
      const transformColumns = ({ x, energy, kind }) => ({
        x: x.map((value) => value * unit),
        energy,
        kind: kind.map((name) => names[Number(name === "proton")]),
      });
      return estimateFirstClass({
        estimators: { one: { projector } },
        training: { data: transformColumns(training), label: "kind" },
        mixture: { data: transformColumns(mixture) },
      });
    };
    const [fraction, error] = await estimateWith([0, 1], 1);
    expect(await estimateWith([1, 2], 1)).toEqual([fraction, error]);
    expect(await estimateWith(["a", "b"], 1)).toEqual([fraction, error]);
    for (const unit of [20, 1e9])
      expect(Math.abs((await estimateWith([0, 1], unit))[0] - fraction)).toBeLessThan(0.05 * error);
  });

  test("4 and 4.0 are one class", async () => {
    const data = generateEvents(400, getEqualFraction, 1);
    const kind = data.kind.map((name, row) => (name === "iron" ? "4" : "1") + (row < 200 ? "" : ".0"));
    expect((await check({ training: { data: { ...data, kind }, label: "kind" } }, settings)).classes).toEqual([
      "1",
      "4",
    ]);
  });

  test("a column cannot be changed in one sample alone, or be empty in one alone", async () => {
    const { x, y } = generateEvents(100, getEqualFraction, 3);
    await expect(estimateFirstClass({ derive: { y: "y * energy" }, mixture: { data: { x, y } } })).rejects.toThrow(
      /derive.y: .*no column "energy"/,
    );
    await expect(estimateFirstClass({ mixture: { data: { x, y: y.map(() => null) } } })).rejects.toThrow(
      /"y" is empty throughout the mixture/,
    );
  });
});

describe("slices", () => {
  const slices = { by: "energy", edges: [0.2, 1, 2] };
  const mixture = { data: generateEvents(8000, (energy) => (energy < 1 ? 0.2 : 0.7), 3) };

  test("each gives the result of a cut on its interval, and events outside are counted", async () => {
    const { results, selection } = await run(createPipeline({ features: ["x"], slices, mixture }), settings);
    const cut = await run(createPipeline({ features: ["x"], cuts: ["1 <= energy"], mixture }), settings);
    expect(results[1]).toEqual({ ...cut.results[0], slice: "energy in [1, 2]", sliceRange: [1, 2] });
    for (const [index, truth] of [0.2, 0.7].entries())
      expect(Math.abs(results[index].fractions[0] - truth)).toBeLessThan(3 * results[index].errors[0]);
    expect(selection.mixture.outside).toBe(mixture.data.energy.filter((value) => value < 0.2).length);
  });

  test("`by` on a column that training has too suggests them", async () => {
    const { results } = await run(
      createPipeline({ derive: { step: "floor(energy)" }, mixture: { ...mixture, by: "step" } }),
      settings,
    );
    expect(results.map(({ group, warnings }) => [group, warnings[0].code])).toEqual([
      ["0", "by-in-training"],
      ["1", "by-in-training"],
    ]);
  });
});

describe("variations", () => {
  test("shift the result as the templates say, and add in quadrature", async () => {
    const base = createPipeline({ features: ["x"], cuts: ["energy < 1"] });
    const { data } = base.training;
    const shiftEvents = (step) => ({ data: { ...data, x: data.x.map((value) => value + step) } });
    const variations = {
      same: { weight: "two" },
      left: shiftEvents(-0.1),
      other: { data: generateEvents(9000, getEqualFraction, 7, 3) },
    };
    const [nominal, same, left, other] = (await run({ ...base, derive: { two: 2 }, variations }, settings)).results;

    expect(nominal.fractions).toEqual((await run(base, settings)).results[0].fractions);
    expect(same.shift[0]).toBeCloseTo(0, 6);
    // Matching means would give 0.1 / 2, and the optimal observable gives a little less.
    expect(left.shift[0]).toBeGreaterThan(0.03);
    expect(left.shift[0]).toBeLessThan(0.05);
    expect([other.variation, other.shift[0] < -0.03, other.goodnessOfFit.pValue < 0.001]).toEqual([
      "other",
      true,
      true,
    ]);
    expect(nominal.systematicErrors[0]).toBeCloseTo(Math.hypot(left.shift[0], other.shift[0]), 6);
  });

  test("shift a method that has no templates too", async () => {
    const fitters = Object.fromEntries(
      ["score", "em", "count"].map((fitter) => [fitter, { projector: "logistic", fitter }]),
    );
    const { results } = await run(
      createPipeline({
        training: { data: generateEvents(1500, getEqualFraction, 1), label: "kind" },
        mixture: { data: generateEvents(500, () => 0.3, 2) },
        estimators: fitters,
        derive: { up: "exp(x / 10)" },
        variations: { tilted: { weight: "up" } },
      }),
      settings,
    );
    const [score, em, count] = results.filter(({ variation }) => variation).map(({ shift }) => shift[0]);
    expect(score).toBeLessThan(-0.03);
    expect(Math.abs(em / score - 1)).toBeLessThan(0.2);
    // Counting responds less to any change, that of the true fractions included.
    expect(Math.abs(count / score - 0.7)).toBeLessThan(0.25);
  });

  test("that shift nothing give a warning, and no systematic error of 0", async () => {
    const [nominal] = (
      await run(createPipeline({ derive: { one: 1 }, variations: { same: { weight: "one" } } }), settings)
    ).results;
    expect(nominal.systematicErrors).toBeUndefined();
    expect(nominal.warnings.map(({ code }) => code)).toEqual(["variations-unseen"]);
  });

  test("slightly changed events are projected by the models that were trained without them", async () => {
    const random = createRandom(1);
    const addNoiseColumns = (data) => ({
      ...data,
      ...Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`n${i}`, data.x.map(random.normal)])),
    });
    const data = addNoiseColumns(generateEvents(300, getEqualFraction, 1));
    const input = {
      training: { data, label: "kind" },
      mixture: { data: addNoiseColumns(generateEvents(2000, () => 0.1, 2)) },
      estimators: { overtrained: { projector: { use: "mlp", hidden: [64], epochs: 300 } } },
      variations: { nudged: { data: { ...data, x: data.x.map((value) => value + 1e-5) } } },
    };
    expect(Math.abs((await run(input, settings)).results[1].shift[0])).toBeLessThan(1e-3);
  });
});

test("features are ranked by information, and the forecast matches a real fit", async () => {
  const input = createPipeline({ derive: { step: "floor(energy)" }, features: ["y", "step", "x"] });
  const { ranking, subsets } = await features(
    { ...input, mixture: undefined },
    { events: 4000, fractions: { iron: 0.3, proton: 0.7 } },
    settings,
  );
  expect(ranking.map(({ name }) => name)).toEqual(["x", "step", "y"]);
  expect(ranking[2].alone).toBeGreaterThan(0.2);
  const [{ errors }] = (await run(input, settings)).results;
  expect(Math.abs(subsets[2].errors[0] / errors[0] - 1)).toBeLessThan(0.05);
});

test("sWeights sum to the yields, and unfold a variable that is not in the fit", async () => {
  const data = generateEvents(20_000, () => 0.3, 5);
  const hidden = data.kind.map((name) => (name === "iron" ? 10 : 4));
  const columns = new Map();
  const collectEvents = ({ numbers }) =>
    numbers.forEach((values, name) => columns.set(name, [...(columns.get(name) ?? []), ...values]));
  // A poor, uncalibrated score must not bias them.
  const poor = {
    derive: { score: "1 / (1 + exp(4 - 5 * x))" },
    estimators: { poor: { projector: { use: "scores", columns: { iron: "score" } } } },
  };
  const [{ fractions }] = (
    await run(
      createPipeline({
        ...poor,
        training: { data: generateEvents(40_000, getEqualFraction, 6), label: "kind" },
        mixture: { data },
      }),
      {
        ...settings,
        onEvents: collectEvents,
      },
    )
  ).results;

  const [iron, proton] = [columns.get("sweight_iron"), columns.get("sweight_proton")];
  expect(computeMean(iron)).toBeCloseTo(fractions[0], 10);
  expect(Math.max(...iron.map((weight, row) => Math.abs(weight + proton[row] - 1)))).toBeLessThan(1e-9);
  expect(Math.abs(sum(iron.map((weight, row) => weight * hidden[row])) / sum(iron) - 10)).toBeLessThan(0.35);
  const score = 1 / (1 + Math.exp(4 - 5 * data.x[0]));
  expect(columns.get("posterior_iron")[0]).toBeCloseTo(
    (fractions[0] * score) / (fractions[0] * score + fractions[1] * (1 - score)),
    1,
  );
});

describe("through the command line", () => {
  test("fit reads a table of bins as it does JSON, and asks where a column may be the axis", () => {
    const rows = [
      [0, 1, 520, 600, 0.2, 0.0002],
      [1, 2, 300, 300, 0.3, 0.0003],
      [2, 3, 180, 100, 0.5, 0.0005],
    ];
    const getColumn = (index) => rows.map((row) => row[index]);
    const directory = createTemporaryDirectory({
      "h.json": JSON.stringify({
        data: getColumn(2),
        templates: [
          { name: "A", sumw: getColumn(3) },
          { name: "B", sumw: getColumn(4), sumw2: getColumn(5) },
        ],
      }),
      "h.csv": formatCsv([["bin_low", "bin_high", "Data", "A", "B", "B_sumw2"], ...rows]),
      "unclear.csv": formatCsv([["mass", "bin_high", "n", "A", "B", "B_sumw2"], ...rows]),
    });
    const { results } = runCliJson(directory, "fit", "h.json");
    expect(results[0].fractions[0]).toBeCloseTo(0.8, 4);
    expect(runCliJson(directory, "fit", "h.csv").results).toEqual(results);
    expect(runCli(directory, "fit", "unclear.csv", "--data", "n").stderr).toMatch(/"mass" .* may be the bins' axis/);
    expect(runCliJson(directory, "fit", "unclear.csv", "--data", "n", "--templates", "A,B").results).toEqual(results);
  });
});
