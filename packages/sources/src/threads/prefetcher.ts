import { setImmediate } from "node:timers/promises";
import { type Context, createSharedArray, type Task } from "@mixfit/core";
import { claimJob, PREFETCH_TASK } from "./prefetched-job.ts";

/**
 * Runs a task on worker threads before its outputs are needed. The calling thread runs a job that no worker thread has
 * started by then, so it never waits for one to start or to become free. The task must give the same output on any thread.
 */
export class Prefetcher<Input, Output> implements Disposable {
  readonly #task: Task<Input, Output>;
  readonly #context: Context;
  /** For each job that is not yet in the pool, the function that sends it. */
  readonly #waitingJobs = new Set<() => void>();
  /** A job cannot be withdrawn from the pool, so few are put there. */
  #freeSlotCount: number;
  readonly #isThreaded: boolean;

  /** Without `isWorthThreads`, or with one thread, each job runs when its output is requested. */
  constructor(task: Task<Input, Output>, context: Context, isWorthThreads: boolean) {
    this.#task = task;
    this.#context = context.stage("");
    this.#isThreaded = isWorthThreads && context.threads > 1;
    this.#freeSlotCount = 2 * context.threads;
  }

  get isThreaded(): boolean {
    return this.#isThreaded;
  }

  /** Queues a job, and returns the function that gives its output. Call that at most once. */
  startJob(input: Input): () => Promise<Output> {
    const { module, run } = this.#task;
    const runInline = async (): Promise<Output> => run(input, this.#context);
    if (!this.#isThreaded) return runInline;

    const claimFlag = createSharedArray(Int32Array, 1);
    let outputs: Promise<unknown[] | undefined> | undefined;
    const sendJob = (): void => {
      outputs = this.#context
        .parallel(PREFETCH_TASK, [{ module, name: run.name, input, claimFlag }])
        .catch(() => undefined)
        .finally(() => {
          this.#freeSlotCount++;
          this.#sendJobs();
        });
    };
    this.#waitingJobs.add(sendJob);
    this.#sendJobs();
    return async () => {
      // Messages to and from worker threads pass only between turns of the event loop.
      await setImmediate();
      this.#waitingJobs.delete(sendJob);
      const received = claimJob(claimFlag) ? undefined : await outputs;
      // A job that failed is repeated, so that its error is the same for any number of threads.
      return received ? (received[0] as Output) : runInline();
    };
  }

  #sendJobs(): void {
    for (const sendJob of this.#waitingJobs) {
      if (this.#freeSlotCount === 0) return;
      this.#freeSlotCount--;
      this.#waitingJobs.delete(sendJob);
      sendJob();
    }
  }

  [Symbol.dispose](): void {
    this.#waitingJobs.clear();
  }
}
