import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { apply, createRandom, fit, run, sum, train } from "mixfit";
import { describe, expect, test } from "vitest";
import { createTemporaryDirectory, runCli, runCliJson } from "./support/cli.ts";

const settings = { threads: 1 };
const ASYMPTOTIC = { class: "s", method: "asymptotic" };

const computeDeviance = (count, mean) => 2 * (mean - count + (count > 0 ? count * Math.log(count / mean) : 0));

/** The likelihood ratio statistic for equal proportions in the two rows of a 2 by 2 table. */
function computeTableStatistic(rows) {
  const total = sum(rows.flat());
  return sum(
    rows.flatMap((row) =>
      row.map((count, j) => computeDeviance(count, (sum(row) * (rows[0][j] + rows[1][j])) / total)),
    ),
  );
}

const findMinimum = (compute, low, high) =>
  Math.min(...Array.from({ length: 20_001 }, (_, step) => compute(low + ((high - low) * step) / 20_000)));

/** The signal is all in the first of two bins. */
async function fitCounts(data, background, keys, exact = true) {
  const templates = [
    { name: "s", sumw: [1e6, 0] },
    { name: "b", sumw: background },
  ];
  const { results } = await fit({ data, templates }, { hypothesisTest: ASYMPTOTIC, exact, ...keys }, settings);
  return results[0].hypothesisTest;
}

describe("histograms", () => {
  test("a known background gives the Poisson likelihood ratio", async () => {
    const result = await fitCounts([130, 900], [1, 9], { constrainedYields: { b: { value: 1000, error: 0 } } });
    expect(result).toMatchObject({ class: "s", method: "asymptotic", estimate: expect.closeTo(30, 2) });
    expect(result.significance).toBeCloseTo(Math.sqrt(computeDeviance(130, 100)), 4);
  });

  test("a constrained yield is profiled, beyond pyhf's default bounds too", async () => {
    const { significance } = await fitCounts([400, 100], [1, 1], {
      constrainedYields: { b: { value: 200, error: 10 } },
    });
    const computeCost = (mean, counts) =>
      ((mean - 100) / 5) ** 2 + sum(counts.map((count) => computeDeviance(count, mean)));
    expect(significance ** 2).toBeCloseTo(
      findMinimum((mean) => computeCost(mean, [400, 100]), 100, 200),
      2,
    );
  });

  test("a simulated background counts as a second sample", async () => {
    const { significance } = await fitCounts([30, 970], [6, 494], {}, ["s"]);
    const table = [
      [30, 970],
      [6, 494],
    ];
    expect(significance ** 2).toBeCloseTo(computeTableStatistic(table), 3);
  });

  test("a bin without a simulated background event is not free of background", async () => {
    const { significance } = await fitCounts([5, 995], [0, 500], {}, ["s"]);
    const table = [
      [5, 995],
      [0, 500],
    ];
    expect(significance).toBeCloseTo(Math.sqrt(computeTableStatistic(table)), 1);
  });

  test("the default gives the exact Poisson values at low counts", async () => {
    const keys = { constrainedYields: { b: { value: 10, error: 0 } }, hypothesisTest: { class: "s" } };
    const [empty, excess] = [await fitCounts([0, 9], [1, 9], keys), await fitCounts([4, 9], [1, 9], keys)];
    expect(empty.method).toBe("toys");
    expect(empty.upperLimit.observed / -Math.log(0.05)).toBeCloseTo(1, 1);
    expect(excess.pValue / (1 - Math.exp(-1) * (1 + 1 + 1 / 2 + 1 / 6))).toBeCloseTo(1, 1);
  });

  test("a nuisance parameter and a pair of variations are profiled, and an alternative model is not", async () => {
    const createTemplates = (first) => ({
      templates: [
        { name: "s", sumw: [1e6, 0] },
        { name: "b", sumw: [first, 1000 - first] },
      ],
    });
    const [up, down] = [createTemplates(110), createTemplates(90)];
    const computeCost = (pull) =>
      pull ** 2 + computeDeviance(140, 104 + 10.4 * pull) + computeDeviance(900, 936 - 10.4 * pull);
    for (const keys of [{ nuisances: { tail: { up, down } } }, { variations: { tailUp: up, tailDown: down } }]) {
      const { significance } = await fitCounts([140, 900], [100, 900], keys);
      expect(significance ** 2).toBeCloseTo(findMinimum(computeCost, 0, 5), 3);
    }
    const alternative = await fitCounts([140, 900], [100, 900], {
      variations: { other: { ...up, alternative: true } },
    });
    expect(alternative.significance ** 2).toBeCloseTo(computeCost(0), 3);
  });

  test("a fixed fraction is a yield, and the tested class cannot have one", async () => {
    const templates = [
      { name: "s", sumw: [1, 0, 0] },
      { name: "b", sumw: [1, 4, 0] },
      { name: "c", sumw: [0, 0, 1] },
    ];
    const fitFixed = (fixed) =>
      fit({ data: [130, 400, 470], templates }, { fixed, exact: true, hypothesisTest: ASYMPTOTIC }, settings);
    const { results } = await fitFixed({ b: 0.5 });
    expect(results[0].hypothesisTest.significance ** 2).toBeCloseTo(computeDeviance(130, 100), 3);
    await expect(fitFixed({ s: 0.1 })).rejects.toThrow(/hypothesisTest.class: "fixed" already determines/);
  });
});

/** Unit normal classes 2.5 apart in x, with their exact posteriors. */
function generateEvents(signalCount, backgroundCount, seed) {
  const random = createRandom(seed, "events");
  const kind = Array.from({ length: signalCount + backgroundCount }, (_, row) => (row < signalCount ? "s" : "b"));
  const x = kind.map((name) => random.normal() + (name === "s" ? 2.5 : 0));
  return { kind, x, energy: kind.map((_, row) => row % 2) };
}

const training = generateEvents(1500, 3000, 1);
const mixture = generateEvents(40, 1000, 2);
const SCORES = { use: "scores", columns: { s: "ps", b: "pb" } };

const createPipeline = (keys = {}) => ({
  derive: { ps: "1 / (1 + exp(3.125 - 2.5 * x))", pb: "1 - ps" },
  features: ["x"],
  training: { data: training, label: "kind" },
  mixture: { data: mixture },
  estimators: { exact: { projector: SCORES } },
  hypothesisTest: ASYMPTOTIC,
  ...keys,
});

const runTests = async (keys, ownSettings = settings) =>
  (await run(createPipeline(keys), ownSettings)).results.map(({ hypothesisTest }) => hypothesisTest);

const selectRows = (data, isKept) =>
  Object.fromEntries(Object.entries(data).map(([name, values]) => [name, values.filter((_, row) => isKept(row))]));

function repeatRows(data, count) {
  const columns = { ...data, group: data.x.map((_, row) => row) };
  return Object.fromEntries(
    Object.entries(columns).map(([name, values]) => [name, values.flatMap((value) => Array(count).fill(value))]),
  );
}

describe("events", async () => {
  const [nominal] = await runTests();

  test("the bins keep the sensitivity of the unbinned likelihood", async () => {
    const [result] = await runTests({
      training: { data: generateEvents(5000, 30_000, 3), label: "kind" },
      mixture: undefined,
      constrainedYields: { b: { value: 300, error: 0 } },
      hypothesisTest: { ...ASYMPTOTIC, value: 10 },
    });
    const getDensity = (x) => Math.exp(-0.5 * x * x) / Math.sqrt(2 * Math.PI);
    const points = Array.from({ length: 1500 }, (_, step) => step / 100 - 6);
    const statistic = sum(
      points.map((x) => computeDeviance(300 * getDensity(x) + 10 * getDensity(x - 2.5), 300 * getDensity(x)) / 100),
    );
    expect(result.expectedSignificance / Math.sqrt(statistic)).toBeCloseTo(0.95, 1);
    expect(result.significance).toBeUndefined();
    expect(result.upperLimit.observed).toBeUndefined();
  });

  test("every fitter of a projection gives its test, and an estimator without one says so", async () => {
    const estimators = {
      poisson: { projector: SCORES, fitter: "poisson" },
      count: { projector: SCORES, fitter: "count" },
      constant: "constant",
    };
    const { results } = await run(createPipeline({ estimators }), settings);
    expect(results.map(({ hypothesisTest }) => hypothesisTest)).toEqual([nominal, nominal, undefined]);
    expect(results[2].warnings.at(-1).code).toBe("no-binned-likelihood");
  });

  test("a common weight scales the limits alone", async () => {
    const [result] = await runTests({ mixture: { data: { ...mixture, w: mixture.x.map(() => 0.25) }, weight: "w" } });
    expect(result.significance).toBeCloseTo(nominal.significance, 4);
    expect(result.upperLimit.observed / nominal.upperLimit.observed).toBeCloseTo(0.25, 3);
  });

  test("copies in a group count once", async () => {
    const [result] = await runTests({ mixture: { data: repeatRows(mixture, 3), group: "group" } });
    expect(result.significance).toBeCloseTo(nominal.significance, 4);
    expect(result.upperLimit.observed / nominal.upperLimit.observed).toBeCloseTo(3, 2);
    const [trained] = await runTests({ training: { data: repeatRows(training, 3), label: "kind", group: "group" } });
    expect(trained.significance / nominal.significance).toBeCloseTo(1, 1);
  });

  test("each slice and each value of by has its own test", async () => {
    const [odd] = await runTests({ cuts: "energy == 1" });
    const bySlice = await runTests({ slices: { by: "energy", edges: [0, 0.5, 1] } });
    expect(bySlice[1].significance).toBeCloseTo(odd.significance, 6);
    const [alone] = await runTests({ mixture: { data: selectRows(mixture, (row) => row % 2 === 1) } });
    expect((await runTests({ mixture: { data: mixture, by: "energy" } }))[1]).toEqual(alone);
  });

  test("combined slices test the total yield", async () => {
    const [first, second] = await runTests({
      slices: { by: "energy", edges: [0, 0.5, 1] },
      hypothesisTest: { ...ASYMPTOTIC, combineSlices: true },
    });
    expect(second).toEqual(first);
    expect(first.combineSlices).toBe(true);
    expect(Math.abs(first.upperLimit.observed / nominal.upperLimit.observed - 1)).toBeLessThan(0.1);
  });

  const tail = { weight: "1 + 0.5 * tail * (x > 2)", classes: "b" };
  const weighted = (factor) => ({
    data: { ...training, w: training.x.map((x, row) => (x > 2 && row >= 1500 ? factor : 1)) },
    weight: "w",
  });

  test("a systematic in the background's tail lowers the significance, however it is declared", async () => {
    const [profiled, propagated] = await runTests({
      nuisances: { tail },
      estimators: { score: { projector: SCORES }, count: { projector: SCORES, fitter: "count" } },
    });
    const [varied, ...others] = await runTests({ variations: { tailUp: weighted(1.5), tailDown: weighted(0.5) } });
    const [flat] = await runTests({ nuisances: { tail: { ...tail, prior: "flat" } } });
    expect(profiled.significance).toBeLessThan(nominal.significance - 0.5);
    expect(flat.significance).toBeLessThan(profiled.significance);
    for (const result of [propagated, varied]) expect(result.significance).toBeCloseTo(profiled.significance, 1);
    expect(others).toEqual([undefined, undefined]);
  });

  test("apply gives run's test, unless the model lacks its variations", async () => {
    const pipeline = createPipeline({ variations: { tail: weighted(1.5) } });
    const { results } = await apply(await train(pipeline, settings), { data: mixture }, settings);
    expect(results).toEqual((await run(pipeline, settings)).results);
    const model = await train({ ...pipeline, hypothesisTest: undefined }, settings);
    await expect(
      apply({ ...model, inferenceOptions: { hypothesisTest: ASYMPTOTIC } }, { data: mixture }, settings),
    ).rejects.toThrow(/Train it again with "hypothesisTest"/);
  });

  test("toys give the same numbers on any number of threads", async () => {
    const keys = { hypothesisTest: { class: "s", toys: 100 } };
    const [result] = await runTests(keys);
    expect(result.method).toBe("toys");
    expect(await runTests(keys, { threads: 2 })).toEqual([result]);
  });

  test("an exported workspace gives the same test", async () => {
    const workspaces = [];
    const keys = { nuisances: { tail }, constrainedYields: { b: { value: 1000, error: 50 } } };
    const [result] = await runTests(keys, { ...settings, onWorkspace: (workspace) => void workspaces.push(workspace) });
    const { results } = await fit(JSON.parse(JSON.stringify(workspaces[0])), { hypothesisTest: {} }, settings);
    expect(results[0].hypothesisTest.significance).toBeCloseTo(result.significance, 4);
    expect(results[0].hypothesisTest.upperLimit.observed).toBeCloseTo(result.upperLimit.observed, 1);
  });
});

test("the command exports a workspace that has the fit's yields", () => {
  const templates = [
    { name: "s", sumw: [10, 50, 200] },
    { name: "b", sumw: [400, 100, 20] },
  ];
  const directory = createTemporaryDirectory({ "h.json": JSON.stringify({ data: [500, 160, 90], templates }) });
  const [{ yields }] = runCliJson(directory, "fit", "h.json", "--export-workspace", "w.json").results;
  const [{ parameters }] = runCliJson(directory, "fit", "w.json").results;
  for (const [k, name] of ["s", "b"].entries())
    expect(parameters.find((own) => own.name === `yield of ${name}`).value).toBeCloseTo(yields[k], 1);

  const before = readFileSync(join(directory, "h.json"));
  expect(runCli(directory, "fit", "h.json", "--export-workspace", "h.json").status).toBe(2);
  expect(readFileSync(join(directory, "h.json"))).toEqual(before);
  expect(readdirSync(directory).toSorted()).toEqual(["h.json", "w.json"]);
});
