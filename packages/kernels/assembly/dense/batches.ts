import { multiplyAdd } from "../simd";
import { ROW_BYTES } from "./tile";

// Training events are stored in quads: for each row of a tile, the values of four events.

/** Swaps each quad from `first` up to `end` with a random one from there on. Returns the xorshift's next state. */
export function shuffleQuads(
  quads: usize,
  rowCount: usize,
  quadCount: usize,
  first: usize,
  end: usize,
  state: u32,
): u32 {
  const quadBytes = rowCount * 16;
  for (let index = first; index < end; index++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    const address = quads + index * quadBytes;
    const otherAddress = address + usize((u64(state) * u64(quadCount - index)) >>> 32) * quadBytes;
    for (let offset: usize = 0; offset < quadBytes; offset += 16) {
      const values = v128.load(otherAddress + offset);
      v128.store(otherAddress + offset, v128.load(address + offset));
      v128.store(address + offset, values);
    }
  }
  return state;
}

/** Copies the quads from `first` up to `end` to consecutive columns of a tile. */
export function copyQuads(quads: usize, rowCount: usize, first: usize, end: usize, tile: usize): void {
  const quadBytes = rowCount * 16;
  const tileBytes = rowCount * ROW_BYTES;
  // Four quads fill a cache line of each row.
  for (; first + 4 <= end; first += 4, tile += 64) {
    for (let source = quads + first * quadBytes, target = tile; target < tile + tileBytes; target += ROW_BYTES) {
      v128.store(target, v128.load(source));
      v128.store(target, v128.load(source + quadBytes), 16);
      v128.store(target, v128.load(source + 2 * quadBytes), 32);
      v128.store(target, v128.load(source + 3 * quadBytes), 48);
      source += 16;
    }
  }
  for (; first < end; first++, tile += 16) {
    for (let row: usize = 0; row < rowCount; row++)
      v128.store(tile + row * ROW_BYTES, v128.load(quads + first * quadBytes + row * 16));
  }
}

/** An xorshift state for each lane. */
const JITTER_STATE = memory.data<u32>([0x9e3779b9, 0x7f4a7c15, 0x85ebca6b, 0xc2b2ae35], 16);

/** Adds uniform noise, of standard deviation `deviation`, to a tile. */
export function addJitter(tile: usize, rowCount: usize, eventCount: usize, deviation: f32): void {
  const scale = f32x4.splat((deviation * Mathf.sqrt(3)) / 2147483648);
  let state = v128.load(JITTER_STATE);
  for (let row = tile; row < tile + rowCount * ROW_BYTES; row += ROW_BYTES) {
    for (let offset = row; offset < row + eventCount * 4; offset += 16) {
      state = v128.xor(state, i32x4.shl(state, 13));
      state = v128.xor(state, i32x4.shr_u(state, 17));
      state = v128.xor(state, i32x4.shl(state, 5));
      v128.store(offset, multiplyAdd(f32x4.convert_i32x4_s(state), scale, v128.load(offset)));
    }
  }
  v128.store(JITTER_STATE, state);
}
