// The Poisson deviance of a count n at the expected count ν, and its derivatives by ν.

/**
 * A histosys can make ν negative. An empty bin's 2 ν would reward that without limit, so below 0 it gains ν² / ε, and
 * is least at ν = −ε. The join is smooth, so that Newton's method needs no constraint on ν.
 */
const NEGATIVE_RATE_SCALE = 0.1;

/** 2 (ν − n − n ln(ν / n)). */
export function computeDeviance(count: number, rate: number): number {
  if (count === 0) return 2 * rate + (rate < 0 ? (rate * rate) / NEGATIVE_RATE_SCALE : 0);
  if (!(rate > 0)) return Infinity;
  const excess = (rate - count) / count;
  return 2 * count * (excess - (excess > -0.5 ? Math.log1p(excess) : Math.log(rate / count)));
}

export const computeDevianceSlope = (count: number, rate: number): number =>
  count === 0 ? 2 + (2 * Math.min(0, rate)) / NEGATIVE_RATE_SCALE : (2 * (rate - count)) / rate;

export function computeDevianceCurvature(count: number, rate: number): number {
  if (count > 0) return (2 * count) / (rate * rate);
  return rate < 0 ? 2 / NEGATIVE_RATE_SCALE : 0;
}

/** For the Gauss-Newton matrix: a bin without curvature takes the expected 2 / ν, kept finite near ν = 0. */
export const computePositiveCurvature = (count: number, rate: number): number =>
  computeDevianceCurvature(count, rate) || 2 / Math.max(1, rate);
