// A significance here is −ln of a Chernoff bound on a tail probability.

/** Of a Poisson count with the mean `expected` reaching `observed`. */
export function computeExcessSignificance(observed: number, expected: number): number {
  return observed > expected ? computeHalfDeviance(observed, expected) : 0;
}

/** The same, where `expected` is itself a Poisson count times `exposure`. */
export function computeRateSignificance(observed: number, expected: number, exposure: number): number {
  if (observed <= expected) return 0;
  const controlCount = expected / exposure;
  const pooledCount = (observed + controlCount) / (1 + exposure);
  return computeHalfDeviance(observed, pooledCount * exposure) + computeHalfDeviance(controlCount, pooledCount);
}

/** Of a χ² variable being as small as `meanSquare` times its degrees of freedom. */
export function computeDeficitSignificance(meanSquare: number, degreesOfFreedom: number): number {
  return meanSquare < 1 ? (degreesOfFreedom * (meanSquare - 1 - Math.log(meanSquare))) / 2 : 0;
}

/** Half the Poisson deviance, n ln(n / μ) − (n − μ), for n = `observed` ≥ 0 and μ = `expected`. */
export function computeHalfDeviance(observed: number, expected: number): number {
  return (observed > 0 ? observed * Math.log(observed / expected) : 0) - (observed - expected);
}
