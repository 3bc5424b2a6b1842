// Tail probabilities are computed directly, never as 1 − cdf, so they keep their relative precision until they underflow.

const LOG_SQRT_TWO_PI = Math.log(2 * Math.PI) / 2;
const RELATIVE_TOLERANCE = 4 * Number.EPSILON;
/** The expansions need about √dof terms. */
const MAX_TERM_COUNT = 1_000_000;
const MAX_NEWTON_ITERATIONS = 50;
/** Replaces a zero denominator in a continued fraction. */
const MIN_DENOMINATOR = 1e-300;
/** From this argument, the terms of Stirling's series below are exact to rounding. */
const MIN_STIRLING_ARGUMENT = 20;

/** ln Γ(x) for x > 0, by Stirling's series (DLMF 5.11.1) after the recurrence Γ(x + 1) = x Γ(x). */
function computeLogGamma(x: number): number {
  let [shifted, product] = [x, 1];
  while (shifted < MIN_STIRLING_ARGUMENT) product *= shifted++;
  const square = 1 / shifted ** 2;
  const series = 1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188)));
  return (shifted - 0.5) * Math.log(shifted) - shifted + LOG_SQRT_TWO_PI + series / shifted - Math.log(product);
}

/** b(0) + a(1) / (b(1) + a(2) / (b(2) + …)), by Lentz's method. */
function evaluateContinuedFraction(
  getNumerator: (index: number) => number,
  getDenominator: (index: number) => number,
): number {
  let value = getDenominator(0);
  let numeratorRatio = value;
  let denominatorRatio = 0;
  for (let index = 1; index < MAX_TERM_COUNT; index++) {
    const numerator = getNumerator(index);
    const denominator = getDenominator(index);
    numeratorRatio = denominator + numerator / numeratorRatio || MIN_DENOMINATOR;
    denominatorRatio = 1 / (denominator + numerator * denominatorRatio || MIN_DENOMINATOR);
    value *= numeratorRatio * denominatorRatio;
    if (!(Math.abs(numeratorRatio * denominatorRatio - 1) > RELATIVE_TOLERANCE)) break;
  }
  return value;
}

/** ln Q(shape, x), the regularised upper incomplete gamma function: a series (DLMF 8.7.1) or Legendre's fraction. */
function computeLogUpperGamma(shape: number, x: number): number {
  if (x <= 0) return 0;
  if (x === Infinity) return -Infinity;
  const logPrefactor = shape * Math.log(x) - x - (shape === 0.5 ? Math.log(Math.PI) / 2 : computeLogGamma(shape));
  if (x > shape + 2) {
    const fraction = evaluateContinuedFraction(
      (index) => index * (shape - index),
      (index) => x + 2 * index + 1 - shape,
    );
    return logPrefactor - Math.log(fraction);
  }
  let term = 1 / shape;
  let total = term;
  for (let index = 1; term > Number.EPSILON * total; index++) total += term *= x / (shape + index);
  return Math.log1p(-Math.min(1, total * Math.exp(logPrefactor)));
}

/** The regularised incomplete beta function I_x(a, b) (DLMF 8.17.22). `complement` is 1 − x, without its rounding. */
function computeIncompleteBeta(a: number, b: number, x: number, complement: number): number {
  const logBeta = computeLogGamma(a) + computeLogGamma(b) - computeLogGamma(a + b);
  const prefactor = Math.exp(a * Math.log(x) + b * Math.log(complement) - logBeta);
  const evaluateTail = (p: number, q: number, y: number): number => {
    const getNumerator = (index: number): number => {
      const half = Math.floor(index / 2);
      const factor = index % 2 === 0 ? half * (q - half) : -(p + half) * (p + q + half);
      return (factor * y) / ((p + index - 1) * (p + index));
    };
    return prefactor / p / evaluateContinuedFraction(getNumerator, () => 1);
  };
  return x < (a + 1) / (a + b + 2) ? evaluateTail(a, b, x) : 1 - evaluateTail(b, a, complement);
}

/** ln(1 − Φ(z)), which stays finite where the probability underflows, beyond z = 38. */
export function computeNormalLogSurvival(z: number): number {
  const logTail = computeLogUpperGamma(0.5, (z * z) / 2) - Math.LN2;
  return z >= 0 ? logTail : Math.log1p(-Math.exp(logTail));
}

/** 1 − Φ(z): the probability that a standard normal variable exceeds `z`. */
export const computeNormalSurvival = (z: number): number => Math.exp(computeNormalLogSurvival(z));

/** Φ(z). */
export const computeNormalCdf = (z: number): number => computeNormalSurvival(-z);

/** Φ⁻¹(probability). The significance of a one-sided p-value is `-computeNormalQuantile(pValue)`. */
export function computeNormalQuantile(probability: number): number {
  if (probability > 0.5) return -computeNormalQuantile(1 - probability);
  if (probability === 0.5) return 0;
  if (probability === 0) return -Infinity;
  const target = Math.log(probability);
  // Halley's method on the log-survival, from the inverse of 1 − Φ(z) ≈ exp(−2 z² / π) / 2.
  let z = Math.sqrt((-Math.PI / 2) * Math.log(2 * probability));
  for (let iteration = 0; iteration < MAX_NEWTON_ITERATIONS; iteration++) {
    const logSurvival = computeNormalLogSurvival(z);
    const hazard = Math.exp((-z * z) / 2 - LOG_SQRT_TWO_PI - logSurvival);
    const step = (logSurvival - target) / hazard;
    z += step / (1 + (step * (hazard - z)) / 2);
    if (!(Math.abs(step) > 1e-6)) break;
  }
  return -z;
}

/** The z for which [−z, z] has the probability `level` under a standard normal distribution. */
export const computeCriticalValue = (level: number): number => 0 - computeNormalQuantile((1 - level) / 2);

/** The probability that a χ² variable with `dof` degrees of freedom exceeds `statistic`. */
export const computeChiSquareSurvival = (statistic: number, dof: number): number =>
  Math.exp(computeLogUpperGamma(dof / 2, statistic / 2));

/** The probability that a Student's t variable with `dof` degrees of freedom exceeds |value| in magnitude. */
export function computeTwoSidedTPValue(value: number, dof: number): number {
  const square = value * value;
  if (!Number.isFinite(square)) return 0;
  return computeIncompleteBeta(dof / 2, 0.5, dof / (dof + square), square / (dof + square));
}
