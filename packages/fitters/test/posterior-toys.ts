import {
  createChunks,
  createRandom,
  type Estimate,
  normalised,
  type ProjectedChunk,
  type ProjectedTraining,
  type Random,
} from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import { applyPosterior, buildResult } from "@mixfit/inference";
import { computeCriticalValue, createUnitVector } from "@mixfit/numeric";
import { createFitContext, createNormalClasses, drawMixture, drawTraining, loadFitter, type Scenario } from "./toys.ts";

/** Unit normal classes along one axis, `distance` apart. */
export const createOrderedClasses = (classCount: number, distance: number) =>
  createNormalClasses(Array.from({ length: classCount }, (_, k) => [k * distance]));

export const drawFlatFractions = (classCount: number, random: Random) =>
  normalised(Array.from({ length: classCount }, () => -Math.log1p(-random.uniform())));

const getTotal = ({ size }: ProjectedChunk) => ({ weight: size, variance: size, units: size });

/** A fitter's whole result, with the constraints and the posterior that follow the fit. */
export async function estimate(
  name: string,
  settings: object,
  training: ProjectedTraining,
  chunk: ProjectedChunk,
  changes = {},
) {
  const { fitter, options, prepare } = await loadFitter(name, settings);
  const context = { ...createFitContext(training.classes), ...changes };
  const state = await prepare(training);
  return (await buildResult({ estimator: name, events: chunk.size }, getTotal(chunk), context, async () =>
    fitter.fit(state, createChunks(chunk), options, context),
  )) as Estimate;
}

interface ToySetUp {
  readonly scenario: Scenario;
  /** Each class's training events. The last number holds for the remaining classes. */
  readonly sizes: number[];
  readonly events: number;
  /** Default: drawn from the flat prior. */
  readonly truth?: number[];
}

export function drawToy({ scenario, sizes, events, truth }: ToySetUp, seed: number) {
  const random = createRandom(seed, "posterior toy");
  const fractions = truth ?? drawFlatFractions(scenario.classes, random);
  const byClass = Array.from({ length: scenario.classes }, (_, k) =>
    drawClass(scenario, k, sizes[k] ?? sizes.at(-1)!, random),
  );
  const labels = Uint16Array.from(byClass.flatMap(({ size }, k) => Array(size).fill(k)));
  const posteriors = Float64Array.from(byClass.flatMap(({ copies }) => [...copies[0]]));
  const training = { ...drawTraining(scenario, 0, random), size: labels.length, labels, posteriors };
  return { fractions, training, mixture: drawMixture(scenario, fractions, events, random) };
}

const drawClass = (scenario: Scenario, label: number, size: number, random: Random) =>
  drawMixture(
    scenario,
    Array.from({ length: scenario.classes }, (_, k) => Number(k === label)),
    size,
    random,
  );

/**
 * For each of `levels` and each class, the proportion of toys whose interval holds the true fraction. `seconds` is the CPU
 * time of one mixture, with its training sample's preparation.
 */
export async function measureCoverage(
  name: string,
  settings: object,
  setUp: ToySetUp,
  toyCount: number,
  levels = [0.6827],
) {
  const hits = levels.map(() => Array(setUp.scenario.classes).fill(0));
  let [squaredError, seconds] = [0, 0];
  for (let seed = 0; seed < toyCount; seed++) {
    const { fractions, training, mixture } = drawToy(setUp, seed);
    const start = process.threadCpuUsage();
    const { fitter, options, prepare } = await loadFitter(name, settings);
    const context = { ...createFitContext(training.classes), ...createContext({ seed }) };
    const first = await fitter.fit(await prepare(training), createChunks(mixture), options, context);
    const fit = await applyPosterior(first, first, context, getTotal(mixture));
    seconds += process.threadCpuUsage(start).user / 1e6 / toyCount;
    for (const [k, truth] of fractions.entries()) {
      squaredError += (fit.fractions[k] - truth) ** 2 / (fractions.length * toyCount);
      for (const [index, level] of levels.entries()) {
        const [low, high] = fit.intervalAlong!(createUnitVector(fractions.length, k), computeCriticalValue(level));
        hits[index][k] += Number(low <= truth && truth <= high);
      }
    }
  }
  return {
    coverage: hits.map((row) => row.map((count) => count / toyCount)),
    rmsError: Math.sqrt(squaredError),
    seconds,
  };
}
