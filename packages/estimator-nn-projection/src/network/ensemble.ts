import type { Context, Posteriors, Sample } from "@mixfit/core";
import {
  Forest,
  Network,
  TILE_EVENTS,
  TILE_STRIDE,
  Workspace,
  type ForestData,
  type NetworkData,
} from "@mixfit/kernels";
import { createRowIndices, encodeTile, type Input } from "../preprocessing/encoding.ts";

export type Member = NetworkData | ForestData;
/** A member that is ready to run. */
export type Predictor = Network | Forest;

/** For each fold, under `copies`, the members whose logits are summed. */
export interface Ensemble {
  readonly inputs: readonly Input[];
  readonly copies: readonly (readonly Member[])[];
}

/** Receives one fold's logits for the events from `first` on, in the outputs of `predictor`. */
type LogitSink = (fold: number, first: number, eventCount: number, predictor: Predictor) => void;

/** Multiplications between reports of progress. */
export const OPERATIONS_PER_REPORT = 2e7;

const predictorCache = new WeakMap<Ensemble, { workspace: Workspace; predictors: Predictor[][] }>();

/** The number of a member's outputs. */
export const countClasses = (member: Member): number =>
  "roots" in member ? member.biases.length : member.sizes[member.sizes.length - 1];

/** Encodes `rows` a tile at a time, and gives each fold's summed logits to `onLogits`. */
export async function forEachTile(
  ensemble: Ensemble,
  columns: readonly Float64Array[],
  rows: Uint32Array,
  onLogits: LogitSink,
  context: Context,
): Promise<void> {
  const { workspace, predictors } = predictorCache.getOrInsertComputed(ensemble, () => {
    const newWorkspace = new Workspace(ensemble.inputs.length);
    const createPredictor = (data: Member): Predictor =>
      "roots" in data ? new Forest(newWorkspace, data) : new Network(newWorkspace, data);
    return { workspace: newWorkspace, predictors: ensemble.copies.map((members) => members.map(createPredictor)) };
  });
  let operationCount = 0;
  for (let first = 0; first < rows.length; first += TILE_EVENTS) {
    const eventCount = Math.min(TILE_EVENTS, rows.length - first);
    encodeTile(ensemble.inputs, columns, rows.subarray(first, first + eventCount), workspace.inputs);
    for (const [fold, members] of predictors.entries()) {
      const total = members[0].outputs;
      for (const member of members) {
        member.runForwardPass(eventCount);
        operationCount += eventCount * (member instanceof Forest ? member.operationCount : member.parameterCount);
        if (member !== members[0]) addTile(total, member.outputs, eventCount);
      }
      onLogits(fold, first, eventCount, members[0]);
    }
    if (operationCount < OPERATIONS_PER_REPORT) continue;
    operationCount = 0;
    await context.progress(first / rows.length);
  }
}

function addTile(total: Float32Array, other: Float32Array, eventCount: number): void {
  for (let row = 0; row < total.length; row += TILE_STRIDE) {
    for (let offset = row; offset < row + eventCount; offset++) total[offset] += other[offset];
  }
}

/** Writes the softmax of a predictor's outputs to the given rows, scaled to sum to 1 in double precision. */
export function writePosteriors(predictor: Predictor, rows: Uint32Array, posteriors: Posteriors): void {
  predictor.applySoftmax(rows.length);
  const { outputs } = predictor;
  const classCount = outputs.length / TILE_STRIDE;
  for (let event = 0; event < rows.length; event++) {
    const offset = rows[event] * classCount;
    let total = 0;
    for (let k = 0; k < classCount; k++) total += outputs[k * TILE_STRIDE + event];
    const scale = 1 / total;
    for (let k = 0; k < classCount; k++) posteriors[offset + k] = outputs[k * TILE_STRIDE + event] * scale;
  }
}

/** The posteriors of `sample` under each fold's members. */
export async function projectPerFold(ensemble: Ensemble, sample: Sample, context: Context): Promise<Posteriors[]> {
  const foldPosteriors = ensemble.copies.map(() => new Float64Array(sample.size * countClasses(ensemble.copies[0][0])));
  const rows = createRowIndices(sample.size);
  const storePosteriors: LogitSink = (fold, first, eventCount, predictor) =>
    writePosteriors(predictor, rows.subarray(first, first + eventCount), foldPosteriors[fold]);
  await forEachTile(ensemble, sample.columns, rows, storePosteriors, context);
  return foldPosteriors;
}
