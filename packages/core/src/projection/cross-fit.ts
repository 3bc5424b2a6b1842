import type { Context, ParallelOptions, Task } from "../contracts/context.ts";
import type { LabelledSample, Posteriors } from "../contracts/sample.ts";
import { groupRowsByCode, createSharedArray } from "../data/arrays.ts";
import { assignFolds } from "./folds.ts";

export interface FoldJob<Input> {
  readonly input: Input;
  readonly fold: number;
  /** Each event's fold. `splitAtFold` turns it into rows. */
  readonly folds: Uint8Array;
}

export interface FoldResult<Model> {
  readonly model: Model;
  /** Of the fold's held-out events, in their order. */
  readonly posteriors: Posteriors;
}

export interface CrossFitPlan<Input, Model> extends ParallelOptions {
  readonly folds: number;
  readonly task: Task<FoldJob<Input>, FoldResult<Model>>;
  /** What every fold needs. Keep large arrays in shared memory. */
  readonly input: Input;
}

export interface CrossFit<Model> {
  readonly models: readonly Model[];
  readonly posteriors: Posteriors;
  readonly folds: Uint8Array;
}

/**
 * Cross-fitting (Chernozhukov et al. 2018): trains one model without each fold, in parallel, and projects each event
 * with the model that was not trained on it.
 */
export async function crossFit<Input, Model>(
  sample: LabelledSample,
  plan: CrossFitPlan<Input, Model>,
  context: Context,
): Promise<CrossFit<Model>> {
  const folds = assignFolds(sample, plan.folds, context.random("folds"));
  const jobs = Array.from({ length: plan.folds }, (_, fold) => ({ input: plan.input, fold, folds }));
  const foldResults = await context.parallel(plan.task, jobs, plan);

  const classCount = sample.classes.length;
  const posteriors = createSharedArray(Float64Array, sample.size * classCount);
  for (const [fold, rows] of groupRowsByCode(folds, plan.folds).entries()) {
    const heldOut = foldResults[fold].posteriors;
    for (let i = 0; i < rows.length; i++) {
      for (let k = 0; k < classCount; k++) posteriors[rows[i] * classCount + k] = heldOut[i * classCount + k];
    }
  }
  return { models: foldResults.map(({ model }) => model), posteriors, folds };
}
