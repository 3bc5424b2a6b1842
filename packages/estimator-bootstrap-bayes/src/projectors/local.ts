import { assignFolds, chooseFoldCount } from "@mixfit/core";
import type { Context, HeldOut, HoldOutProjector, Posteriors, Reweighing, Sample, Task } from "@mixfit/core";
import type { LocalOptions } from "../options.ts";
import { standardiseFeatures } from "../metric/axes.ts";
import { createReferenceSample, type ReferenceSample } from "../metric/reference.ts";
import { hasHeavyTies } from "../metric/ties.ts";
import { predictInParallel, type PredictionBatch, type BatchPredictions } from "./threads.ts";
import { createRowIndices, BatchPredictor, type LocalClassifier } from "./batch-predictor.ts";

/** Fewer pairs of events than this take less time than a thread's start. */
const MIN_PARALLEL_PAIRS = 2 ** 27;

/** A projector that keeps its training sample, and so can leave out or reweigh any of its events. */
export function createLocalProjector<Options extends LocalOptions, Model extends ReferenceSample>(
  fitModel: (reference: ReferenceSample, options: Options) => Model,
  createClassifier: (model: Model) => LocalClassifier,
  task: Task<PredictionBatch<Model>, BatchPredictions>,
): HoldOutProjector<Options, Model> {
  const predictors = new WeakMap<Model, BatchPredictor>();
  const foldedModels = new WeakMap<Model, Model>();

  /** `model` with its folds, if it has any, as its groups, so that a whole fold is left out at a time. */
  const getFoldedModel = (model: Model): Model =>
    foldedModels.getOrInsertComputed(model, () =>
      model.folds ? { ...model, groups: Uint32Array.from(model.folds) } : model,
    );

  function predictEvents(
    model: Model,
    { events, leftOutRows, sets, visit }: Partial<Reweighing> & Pick<Reweighing, "visit">,
    context: Context,
  ): Promise<void> {
    const predictor = predictors.getOrInsertComputed(model, () => new BatchPredictor(model, createClassifier(model)));
    const request = events
      ? {
          sets,
          leftOutRows,
          rows: leftOutRows ? predictor.sortByLeftOutGroup(leftOutRows) : createRowIndices(events.size),
          points: standardiseFeatures(model, events),
        }
      : { sets, rows: predictor.listTrainingRows() };
    return context.threads > 1 && request.rows.length * model.size >= MIN_PARALLEL_PAIRS
      ? predictInParallel(task, model, request, visit, context)
      : predictor.predictRows(request, visit, context);
  }

  async function collectPosteriors(
    model: Model,
    events: Sample | undefined,
    context: Context,
    leftOutRows?: Int32Array,
  ): Promise<Posteriors> {
    const allPosteriors = new Float64Array((events ?? model).size * model.priors.length);
    await predictEvents(
      getFoldedModel(model),
      { events, leftOutRows, visit: (row, posteriors) => allPosteriors.set(posteriors, row * posteriors.length) },
      context,
    );
    return allPosteriors;
  }

  return {
    acceptsCategories: true,
    async holdOut(sample, options, context): Promise<HeldOut<Model>> {
      const reference = createReferenceSample(sample, options);
      const folds = hasHeavyTies(reference)
        ? assignFolds(sample, chooseFoldCount(sample), context.random("folds"))
        : undefined;
      const model = fitModel({ ...reference, ...(folds && { folds }) }, options);
      return { model, folds, priors: model.priors, posteriors: await collectPosteriors(model, undefined, context) };
    },
    async project(model, events, context): Promise<Posteriors[]> {
      if (!model.folds) return [await collectPosteriors(model, events, context)];
      const foldCount = model.folds.reduce((count, fold) => Math.max(count, fold + 1), 0);
      const foldPosteriors = [];
      for (let fold = 0; fold < foldCount; fold++) {
        const leftOutRows = new Int32Array(events.size).fill(model.folds.indexOf(fold));
        const foldContext = context.span(fold / foldCount, (fold + 1) / foldCount);
        foldPosteriors.push(await collectPosteriors(model, events, foldContext, leftOutRows));
      }
      return foldPosteriors;
    },
    projectLeavingOut: (model, events, leftOutRows, context) => collectPosteriors(model, events, context, leftOutRows),
    reweigh: predictEvents,
  };
}

/** Scales scores to a sum of 1. If all are 0, the result is the priors. */
export function normalisePosteriors(scores: Float64Array, priors: readonly number[]): void {
  let total = 0;
  for (const score of scores) total += score;
  for (let k = 0; k < scores.length; k++) scores[k] = total > 0 ? scores[k] / total : priors[k];
}
