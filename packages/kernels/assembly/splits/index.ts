// Random splits for decision trees. src/splits/splitter.ts describes the table that they read.
// A column is the address of its first value, and a row the offset in bytes of an event's value in any column.

// Set by judgement. The accuracy checks of `npm run test:shared` depend on them.
/** A split of a larger node is scored on at most this many of its events. */
const MAX_SCORED_EVENTS: usize = 128;
/** Draws for each candidate split, since a column may be constant in a node. */
const DRAWS_PER_CANDIDATE: usize = 4;

const RANDOM_STATE = memory.data(8, 8);
// Up to 64 candidates.
const COLUMNS = memory.data(256, 16);
const THRESHOLDS = memory.data(256, 16);
const PURITIES = memory.data(256, 16);
// The scored events, and the offset at which each class ends among them.
const SCORED_ROWS = memory.data(512, 16);
const SCORED_WEIGHTS = memory.data(512, 16);
const CLASS_ENDS = memory.data(516, 16);
const TINY_WEIGHT = memory.data<f32>([1e-30]);

export function seedSplits(seed: u32): void {
  store<u64>(RANDOM_STATE, u64(seed));
}

/** An integer below `count`, from the high bits of Knuth's 64-bit linear congruential generator. */
function drawInteger(count: usize): usize {
  const state = load<u64>(RANDOM_STATE) * ((u64(0x5851f42d) << 32) | 0x4c957f2d) + 1;
  store<u64>(RANDOM_STATE, state);
  return usize(((state >>> 32) * u64(count)) >>> 32);
}

function drawRow(rows: usize, rowCount: usize): usize {
  return load<usize>(rows + inline.always(drawInteger(rowCount)) * 4);
}

/** Fills `COLUMNS` and `THRESHOLDS`, and returns the number of candidates. Each has events on both sides. */
function drawCandidates(rows: usize, rowCount: usize, features: usize, featureCount: usize, maxCount: usize): usize {
  let count: usize = 0;
  for (let draw: usize = 0; count < maxCount && draw < DRAWS_PER_CANDIDATE * maxCount; draw++) {
    let column = load<usize>(features + inline.always(drawInteger(featureCount)) * 4);
    if (column & 1) column = load<usize>(column - 1 + inline.always(drawRow(rows, rowCount)));
    if (column === 0) continue;
    // A threshold lies between the values of two random events, so that thresholds follow the density.
    const firstIndex = inline.always(drawInteger(rowCount));
    const first = load<i32>(column + load<usize>(rows + firstIndex * 4));
    let index = inline.always(drawInteger(rowCount));
    index += usize(index === firstIndex);
    for (let remaining = rowCount; remaining > 0; remaining--, index++) {
      index = select<usize>(0, index, index === rowCount);
      const second = load<i32>(column + load<usize>(rows + index * 4));
      if (second === first) continue;
      store<usize>(COLUMNS + count * 4, column);
      store<i32>(THRESHOLDS + count * 4, max(first, second) - i32(inline.always(drawInteger(abs(second - first)))));
      count++;
      break;
    }
  }
  return count;
}

/** Fills `SCORED_ROWS`, `SCORED_WEIGHTS` and `CLASS_ENDS`, and returns the number of classes. */
function selectScoredEvents(rows: usize, rowCount: usize, labels: usize, weights: usize): usize {
  const step = (rowCount + MAX_SCORED_EVENTS - 1) / MAX_SCORED_EVENTS;
  let classIndex: usize = 0;
  let previousLabel = load<i32>(labels + load<usize>(rows));
  for (let index: usize = 0, offset: usize = 0; index < rowCount; index += step, offset += 4) {
    const row = load<usize>(rows + index * 4);
    const label = load<i32>(labels + row);
    classIndex += usize(label !== previousLabel);
    previousLabel = label;
    store<usize>(SCORED_ROWS + offset, row);
    store<f32>(SCORED_WEIGHTS + offset, load<f32>(weights + row));
    store<usize>(CLASS_ENDS + classIndex * 4, offset + 4);
  }
  return classIndex + 1;
}

/**
 * For the four candidates from the byte offset `first`: Σ over both sides of Σₖ Wₖ² / Σₖ Wₖ, for class weights Wₖ. That
 * is the node's weight minus its weighted Gini impurity.
 */
function computePurities(first: usize, classCount: usize): v128 {
  const thresholds = v128.load(THRESHOLDS + first);
  const a = load<usize>(COLUMNS + first);
  const b = load<usize>(COLUMNS + first, 4);
  const c = load<usize>(COLUMNS + first, 8);
  const d = load<usize>(COLUMNS + first, 12);
  const zero = f32x4.splat(0);
  let lower = v128.load32_splat(TINY_WEIGHT);
  let upper = lower;
  let lowerSquares = zero;
  let upperSquares = zero;
  for (let classIndex: usize = 0, offset: usize = 0; classIndex < classCount; classIndex++) {
    let below = zero;
    let total = zero;
    const end = load<usize>(CLASS_ENDS + classIndex * 4);
    do {
      const row = load<usize>(SCORED_ROWS + offset);
      let levels = v128.load32_lane(b + row, v128.load32_zero(a + row), 1);
      levels = v128.load32_lane(d + row, v128.load32_lane(c + row, levels, 2), 3);
      const weight = v128.load32_splat(SCORED_WEIGHTS + offset);
      below = f32x4.add(below, v128.and(weight, i32x4.lt_s(levels, thresholds)));
      total = f32x4.add(total, weight);
      offset += 4;
    } while (offset < end);
    const above = f32x4.sub(total, below);
    lower = f32x4.add(lower, below);
    upper = f32x4.add(upper, above);
    lowerSquares = f32x4.add(lowerSquares, f32x4.mul(below, below));
    upperSquares = f32x4.add(upperSquares, f32x4.mul(above, above));
  }
  return f32x4.add(f32x4.div(lowerSquares, lower), f32x4.div(upperSquares, upper));
}

/** Stably moves the rows below `threshold` to the front, and returns their number. */
function partitionRows(rows: usize, rowCount: usize, column: usize, threshold: i32, buffer: usize): usize {
  let lowerBytes: usize = 0;
  for (let offset: usize = 0; offset < rowCount * 4; offset += 4) {
    const row = load<usize>(rows + offset);
    store<usize>(rows + lowerBytes, row);
    store<usize>(buffer + offset - lowerBytes, row);
    lowerBytes += usize(load<i32>(column + row) < threshold) * 4;
  }
  for (let offset = lowerBytes; offset < rowCount * 4; offset += 4)
    store<usize>(rows + offset, load<usize>(buffer + offset - lowerBytes));
  return lowerBytes / 4;
}

/**
 * Partitions `rows`, which are sorted by class, by the best of `maxCandidates` random splits. It writes that split's
 * column and threshold to `split`, and returns the number of rows below the threshold, or 0 if no draw splits them.
 */
export function splitRows(
  rows: usize,
  rowCount: usize,
  features: usize,
  featureCount: usize,
  labels: usize,
  weights: usize,
  maxCandidates: usize,
  buffer: usize,
  split: usize,
): usize {
  const count = drawCandidates(rows, rowCount, features, featureCount, maxCandidates);
  if (count === 0) return 0;
  const classCount = selectScoredEvents(rows, rowCount, labels, weights);
  // Lanes past `count` score earlier candidates, or column 0, and are ignored.
  for (let offset: usize = 0; offset < count * 4; offset += 16)
    v128.store(PURITIES + offset, computePurities(offset, classCount));
  let best: usize = 0;
  // Non-negative floats are in the order of their bits, and integers are compared without a branch.
  for (let offset: usize = 4; offset < count * 4; offset += 4)
    best = select<usize>(offset, best, load<i32>(PURITIES + offset) > load<i32>(PURITIES + best));
  const column = load<usize>(COLUMNS + best);
  const threshold = load<i32>(THRESHOLDS + best);
  store<usize>(split, column);
  store<i32>(split, threshold, 4);
  return partitionRows(rows, rowCount, column, threshold, buffer);
}
