import { type Context, type Registry, type Result, sum } from "@mixfit/core";
import {
  type Batch,
  createBatchRunner,
  isPlainData,
  loadRegistry,
  mapAdaptively,
  type WorkerStrategy,
} from "@mixfit/core/host";
import type { NamedMixture } from "../input/events/mixtures.ts";
import { fromPortableMixture, type PortableMixture, toPortableMixture } from "../input/events/stored-mixture.ts";
import { estimateTogether, type Estimators, hasSharedParameters } from "./estimate-together.ts";
import type { Plotter } from "./plotter.ts";

/** Mixtures that are fitted together. */
interface IndexedSet {
  readonly mixtures: readonly NamedMixture[];
  readonly index: number;
}

interface PortableNamedMixture extends Omit<NamedMixture, "events"> {
  readonly events: PortableMixture;
}

/** A fit's fixed cost, as a number of feature values. It affects only the scheduling. */
const FIT_OVERHEAD_SIZE = 1000;

/** A batch refers to its events in the spool, so only the delay of its progress limits it. */
const MAX_BATCH_SIZE = 2 ** 23;

/** The results of each mixture in turn. Many mixtures are shared among threads. */
export async function* estimateMixtures(
  model: Estimators,
  allMixtures: readonly NamedMixture[],
  registry: Registry,
  context: Context,
  plotter?: Plotter,
): AsyncGenerator<Result[]> {
  const getSize = ({ mixtures }: IndexedSet): number =>
    sum(mixtures.map(({ events }) => FIT_OVERHEAD_SIZE + events.size * model.features.used.length));
  // The slices of a group are adjacent, so the order is kept.
  const sets = hasSharedParameters(model)
    ? [...Map.groupBy(allMixtures, ({ group }) => group).values()]
    : allMixtures.map((mixture) => [mixture]);
  const items = sets.map((mixtures, index) => ({ mixtures, index }));
  async function estimateInline({ mixtures, index }: IndexedSet): Promise<Result[][]> {
    const progressContext = context.span(index / sets.length, (index + 1) / sets.length);
    const results = await estimateTogether(model, mixtures, registry, progressContext, plotter);
    await progressContext.progress(1);
    return results;
  }
  const createStrategy = (): WorkerStrategy<IndexedSet, Result[][]> | undefined =>
    createWorkerStrategy(model, registry, context, plotter);
  const plan = {
    items,
    getSize,
    totalSize: sum(items.map(getSize)),
    maxBatchSize: MAX_BATCH_SIZE,
    runInline: estimateInline,
    createStrategy,
  };
  for await (const results of mapAdaptively(plan, context.threads)) yield* results;
}

function createWorkerStrategy(
  { classes, inferenceOptions, features, preprocessing, slices, nuisances, pipeline }: Estimators,
  registry: Registry,
  context: Context,
  plotter?: Plotter,
): WorkerStrategy<IndexedSet, Result[][]> | undefined {
  const strippedSlices = slices.map((estimators) =>
    estimators.map(({ projected: _projected, ...estimator }) => estimator),
  );
  const shared = { classes, inferenceOptions, features, preprocessing, nuisances };
  const model = { ...shared, slices: strippedSlices, pipeline: { variations: pipeline.variations } };
  const runBatch = createBatchRunner({ module: import.meta.url, run: estimateBatch }, model, registry, context);
  if (!runBatch) return undefined;
  return {
    copyItem: (set) => (set.mixtures.some((mixture) => plotter?.isPlotted(mixture)) ? undefined : set),
    runBatch: (sets) =>
      runBatch(
        sets.map(({ mixtures }) =>
          mixtures.map((mixture) => ({ ...mixture, events: toPortableMixture(mixture.events) })),
        ),
      ),
  };
}

/** The thread task: estimates each set of mixtures of a batch, with the plugins in `modules`. */
export async function estimateBatch(
  { model, modules, items }: Batch<Estimators, readonly PortableNamedMixture[]>,
  context: Context,
): Promise<Result[][][]> {
  const registry = await loadRegistry(modules);
  const results = [];
  for (const set of items) {
    const mixtures = set.map((mixture) => ({ ...mixture, events: fromPortableMixture(mixture.events) }));
    results.push(await estimateTogether(model, mixtures, registry, context));
  }
  const details = results.flat(2).map((result) => !result.error && result.details);
  if (!isPlainData(details)) throw new Error("An estimator's details are not plain data.");
  return results;
}
