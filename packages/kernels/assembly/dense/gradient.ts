import { multiplyAdd } from "../simd";
import { ROW_BYTES } from "./tile";

/**
 * Sums output row times input row over the events, for every pair, in blocks of 3 by 3. A block that
 * overhangs reads rows past the tile's end, and drops those sums.
 */
export function computeWeightGradient(
  gradient: usize,
  input: usize,
  inputCount: usize,
  output: usize,
  outputCount: usize,
  eventCount: usize,
): void {
  const termCount = inputCount + 1;
  for (let row: usize = 0; row < outputCount; row += 3) {
    for (let term: usize = 0; term < termCount; term += 3) {
      const zero = f32x4.splat(0);
      let a0 = zero,
        a1 = zero,
        a2 = zero,
        b0 = zero,
        b1 = zero,
        b2 = zero,
        c0 = zero,
        c1 = zero,
        c2 = zero;
      let inputAddress = input + term * ROW_BYTES;
      let outputAddress = output + row * ROW_BYTES;
      const end = inputAddress + eventCount * 4;
      do {
        const a = v128.load(outputAddress);
        const b = v128.load(outputAddress, ROW_BYTES);
        const c = v128.load(outputAddress, 2 * ROW_BYTES);
        let x = v128.load(inputAddress);
        a0 = multiplyAdd(a, x, a0);
        b0 = multiplyAdd(b, x, b0);
        c0 = multiplyAdd(c, x, c0);
        x = v128.load(inputAddress, ROW_BYTES);
        a1 = multiplyAdd(a, x, a1);
        b1 = multiplyAdd(b, x, b1);
        c1 = multiplyAdd(c, x, c1);
        x = v128.load(inputAddress, 2 * ROW_BYTES);
        a2 = multiplyAdd(a, x, a2);
        b2 = multiplyAdd(b, x, b2);
        c2 = multiplyAdd(c, x, c2);
        inputAddress += 16;
        outputAddress += 16;
      } while (inputAddress < end);
      const address = gradient + (row * termCount + term) * 4;
      inline.always(storeSums(address, termCount - term, a0, a1, a2));
      if (row + 1 < outputCount) inline.always(storeSums(address + termCount * 4, termCount - term, b0, b1, b2));
      if (row + 2 < outputCount) inline.always(storeSums(address + termCount * 8, termCount - term, c0, c1, c2));
    }
  }
}

/** Stores the sum of the lanes of each vector, or of the first `capacity` vectors if that is under 3. */
function storeSums(address: usize, capacity: usize, first: v128, second: v128, third: v128): void {
  const pair = f32x4.add(v128.shuffle<f32>(first, second, 0, 4, 1, 5), v128.shuffle<f32>(first, second, 2, 6, 3, 7));
  const last = f32x4.add(third, v128.shuffle<f32>(third, third, 1, 1, 3, 3));
  const sums = f32x4.add(v128.shuffle<f32>(pair, last, 0, 1, 4, 5), v128.shuffle<f32>(pair, last, 2, 3, 6, 7));
  if (capacity > 1) v128.store64_lane(address, sums, 0);
  else v128.store32_lane(address, sums, 0);
  if (capacity > 2) v128.store32_lane(address, sums, 2, 8);
}
