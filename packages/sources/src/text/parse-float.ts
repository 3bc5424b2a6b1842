// Decimal digits to doubles without making a string. Every result is the one that `Number()` gives.

const [PLUS, MINUS, ZERO] = [43, 45, 48];
const LOWER_CASE = 32;
const [LETTER_D, LETTER_E] = [100, 101];
/** Integers below this are exact as doubles. */
const EXACT_LIMIT = 2 ** 53;
/** Below this, a sum of digits in doubles is off by far less than 2^31. */
const CORRECTABLE_LIMIT = 1e22;
const EXACT_POWERS = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const MAX_EXPONENT = 200;

/** Each power of ten as the sum of two doubles, filled in at first use. */
const powerPairs = new Float64Array(2 * (2 * MAX_EXPONENT + 1));

function fillPowerPair(exponent: number, index: number): void {
  const shift = Math.max(0, 128 - Math.floor(exponent * Math.log2(10)));
  const power = 10n ** BigInt(Math.abs(exponent));
  const scaled = exponent < 0 ? (1n << BigInt(shift)) / power : power << BigInt(shift);
  const unit = Number(1n << BigInt(shift));
  powerPairs[index] = Number(scaled) / unit;
  powerPairs[index + 1] = Number(scaled - BigInt(Number(scaled))) / unit;
}

/** The exact rounding error of `left * right` (Dekker's two-product). */
function computeProductError(left: number, right: number): number {
  const leftHigh = 134_217_729 * left - (134_217_729 * left - left);
  const rightHigh = 134_217_729 * right - (134_217_729 * right - right);
  const leftLow = left - leftHigh;
  const rightLow = right - rightHigh;
  return leftHigh * rightHigh - left * right + leftHigh * rightLow + leftLow * rightHigh + leftLow * rightLow;
}

/** `(rounded + residual) * 10^exponent`, or NaN where double-double precision does not determine the rounding. */
function scaleDoubleDouble(rounded: number, residual: number, exponent: number): number {
  if (!(rounded < CORRECTABLE_LIMIT) || Math.abs(exponent) > MAX_EXPONENT) return NaN;
  const pair = 2 * (exponent + MAX_EXPONENT);
  if (powerPairs[pair] === 0) fillPowerPair(exponent, pair);
  const power = powerPairs[pair];
  const product = rounded * power;
  const error = computeProductError(rounded, power) + (rounded * powerPairs[pair + 1] + residual * power);
  const errorBound = product * 1e-27;
  const value = product + (error - errorBound);
  return value === product + (error + errorBound) ? value : NaN;
}

/**
 * Writes the plain number at `start` to `target[index]` and returns its end. It returns `start` where
 * there is none, or where only `Number()` can round it.
 */
export function scanNumber(
  bytes: Uint8Array,
  start: number,
  decimalMark: number,
  target: Float64Array,
  index: number,
): number {
  // No branch on the sign: it is the one thing here that a processor cannot predict.
  const minus = Number(bytes[start] === MINUS);
  let offset = start + minus;
  // The digits as an integer, twice: rounded, and exact in its lowest 32 bits.
  let rounded = 0;
  let lowBits = 0;
  let digit;
  for (; (digit = bytes[offset] - ZERO) >>> 0 < 10; offset++) {
    rounded = rounded * 10 + digit;
    lowBits = (Math.imul(lowBits, 10) + digit) | 0;
  }
  let exponent = 0;
  if (digit + ZERO === decimalMark) {
    const fraction = ++offset;
    for (; (digit = bytes[offset] - ZERO) >>> 0 < 10; offset++) {
      rounded = rounded * 10 + digit;
      lowBits = (Math.imul(lowBits, 10) + digit) | 0;
    }
    exponent = fraction - offset;
    if (offset === start + minus + 1) return start;
  } else if (offset === start + minus) return start;
  const letter = (digit + ZERO) | LOWER_CASE;
  if (letter === LETTER_E || letter === LETTER_D) {
    const sign = bytes[++offset];
    if (sign === MINUS || sign === PLUS) offset++;
    const first = offset;
    let power = 0;
    for (; (digit = bytes[offset] - ZERO) >>> 0 < 10; offset++) power = (Math.imul(power, 10) + digit) | 0;
    if (offset === first || offset - first > 4) return start;
    exponent += sign === MINUS ? 0 - power : power;
  }
  let value;
  if (rounded < EXACT_LIMIT && Math.abs(exponent) < EXACT_POWERS.length) {
    value = exponent < 0 ? rounded / EXACT_POWERS[0 - exponent] : rounded * EXACT_POWERS[exponent];
  } else if (Number.isNaN((value = scaleDoubleDouble(rounded, (lowBits - (rounded | 0)) | 0, exponent)))) return start;
  target[index] = value * (1 - 2 * minus);
  return offset;
}
