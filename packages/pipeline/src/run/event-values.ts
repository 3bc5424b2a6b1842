// The posteriors and sWeights of the events of many fits, computed a chunk at a time on every thread.
import {
  type Context,
  type Estimate,
  type Mixture,
  normalised,
  type Projection,
  type Registry,
  sum,
} from "@mixfit/core";
import {
  type Batch,
  createBatchRunner,
  loadRegistry,
  mapAdaptively,
  projectChunks,
  type Spool,
  StoredChunks,
  type WorkerStrategy,
} from "@mixfit/core/host";
import { computeEventValues, createSWeightTransform, type SWeightTransform } from "../analysis/sweights.ts";
import {
  fromPortableMixture,
  type PortableMixture,
  splitMixture,
  toPortableMixture,
} from "../input/events/stored-mixture.ts";
import type { TrainedEstimator } from "../model/model.ts";

export interface FittedEvents {
  readonly projected: NonNullable<TrainedEstimator["projected"]>;
  readonly estimate: Estimate;
  readonly events: Mixture;
}

/** For each event of a fit, its posteriors and then its sWeights. */
export interface EventValues {
  readonly stored: StoredChunks;
  /** To be added to each event's values. With them the sWeights sum exactly to the fitted yields. */
  readonly offsets: Float64Array;
}

interface Projections {
  readonly classes: readonly string[];
  readonly projections: readonly Projection[];
}

interface ChunkJob<Events> {
  readonly fitIndex: number;
  readonly projectionIndex: number;
  readonly transform: SWeightTransform;
  /** One chunk. */
  readonly events: Events;
}

interface ChunkValues {
  readonly fitIndex: number;
  readonly values: Float64Array;
  /** The weighted sum of each class's sWeights. */
  readonly totals: Float64Array;
}

/** Each fit holds one stored chunk in memory while the rows are written. */
const STORED_CHUNK_ROWS = 2048;

async function evaluateChunk(
  { classes, projections }: Projections,
  { fitIndex, projectionIndex, transform, events }: ChunkJob<Mixture>,
  registry: Registry,
  context: Context,
): Promise<ChunkValues> {
  const [chunk] = await Array.fromAsync(
    projectChunks(projections[projectionIndex], events, { classes, registry }, context),
  );
  return { fitIndex, ...computeEventValues(transform, chunk) };
}

/** The thread task: evaluates each chunk of a batch, with the plugins in `modules`. */
export async function evaluateBatch(
  { model, modules, items }: Batch<Projections, ChunkJob<PortableMixture>>,
  context: Context,
): Promise<ChunkValues[]> {
  const registry = await loadRegistry(modules);
  return Array.fromAsync(items, (job) =>
    evaluateChunk(model, { ...job, events: fromPortableMixture(job.events) }, registry, context),
  );
}

/** Projects the events of each fit once, and stores their values in `spool`. */
export async function storeEventValues(
  fits: readonly FittedEvents[],
  classes: readonly string[],
  { registry, spool }: { readonly registry: Registry; readonly spool: Spool },
  context: Context,
): Promise<EventValues[]> {
  const model = { classes, projections: [...new Set(fits.map(({ projected }) => projected.projection))] };
  const width = 2 * classes.length;
  const items = fits.values().flatMap(({ projected, estimate, events }, fitIndex) => {
    const shared = {
      fitIndex,
      projectionIndex: model.projections.indexOf(projected.projection),
      transform: createSWeightTransform(projected.training, estimate, events.size),
    };
    return splitMixture(events).map((chunk): ChunkJob<Mixture> => ({ ...shared, events: chunk }));
  });
  function createStrategy(): WorkerStrategy<ChunkJob<Mixture>, ChunkValues> | undefined {
    const runBatch = createBatchRunner({ module: import.meta.url, run: evaluateBatch }, model, registry, context);
    return (
      runBatch && {
        copyItem: (job) => job,
        runBatch: (jobs) => runBatch(jobs.map((job) => ({ ...job, events: toPortableMixture(job.events) }))),
      }
    );
  }
  const totalSize = width * sum(fits.map(({ events }) => events.size));
  const silentContext = context.stage("");
  const chunks = mapAdaptively(
    {
      items,
      getSize: ({ events }) => width * events.size,
      totalSize,
      isItemSizeBounded: true,
      runInline: (job) => evaluateChunk(model, job, registry, silentContext),
      createStrategy,
    },
    context.threads,
  );

  const outputs = fits.map(() => ({ stored: new StoredChunks(spool), totals: new Float64Array(classes.length) }));
  let doneSize = 0;
  for await (const { fitIndex, values, totals } of chunks) {
    const output = outputs[fitIndex];
    for (const [k, total] of totals.entries()) output.totals[k] += total;
    for (let start = 0; start < values.length; start += width * STORED_CHUNK_ROWS) {
      const part = values.subarray(start, start + width * STORED_CHUNK_ROWS);
      output.stored.append([part], { size: part.length / width });
    }
    await context.progress((doneSize += values.length) / totalSize);
  }
  return outputs.map(({ stored, totals }, index) => {
    const offsets = normalised(totals).map((mean, k) => fits[index].estimate.fractions[k] - mean);
    return { stored, offsets: Float64Array.from([...offsets.map(() => 0), ...offsets]) };
  });
}
