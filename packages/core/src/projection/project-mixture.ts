import type { Context } from "../contracts/context.ts";
import type { Projection } from "../contracts/method.ts";
import type { Mixture, ProjectedChunk, ProjectedMixture, Sample } from "../contracts/sample.ts";
import { copyChunk, mapChunks, selectColumns } from "../data/samples.ts";
import type { Registry } from "../registry/registry.ts";
import { type Batch, createBatchRunner, loadRegistry } from "../registry/worker-registry.ts";
import { mapAdaptively, type WorkerStrategy } from "../runtime/map-adaptively.ts";
import type { Spool } from "../runtime/spool.ts";
import { StoredChunks } from "../runtime/stored-chunks.ts";
import { validatePosteriors } from "./fold-task.ts";
import { loadProjection } from "./projectors.ts";

interface ProjectionResources {
  readonly classes: readonly string[];
  readonly registry: Registry;
}

/** A function that projects one chunk. Its result is valid until the next chunk is taken or projected. */
async function loadChunkProjector(
  projection: Projection,
  { classes, registry }: ProjectionResources,
): Promise<(chunk: Sample, context: Context) => Promise<ProjectedChunk>> {
  const { projector, model } = await loadProjection(projection, registry);
  return async (chunk, context) => {
    const { size, weights, groups } = chunk;
    const copies = await registry.runWithErrorContext("projector", projection.projector.use, async () =>
      (await projector.project(model, selectColumns(chunk, projection.features), context)).map((posteriors) =>
        validatePosteriors(posteriors, size, classes.length),
      ),
    );
    await context.progress(1);
    return { size, weights, groups, copies };
  };
}

const copyProjectedChunk = (chunk: ProjectedChunk): ProjectedChunk => ({
  ...chunk,
  weights: chunk.weights?.slice(),
  copies: chunk.copies.map((posteriors) => posteriors.slice()),
});

/** The task that projects chunks on a worker thread. */
export async function projectBatch(
  { model, modules, items }: Batch<{ projection: Projection; classes: readonly string[] }, Sample>,
  context: Context,
): Promise<ProjectedChunk[]> {
  const resources = { classes: model.classes, registry: await loadRegistry(modules) };
  const projectChunk = await loadChunkProjector(model.projection, resources);
  return Array.fromAsync(items, async (chunk) => copyProjectedChunk(await projectChunk(chunk, context)));
}

/** Projects `mixture` chunk by chunk, in order. If that proves slow, worker threads take part of it. */
export async function* projectChunks(
  projection: Projection,
  mixture: Mixture,
  resources: ProjectionResources,
  context: Context,
): AsyncGenerator<ProjectedChunk> {
  const { classes, registry } = resources;
  const projectChunk = await loadChunkProjector(projection, resources);
  // The features go to a worker thread, and the posteriors of at least two folds come back.
  const valuesPerEvent = projection.features.length + 2 * classes.length;
  let startedCount = 0;
  async function runInline(chunk: Sample, isRetained: boolean): Promise<ProjectedChunk> {
    const progressContext = context.span(startedCount / mixture.size, (startedCount += chunk.size) / mixture.size);
    const projected = await projectChunk(chunk, progressContext);
    return isRetained ? copyProjectedChunk(projected) : projected;
  }
  function copyItem(chunk: Sample): Sample {
    startedCount += chunk.size;
    return copyChunk(selectColumns(chunk, projection.features));
  }
  function createStrategy(): WorkerStrategy<Sample, ProjectedChunk> | undefined {
    const runBatch = createBatchRunner(
      { module: import.meta.url, run: projectBatch },
      { projection, classes },
      registry,
      context,
    );
    return runBatch && { copyItem, runBatch };
  }
  const getSize = ({ size }: Sample): number => size * valuesPerEvent;
  const totalSize = mixture.size * valuesPerEvent;
  yield* mapAdaptively(
    { items: mixture, getSize, totalSize, isItemSizeBounded: true, runInline, createStrategy },
    context.threads,
  );
}

/** Projects `mixture` into a spool, so that fitters can iterate over it many times at little cost. */
export async function projectMixture(
  projection: Projection,
  mixture: Mixture,
  resources: ProjectionResources & { readonly spool: Spool },
  context: Context,
): Promise<ProjectedMixture> {
  const stored = new StoredChunks(resources.spool);
  for await (const chunk of projectChunks(projection, mixture, resources, context)) stored.append(chunk.copies, chunk);
  return mapChunks(stored, ({ arrays, ...rest }) => ({ ...rest, copies: arrays }));
}
