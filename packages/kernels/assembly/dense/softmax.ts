import { computeExp, ONE } from "../simd";
import { ROW_BYTES } from "./tile";

// `targets` is two rows: each event's class, then its weight.

/** Keeps probabilities above zero, and gradients clear of slow denormal numbers. */
const MIN_LOGIT = memory.data<f32>([-36]);

/** Turns a tile of logits into probabilities. It takes 8 events at a time, so that two exponentials overlap. */
export function applySoftmax(tile: usize, classCount: usize, eventCount: usize): void {
  for (let column = tile; column < tile + eventCount * 4; column += 32) {
    const end = column + classCount * ROW_BYTES;
    let firstMaximum = v128.load(column);
    let secondMaximum = v128.load(column, 16);
    for (let address = column + ROW_BYTES; address < end; address += ROW_BYTES) {
      firstMaximum = f32x4.pmax(firstMaximum, v128.load(address));
      secondMaximum = f32x4.pmax(secondMaximum, v128.load(address, 16));
    }
    let firstTotal = f32x4.splat(0);
    let secondTotal = firstTotal;
    for (let address = column; address < end; address += ROW_BYTES) {
      const minLogit = v128.load32_splat(MIN_LOGIT);
      const first = inline.always(computeExp(f32x4.pmax(f32x4.sub(v128.load(address), firstMaximum), minLogit)));
      const second = inline.always(computeExp(f32x4.pmax(f32x4.sub(v128.load(address, 16), secondMaximum), minLogit)));
      firstTotal = f32x4.add(firstTotal, first);
      secondTotal = f32x4.add(secondTotal, second);
      v128.store(address, first);
      v128.store(address, second, 16);
    }
    for (let address = column; address < end; address += ROW_BYTES) {
      v128.store(address, f32x4.div(v128.load(address), firstTotal));
      v128.store(address, f32x4.div(v128.load(address, 16), secondTotal), 16);
    }
  }
}

/** The weighted sum of -log(p + floor), where p is the probability of the event's true class. */
export function sumCrossEntropy(tile: usize, targets: usize, eventCount: usize, floor: f32): f64 {
  let total: f64 = 0;
  for (let column: usize = 0; column < eventCount * 4; column += 4) {
    const probability = load<f32>(tile + usize(load<f32>(targets + column)) * ROW_BYTES + column);
    total -= f64(load<f32>(targets + column, ROW_BYTES)) * Math.log(f64(probability) + f64(floor));
  }
  return total;
}

/** Replaces probabilities with the gradient of `sumCrossEntropy` at the logits. */
export function computeSoftmaxGradient(
  tile: usize,
  classCount: usize,
  targets: usize,
  eventCount: usize,
  floor: f32,
): void {
  const one = v128.load32_splat(ONE);
  for (let column: usize = 0; column < eventCount * 4; column += 16) {
    const labels = v128.load(targets + column);
    let weights = v128.load(targets + column, ROW_BYTES);
    if (floor > 0) {
      let probability = f32x4.splat(0);
      for (let k: usize = 0; k < classCount; k++) {
        probability = v128.or(
          probability,
          v128.and(v128.load(tile + k * ROW_BYTES + column), f32x4.eq(labels, f32x4.splat(f32(k)))),
        );
      }
      weights = f32x4.mul(weights, f32x4.div(probability, f32x4.add(probability, f32x4.splat(floor))));
    }
    let label = f32x4.splat(0);
    for (let offset = tile + column; offset < tile + classCount * ROW_BYTES; offset += ROW_BYTES) {
      v128.store(offset, f32x4.mul(weights, f32x4.sub(v128.load(offset), v128.and(one, f32x4.eq(labels, label)))));
      label = f32x4.add(label, one);
    }
  }
}
