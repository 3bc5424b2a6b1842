// Models from release 0.1.0 hold hashes of training rows in place of an `OverlapReference`. They find exact copies only.

import type { Sample } from "@mixfit/core";
import type { RepeatCount } from "./sample-overlap.ts";

export interface LegacySketch {
  /** Only rows whose low hash word is a multiple of this power of two were kept. */
  readonly stride: number;
  /** The hashes of those that occur once. */
  readonly singles: Float64Array;
  /** An upper estimate of the probability that an independent event equals one of them. */
  readonly chance: number;
}

// The thresholds of release 0.1.0.
const MIN_REPEAT_COUNT = 10;
const MIN_EXCESS_FACTOR = 3;
const MAX_HARMLESS_FRACTION = 0.02;

const floatBuffer = new Float32Array(1);
const floatWord = new Int32Array(floatBuffer.buffer);

function hashRow(columns: Sample["columns"], row: number, multiplier: number): number {
  let hash = 0;
  for (const column of columns) {
    floatBuffer[0] = column[row];
    const product = Math.imul(hash ^ floatWord[0], multiplier);
    hash = product ^ (product >>> 15);
  }
  return hash;
}

/** The number of training events that `chunks` repeat, if that is far more than chance gives. */
export function countSketchRepeats(
  { stride, singles, chance }: LegacySketch,
  chunks: Iterable<Sample>,
): RepeatCount | undefined {
  const unseen = new Set(singles);
  let queryCount = 0;
  for (const { size, columns } of chunks) {
    for (let row = 0; row < size; row++) {
      const low = hashRow(columns, row, 0x9e3779b1);
      if ((low & (stride - 1)) !== 0) continue;
      queryCount++;
      unseen.delete((low >>> 12) * 2 ** 32 + (hashRow(columns, row, 0x85ebca6b) >>> 0));
    }
  }
  const count = singles.length - unseen.size;
  const maxCount =
    MIN_REPEAT_COUNT +
    MIN_EXCESS_FACTOR * chance * queryCount +
    MAX_HARMLESS_FRACTION * Math.min(queryCount, singles.length);
  return count > maxCount ? { count: count * stride, isExact: stride === 1 } : undefined;
}
