// pyhf's default interpolations between the nominal value, at α = 0, and the variations at α = ±1. Both have two
// continuous derivatives (Cranmer et al., HistFactory, CERN-OPEN-2012-016).

/** The number of coefficients of one normsys. */
export const NORMSYS_STRIDE = 8;

/**
 * histosys, code 4p: the shift is α S + k(α) A, with S = (high − low) / 2 and A = (high + low − 2 nominal) / 16.
 * Writes the pairs (S, A) of all bins from `offset`.
 */
export function writeHistosysCoefficients(
  nominal: readonly number[],
  high: readonly number[],
  low: readonly number[],
  output: Float64Array,
  offset: number,
): void {
  for (let bin = 0; bin < nominal.length; bin++) {
    output[offset + 2 * bin] = (high[bin] - low[bin]) / 2;
    output[offset + 2 * bin + 1] = (high[bin] - nominal[bin] + (low[bin] - nominal[bin])) / 16;
  }
}

/** Writes k, k′ and k″ from `offset`: k = 15 α² − 10 α⁴ + 3 α⁶ for |α| < 1, and 8 |α| beyond. */
export function writeHistosysKernel(alpha: number, output: Float64Array, offset: number): void {
  const square = alpha * alpha;
  const isInside = square < 1;
  output[offset] = isInside ? square * (15 + square * (3 * square - 10)) : 8 * Math.abs(alpha);
  output[offset + 1] = isInside ? alpha * (30 + square * (18 * square - 40)) : 8 * Math.sign(alpha);
  output[offset + 2] = isInside ? 30 + square * (90 * square - 120) : 0;
}

/**
 * normsys, code 4: the factor is high^α for α ≥ 1, low^−α for α ≤ −1, and between them the polynomial 1 + Σ aᵢ αⁱ of
 * degree 6 that matches their values and two derivatives. Writes a₁ to a₆, ln high and −ln low from `offset`.
 */
export function writeNormsysCoefficients(high: number, low: number, output: Float64Array, offset: number): void {
  const logHigh = Math.log(high);
  const logLow = Math.log(low);
  // The odd and even parts of the factor, and their derivatives, at α = 1.
  const odd = (high - low) / 2;
  const oddSlope = (high * logHigh - low * logLow) / 2;
  const oddCurvature = (high * logHigh ** 2 - low * logLow ** 2) / 2;
  const even = (high + low) / 2 - 1;
  const evenSlope = (high * logHigh + low * logLow) / 2;
  const evenCurvature = (high * logHigh ** 2 + low * logLow ** 2) / 2;
  output[offset] = (15 * odd - 7 * oddSlope + oddCurvature) / 8;
  output[offset + 1] = (24 * even - 9 * evenSlope + evenCurvature) / 8;
  output[offset + 2] = (5 * oddSlope - 5 * odd - oddCurvature) / 4;
  output[offset + 3] = (7 * evenSlope - 12 * even - evenCurvature) / 4;
  output[offset + 4] = (3 * odd - 3 * oddSlope + oddCurvature) / 8;
  output[offset + 5] = (8 * even - 5 * evenSlope + evenCurvature) / 8;
  output[offset + 6] = logHigh;
  output[offset + 7] = -logLow;
}

/** The product of a sample's normsys factors f, where `indices` selects their α. It writes each f′ / f to `slopes`. */
export function multiplyNormsys(
  point: Float64Array,
  indices: Int32Array,
  terms: Float64Array,
  slopes: Float64Array,
): number {
  let product = 1;
  let exponent = 0;
  for (let i = 0, offset = 0; i < indices.length; i++, offset += NORMSYS_STRIDE) {
    const alpha = point[indices[i]];
    const square = alpha * alpha;
    if (square >= 1) {
      exponent += alpha * (slopes[i] = terms[offset + (alpha > 0 ? 6 : 7)]);
      continue;
    }
    const odd = terms[offset] + square * (terms[offset + 2] + square * terms[offset + 4]);
    const even = terms[offset + 1] + square * (terms[offset + 3] + square * terms[offset + 5]);
    const oddSlope = terms[offset] + square * (3 * terms[offset + 2] + 5 * square * terms[offset + 4]);
    const evenSlope = terms[offset + 1] + square * (2 * terms[offset + 3] + 3 * square * terms[offset + 5]);
    const factor = 1 + alpha * odd + square * even;
    slopes[i] = (oddSlope + 2 * alpha * evenSlope) / factor;
    product *= factor;
  }
  return exponent === 0 ? product : product * Math.exp(exponent);
}

/** f″ / f of the normsys whose coefficients start at `offset`. */
export function computeNormsysCurvature(alpha: number, terms: Float64Array, offset: number): number {
  if (alpha * alpha >= 1) return terms[offset + (alpha > 0 ? 6 : 7)] ** 2;
  let value = 0;
  let curvature = 0;
  for (let degree = 6; degree > 0; degree--) {
    value = value * alpha + terms[offset + degree - 1];
    if (degree > 1) curvature = curvature * alpha + degree * (degree - 1) * terms[offset + degree - 1];
  }
  return curvature / (value * alpha + 1);
}
