import { type Context, type Registry, sum } from "@mixfit/core";
import type { EstimatorConfig } from "@mixfit/pipeline";
import { type Cell, type Dependencies, hashJson, type MixtureRange, type RepeatConfig } from "../plan/plan.ts";
import type { BlobStore } from "./blob-store.ts";
import { type Executor, getSharedProjector, type Job, type TrainJob, type TrialsJob } from "./job.ts";

const MAX_RETRIES = 5;

/** One training job, and the trials jobs that depend on it. */
export interface JobGroup {
  readonly train: TrainJob;
  readonly trials: readonly TrialsJob[];
}

interface GroupDraft {
  readonly config: RepeatConfig;
  readonly estimators: Map<string, EstimatorConfig>;
  readonly blocks: Map<string, MixtureRange & { readonly outputs: TrialsJob["outputs"][number][] }>;
}

/** The jobs for the blocks that `cache` lacks, grouped so that estimators with one projector share a training job. */
export function planJobGroups(
  cells: readonly Cell[],
  cache: BlobStore,
  registry: Registry,
  dependencies: Dependencies,
): JobGroup[] {
  const drafts = new Map<string, GroupDraft>();
  const planned = new Set<string>();
  for (const { point, hasPlugin, blocks } of cells) {
    for (const [estimatorIndex, [, choice]] of point.estimators.entries()) {
      const projectorKey = JSON.stringify(getSharedProjector(choice, registry) ?? ["alone", choice]);
      for (const { config, range, keys } of blocks) {
        const key = keys[estimatorIndex];
        if (planned.has(key) || cache.has(key)) continue;
        planned.add(key);
        const draft = drafts.getOrInsertComputed(JSON.stringify([config, projectorKey]), () => ({
          config: { ...config, code: {} },
          estimators: new Map(),
          blocks: new Map(),
        }));
        if (hasPlugin[estimatorIndex]) Object.assign(draft.config, dependencies);
        draft.estimators.set(JSON.stringify(choice), choice);
        const block = draft.blocks.getOrInsert(JSON.stringify(range), { ...range, outputs: [] });
        block.outputs.push({ estimator: [...draft.estimators.keys()].indexOf(JSON.stringify(choice)), key });
      }
    }
  }
  return Array.from(drafts.values(), ({ config, estimators: choices, blocks }) => {
    const estimators = [...choices.values()];
    const model = hashJson([config, estimators]);
    return {
      train: { ...config, kind: "train", estimators, model },
      trials: Array.from(blocks.values(), (block) => ({ ...config, kind: "trials", model, ...block })),
    };
  });
}

/** Processes `items` in order, `concurrency` at a time. */
async function runConcurrently<Item>(
  items: readonly Item[],
  concurrency: number,
  processItem: (item: Item) => Promise<void>,
): Promise<void> {
  let next = 0;
  const drainItems = async (): Promise<void> => {
    while (next < items.length) await processItem(items[next++]);
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, drainItems));
}

/** Runs each group's training job, then its trials jobs. A model that is lost in between is trained again. */
export async function runJobGroups(groups: readonly JobGroup[], executor: Executor, context: Context): Promise<void> {
  const total = sum(groups.map(({ trials }) => 1 + trials.length));
  let done = 0;
  // After an error no further job may start, or it would outlive the executor.
  using running = new DisposableStack();
  const startJob = (job: Job): Promise<boolean> =>
    running.disposed ? Promise.reject(new Error("The study has stopped.")) : executor.run(job);
  await runConcurrently(groups, executor.concurrency, async ({ train, trials }) => {
    const retryUntilDone = async (tryJob: () => Promise<boolean>): Promise<void> => {
      for (let count = 0; !(await tryJob()); count++) {
        if (count === MAX_RETRIES)
          throw new Error(
            `A job's data or model was still missing after ${MAX_RETRIES} retries. Check the disk, or the queue server's memory.`,
          );
      }
      await context.progress(++done / total);
    };
    await retryUntilDone(() => startJob(train));
    await runConcurrently(trials, executor.concurrency, (job) =>
      retryUntilDone(async () => (await startJob(job)) || ((await startJob(train)) && startJob(job))),
    );
    await executor.release(train.model);
  });
}
