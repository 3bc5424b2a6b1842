import type { Registry } from "@mixfit/core";
import type { BlobStore } from "./blob-store.ts";
import type { Executor, Job } from "./job.ts";
import { JOB_MODULE, runJob } from "./run-job.ts";
import { createContext, getPluginModules, type Pool } from "@mixfit/core/host";

/** What jobs need of this process. `work` stores data sets and models, and `trials` the finished blocks. */
export interface JobEnvironment {
  readonly work: BlobStore;
  readonly trials: BlobStore;
  readonly registry: Registry;
  readonly pool: Pool;
  readonly signal?: AbortSignal;
}

/** Runs a job on one of the pool's threads, or on this one where the pool has just one. */
export async function runLocally(job: Job, { work, trials, registry, pool, signal }: JobEnvironment): Promise<boolean> {
  const plugins = pool.size > 1 ? getPluginModules(registry)! : registry;
  const call = { job, work: work.directory, trials: trials.directory, plugins };
  const [isDone] = await createContext({ seed: job.seed, pool, signal }).parallel({ module: JOB_MODULE, run: runJob }, [
    call,
  ]);
  return isDone;
}

/** An executor on the threads of `environment.pool`. It skips a training job whose model is stored already. */
export function createLocalExecutor(environment: JobEnvironment): Executor {
  return {
    concurrency: environment.pool.size === 1 ? 1 : environment.pool.size + 1,
    run: async (job) => (job.kind === "train" && environment.work.has(job.model)) || runLocally(job, environment),
    release: async (model) => environment.work.remove(model),
    [Symbol.asyncDispose]: async () => undefined,
  };
}
