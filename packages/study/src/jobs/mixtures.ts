import { deserialize } from "node:v8";
import {
  type Context,
  createChunks,
  createRandom,
  type LabelledSample,
  type Mixture,
  normalised,
  type Registry,
  sumClassWeights,
} from "@mixfit/core";
import { drawVariedPool, EventPool, loadProtocol, removeLabels, type unpackNuisances } from "@mixfit/pipeline";
import type { StudyEvents } from "../plan/data.ts";
import type { StoredSample } from "../plan/samples.ts";
import { TestPoolCapacity } from "../plan/sizes.ts";
import { getTestSample, markOtherRows, splitTrainTest } from "../plan/split.ts";
import type { BlobStore } from "./blob-store.ts";
import type { Trial, TrialsJob } from "./job.ts";
import { LruCache } from "./lru-cache.ts";

/** A data set in a job's memory. */
export interface LoadedEvents extends StudyEvents {
  readonly sources: Awaited<ReturnType<typeof unpackNuisances>>;
}

export interface TestMixture extends Pick<Trial, "truth" | "realised"> {
  readonly mixture: Mixture;
  readonly isShortened?: boolean;
}

interface TestPool {
  readonly pool: EventPool;
  readonly capacity: TestPoolCapacity;
}

const pools = new LruCache<TestPool>(3);

const createTestPool = (test: LabelledSample): TestPool => ({
  pool: new EventPool(test),
  capacity: new TestPoolCapacity(test),
});

/** A function that gives each mixture of `job`, by its index in the repeat. */
export async function createMixtureSource(
  job: TrialsJob,
  events: LoadedEvents,
  { blobs, registry }: { readonly blobs: BlobStore; readonly registry: Registry },
  context: Context,
): Promise<(index: number) => Promise<TestMixture>> {
  if (job.samples !== undefined) {
    const samples = deserialize(blobs.read(job.samples)) as StoredSample[];
    return async (index) => {
      const { chunks, truth } = samples[index - job.start];
      return { mixture: createChunks(...chunks), truth, realised: truth };
    };
  }
  const { data, seed, repeat, holdout, protocol } = job;
  const { sample, nominal, sources, naturalFractions } = events;
  const nominalPool = pools.getOrInsertComputed(JSON.stringify([data, seed, repeat, holdout]), () =>
    createTestPool(getTestSample(events, job)),
  );
  // The same flags as in training, since they decide which varied events with no nominal row are held out.
  const isHeldOut = protocol.drawNuisances
    ? markOtherRows(splitTrainTest(sample, job).training, sample.size)
    : undefined;
  const getPool = async (index: number): Promise<TestPool> => {
    if (!isHeldOut) return nominalPool;
    const random = createRandom(seed, "true parameters", repeat, index);
    return createTestPool(
      (await drawVariedPool(sources, nominal, { isHeldOut, sliceCount: 1 }, random, context)).samples[0],
    );
  };
  const { getFractions } = await loadProtocol(protocol, { classes: sample.classes, naturalFractions }, registry, [
    "protocol",
  ]);
  const requestedSize = nominalPool.capacity.getRequestedSize(protocol);
  return async (index) => {
    const truth = getFractions(job, index);
    const { pool, capacity } = await getPool(index);
    const size = Math.min(requestedSize, ...capacity.computeMaxSizes(truth, protocol));
    const drawn = pool.drawMixture(truth, size, createRandom(seed, "mixture", repeat, index), protocol);
    return {
      mixture: removeLabels(drawn),
      truth,
      realised: normalised(sumClassWeights(drawn)),
      isShortened: size < requestedSize,
    };
  };
}
