import { createRandom, type ProjectedTraining, sumClassWeights } from "@mixfit/core";

/** So many that two different events seldom meet in a bucket that is drawn twice. */
const BUCKETS_PER_DRAW = 16;
/** Spreads small differences between posteriors over all buckets, and keeps rounding errors within one. */
const HASH_SCALE = 1e5;

/** A number for each class that depends neither on its name nor on the order of the events. */
function computeSalts({ classes, posteriors }: ProjectedTraining): Float64Array {
  const totals = new Float64Array(classes.length);
  for (let offset = 0; offset < posteriors.length;)
    for (let k = 0; k < totals.length; k++) totals[k] += posteriors[offset++];
  return totals.map((total) => createRandom(0, "salt", Math.fround(total)).uniform());
}

interface Buckets {
  readonly counts: Uint32Array;
  /** The least key in each bucket, and the row that has it. */
  readonly keys: Float64Array;
  readonly rows: Uint32Array;
}

function fillBuckets(
  buckets: readonly Buckets[],
  { labels, posteriors }: ProjectedTraining,
  salts: Float64Array,
): void {
  const classCount = salts.length;
  for (let row = 0; row < labels.length; row++) {
    let key = posteriors[row * classCount + labels[row]];
    for (let k = 0; k < classCount; k++)
      key += salts[k] * posteriors[row * classCount + k] * posteriors[row * classCount + k];
    key = HASH_SCALE * key - Math.floor(HASH_SCALE * key);
    const { counts, keys, rows } = buckets[labels[row]];
    const bucket = Math.floor(key * counts.length);
    if (counts[bucket]++ > 0 && key >= keys[bucket]) continue;
    keys[bucket] = key;
    rows[bucket] = row;
  }
}

/**
 * Where some training events start among the posteriors: `wanted(size)` from each class. They are drawn by a hash of
 * their posteriors, so the order of the rows plays no part, and a value that many events share is drawn that often.
 */
export function sampleOffsets(training: ProjectedTraining, getDrawCount: (size: number) => number): Uint32Array {
  const { classes, labels } = training;
  const sizes = sumClassWeights({ classes, labels });
  const draws = sizes.map((size) => Math.min(size, Math.ceil(getDrawCount(size))));
  const buckets = draws.map((count): Buckets => {
    const length = BUCKETS_PER_DRAW * count;
    return { counts: new Uint32Array(length), keys: new Float64Array(length), rows: new Uint32Array(length) };
  });
  fillBuckets(buckets, training, computeSalts(training));
  const offsets: number[] = [];
  for (const [label, { counts, rows }] of buckets.entries()) {
    for (let bucket = 0, credit = 0; bucket < counts.length; bucket++) {
      credit += counts[bucket] * draws[label];
      for (; credit >= sizes[label]; credit -= sizes[label]) offsets.push(rows[bucket] * classes.length);
    }
  }
  return Uint32Array.from(offsets);
}
