import type { Context, Task } from "@mixfit/core";

export interface PrefetchedJob {
  readonly module: string;
  readonly name: string;
  readonly input: unknown;
  /** One shared element, set by the thread that takes the job. */
  readonly claimFlag: Int32Array;
}

/** True for the first thread that calls it with this flag. */
export const claimJob = (claimFlag: Int32Array): boolean => Atomics.exchange(claimFlag, 0, 1) === 0;

/** The task that runs a job on a worker thread, unless the calling thread has taken it. */
export async function runUnlessClaimed(
  { module, name, input, claimFlag }: PrefetchedJob,
  context: Context,
): Promise<unknown> {
  // Loaded before the claim, so that the calling thread never waits for a module.
  const exports: Task<unknown, unknown>["run"][] = Object.values(await import(module));
  const run = exports.find((value) => value.name === name)!;
  return claimJob(claimFlag) ? run(input, context) : undefined;
}

export const PREFETCH_TASK = { module: import.meta.url, run: runUnlessClaimed };
