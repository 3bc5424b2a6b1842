// How often background alone gives an excess of 2σ or 3σ, and how often an upper limit misses the true yield.
// usage: node bench/calibration/hypothesis-tests.ts [TRAININGS] [MIXTURES a training] [PATTERN of the scenarios' names] [PROJECTOR]
// PROJECTOR is "default", a projector's name, or "exact" for the true posteriors.
import type { Band, HypothesisTestResult } from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import { testHypothesis } from "@mixfit/inference";
import { buildWorkspaceModel, createWorkspaceObjective } from "@mixfit/inference/histfactory";
import { apply, createRandom, type MixtureInput, type Model, type PipelineInput, type Random, train } from "mixfit";

/** Unit normal classes in two features. The signal is `distance` along x from the first background, and a second lies midway. */
export interface TestScenario {
  readonly distance: number;
  /** For each class. */
  readonly trainingEventCount: number;
  /** The expected events of each background class in a mixture. */
  readonly backgroundYields: readonly number[];
  /** That of the signal, where there is one: about twice the median expected limit, where CLs covers least. */
  readonly signalYield: number;
  /** Both samples are drawn off centre along x by this much, and weighted back. */
  readonly tilt?: number;
  /** Each event comes as this many near copies, which are one group. */
  readonly groupSize?: number;
  /** All classes move along x by 0.1 times a unit normal parameter, which the pipeline declares in this way. */
  readonly systematic?: "nuisance" | "variations";
  /** The relative error of `constrainedYields`. */
  readonly yieldError?: number;
}

export interface TestMeasures {
  /** Of the mixtures without signal. */
  readonly twoSigmaRate: number;
  readonly threeSigmaRate: number;
  /** Of the 95% limits, for mixtures with signal. */
  readonly coverage: number;
}

const BASE = { distance: 3, trainingEventCount: 2000, backgroundYields: [500], signalYield: 12 };

export const TEST_SCENARIOS: Readonly<Record<string, TestScenario>> = {
  "small training": { ...BASE, trainingEventCount: 200, signalYield: 20 },
  "large training": { ...BASE, trainingEventCount: 5000 },
  "low counts": { ...BASE, backgroundYields: [50], signalYield: 6 },
  "weak separation": { ...BASE, distance: 1, signalYield: 90 },
  "wide separation": { ...BASE, distance: 6, trainingEventCount: 500, signalYield: 6 },
  "three classes": { ...BASE, trainingEventCount: 1000, backgroundYields: [350, 150], signalYield: 40 },
  weights: { ...BASE, tilt: -0.5, signalYield: 45 },
  groups: { ...BASE, groupSize: 3, signalYield: 36 },
  "constrained yield": { ...BASE, distance: 1, yieldError: 0.05, signalYield: 80 },
  nuisance: { ...BASE, distance: 1.5, systematic: "nuisance", signalYield: 55 },
  variations: { ...BASE, distance: 1.5, systematic: "variations", signalYield: 55 },
};

const SIGNAL_MIXTURE_RATIO = 0.1;
const SHIFT_WIDTH = 0.1;
const MIDDLE_CLASS_OFFSET = 0.5;
/** Toys take long, so the asymptotic formulae decide the tests that are further than this from a threshold. */
const MIN_RETESTED_SIGNIFICANCE = 1.8;
const RETESTED_CLS = [0.01, 0.12];
/** A twentieth of the default, which adds some scatter to each p-value. */
const TOY_COUNT = 100;

type Table = Record<"x" | "y" | "w" | "group" | "kind" | "toy" | "p0" | "p1" | "p2", number[]>;

const createTable = (): Table => ({ x: [], y: [], w: [], group: [], kind: [], toy: [], p0: [], p1: [], p2: [] });

/** Class 0 is the signal. */
function addEvents(
  table: Table,
  scenario: TestScenario,
  counts: readonly number[],
  shift: number,
  toy: number,
  random: Random,
): void {
  const { distance, tilt = 0, groupSize = 1 } = scenario;
  const columns = Object.values(table);
  const means = counts.map((_, k) => [distance * [1, 0, 0.5][k], k === 2 ? MIDDLE_CLASS_OFFSET : 0]);
  for (const [kind, count] of counts.entries()) {
    for (let index = 0; index < count; index++) {
      const [offset, y, group] = [random.normal() + tilt, random.normal() + means[kind][1], table.x.length];
      for (let copy = 0; copy < groupSize; copy++) {
        const x = offset + means[kind][0] + shift + (groupSize > 1 ? 0.1 * random.normal() : 0);
        const [p0, p1, p2 = 0] = means.map((mean) => Math.exp(-0.5 * ((x - mean[0]) ** 2 + (y - mean[1]) ** 2)));
        const row = [x, y, Math.exp(tilt * (tilt / 2 - offset)), group, kind, toy, p0, p1, p2];
        for (let column = 0; column < row.length; column++) columns[column].push(row[column]);
      }
    }
  }
}

const getColumnKeys = ({ tilt, groupSize }: TestScenario): { weight?: string; group?: string } => ({
  ...(tilt && { weight: "w" }),
  ...(groupSize && { group: "group" }),
});

function buildPipeline(scenario: TestScenario, projector: string, seed: number): PipelineInput {
  const random = createRandom(seed, "training", JSON.stringify(scenario));
  const { trainingEventCount, backgroundYields, groupSize = 1, systematic, yieldError } = scenario;
  const counts = [0, ...backgroundYields].map(() => Math.round(trainingEventCount / groupSize));
  const drawSample = (shift: number): { data: Table } => {
    const data = createTable();
    addEvents(data, scenario, counts, shift, 0, random);
    return { data };
  };
  const columns = Object.fromEntries(counts.map((_, k) => [k, `p${k}`]));
  // Only a trained projector follows a transformed feature.
  const choice =
    projector !== "exact" ? projector : systematic === "nuisance" ? "logistic" : { use: "scores", columns };
  const [value] = backgroundYields;
  return {
    seed,
    features: ["x", "y"],
    training: { ...drawSample(0), label: "kind", ...getColumnKeys(scenario) },
    ...(choice !== "default" && { estimators: { tested: { projector: choice } } }),
    ...(systematic === "nuisance" && { nuisances: { shift: { transform: { x: `x + ${SHIFT_WIDTH} * shift` } } } }),
    ...(systematic === "variations" && {
      variations: { shiftUp: drawSample(SHIFT_WIDTH), shiftDown: drawSample(-SHIFT_WIDTH) },
    }),
    ...(yieldError && { constrainedYields: { 1: { value, error: yieldError * value } } }),
    hypothesisTest: { class: "0" },
  };
}

/** Each mixture has a stream of its own, so that it can be drawn again. */
function drawMixtures(
  scenario: TestScenario,
  seed: number,
  signalYield: number,
  toys: readonly number[],
): MixtureInput {
  const { backgroundYields, groupSize = 1, systematic, yieldError = 0 } = scenario;
  const data = createTable();
  for (const toy of toys) {
    const random = createRandom(seed, "mixture", JSON.stringify(scenario), signalYield, toy);
    const yields = [signalYield, ...backgroundYields.map((value) => value * (1 + yieldError * random.normal()))];
    const counts = yields.map((value) => (value > 0 ? random.poisson(value / groupSize) : 0));
    addEvents(data, scenario, counts, systematic ? SHIFT_WIDTH * random.normal() : 0, toy, random);
  }
  return { data, by: "toy", ...getColumnKeys(scenario) };
}

const setTest = (model: Model, hypothesisTest: Model["inferenceOptions"]["hypothesisTest"]): Model => ({
  ...model,
  inferenceOptions: { ...model.inferenceOptions, hypothesisTest },
});

/** The default test's significance, from the exported workspaces, so that no time goes to limits. */
async function computeSignificances(model: Model, mixtures: MixtureInput): Promise<number[]> {
  const workspaces: unknown[] = [];
  await apply(setTest(model, undefined), mixtures, { threads: 1, onWorkspace: (own) => void workspaces.push(own) });
  return await Array.fromAsync(workspaces, async (workspace, toy) => {
    const objective = createWorkspaceObjective(buildWorkspaceModel(workspace));
    const subject = { objective, parameter: "yield of 0", isExactLikelihood: true, isDiscoveryOnly: true };
    const context = createContext({ seed: model.seed }).derive(toy);
    const { significance } = await testHypothesis(subject, { method: "asymptotic" }, context);
    if (significance! < MIN_RETESTED_SIGNIFICANCE) return significance!;
    return (await testHypothesis(subject, { method: "auto", toys: TOY_COUNT }, context)).significance!;
  });
}

/** The default test's upper limits, for mixtures with a signal of `value`. */
async function computeLimits(model: Model, scenario: TestScenario, value: number, count: number): Promise<Band[]> {
  async function testMixtures(toys: readonly number[], method: "asymptotic" | "auto"): Promise<HypothesisTestResult[]> {
    if (toys.length === 0) return [];
    const tested = setTest(model, { ...model.inferenceOptions.hypothesisTest!, method, toys: TOY_COUNT, value });
    const { results } = await apply(tested, drawMixtures(scenario, model.seed, value, toys), { threads: 1 });
    return toys.map((toy) => {
      const result = results.find(({ group, variation }) => group === String(toy) && variation === undefined)!;
      if (result.error !== undefined || !result.hypothesisTest)
        throw new Error(JSON.stringify(result.error ?? result.warnings));
      return result.hypothesisTest;
    });
  }
  const tests = await testMixtures(listIndices(count), "asymptotic");
  const close = listIndices(count).filter(
    (toy) => tests[toy].cls!.observed! > RETESTED_CLS[0] && tests[toy].cls!.observed! < RETESTED_CLS[1],
  );
  for (const [index, test] of (await testMixtures(close, "auto")).entries()) tests[close[index]] = test;
  return tests.map(({ upperLimit }) => upperLimit);
}

const listIndices = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export async function measureTests(
  scenario: TestScenario,
  { trainingCount, mixtureCount, projector }: { trainingCount: number; mixtureCount: number; projector: string },
): Promise<TestMeasures> {
  const [significances, limits]: number[][] = [[], []];
  for (let seed = 1; seed <= trainingCount; seed++) {
    const model = await train(buildPipeline(scenario, projector, seed), { threads: 1 });
    significances.push(
      ...(await computeSignificances(model, drawMixtures(scenario, seed, 0, listIndices(mixtureCount)))),
    );
    const bands = await computeLimits(
      model,
      scenario,
      scenario.signalYield,
      Math.ceil(mixtureCount * SIGNAL_MIXTURE_RATIO),
    );
    limits.push(...bands.map(({ observed }) => observed!));
  }
  const computeRate = (values: readonly number[], threshold: number): number =>
    values.filter((value) => value >= threshold).length / values.length;
  return {
    twoSigmaRate: computeRate(significances, 2),
    threeSigmaRate: computeRate(significances, 3),
    coverage: computeRate(limits, scenario.signalYield),
  };
}

if (import.meta.main) {
  const [trainings = "200", mixtures = "20", pattern = "", projector = "default"] = process.argv.slice(2);
  const settings = { trainingCount: Number(trainings), mixtureCount: Number(mixtures), projector };
  const formatPercent = (rate: number, digits: number): string => `${(100 * rate).toFixed(digits)}%`;
  console.log("| Scenario | 2σ (2.28%) | 3σ (0.135%) | Coverage (95%) | CPU seconds |");
  for (const [name, scenario] of Object.entries(TEST_SCENARIOS).filter(([key]) => new RegExp(pattern).test(key))) {
    const start = process.cpuUsage();
    const { twoSigmaRate, threeSigmaRate, coverage } = await measureTests(scenario, settings);
    const cells = [formatPercent(twoSigmaRate, 2), formatPercent(threeSigmaRate, 2), formatPercent(coverage, 1)];
    console.log(`| ${[name, ...cells, (process.cpuUsage(start).user / 1e6).toFixed(0)].join(" | ")} |`);
  }
}
