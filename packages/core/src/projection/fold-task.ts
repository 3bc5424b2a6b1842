import type { Context } from "../contracts/context.ts";
import type { Choice, Projector } from "../contracts/method.ts";
import type { Options, Plugin } from "../contracts/plugin.ts";
import type { LabelledSample, Posteriors } from "../contracts/sample.ts";
import { importPlugin } from "../registry/load.ts";
import { takeRows } from "../data/samples.ts";
import type { FoldJob, FoldResult } from "./cross-fit.ts";
import { splitAtFold } from "./folds.ts";

export interface FoldInput {
  /** The URL of its module, or the plugin itself where the job stays on the calling thread. */
  readonly plugin: string | Plugin;
  readonly choice: Choice;
  readonly sample: LabelledSample;
}

/** The task that trains a projector without one fold, and projects that fold. */
export async function trainFold(
  { input, fold, folds }: FoldJob<FoldInput>,
  context: Context,
): Promise<FoldResult<unknown>> {
  const { choice, sample } = input;
  const plugin = typeof input.plugin === "string" ? await importPlugin(input.plugin) : input.plugin;
  const definition = plugin.projectors!.find(({ name }) => name === choice.use)!;
  const projector = (await definition.load()) as Projector<Options, unknown>;

  const { trainRows, heldOutRows } = splitAtFold(folds, fold);
  const foldContext = context.derive("fold", fold);
  const model = await projector.train(takeRows(sample, trainRows), choice.options, foldContext.span(0, 0.95));
  const { size, features, columns } = takeRows(sample, heldOutRows);
  const posteriors = await projector.project(model, { size, features, columns }, foldContext.span(0.95, 1));
  return { model, posteriors: validatePosteriors(posteriors, size, sample.classes.length) };
}

/** Returns `posteriors` as a `Float64Array`. Throws unless they are finite, non-negative and not all 0 for any event. */
export function validatePosteriors(posteriors: Posteriors, eventCount: number, classCount: number): Posteriors {
  if (posteriors?.length !== eventCount * classCount) {
    throw new Error(
      `expected ${eventCount * classCount} posteriors for ${eventCount} events of ${classCount} classes, received ${posteriors?.length ?? "none"}.`,
    );
  }
  const invalidEvent = findInvalidEvent(posteriors, classCount);
  if (invalidEvent >= 0) {
    const values = Array.from({ length: classCount }, (_, k) => posteriors[invalidEvent * classCount + k]);
    const index = values.findIndex((value) => !(value >= 0 && value < Infinity));
    if (index < 0) throw new Error("an event has the posterior 0 for every class.");
    throw new Error(`expected finite, non-negative posteriors, received the posterior ${values[index]}.`);
  }
  return posteriors instanceof Float64Array ? posteriors : Float64Array.from(posteriors);
}

function findInvalidEvent(posteriors: Posteriors, classCount: number): number {
  for (let start = 0; start < posteriors.length; start += classCount) {
    let isPositive = false;
    for (let index = start; index < start + classCount; index++) {
      const value = posteriors[index];
      if (value > 0 && value < Infinity) isPositive = true;
      else if (value !== 0) return start / classCount;
    }
    if (!isPositive) return start / classCount;
  }
  return -1;
}

export const TRAIN_FOLD_TASK = { module: import.meta.url, run: trainFold };
