import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { apply, createRandom, loadModel, run, saveModel, study, studyReport, train, z } from "mixfit";
import { describe, expect, test } from "vitest";
import { createTemporaryDirectory, formatCsv, ROOT } from "./support/cli.ts";
import { computeMean } from "./support/statistics.ts";
import { parseTrials, readTrials } from "./support/study.ts";

/** `x` is normal about twice the label, and `row` counts from `firstRow`. */
function createEvents(size, seed, firstRow = 0) {
  const random = createRandom(seed);
  const label = Array.from({ length: size }, (_, row) => row % 3);
  return { label, x: label.map((value) => random.normal() + 2 * value), row: label.map((_, row) => firstRow + row) };
}

const data = { data: createEvents(600, 1), label: "label" };
const linear = { projector: "logistic" };

async function runStudy(input, files = {}) {
  const directory = createTemporaryDirectory(files);
  const out = join(directory, "out");
  const summary = await study(
    { data, features: ["x"], repeats: 1, estimators: { linear }, ...input },
    { out, folder: directory, threads: 1 },
  );
  const readOutput = (name) => readFileSync(join(out, name), "utf8");
  return { summary, out, readOutput, rows: parseTrials(readTrials(out, ".")) };
}

/** A plugin whose estimator records the column `row` of what it sees, and counts the classes by it. */
function createSpy() {
  const seen = { trainings: [], mixtures: [], groups: [] };
  const estimator = {
    train: ({ columns }) => void seen.trainings.push([...columns[0]]),
    estimate(_model, mixture, { bias }) {
      const [{ columns, groups }] = mixture;
      const rows = [...columns[0]];
      seen.mixtures.push(rows);
      seen.groups.push(groups && [...groups]);
      return {
        fractions: [0, 1, 2].map(
          (label) => (1 - bias) * computeMean(rows.map((row) => Number(row % 3 === label))) + bias / 3,
        ),
      };
    },
  };
  const definition = {
    name: "spy",
    description: "",
    options: z.object({ bias: z.number().default(0) }),
    load: () => estimator,
  };
  return {
    seen,
    keys: { plugins: [{ name: "spies", estimators: [definition] }], features: ["row"], estimators: { spy: "spy" } },
  };
}

describe("sampling", () => {
  test("with replacement, a mixture may outnumber the test sample, and draws its events evenly", async () => {
    const { seen, keys } = createSpy();
    const { rows } = await runStudy({
      ...keys,
      protocol: { use: "natural", mixtures: 10, events: 3000, replacement: true },
    });
    expect(rows.every(({ events }) => events === "3000")).toBe(true);
    const counts = Map.groupBy(seen.mixtures.flat(), (row) => row);
    expect(counts.size).toBe(300);
    expect(new Set(counts.keys()).isDisjointFrom(new Set(seen.trainings[0]))).toBe(true);
    // Poisson counts with the mean 100.
    expect(computeMean([...counts.values()].map(({ length }) => (length - 100) ** 2)) / 100).toBeCloseTo(1, 0.3);
  });

  test("a group that is drawn twice is two groups", async () => {
    const { seen, keys } = createSpy();
    const grouped = { ...data, data: { ...data.data, pair: data.data.row.map((row) => row % 300) }, group: "pair" };
    await runStudy({ ...keys, data: grouped, protocol: { mixtures: 1, events: 1000, replacement: true } });
    expect(seen.groups[0]).toEqual(Array.from({ length: 1000 }, (_, row) => row >> 1));
  });

  test("exact counts are the fractions rounded, and `events: test` is the test sample's size", async () => {
    const protocol = { endMargin: 0.05, mixtures: 50, events: "test", replacement: true, counts: "exact" };
    const { rows, summary } = await runStudy({ ...createSpy().keys, holdout: 0.3, protocol });
    expect(summary.cells[0].protocol.events).toBe(180);
    expect(rows.filter((row) => row.events !== "180" || Math.abs(row.realised - row.truth) > 1 / 180)).toEqual([]);
    expect(Math.min(...rows.filter((row) => row.class !== "1").map(({ truth }) => truth))).toBeGreaterThan(0.05);
  });

  test("with a test sample, every event trains and mixtures come from that sample alone", async () => {
    const { seen, keys } = createSpy();
    await runStudy({
      ...keys,
      data: { ...data, test: { data: createEvents(300, 2, 3000) } },
      protocol: { mixtures: 5, events: 50 },
    });
    expect(seen.trainings[0]).toHaveLength(600);
    expect(Math.min(...seen.mixtures.flat())).toBeGreaterThanOrEqual(3000);
    await expect(runStudy({ data: { ...data, test: { data: data.data } } })).rejects.toThrow(
      /data.test: The test sample repeats/,
    );
  });

  test("each mixture has its own draw of the nuisance parameters, unless that is switched off", async () => {
    // The spy sees whole numbers plus a hundredth of the parameter.
    const listDraws = async (drawNuisances) => {
      const { seen, keys } = createSpy();
      const nuisances = { shift: { transform: { row: "row + 0.01 * shift" } } };
      await runStudy({ ...keys, nuisances, protocol: { mixtures: 100, events: 5, drawNuisances } });
      const nominalRows = new Set(seen.trainings[0]);
      expect(seen.mixtures.flat().filter((row) => nominalRows.has(Math.round(row)))).toEqual([]);
      return seen.mixtures.map(([row]) => 100 * (row - Math.round(row)));
    };
    expect(computeMean((await listDraws(undefined)).map((value) => value ** 2))).toBeCloseTo(1, 0.3);
    expect(new Set(await listDraws(false))).toEqual(new Set([0]));
  });

  test("a class with 5 training events is enough", async () => {
    const { summary } = await runStudy({
      data: { data: createEvents(30, 3), label: "label" },
      protocol: { mixtures: 5, events: 100, replacement: true },
    });
    expect(summary.cells[0].estimators[0]).toMatchObject({ trials: 5, failed: 0 });
  });

  test("protocols and measures come from plugins, with their options", async () => {
    const createPlugin = (getFractions) => ({
      name: "extras",
      protocols: [
        {
          name: "one-class",
          description: "",
          options: z.object({ weight: z.number() }),
          load: () => ({
            createPopulations: ({ weight }) => ({
              pointCount: 3,
              getFractions: (index) => getFractions(index, weight),
            }),
          }),
        },
      ],
      measures: [
        {
          name: "largest",
          description: "",
          options: z.object({ scale: z.number() }),
          isHigherBetter: true,
          load: () => ({ compute: ({ fractions }, { scale }) => scale * Math.max(...fractions) }),
        },
      ],
    });
    const { keys } = createSpy();
    const runWith = (getFractions) =>
      runStudy({
        ...keys,
        plugins: [...keys.plugins, createPlugin(getFractions)],
        protocol: { use: "one-class", weight: 7, mixtures: 2, events: 20 },
        measures: [{ use: "largest", scale: 3 }],
        estimators: { flat: { use: "spy", bias: 1 }, spy: "spy" },
      });
    const { summary } = await runWith((index, weight) => [0, 0, 0].with(index % 3, weight));
    expect(summary.cells[0].estimators).toMatchObject([
      { name: "spy", trials: 6, measures: { largest: { mean: 3 } } },
      { name: "flat", measures: { largest: { mean: 1 } } },
    ]);
    await expect(runWith(() => [1, -1])).rejects.toThrow(
      /protocol: The protocol "one-class" failed: .* 3 non-negative/,
    );
  });
});

describe("pre-drawn samples in LeQua's layout", () => {
  const random = createRandom(4);
  const drawRow = (label) => [random.normal() + 3 * label, random.normal(), random.normal()];
  const truths = Array.from({ length: 52 }, (_, id) => [id / 60, 1 - id / 60]);
  const formatTruths = (rows) => formatCsv([["id", 0, 1], ...rows]);
  const truthRows = truths.map((truth, id) => [id, ...truth]).toReversed();
  const files = {
    "training.txt": formatCsv([
      ["label", 0, 1, 2],
      ...Array.from({ length: 400 }, (_, row) => [row % 2, ...drawRow(row % 2)]),
    ]),
    "truth.csv": formatTruths(truthRows),
    ...Object.fromEntries(
      truths.map((_, id) => [
        `${id}.txt`,
        formatCsv([[0, 1, 2], ...Array.from({ length: 60 }, (__, row) => drawRow(Number(row >= id)))]),
      ]),
    ),
  };
  const createInput = (samples) => ({
    features: undefined,
    data: { file: "training.txt", label: "label", samples },
    estimators: { "../linear": linear },
  });
  const samples = { file: "[0-9]*.txt", fractions: "truth.csv" };

  test("are matched to their fractions by id, and give a file of predictions", async () => {
    const { summary, out, readOutput } = await runStudy(createInput(samples), files);
    expect(readdirSync(join(out, "predictions"))).toEqual(["data.___linear.1.txt"]);
    const text = readOutput("predictions/data.___linear.1.txt");
    const [header, ...rows] = text
      .trimEnd()
      .split("\n")
      .map((line) => line.split(","));
    expect(header).toEqual(["id", "0", "1"]);
    expect(rows.map(([id]) => Number(id))).toEqual([...truths.keys()]);
    const error = computeMean(rows.map(([id, fraction]) => Math.abs(fraction - truths[id][0])));
    expect(error).toBeLessThan(0.04);
    expect(summary.cells[0].estimators[0].absoluteError.mean).toBeCloseTo(error, 12);

    const blind = await runStudy(createInput(samples.file), files);
    expect(blind.readOutput("predictions/data.___linear.1.txt")).toBe(text);
    expect(blind.summary.cells[0].estimators[0]).toMatchObject({
      failed: 0,
      absoluteError: undefined,
      coverage: undefined,
    });
  });

  test.each([
    [truthRows.slice(1), /data.samples.fractions: truth.csv has no row with the id "51"/],
    [[...truthRows, [52, 0, 1]], /line 54: no sample file has the id "52"/],
    [[truthRows[0], ...truthRows], /line 3: the id "51" occurs twice/],
    [truthRows.with(0, [51, 85, 15]), /line 2: .* must be non-negative and sum to 1/],
  ])("invalid fractions %# are refused", async (rows, message) => {
    await expect(runStudy(createInput(samples), { ...files, "truth.csv": formatTruths(rows) })).rejects.toThrow(
      message,
    );
  });
});

describe("selection", () => {
  const protocol = { mixtures: 10, events: 100 };

  test("in a study sees only training events, and the winner is trained on all of them", async () => {
    const { seen, keys } = createSpy();
    const estimators = { tuned: { use: "spy", select: { sweep: { bias: [0.5, 0, 1] }, protocol } } };
    const { summary, readOutput } = await runStudy({ ...keys, estimators, protocol: { mixtures: 4, events: 50 } });
    const [first, , , final] = seen.trainings.map((rows) => new Set(rows));
    const [validation, tested] = [seen.mixtures.slice(0, 30), seen.mixtures.slice(30)].map(
      (rows) => new Set(rows.flat()),
    );
    expect([first.size, final.size]).toEqual([180, 300]);
    expect(
      validation.union(first).isSubsetOf(final) && validation.isDisjointFrom(first) && tested.isDisjointFrom(final),
    ).toBe(true);
    expect(summary.cells[0].estimators[0].absoluteError.mean).toBeCloseTo(0, 12);
    expect(readOutput("study.txt")).toContain('"tuned" selected bias = 0 in 1 repeat.');
  });

  test("in a run gives the winner's result, also with variations and from a saved model", async () => {
    const mixture = { data: createEvents(300, 5) };
    const pipeline = {
      training: data,
      features: ["x"],
      mixture,
      variations: { other: { data: createEvents(600, 6) } },
    };
    const select = { candidates: [{ fitter: "count" }, { fitter: "score" }], measure: "earthMoverScore", protocol };
    const tuned = { ...pipeline, estimators: { fit: { ...linear, select } } };
    const { results, modelSelections } = await run(tuned, { threads: 1 });
    expect(modelSelections).toMatchObject([{ estimator: "fit", measure: "earthMoverScore", selectedIndex: 1 }]);
    expect(results).toEqual((await run({ ...pipeline, estimators: { fit: linear } }, { threads: 1 })).results);
    const file = join(createTemporaryDirectory(), "tuned.mixfit");
    await saveModel(await train(tuned, { threads: 1 }), file);
    const applied = await apply(loadModel(file), mixture, { threads: 1 });
    expect(applied.modelSelections).toEqual(modelSelections);
    expect(applied.results[0].fractions).toEqual(results[0].fractions);
  });

  test.each([
    [{}, /estimators.tuned.select: Give the options/],
    [{ sweep: { "projector.penalti": [1] } }, /projector.penalti: Unknown key .*"penalty"/],
    [{ sweep: { fitter: ["score"] }, measure: "absolute" }, /select.measure: Unknown measure/],
  ])("invalid input %# is refused", async (select, message) => {
    await expect(runStudy({ estimators: { tuned: { ...linear, select } } })).rejects.toThrow(message);
  });
});

test("across data sets, estimators are ranked and tested, and their names stay text", async () => {
  const names = ["[a]", "*b", "c|d", "e--f", "g", "h", "i", "j"];
  const { summary, readOutput } = await runStudy({
    ...createSpy().keys,
    data: Object.fromEntries(names.map((name, seed) => [name, { ...data, data: createEvents(90, seed) }])),
    protocol: { mixtures: 3, events: 20, replacement: true },
    measures: ["earthMoverScore", "squaredError", "intervalScore"],
    estimators: { flat: { use: "spy", bias: 1 }, "<b>&_": "spy", same: "spy" },
  });
  for (const { estimators, comparisons } of summary.rankings.slice(0, 2)) {
    expect(estimators.map(({ name, averageRank }) => [name, averageRank])).toEqual([
      ["<b>&_", 1.5],
      ["same", 1.5],
      ["flat", 3],
    ]);
    // Eight equal signs have the probability 2 / 2⁸, and there are three pairs.
    expect(comparisons.map(({ adjustedPValue }) => adjustedPValue)).toEqual([1, 3 / 128, 3 / 128]);
  }
  expect(summary.rankings[2].estimators).toEqual([]);
  expect(readOutput("study.txt")).toMatch(
    /average rank +1.50 +1.50 +3.00\n +"<b>&_" is not distinguishable from "same"/,
  );
  expect(readOutput("study.md")).toMatch(/\| data set \| \\<b\\>\\&\\_ \|[^]*\| c\\\|d \|/);
  expect(readOutput("study.tex")).toMatch(
    /& \\textless{}b\\textgreater{}\\&\\_ &[^]*\n +{\[}a\] &.*\n +{\*}b &.*\n.*\n +e-{}-f &/,
  );
  expect(readOutput("report.html")).not.toContain("<b>&_");
});

test("resampled errors can be switched off, and the features that were left out are named", async () => {
  const input = {
    data: { ...data, data: { label: data.data.label, x: data.data.x, id: data.data.row } },
    features: undefined,
    protocol: { mixtures: 1, events: 50 },
    estimators: { linear, count: { ...linear, fitter: "count" } },
  };
  const [slow, fast] = [await runStudy(input), await runStudy({ ...input, resampledErrors: false })];
  expect(fast.rows.map(({ fraction }) => fraction)).toEqual(slow.rows.map(({ fraction }) => fraction));
  expect(fast.rows.map(({ error }) => error)).toEqual(
    slow.rows.map(({ estimator, error }) => (estimator === "count" ? "" : error)),
  );
  expect(fast.readOutput("study.txt")).toMatch(/Features left out: id \(/);
});

test("classOrder and categorical features reach a study and its test sample", async () => {
  const addColour = ({ label }, seed) => {
    const random = createRandom(seed);
    return {
      label,
      colour: label.map((value) => ["red", "green", "blue"][random.uniform() < 0.8 ? value : random.integer(3)]),
    };
  };
  const { summary } = await runStudy({
    data: {
      data: addColour(data.data, 1),
      label: "label",
      test: { data: addColour({ label: data.data.label.toReversed() }, 2) },
    },
    features: ["colour"],
    classOrder: [2, 0, 1],
    protocol: { mixtures: 10, events: 150 },
  });
  expect(summary.cells[0].classes).toEqual(["2", "0", "1"]);
  expect(summary.cells[0].estimators[0].absoluteError.mean).toBeLessThan(0.05);
});

test("a stored summary with measures, selections and rankings can be shown", async () => {
  const { html } = await studyReport(
    JSON.parse(readFileSync(join(ROOT, "test/fixtures/study-1-rankings.json"), "utf8")),
  );
  for (const text of ["Mean intervalScore (rank) on 2 data sets", "projector.penalty = 10 in 2 repeats"])
    expect(html).toContain(text);
});
