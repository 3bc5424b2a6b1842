import { createContext, Pool } from "@mixfit/core/host";
import { computeNormalCdf, computeNormalQuantile, findRoot } from "@mixfit/numeric";
import { describe, expect, test } from "vitest";
import { computeAsymptoticCls } from "../src/hypothesis/asymptotic.ts";
import { buildWorkspaceModel, createWorkspaceObjective, testWorkspace } from "../src/histfactory/index.ts";
import { testHypothesis } from "../src/index.ts";
import { addObjectives, createNormalTerm } from "../src/objective/terms.ts";
import { createTotalTerm, getYieldName, toYieldObjective } from "../src/objective/yields.ts";
import {
  context,
  createBandMatcher,
  createCountingWorkspace,
  createNormfactor,
  createRelativeMatcher,
  createSample,
  createWorkspace,
} from "./workspaces.ts";

const BAND = [-2, -1, 0, 1, 2];

const runTest = (workspace, options = {}) => testWorkspace(buildWorkspaceModel(workspace), options, context);

const listCodes = ({ warnings }) => warnings.map(({ code }) => code);

const setRange = (low, high) => [{ name: "mu", bounds: [[low, high]] }];

/** The CLs limit for a normal estimate that lies `sigmas` standard errors above 0. */
const computeNormalLimit = (sigmas) => sigmas - computeNormalQuantile(0.05 * computeNormalCdf(sigmas));

function sumPoisson(from, to, mean) {
  let [term, total] = [Math.exp(-mean), 0];
  for (let count = 0; count <= to; term *= mean / ++count) if (count >= from) total += term;
  return total;
}

const computeExactCls = (count, background, signal) =>
  sumPoisson(0, count, background + signal) / sumPoisson(0, count, background);

function computeExactLimits(observed, background) {
  const counts = BAND.map((sigmas) =>
    [...Array(100).keys()].find((count) => sumPoisson(0, count, background) >= computeNormalCdf(sigmas)),
  );
  return [observed, ...counts].map((count) =>
    findRoot((signal) => computeExactCls(count, background, signal) - 0.05, 0, 100, 1e-9),
  );
}

describe("the asymptotic formulae", () => {
  const createNormalObjective = (value, error) =>
    createNormalTerm([{ kind: "real", name: "mu", initial: 0 }], ([mu]) => ({ value: mu, gradient: [1] }), {
      value,
      error,
    });

  test.each([
    [1e-9, 1.5],
    [1, -3],
    [1, 0.5],
    [3e6, 12],
    [3e6, -40],
  ])("are exact for a normal estimate with error %d at %dσ", async (error, sigmas) => {
    const objective = createNormalObjective(sigmas * error, error);
    const observed = sigmas < -30 ? -Math.log(0.05) / 40.06 : computeNormalLimit(sigmas);
    for (const [method, simulate] of [
      ["asymptotic", objective.simulate.bind(objective)],
      ["wald", undefined],
    ]) {
      const result = await testHypothesis(
        { objective: { ...objective, simulate }, parameter: "mu" },
        { value: 2 * error },
        context,
      );
      expect(result).toMatchObject({
        method,
        significance: expect.closeTo(Math.max(0, sigmas), 6),
        pValue: createRelativeMatcher(computeNormalCdf(-Math.max(0, sigmas)), 1e-6),
        expectedSignificance: expect.closeTo(2, 6),
        upperLimit: createBandMatcher(
          [observed, ...BAND.map(computeNormalLimit)].map((limit) => limit * error),
          1e-3,
        ),
      });
    }
  });

  test("never give 0 / 0", () => {
    expect(computeAsymptoticCls(200, 1)).toEqual(createRelativeMatcher((Math.exp(-100) * 99.5) / 100.5, 1e-4));
    expect([computeAsymptoticCls(0, 0), computeAsymptoticCls(2, 0), computeAsymptoticCls(Infinity, Infinity)]).toEqual([
      1,
      Math.exp(-1),
      0,
    ]);
  });

  test("give the significance of a count far beyond 10σ", async () => {
    const { significance, pValue } = await runTest(createCountingWorkspace(100, 400, 100));
    expect(significance).toBeCloseTo(Math.sqrt(2 * (400 * Math.log(4) - 300)), 6);
    expect(pValue).toEqual(createRelativeMatcher(computeNormalCdf(-significance!), 1e-9));
    expect(pValue).toBeGreaterThan(0);
  });

  test("give a scan that crosses 1 − level at the limits", async () => {
    const { scan, upperLimit } = await runTest(createCountingWorkspace(100, 105, 10), { level: 0.9 });
    for (const { value, observed, expected } of scan) {
      expect(observed < 0.1).toBe(value > upperLimit.observed);
      expect(expected.map((cls) => cls < 0.1)).toEqual(upperLimit.expected.map((limit) => value > limit));
    }
    expect(scan.at(-1).value).toBeGreaterThan(upperLimit.expected[4]);
  });

  test("find the same limits whatever the parameter's bounds", async () => {
    const [wide, narrow, negative] = await Promise.all(
      [setRange(0, 100), setRange(0.5, 2), setRange(-50, 100)].map((range) =>
        runTest(createCountingWorkspace(100, 90, 1, range)),
      ),
    );
    const matcher = createBandMatcher([wide.upperLimit.observed, ...wide.upperLimit.expected], 1e-3);
    expect([narrow.upperLimit, negative.upperLimit]).toEqual([matcher, matcher]);
    expect([wide, narrow].map(listCodes)).toEqual([[], ["limit-beyond-bound"]]);
    expect(listCodes(await runTest(createCountingWorkspace(100, 150)))).toContain("estimate-beyond-bound");
  });

  test("give infinite limits where a free background absorbs the signal, or there is no signal", async () => {
    const free = createWorkspace(
      [createSample("signal", [1], createNormfactor()), createSample("background", [9], createNormfactor("k"))],
      [10],
      [{ name: "k", bounds: [[-1e9, 10]] }],
    );
    for (const workspace of [free, createCountingWorkspace(10, 10, 0)]) {
      const result = await runTest(workspace, { value: 1 });
      expect(result.upperLimit).toEqual({ observed: Infinity, expected: BAND.map(() => Infinity) });
      expect([result.cls.observed, listCodes(result)]).toEqual([expect.closeTo(1, 3), ["no-upper-limit"]]);
    }
  });

  test("give an infinite significance for events without background", async () => {
    const result = await runTest(createCountingWorkspace(0, 2));
    expect([result.significance, result.pValue, listCodes(result)]).toEqual([Infinity, 0, ["infinite-significance"]]);
  });
});

describe("an objective of yields", () => {
  const classes = ["signal", "first", "second"];
  /** The multinomial term of counts that are labelled without error, except that signal looks like `first`. */
  const createFractionTerm = (fixed, count, total) => ({
    parameters: [{ kind: "simplex", name: "fractions", classes, fixed }],
    evaluate([signal, first, second]) {
      const [joint, rest] = [signal + first, total - count];
      const [slope, curvature] = [(-2 * count) / joint, (2 * count) / joint ** 2];
      return {
        value: -2 * count * Math.log((joint * total) / count) - 2 * rest * Math.log((second * total) / rest),
        gradient: [slope, slope, (-2 * rest) / second],
        hessian: [
          [curvature, curvature, 0],
          [curvature, curvature, 0],
          [0, 0, (2 * rest) / second ** 2],
        ],
      };
    },
    simulate: ([signal, first]) => createFractionTerm(fixed, total * (signal + first), total),
  });

  test.each([0, 2, -1.5])("of millions, with a fixed fraction, has the binomial limits at %dσ", async (sigmas) => {
    const total = 4e7;
    const error = Math.sqrt(total * 0.25 * 0.75);
    const inner = addObjectives([
      createFractionTerm([undefined, 0.25], total / 4 + sigmas * error, total),
      createTotalTerm(classes, { weight: total, variance: total }),
    ]);
    const { objective } = toYieldObjective(inner);
    expect(objective.equalities).toHaveLength(1);
    for (const simulate of [objective.simulate.bind(objective), undefined]) {
      const result = await testHypothesis(
        { objective: { ...objective, simulate }, parameter: getYieldName("signal") },
        { method: "auto" },
        context,
      );
      expect(result.significance).toBeCloseTo(Math.max(0, sigmas), 2);
      expect(result.upperLimit).toEqual(
        createBandMatcher(
          [sigmas, ...BAND].map((own) => error * computeNormalLimit(own)),
          2e-3,
        ),
      );
    }
  });
});

test("a blind test needs no observations, and expects what data at the background would", async () => {
  const background = createSample("background", [50, 20], { name: "shape", type: "shapesys", data: [5, 4] });
  const workspace = createWorkspace([createSample("signal", [5, 10], createNormfactor()), background], [50, 20]);
  const model = buildWorkspaceModel({ ...workspace, observations: undefined }, { blind: true });
  const [blind, observed] = [await testWorkspace(model, { value: 1 }, context), await runTest(workspace, { value: 1 })];
  for (const key of ["cls", "upperLimit"])
    expect(blind[key]).toEqual({ expected: observed[key].expected.map((value) => createRelativeMatcher(value, 1e-3)) });
  expect(blind).not.toHaveProperty("significance");

  const objective = { ...createWorkspaceObjective(model), evaluate: () => expect.unreachable("The data were read.") };
  const toys = await testHypothesis(
    { objective, parameter: "mu", isBlind: true },
    { method: "toys", toys: 500 },
    context,
  );
  expect(toys.upperLimit.expected[2]).toEqual(createRelativeMatcher(blind.upperLimit.expected[2], 0.15));
});

describe("toys", () => {
  test.each([
    [0, 0],
    [0.5, 3],
    [3, 0],
    [3, 20],
    [8, 12],
  ])("match the Poisson sums for a background of %d and %d events", async (background, observed) => {
    const result = await runTest(createCountingWorkspace(background, observed, 1, setRange(0, 50)), {
      method: "toys",
      toys: 4000,
      value: observed + 3,
    });
    expect(result.upperLimit).toEqual(createBandMatcher(computeExactLimits(observed, background), 0.04));
    expect(result.cls.observed).toEqual(
      createRelativeMatcher(computeExactCls(observed, background, observed + 3), 0.1),
    );
    expect(result.pValue).toEqual(createRelativeMatcher(sumPoisson(observed, 100, background), 0.15));
    expect(result.warnings).toEqual([]);
  });

  const runUnweighted = (background, observed, toys) =>
    testHypothesis(
      {
        objective: createWorkspaceObjective(buildWorkspaceModel(createCountingWorkspace(background, observed, 10))),
        parameter: "mu",
      },
      { method: "toys", toys },
      context,
    );

  test("without reweighting match them too", async () => {
    const result = await runUnweighted(0.5, 3, 4000);
    expect(result.upperLimit).toEqual(
      createBandMatcher(
        computeExactLimits(3, 0.5).map((limit) => limit / 10),
        0.06,
      ),
    );
    expect(result.pValue).toEqual(createRelativeMatcher(sumPoisson(3, 100, 0.5), 0.15));
  });

  test("that cannot resolve a p-value give the asymptotic one, and their own bound", async () => {
    const { significance, warnings } = await runUnweighted(3, 20, 200);
    expect(significance).toBeCloseTo(Math.sqrt(2 * (20 * Math.log(20 / 3) - 17)), 5);
    expect(warnings).toEqual([{ code: "unresolved-tail", message: expect.stringContaining("below 0.0040") }]);
  });

  test("with a nuisance parameter approach the asymptotic formulae at high counts", async () => {
    const background = createSample("background", [1000], { name: "shape", type: "shapesys", data: [30] });
    const workspace = createWorkspace([createSample("signal", [100], createNormfactor()), background], [1180]);
    const [toys, { significance, upperLimit }] = [
      await runTest(workspace, { method: "toys", toys: 4000 }),
      await runTest(workspace),
    ];
    expect(toys.significance).toEqual(createRelativeMatcher(significance, 0.02));
    expect(toys.upperLimit).toEqual(createBandMatcher([upperLimit.observed, ...upperLimit.expected], 0.06));
  });

  test("give the same numbers on any number of threads, and others for another seed", async () => {
    // From 64 parameters, the toys of a batch share a factored Hessian.
    const fill = (value) => Array(70).fill(value);
    const background = createSample("background", fill(2), { name: "stat", type: "staterror", data: fill(0.5) });
    const model = buildWorkspaceModel(
      createWorkspace([createSample("signal", fill(0.2), createNormfactor()), background], fill(2.2)),
    );
    const run = (settings) => testWorkspace(model, { method: "toys", toys: 100 }, createContext(settings));
    await using pool = new Pool(3);
    const inline = await run({ seed: 1 });
    expect(await run({ seed: 1, pool })).toEqual(inline);
    expect((await run({ seed: 2 })).upperLimit).not.toEqual(inline.upperLimit);
  });

  test("are refused for an objective without `simulate`", async () => {
    const objective = {
      ...createWorkspaceObjective(buildWorkspaceModel(createCountingWorkspace(3, 3))),
      simulate: undefined,
    };
    await expect(testHypothesis({ objective, parameter: "mu" }, { method: "toys" }, context)).rejects.toThrow(
      /hypothesisTest.method: Toys need/,
    );
  });
});

describe("the automatic method", () => {
  const run = (signal, background) =>
    runTest(
      createWorkspace(
        [createSample("signal", signal, createNormfactor()), createSample("background", background)],
        background,
      ),
      { method: "auto", toys: 100 },
    );

  test.each([
    [[1], [24], "toys", 24],
    [[1], [26], "asymptotic", 26],
    [Array(100).fill(1), Array(100).fill(0.5), "asymptotic", 50],
    [[5, 1], [2, 1e6], "toys", 2],
    [[1e-4, 100], [0.01, 1e4], "asymptotic", 1e4],
  ])("counts the background that drives the test (%#)", async (signal, background, method, count) => {
    expect(await run(signal, background)).toMatchObject({ method, effectiveCount: createRelativeMatcher(count, 0.01) });
  });

  test("switches where the asymptotic limit comes within 5% of the exact one", async () => {
    const computeShortfall = async (count) =>
      1 -
      (await runTest(createCountingWorkspace(count, count))).upperLimit.observed / computeExactLimits(count, count)[0];
    expect(await computeShortfall(25)).toBeLessThan(0.05);
    expect(await computeShortfall(10)).toBeGreaterThan(0.05);
  });
});
