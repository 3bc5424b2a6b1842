import type { Context } from "../contracts/context.ts";

/** The default number of folds is at most this. Further threads start when they get a job. */
const MAX_EARLY_THREADS = 5;

/** The task that only makes a worker thread start. */
export function doNothing(): void {}

/** Starts worker threads for later work, without waiting. A failure recurs in that work. */
export function startThreads(context: Context): void {
  if (context.threads === 1) return;
  const jobs = Array.from({ length: Math.min(context.threads, MAX_EARLY_THREADS) }, () => undefined);
  context
    .stage("")
    .parallel({ module: import.meta.url, run: doNothing }, jobs)
    .catch(() => undefined);
}
