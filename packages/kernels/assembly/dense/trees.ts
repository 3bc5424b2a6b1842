import { computeLog } from "../simd";
import { ROW_BYTES } from "./tile";

// src/dense/forest.ts describes the stored nodes and votes, which `linkTree` and `linkVotes` rewrite in place.

const NODE_BYTES: usize = 12;
const LEAF = 1 << 29;
const MIXED_LEAF = LEAF + (1 << 16);
/** The votes of a leaf of one class: a count and two pairs. They precede the other votes, in reverse order of class. */
const PURE_VOTES_LENGTH = 5;

/**
 * Turns each node's children into an address, its input into a row's offset, and a leaf's class into its votes.
 * Returns the offset of the last votes that the tree uses. */
export function linkTree(root: usize, end: usize): i32 {
  let maxLevel = MIXED_LEAF;
  for (let node = root; node < end; node += NODE_BYTES) {
    store<usize>(node, root + load<usize>(node) * 4);
    store<usize>(node, load<usize>(node, 4) * ROW_BYTES, 4);
    const level = load<i32>(node, 8);
    if (level >= LEAF && level < MIXED_LEAF) store<i32>(node, MIXED_LEAF - PURE_VOTES_LENGTH * (level - LEAF + 1), 8);
    maxLevel = max(maxLevel, level);
  }
  return maxLevel - MIXED_LEAF;
}

/** Turns counts into integers and classes into rows' offsets. */
export function linkVotes(start: usize, end: usize): void {
  for (let address = start; address < end;) {
    const count = usize(load<f32>(address));
    store<usize>(address, count);
    address += 4;
    for (let pair: usize = 0; pair < count; pair++, address += 8)
      store<usize>(address, usize(load<f32>(address)) * ROW_BYTES);
  }
}

/** Reads a range in order, which loads it into the cache far faster than a traversal's random reads would. */
export function prefetchRange(start: usize, end: usize): i32 {
  let bits = 0;
  for (let address = start; address < end; address += 64) bits |= load<i32>(address);
  return bits;
}

/** Writes `scale` times a tile, truncated to integers. */
export function quantiseTile(source: usize, rowCount: usize, eventCount: usize, scale: f32, target: usize): void {
  const scales = f32x4.splat(scale);
  for (let row: usize = 0; row < rowCount * ROW_BYTES; row += ROW_BYTES) {
    for (let offset = row; offset < row + eventCount * 4; offset += 16)
      v128.store(target + offset, i32x4.relaxed_trunc_f32x4_s(f32x4.mul(v128.load(source + offset), scales)));
  }
}

function addVote(pair: usize, output: usize): void {
  const address = output + load<usize>(pair);
  store<f32>(address, load<f32>(address) + load<f32>(pair, 4));
}

const LEAVES = memory.data(1024, 16);
// For each event that may not have reached a leaf: its node, and the address of its column of levels.
const ACTIVE_NODES = memory.data(1024, 16);
const ACTIVE_COLUMNS = memory.data(1024, 16);
const SIBLING_OFFSET = memory.data<u32>([12]);
// The levels to descend before events at leaves are first removed, and between removals. Set by judgement.
const FIRST_DEPTH = 8;
const LATER_DEPTH = 3;

/** Moves the four active events from the byte offset `first` down one level. */
function selectChildren(first: usize): void {
  const a = load<usize>(first, ACTIVE_NODES);
  const b = load<usize>(first, ACTIVE_NODES + 4);
  const c = load<usize>(first, ACTIVE_NODES + 8);
  const d = load<usize>(first, ACTIVE_NODES + 12);
  let levels = v128.load32_zero(load<usize>(first, ACTIVE_COLUMNS) + load<usize>(a, 4));
  levels = v128.load32_lane(load<usize>(first, ACTIVE_COLUMNS + 4) + load<usize>(b, 4), levels, 1);
  levels = v128.load32_lane(load<usize>(first, ACTIVE_COLUMNS + 8) + load<usize>(c, 4), levels, 2);
  levels = v128.load32_lane(load<usize>(first, ACTIVE_COLUMNS + 12) + load<usize>(d, 4), levels, 3);
  const firstPair = v128.shuffle<i32>(v128.load(a), v128.load(b), 0, 2, 4, 6);
  const secondPair = v128.shuffle<i32>(v128.load(c), v128.load(d), 0, 2, 4, 6);
  const children = v128.shuffle<i32>(firstPair, secondPair, 0, 2, 4, 6);
  const isBelow = i32x4.lt_s(levels, v128.shuffle<i32>(firstPair, secondPair, 1, 3, 5, 7));
  v128.store(first, i32x4.add(children, v128.andnot(v128.load32_splat(SIBLING_OFFSET), isBelow)), ACTIVE_NODES);
}

/** Fills `LEAVES`. All active events descend together, so that their latencies overlap. */
function findLeaves(root: usize, levels: usize, eventCount: usize): void {
  for (let column: usize = 0; column < eventCount * 4; column += 16) {
    v128.store(column, i32x4.splat(i32(root)), ACTIVE_NODES);
    v128.store(column, i32x4.add(i32x4(0, 4, 8, 12), i32x4.splat(i32(levels + column))), ACTIVE_COLUMNS);
  }
  for (let end = eventCount * 4, depth = FIRST_DEPTH; end > 0; depth = LATER_DEPTH) {
    for (let pass = 0; pass < depth; pass++)
      for (let offset: usize = 0; offset < end; offset += 16) inline.always(selectChildren(offset));
    let activeBytes: usize = 0;
    for (let offset: usize = 0; offset < end; offset += 4) {
      const column = load<usize>(offset, ACTIVE_COLUMNS);
      const node = load<usize>(offset, ACTIVE_NODES);
      // No branch here: it would be mispredicted. Children follow their parent, and a leaf is its own child.
      const isActive = (node - load<usize>(node)) >>> 31;
      store<usize>(column - levels, node, LEAVES);
      store<usize>(activeBytes, column, ACTIVE_COLUMNS);
      store<usize>(activeBytes, node, ACTIVE_NODES);
      activeBytes += isActive * 4;
    }
    end = activeBytes;
  }
}

/** Adds the votes of one tree to `outputs`, for a tile of quantised `levels`. */
export function addTreeVotes(root: usize, votes: usize, levels: usize, outputs: usize, eventCount: usize): void {
  findLeaves(root, levels, eventCount);
  for (let column: usize = 0; column < eventCount * 4; column += 4) {
    const start = votes + usize(load<i32>(load<usize>(column, LEAVES), 8) - MIXED_LEAF) * 4;
    // Every leaf has at least two pairs, so the branch is rarely taken.
    inline.always(addVote(start + 4, outputs + column));
    inline.always(addVote(start + 12, outputs + column));
    for (let pair: usize = 2; pair < load<usize>(start); pair++)
      inline.always(addVote(start + 4 + pair * 8, outputs + column));
  }
}

/** Replaces each of a row's votes v with `bias + factor * ln(v / treeCount + smoothing)`, rounded once. */
export function convertVotesToLogits(
  row: usize,
  eventCount: usize,
  treeCount: f64,
  smoothing: f64,
  factor: f64,
  bias: f64,
): void {
  for (let address = row; address < row + eventCount * 4; address += 8) {
    const votes = f64x2.promote_low_f32x4(v128.load64_zero(address));
    const proportions = f64x2.relaxed_madd(votes, f64x2.splat(1 / treeCount), f64x2.splat(smoothing));
    const logits = f64x2.relaxed_madd(inline.always(computeLog(proportions)), f64x2.splat(factor), f64x2.splat(bias));
    v128.store64_lane(address, f32x4.demote_f64x2_zero(logits), 0);
  }
}
