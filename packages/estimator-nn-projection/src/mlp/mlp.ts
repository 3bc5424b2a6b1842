import {
  assignFolds,
  gather,
  groupRowsByCode,
  createSharedArray,
  type Context,
  type HoldOutProjector,
  type LabelledSample,
  type LearningCurve,
  type Posteriors,
} from "@mixfit/core";
import { balanceClasses, getFoldCount } from "../balance.ts";
import { selectInputs, selectSubsample } from "../preprocessing/select-inputs.ts";
import { estimateDistinctProportion } from "../preprocessing/groups.ts";
import { fitWhitening } from "../preprocessing/whitening.ts";
import { projectPerFold, type Ensemble, type Member } from "../network/ensemble.ts";
import { applyStackingModel, selectEnsembleMembers, type StackingModel } from "./stacking.ts";
import { computeHeldOutLogits, projectHeldOutTask } from "./held-out.ts";
import { hasLocalSignal } from "./local-signal.ts";
import { planStages } from "./hyperparameters.ts";
import { MEMBER_PROGRESS, StageRunner } from "./stage-runner.ts";
import { getScreeningInputs, getScreeningOptions, type TrainingOptions } from "./screening.ts";
import type { TrainedMember } from "./train-fold.ts";

/** Enough to fit the few parameters of the calibration. Set by judgement. */
const MAX_VALIDATION_EVENTS = 20_000;
/** The events to which a screening fits its whitening and its calibration. Set by judgement. */
const MAX_SCREENING_EVENTS = 3000;
const MIN_EVENTS_PER_THREAD = 100_000;
const TRAINING_PROGRESS = 0.9;

/** A stacked ensemble of networks and a forest, cross-fitted. docs/projectors.md gives the steps. */
export const mlp: HoldOutProjector<TrainingOptions, Ensemble> = {
  acceptsCategories: true,
  async holdOut(sample, options, context) {
    const count = getFoldCount(sample, options);
    const folds = assignFolds(sample, count, context.random("folds"));
    const trainingContext = context.span(0, TRAINING_PROGRESS);
    const { model, learningCurves } = await trainEnsemble(sample, folds, count, options, trainingContext);
    const posteriors = await projectHeldOut(sample, folds, model, context.span(TRAINING_PROGRESS, 1));
    return { model, folds, posteriors, details: { learningCurves } };
  },
  project: projectPerFold,
  getScreeningOptions,
};

const getMembers = (trained: readonly TrainedMember[]): Member[] => trained.map(({ member }) => member);

/** The learning curve of the kept network with the largest factor, if any is kept. */
function getLeadingCurve({ members, factors }: StackingModel, trained: readonly TrainedMember[]): LearningCurve[] {
  const positions = [...members.keys()].toSorted((a, b) => factors[b] - factors[a]);
  return positions.flatMap((position) => trained[members[position]].curve ?? []).slice(0, 1);
}

/** Trains the stages of `planStages` while the held-out loss justifies the next one, and stacks their members. */
async function trainEnsemble(
  sample: LabelledSample,
  folds: Uint8Array,
  count: number,
  options: TrainingOptions,
  context: Context,
): Promise<{ model: Ensemble; learningCurves: LearningCurve[] }> {
  const { columns } = sample;
  const classCount = sample.classes.length;
  const classRows = groupRowsByCode(sample.labels, classCount);
  const { screening } = options;
  const inputs = screening ? getScreeningInputs(screening, sample.features) : selectInputs(sample, classRows, "both");
  const distinctProportion = estimateDistinctProportion(sample, inputs);
  const trainingSize = distinctProportion * sample.size;
  const maxEvents = screening ? MAX_SCREENING_EVENTS : MAX_VALIDATION_EVENTS;
  const { rows, weights, effectiveSize } = balanceClasses(sample, classRows, { maxEvents });
  const whitening = fitWhitening(inputs, columns, screening ? rows : selectSubsample(sample, classRows), trainingSize);
  const validationSet = {
    classCount,
    weights,
    // A subsample of a larger sample holds fewer duplicates.
    effectiveSize: effectiveSize * Math.min(1, trainingSize / rows.length),
    trainingSize,
    labels: gather(sample.labels, rows, new Uint16Array(rows.length)),
  };
  // Each indicator of a category is a dimension of its own.
  const featureCount = new Set(inputs.map((input) => (input.kind === "category" ? input : input.column))).size;
  const size = sample.size * (1 - 1 / count);
  const stages = planStages({ size, distinctProportion, featureCount, inputCount: inputs.length, classCount }, options);

  const byFold = Array.from({ length: count }, (): TrainedMember[] => []);
  const logits: Float32Array[] = [];
  const shared = { sample, folds, preprocessing: { inputs, whitening }, isMonitored: !screening };
  using runner = new StageRunner(shared, count, stages, context);
  for (let stageIndex = 0; ; stageIndex++) {
    const stage = stages[stageIndex];

    const trained = await runner.trainStage(stageIndex);
    for (const [fold, foldMembers] of trained.entries()) byFold[fold].push(...foldMembers);

    const validationContext = runner.getStageContext(stageIndex).span(MEMBER_PROGRESS, 1);
    const newMembers = trained.map(getMembers);
    logits.push(
      ...(await computeHeldOutLogits({ columns, folds }, rows, inputs, newMembers, validationContext.span(0, 0.2))),
    );
    const { isPilotRun } = stage[stage.length - 1];
    const stackingModel = await selectEnsembleMembers(
      logits,
      validationSet,
      isPilotRun ?? false,
      validationContext.span(0.2, 1),
    );
    const next = stages.at(stageIndex + 1)?.[0];
    if (next) {
      const isNextStageJustified = stackingModel.hasLowSignal
        ? hasLocalSignal(sample, classRows, folds, inputs)
        : "treeCount" in next || (await stackingModel.shouldIncreaseCapacity());
      if (isNextStageJustified) continue;
    }
    return {
      model: { inputs, copies: byFold.map((members) => applyStackingModel(stackingModel, getMembers(members))) },
      learningCurves: byFold.flatMap((members) => getLeadingCurve(stackingModel, members)),
    };
  }
}

async function projectHeldOut(
  { size, classes, columns }: LabelledSample,
  folds: Uint8Array,
  ensemble: Ensemble,
  context: Context,
): Promise<Posteriors> {
  const posteriors = createSharedArray(Float64Array, size * classes.length);
  // An event's posteriors do not depend on its range, so the ranges may follow the number of threads.
  const count = Math.max(1, Math.min(context.threads, Math.floor(size / MIN_EVENTS_PER_THREAD)));
  const getStart = (index: number): number => Math.floor((index * size) / count);
  const jobs = Array.from({ length: count }, (_, index) => ({
    columns,
    folds,
    ensemble,
    posteriors,
    start: getStart(index),
    end: getStart(index + 1),
  }));
  await context.parallel(projectHeldOutTask, jobs, { inline: count === 1 });
  return posteriors;
}
