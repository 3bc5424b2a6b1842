import type { ChoiceInput } from "mixfit";
import type { Comparison } from "../comparison.ts";
import { type SampleShape, writeJsonFile, writeSampleFile } from "../inputs.ts";
import { createMixfitCommand, runCommand } from "../processes.ts";

const EVENTS_PER_CLASS = 100;
const BASE_CLASS_COUNT = 150;

/** The seconds of `mixfit run` on a training sample and a mixture of one shape. */
function timeRun(shape: SampleShape, estimator: ChoiceInput): number {
  const pipeline = {
    training: { file: writeSampleFile("training", shape), label: "class" },
    mixture: { file: writeSampleFile("mixture", shape) },
    estimators: { timed: estimator },
  };
  return runCommand(createMixfitCommand("run", writeJsonFile(pipeline))).seconds;
}

const timeClasses = (classes: number): number =>
  timeRun({ classes, events: EVENTS_PER_CLASS * classes }, "nn-projection");
const timeFitter = (fitter: string): number => timeRun({ events: 100_000 }, { projector: "logistic", fitter });

const createGrowthComparison = (classCount: number): Comparison => ({
  job: `${classCount} overlapping classes, of ${EVENTS_PER_CLASS} events each`,
  peer: `${BASE_CLASS_COUNT} classes, times (${classCount} / ${BASE_CLASS_COUNT})³`,
  targetRatio: 1,
  isBuiltIn: true,
  rounds: 1,
  timeMixfit: () => timeClasses(classCount),
  timePeer: () => timeClasses(BASE_CLASS_COUNT) * (classCount / BASE_CLASS_COUNT) ** 3,
});

const createBaselineComparison = (fitter: string): Comparison => ({
  job: `The fitter ${fitter}, on 100,000 events`,
  peer: "The fitter score",
  targetRatio: 0.5,
  isBuiltIn: true,
  timeMixfit: () => timeFitter(fitter),
  timePeer: () => timeFitter("score"),
});

export const createComparisons = (): Comparison[] => [
  ...["em", "hellinger"].map(createBaselineComparison),
  ...[200, 256].map(createGrowthComparison),
];
