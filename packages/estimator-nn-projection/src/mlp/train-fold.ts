import { groupRowsByCode, sum, type Context, type LabelledSample, type LearningCurve, type Task } from "@mixfit/core";
import { computeLayerShapes, type TrainingSet } from "@mixfit/kernels";
import { balanceClasses } from "../balance.ts";
import { growForest } from "../forest/grow.ts";
import { absorbWhitening } from "../preprocessing/whitening.ts";
import type { Member } from "../network/ensemble.ts";
import { encodeTrainingSet, encodeRows, type Preprocessing } from "../network/training-set.ts";
import { trainNetwork, type MonitoringSets } from "../network/train.ts";
import type { Hyperparameters } from "./hyperparameters.ts";

export interface FoldTraining {
  readonly sample: LabelledSample;
  readonly folds: Uint8Array;
  readonly fold: number;
  readonly preprocessing: Preprocessing;
  /** Whether to record learning curves. */
  readonly isMonitored: boolean;
  /** Some networks, or one forest. */
  readonly stage: readonly Hyperparameters[];
  /** One shared element, which becomes 1 when the stage is no longer needed. */
  readonly cancellationFlag: Uint8Array;
}

export interface TrainedMember {
  readonly member: Member;
  /** A forest has none. */
  readonly curve?: LearningCurve;
}

// The size of each set that learning curves are measured on.
const MIN_MONITORED_EVENTS = 128;
const MAX_MONITORED_EVENTS = 4096;
const MONITORED_PROPORTION = 0.1;
const ENCODING_PROGRESS = 0.1;
/** Scoring one split at every level of a tree takes, for each event, as long as this many multiplications. */
const OPERATIONS_PER_CANDIDATE = 200;

/** Roughly the multiplications in one forward pass over all the events of one member's training. */
export function estimateOperationCount(inputCount: number, member: Hyperparameters, classCount: number): number {
  const { eventCount } = member;
  if ("treeCount" in member) return eventCount * member.treeCount * member.maxFeatures * OPERATIONS_PER_CANDIDATE;
  return eventCount * computeLayerShapes([inputCount, ...member.hiddenLayerSizes, classCount]).at(-1)!.end;
}

/** `context` with a `progress` that throws once `flag` is set. */
function addCancellation(context: Context, flag: Uint8Array): Context {
  return {
    ...context,
    span: (start, end) => addCancellation(context.span(start, end), flag),
    progress(done): Promise<void> {
      if (Atomics.load(flag, 0) === 1) throw new Error("The stage was cancelled.");
      return context.progress(done);
    },
  };
}

/** The labels, plus `classCount` for the events of `fold`. */
function offsetHeldOutLabels(labels: Uint16Array, folds: Uint8Array, fold: number, classCount: number): Uint16Array {
  const codes = new Uint16Array(labels.length);
  // No branch here: folds are random, so it would be mispredicted.
  for (let row = 0; row < codes.length; row++) codes[row] = labels[row] + classCount * Number(folds[row] === fold);
  return codes;
}

/** Trains one member for each element of `stage`, on the events outside `fold`. */
export async function trainFold(
  { sample, folds, fold, preprocessing, isMonitored, stage, cancellationFlag }: FoldTraining,
  jobContext: Context,
): Promise<TrainedMember[]> {
  const context = addCancellation(jobContext, cancellationFlag);
  await context.progress(0);
  const classCount = sample.classes.length;
  const rowsByCode = groupRowsByCode(offsetHeldOutLabels(sample.labels, folds, fold, classCount), 2 * classCount);
  const classRows = rowsByCode.slice(0, classCount);
  if ("treeCount" in stage[0]) {
    const random = context.random("trees", fold);
    return [{ member: await growForest(sample, classRows, preprocessing.inputs, stage[0], random, context) }];
  }

  const networks = stage.filter((hyperparameters) => "hiddenLayerSizes" in hyperparameters);
  const seed = context.random("batches", fold).integer(2 ** 32);
  const encodingContext = context.span(0, ENCODING_PROGRESS);
  const trainingSet = await encodeTrainingSet(sample, classRows, preprocessing, seed, encodingContext);
  const maxEvents = Math.min(MAX_MONITORED_EVENTS, Math.max(MIN_MONITORED_EVENTS, MONITORED_PROPORTION * sample.size));
  const encodeSubsample = (rows: readonly Uint32Array[]): Promise<TrainingSet> => {
    const balanced = balanceClasses(sample, rows, { maxEvents });
    return encodeRows(trainingSet.set.workspace, sample, balanced, preprocessing, seed, encodingContext.span(1, 1));
  };
  const heldOutRows = rowsByCode.slice(classCount);
  const monitoringSets: MonitoringSets | undefined = isMonitored
    ? [await encodeSubsample(classRows), await encodeSubsample(heldOutRows)]
    : undefined;

  const operationCounts = networks.map((member) =>
    estimateOperationCount(preprocessing.inputs.length, member, classCount),
  );
  const getProgressBefore = (index: number): number =>
    ENCODING_PROGRESS + ((1 - ENCODING_PROGRESS) * sum(operationCounts.slice(0, index))) / sum(operationCounts);
  const trained: TrainedMember[] = [];
  for (const [index, member] of networks.entries()) {
    const progressContext = context.span(getProgressBefore(index), getProgressBefore(index + 1));
    const random = context.random("weights", fold, ...member.hiddenLayerSizes);
    const { network, curve } = await trainNetwork(trainingSet, monitoringSets, member, random, progressContext);
    trained.push({ member: absorbWhitening(network, preprocessing.whitening), curve });
  }
  return trained;
}

export const trainFoldTask: Task<FoldTraining, TrainedMember[]> = { module: import.meta.url, run: trainFold };
