import { randomUUID } from "node:crypto";
import type { Context, Task, WeightSets } from "@mixfit/core";
import type { ReferenceSample } from "../metric/reference.ts";
import {
  BatchPredictor,
  type LocalClassifier,
  type PredictionRequest,
  type PredictionVisitor,
} from "./batch-predictor.ts";

/** A slice of a request. Its model and sets arrive as new objects each time, so a thread identifies them by `keys`. */
export interface PredictionBatch<Model> extends PredictionRequest {
  readonly model: Model;
  readonly keys: { readonly model: string; readonly sets?: string };
}

/** The posteriors of a batch's rows, in order. `byReplica` holds only those whose class varies across replicas. */
export interface BatchPredictions {
  readonly posteriors: Float64Array;
  readonly variesAcrossReplicas: Uint8Array;
  readonly byReplica: Float64Array;
}

/** The limit on the values that the threads return in one round. */
const MAX_ROUND_VALUES = 2 ** 22;
const BATCHES_PER_THREAD = 4;

const objectKeys = new WeakMap<object, string>();
const getObjectKey = (value: object): string => objectKeys.getOrInsertComputed(value, () => randomUUID());

/** What this thread set up for its previous batch. */
let threadCache: { keys: PredictionBatch<unknown>["keys"]; predictor: BatchPredictor; sets?: WeightSets } | undefined;

/** Classifies one batch on a worker thread. */
export async function predictBatch<Model extends ReferenceSample>(
  { model, keys, rows, points, leftOutRows, sets }: PredictionBatch<Model>,
  createClassifier: (model: Model) => LocalClassifier,
  context: Context,
): Promise<BatchPredictions> {
  const previous = threadCache;
  const predictor =
    previous?.keys.model === keys.model ? previous.predictor : new BatchPredictor(model, createClassifier(model));
  threadCache = { keys, predictor, sets: previous && previous.keys.sets === keys.sets ? previous.sets : sets };
  const classCount = model.priors.length;
  const posteriors = new Float64Array(rows.length * classCount);
  const variesAcrossReplicas = new Uint8Array(rows.length);
  const byReplica = new Float64Array(posteriors.length * (sets?.count ?? 0));
  let [doneCount, writeOffset] = [0, 0];
  const storePosteriors: PredictionVisitor = (_row, rowPosteriors, rowByReplica) => {
    posteriors.set(rowPosteriors, doneCount * classCount);
    variesAcrossReplicas[doneCount++] = Number(rowByReplica !== undefined);
    if (rowByReplica) byReplica.set(rowByReplica, writeOffset);
    writeOffset += rowByReplica?.length ?? 0;
  };
  await predictor.predictRows({ rows, points, leftOutRows, sets: threadCache.sets }, storePosteriors, context);
  return { posteriors, variesAcrossReplicas, byReplica: byReplica.slice(0, writeOffset) };
}

/** Classifies on threads, and then visits in the request's order, so that no sum depends on the number of threads. */
export async function predictInParallel<Model extends ReferenceSample>(
  task: Task<PredictionBatch<Model>, BatchPredictions>,
  model: Model,
  { rows, points, leftOutRows, sets }: PredictionRequest,
  visit: PredictionVisitor,
  context: Context,
): Promise<void> {
  const keys = { model: getObjectKey(model), sets: sets && getObjectKey(sets) };
  const classCount = model.priors.length;
  const [valuesPerRow, batchCount] = [classCount * (sets?.count ?? 1), BATCHES_PER_THREAD * context.threads];
  const batchSize = Math.ceil(Math.min(rows.length, MAX_ROUND_VALUES / valuesPerRow) / batchCount);
  for (let start = 0; start < rows.length;) {
    const [batches, roundStart]: [PredictionBatch<Model>[], number] = [[], start];
    for (; batches.length < batchCount && start < rows.length; start += batchSize) {
      batches.push({ model, keys, points, leftOutRows, sets, rows: rows.slice(start, start + batchSize) });
    }
    const progressContext = context.span(roundStart / rows.length, Math.min(1, start / rows.length));
    const results = await progressContext.parallel(task, batches);
    for (const [index, { posteriors, variesAcrossReplicas, byReplica }] of results.entries()) {
      let readOffset = 0;
      for (const [position, row] of batches[index].rows.entries()) {
        const rowByReplica = variesAcrossReplicas[position]
          ? byReplica.subarray(readOffset, (readOffset += valuesPerRow))
          : undefined;
        visit(row, posteriors.subarray(position * classCount, (position + 1) * classCount), rowByReplica);
      }
    }
  }
}
