import { MAX_FOREST_EVENTS, type ForestHyperparameters } from "../forest/grow.ts";
import type { NetworkHyperparameters } from "../network/train.ts";
import type { TrainingOptions } from "./screening.ts";

/** How to train one member. */
export type Hyperparameters = (NetworkHyperparameters | ForestHyperparameters) & {
  /** Its training is short, since it only tests whether a wider network would lower the loss. */
  readonly isPilotRun?: boolean;
};

export interface ProblemSize {
  /** The events that one fold's networks learn from. */
  readonly size: number;
  /** The proportion of them that are not duplicates. */
  readonly distinctProportion: number;
  readonly featureCount: number;
  readonly inputCount: number;
  readonly classCount: number;
}

// All numbers in this file are set by judgement, on the tables of docs/projectors.md and on the projection paper's
// example. `npm run test:shared` and `npm run test:precision` check them.
const LARGE_SAMPLE_EVENTS = 100_000;
/** On fewer events, no wide network is trained. */
const MIN_WIDE_NETWORK_EVENTS = 500;
/** Times the distance between neighbouring events, which scales as size^(-1 / features). */
const JITTER_FACTOR = 0.35;
/** Beyond this many features, a screening trains less, down to half at twice as many. */
const FULL_SCREENING_FEATURES = 25;

const clampValue = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, value));

/** The members to train in each stage: three networks, a forest, a wide network. `options.hidden` gives one network. */
export function planStages(problem: ProblemSize, options: TrainingOptions): Hyperparameters[][] {
  const { size, distinctProportion, featureCount, inputCount, classCount } = problem;
  const { screening } = options;
  const epochProportion = screening ? 1 / 4 : 1;
  const isLarge = size >= LARGE_SAMPLE_EVENTS;
  const batchSize = size < 1000 ? 32 : size < 20_000 ? 64 : isLarge ? 256 : 128;
  const planNetwork = (sizes: number[], eventCount: number, rate: number, penalty: number): NetworkHyperparameters => ({
    hiddenLayerSizes: sizes,
    eventCount: options.epochs ? epochProportion * options.epochs * size : eventCount,
    batchSize,
    learningRate: options.rate ?? rate,
    l2Penalty: options.penalty ?? penalty / distinctProportion,
  });
  const countEvents = (epochs: number, max: number): number => clampValue(epochs * size, 300 * batchSize, max);
  // Longer runs end closer to the optimum with smaller steps.
  const learningRate = size < 5000 ? 0.01 : isLarge ? 0.004 : 0.006;
  if (options.hidden)
    return [[planNetwork(options.hidden, countEvents(epochProportion * (isLarge ? 20 : 60), 30e6), learningRate, 1)]];

  const narrowWidth = clampValue(2 * Math.ceil(Math.max(classCount, inputCount / 4) / 2), 8, 24);
  // Given enough events, a third layer gains more than the epochs that it costs.
  const narrowSizes = Array.from({ length: isLarge ? 3 : 2 }, () => narrowWidth);
  const narrowEventCount = countEvents(30, clampValue(15 * size, 3e6, 15e6));
  const wideWidth = clampValue(2 * classCount, 64, 128);
  const forest: Hyperparameters = {
    treeCount: Math.round(clampValue(Math.min(6 * featureCount, size / 30), 8, 32)),
    maxFeatures: Math.round(clampValue(2 * Math.sqrt(featureCount), 2, 16)),
    eventCount: Math.min(size, MAX_FOREST_EVENTS),
  };
  const firstStage: Hyperparameters[] = [
    planNetwork([], countEvents(10, 200_000), 0.03, 1),
    planNetwork(narrowSizes, narrowEventCount, learningRate, Math.max(3, Math.sqrt(size) / 50)),
    { ...planNetwork([32, 32], countEvents(20, 400_000), 0.01, 1), isPilotRun: isLarge },
  ];
  const jitter = isLarge ? 0 : JITTER_FACTOR * (size * distinctProportion) ** (-1 / featureCount);
  const wideNetwork: Hyperparameters = {
    ...planNetwork([wideWidth, wideWidth], countEvents(60, 8e6), 0.01, 0.2),
    jitter,
  };
  if (screening) {
    const { maxWidth, hasForest } = screening;
    // With more features there are more subsets, and a small, strongly penalised network is as precise as a larger one.
    const effort = clampValue(FULL_SCREENING_FEATURES / featureCount, 0.5, 1);
    // The later stages are most of a full training's cost. Without their members, a screening must be cheaper too.
    const hasLaterMembers = hasForest || maxWidth >= wideWidth;
    const width = hasLaterMembers ? 2 * Math.round(16 * effort) : 16;
    const eventCount = countEvents(maxWidth === 0 ? 6 : 16 * effort, 500_000);
    const network = planNetwork([width, width], eventCount, 0.01, Math.max(hasLaterMembers ? 1 : 3, featureCount / 10));
    const networks = [planNetwork([], countEvents(3, 100_000), 0.03, 1), network];
    return hasForest ? [networks, [{ ...forest, treeCount: Math.round(8 * effort) }]] : [networks];
  }
  return [firstStage, ...(isLarge ? [] : [[forest]]), ...(size < MIN_WIDE_NETWORK_EVENTS ? [] : [[wideNetwork]])];
}
