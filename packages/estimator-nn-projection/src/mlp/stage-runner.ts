import { type Context, createSharedArray, sum } from "@mixfit/core";
import type { Hyperparameters } from "./hyperparameters.ts";
import { estimateOperationCount, type FoldTraining, type TrainedMember, trainFoldTask } from "./train-fold.ts";

/** The proportion of the progress of a stage that its training reports. */
export const MEMBER_PROGRESS = 0.7;

type SharedInput = Pick<FoldTraining, "sample" | "folds" | "preprocessing" | "isMonitored">;

/** Under this many multiplications, about 0.3 s, starting threads costs what they save. */
const MIN_PARALLEL_OPERATIONS = 1.5e9;

/**
 * Trains the stages of an ensemble in every fold. A stage's members do not depend on earlier stages, so threads that
 * would be idle start on later ones before it is known whether those are needed. Disposal cancels them.
 */
export class StageRunner implements Disposable {
  readonly #shared: SharedInput;
  readonly #foldCount: number;
  readonly #stages: readonly (readonly Hyperparameters[])[];
  readonly #context: Context;
  readonly #cancellationFlag = createSharedArray(Uint8Array, 1);
  readonly #started: Promise<TrainedMember[][]>[] = [];

  constructor(
    shared: SharedInput,
    foldCount: number,
    stages: readonly (readonly Hyperparameters[])[],
    context: Context,
  ) {
    [this.#shared, this.#foldCount, this.#stages, this.#context] = [shared, foldCount, stages, context];
  }

  /** Training reports up to `MEMBER_PROGRESS` of it, which leaves the remainder to validation. */
  getStageContext(index: number): Context {
    return this.#context.span(index / this.#stages.length, (index + 1) / this.#stages.length);
  }

  /** The members of the stage at `index`, for each fold. */
  trainStage(index: number): Promise<TrainedMember[][]> {
    const trained = this.#startStage(index);
    // The pool takes jobs in order, so later stages get only the threads that this one leaves idle.
    const hasIdleThreads = this.#foldCount % this.#context.threads !== 0;
    if (hasIdleThreads && !this.#isInline(index))
      for (let later = index + 1; later < this.#stages.length; later++) this.#startStage(later).catch(() => undefined);
    return trained;
  }

  #startStage(index: number): Promise<TrainedMember[][]> {
    const shared = { ...this.#shared, stage: this.#stages[index], cancellationFlag: this.#cancellationFlag };
    const jobs = Array.from({ length: this.#foldCount }, (_, fold) => ({ ...shared, fold }));
    const context = this.getStageContext(index).span(0, MEMBER_PROGRESS);
    return (this.#started[index] ??= context.parallel(trainFoldTask, jobs, { inline: this.#isInline(index) }));
  }

  /** The work up to this stage counts, since threads that have started are worth using for any stage. */
  #isInline(index: number): boolean {
    const { preprocessing, sample } = this.#shared;
    const members = this.#stages.slice(0, index + 1).flat();
    const counts = members.map((member) =>
      estimateOperationCount(preprocessing.inputs.length, member, sample.classes.length),
    );
    return this.#foldCount * sum(counts) < MIN_PARALLEL_OPERATIONS;
  }

  [Symbol.dispose](): void {
    Atomics.store(this.#cancellationFlag, 0, 1);
  }
}
