import { gather, groupRowsByCode, type Context, type Posteriors, type Task } from "@mixfit/core";
import { TILE_STRIDE } from "@mixfit/kernels";
import type { Input } from "../preprocessing/encoding.ts";
import {
  countClasses,
  forEachTile,
  writePosteriors,
  type Ensemble,
  type Member,
  type Predictor,
} from "../network/ensemble.ts";

interface FoldedColumns {
  readonly columns: readonly Float64Array[];
  readonly folds: Uint8Array;
}

export interface HeldOutRange extends FoldedColumns {
  readonly start: number;
  readonly end: number;
  readonly ensemble: Ensemble;
  /** Of the whole sample, in shared memory: each range fills its own rows, so none is held twice. */
  readonly posteriors: Posteriors;
}

/** The folds take turns on this many rows, whose features then stay in the cache. */
const BLOCK_ROWS = 4096;

/** Writes the posteriors of the rows from `start` up to `end`, each under the fold that held it out. */
export async function projectHeldOutRange(
  { columns, folds, start, end, ensemble: { inputs, copies }, posteriors }: HeldOutRange,
  context: Context,
): Promise<void> {
  const ensembles = copies.map((members) => ({ inputs, copies: [members] }));
  const silentContext = context.stage("");
  for (let first = start; first < end; first += BLOCK_ROWS) {
    const blockColumns = columns.map((column) => column.subarray(first));
    const blockPosteriors = posteriors.subarray(first * countClasses(copies[0][0]));
    const blockFolds = folds.subarray(first, Math.min(end, first + BLOCK_ROWS));
    for (const [fold, rows] of groupRowsByCode(blockFolds, copies.length).entries()) {
      await forEachTile(
        ensembles[fold],
        blockColumns,
        rows,
        (_fold, offset, eventCount, predictor) =>
          writePosteriors(predictor, rows.subarray(offset, offset + eventCount), blockPosteriors),
        silentContext,
      );
    }
    await context.progress((first + blockFolds.length - start) / (end - start));
  }
}

export const projectHeldOutTask: Task<HeldOutRange, void> = { module: import.meta.url, run: projectHeldOutRange };

/** For each member, its logits for the given rows, row-major, each from the fold that held it out. */
export async function computeHeldOutLogits(
  { columns, folds }: FoldedColumns,
  rows: Uint32Array,
  inputs: readonly Input[],
  membersByFold: readonly (readonly Member[])[],
  context: Context,
): Promise<Float32Array[]> {
  const classCount = countClasses(membersByFold[0][0]);
  const logits = membersByFold[0].map(() => new Float32Array(rows.length * classCount));
  const indicesByFold = groupRowsByCode(gather(folds, rows, new Uint8Array(rows.length)), membersByFold.length);
  for (const [fold, indices] of indicesByFold.entries()) {
    const storeLogits = (member: number, first: number, eventCount: number, { outputs }: Predictor): void => {
      const target = logits[member];
      for (let event = 0; event < eventCount; event++) {
        for (let k = 0; k < classCount; k++)
          target[indices[first + event] * classCount + k] = outputs[k * TILE_STRIDE + event];
      }
    };
    const ensemble = { inputs, copies: membersByFold[fold].map((member) => [member]) };
    await forEachTile(ensemble, columns, gather(rows, indices, new Uint32Array(indices.length)), storeLogits, context);
  }
  return logits;
}
