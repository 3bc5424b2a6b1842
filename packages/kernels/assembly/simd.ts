/** `a * b + c`, fused where the CPU can. */
export function multiplyAdd(a: v128, b: v128, c: v128): v128 {
  return f32x4.relaxed_madd(a, b, c);
}

/** The sum of the four floats of a vector. */
export function sumLanes(lanes: v128): f32 {
  const pairs = f32x4.add(lanes, v128.shuffle<f32>(lanes, lanes, 2, 3, 2, 3));
  return f32x4.extract_lane(pairs, 0) + f32x4.extract_lane(pairs, 1);
}

// V8 rebuilds a vector literal at every use, in three instructions. Loading it from memory takes one.
export const ONE = memory.data<f32>([1]);
export const HALF = memory.data<f32>([0.5]);
const LOG2_E = memory.data<f32>([1.442695]);
const MINUS_LN2 = memory.data<f32>([-0.6931472]);
/** Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. */
const ROUNDER = memory.data<f32>([12582912]);
const SERIES = memory.data<f32>([1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6]);

/**
 * e^x = 2^n e^r, with n the integer nearest x / ln 2 and e^r from its Taylor series of degree 6. It is exact to about
 * six digits, for x from -87 to 87.
 */
export function computeExp(x: v128): v128 {
  const rounder = v128.load32_splat(ROUNDER);
  const exponent = multiplyAdd(x, v128.load32_splat(LOG2_E), rounder);
  const remainder = multiplyAdd(f32x4.sub(exponent, rounder), v128.load32_splat(MINUS_LN2), x);
  const one = v128.load32_splat(ONE);
  let series = multiplyAdd(remainder, v128.load32_splat(SERIES), v128.load32_splat(SERIES, 4));
  series = multiplyAdd(remainder, series, v128.load32_splat(SERIES, 8));
  series = multiplyAdd(remainder, series, v128.load32_splat(SERIES, 12));
  series = multiplyAdd(remainder, series, v128.load32_splat(HALF));
  series = multiplyAdd(remainder, multiplyAdd(remainder, series, one), one);
  return i32x4.add(series, i32x4.shl(exponent, 23));
}

const SQRT_HALF = memory.data<f64>([0.7071067811865476]);
const LOG_SERIES = memory.data<f64>([2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2]);

/**
 * In double precision, ln x = n ln 2 + 2 artanh((m − 1) / (m + 1)), for x = 2^n m with m from √½ to √2, and artanh from
 * its Taylor series of degree 17. It is exact to about 15 digits, for positive normal x.
 */
export function computeLog(x: v128): v128 {
  const one = f64x2.splat(1);
  const exponent = i64x2.shr_s(i64x2.sub(x, v128.load64_splat(SQRT_HALF)), 52);
  const mantissa = i64x2.sub(x, i64x2.shl(exponent, 52));
  const ratio = f64x2.div(f64x2.sub(mantissa, one), f64x2.add(mantissa, one));
  const square = f64x2.mul(ratio, ratio);
  let series = v128.load64_splat(LOG_SERIES);
  for (let offset: usize = 8; offset <= 64; offset += 8)
    series = f64x2.relaxed_madd(square, series, v128.load64_splat(LOG_SERIES + offset));
  const power = f64x2.convert_low_i32x4_s(v128.shuffle<i32>(exponent, exponent, 0, 2, 0, 2));
  return f64x2.relaxed_madd(power, f64x2.splat(Math.LN2), f64x2.mul(ratio, series));
}
