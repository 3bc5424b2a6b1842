import { HALF, multiplyAdd, ONE } from "../simd";
import { ROW_BYTES } from "./tile";

// A layer's weights have a row for each output, which ends in its bias.

const IDENTITY = 0;
const ACTIVATE = 1;
const MULTIPLY_BY_DERIVATIVE = 2;
const QUARTER = memory.data<f32>([0.25]);

/** Squareplus, (z + √(z² + 1)) / 2: a smooth rectifier that needs no exponential. */
function applySquareplus(sum: v128): v128 {
  return f32x4.mul(f32x4.add(sum, f32x4.sqrt(multiplyAdd(sum, sum, v128.load32_splat(ONE)))), v128.load32_splat(HALF));
}

/** The derivative of squareplus, y² / (y² + 1/4), from its value y. */
function computeDerivative(value: v128): v128 {
  const square = f32x4.mul(value, value);
  return f32x4.div(square, f32x4.add(square, v128.load32_splat(QUARTER)));
}

function storeBlock(epilogue: i32, biasAddress: usize, address: usize, a: v128, b: v128, c: v128, d: v128): void {
  if (epilogue !== MULTIPLY_BY_DERIVATIVE) {
    const bias = v128.load32_splat(biasAddress);
    a = f32x4.add(a, bias);
    b = f32x4.add(b, bias);
    c = f32x4.add(c, bias);
    d = f32x4.add(d, bias);
  }
  if (epilogue === ACTIVATE) {
    a = applySquareplus(a);
    b = applySquareplus(b);
    c = applySquareplus(c);
    d = applySquareplus(d);
  } else if (epilogue === MULTIPLY_BY_DERIVATIVE) {
    a = f32x4.mul(a, computeDerivative(v128.load(address)));
    b = f32x4.mul(b, computeDerivative(v128.load(address, 16)));
    c = f32x4.mul(c, computeDerivative(v128.load(address, 32)));
    d = f32x4.mul(d, computeDerivative(v128.load(address, 48)));
  }
  v128.store(address, a);
  v128.store(address, b, 16);
  v128.store(address, c, 32);
  v128.store(address, d, 48);
}

/**
 * One or two rows of a matrix times 16 events of a tile, whose rows run from `source` up to `end`. `factor` is the
 * address of the first row's first element. Strides are in bytes. Inlining turns `epilogue` and `isPair` into constants.
 */
function multiplyBlock(
  factor: usize,
  rowStride: usize,
  termStride: usize,
  source: usize,
  end: usize,
  target: usize,
  epilogue: i32,
  isPair: bool,
): void {
  let a = f32x4.splat(0);
  let b = a;
  let a0 = a,
    a1 = a,
    a2 = a,
    a3 = a,
    b0 = a,
    b1 = a,
    b2 = a,
    b3 = a;
  while (source < end) {
    a = v128.load32_splat(factor);
    if (isPair) b = v128.load32_splat(factor + rowStride);
    let x = v128.load(source);
    a0 = multiplyAdd(a, x, a0);
    b0 = multiplyAdd(b, x, b0);
    x = v128.load(source, 16);
    a1 = multiplyAdd(a, x, a1);
    b1 = multiplyAdd(b, x, b1);
    x = v128.load(source, 32);
    a2 = multiplyAdd(a, x, a2);
    b2 = multiplyAdd(b, x, b2);
    x = v128.load(source, 48);
    a3 = multiplyAdd(a, x, a3);
    b3 = multiplyAdd(b, x, b3);
    factor += termStride;
    source += ROW_BYTES;
  }
  inline.always(storeBlock(epilogue, factor, target, a0, a1, a2, a3));
  if (isPair) inline.always(storeBlock(epilogue, factor + rowStride, target + ROW_BYTES, b0, b1, b2, b3));
}

/** A matrix times a tile, in blocks of 2 rows by 16 events. */
function multiplyTile(
  matrix: usize,
  rowStride: usize,
  termStride: usize,
  source: usize,
  termCount: usize,
  target: usize,
  rowCount: usize,
  eventCount: usize,
  epilogue: i32,
): void {
  for (let column: usize = 0; column < eventCount * 4; column += 64) {
    const start = source + column;
    const end = start + termCount * ROW_BYTES;
    let factor = matrix;
    let block = target + column;
    for (const pairsEnd = block + (rowCount & ~1) * ROW_BYTES; block < pairsEnd; block += 2 * ROW_BYTES) {
      inline.always(multiplyBlock(factor, rowStride, termStride, start, end, block, epilogue, true));
      factor += 2 * rowStride;
    }
    if (rowCount & 1) inline.always(multiplyBlock(factor, rowStride, termStride, start, end, block, epilogue, false));
  }
}

/** Writes `weights` times `input` to `output`, through squareplus if `isHidden`. */
export function propagateForward(
  weights: usize,
  input: usize,
  inputCount: usize,
  output: usize,
  outputCount: usize,
  eventCount: usize,
  isHidden: bool,
): void {
  const stride = (inputCount + 1) * 4;
  if (isHidden)
    inline.always(multiplyTile(weights, stride, 4, input, inputCount, output, outputCount, eventCount, ACTIVATE));
  else inline.always(multiplyTile(weights, stride, 4, input, inputCount, output, outputCount, eventCount, IDENTITY));
}

/** Replaces the activations in `input` with the loss's gradient at their pre-activations, given that in `output`. */
export function propagateBackward(
  weights: usize,
  input: usize,
  inputCount: usize,
  output: usize,
  outputCount: usize,
  eventCount: usize,
): void {
  const stride = (inputCount + 1) * 4;
  inline.always(
    multiplyTile(weights, 4, stride, output, outputCount, input, inputCount, eventCount, MULTIPLY_BY_DERIVATIVE),
  );
}
