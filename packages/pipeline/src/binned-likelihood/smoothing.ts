import { computeShiftShrinkage } from "@mixfit/inference";
import {
  addOuterProduct,
  addScaled,
  Cholesky,
  combineRows,
  type Matrix,
  multiplyElementwise,
  computeNormalQuantile,
  dot,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { MIN_INDEPENDENT_NOISE } from "../histograms/noise-proportion.ts";
import type { ClassShift } from "./channel.ts";
import { type BinRange, estimateEventWeights, type Histogram } from "./histograms.ts";

/** One class before and after a variation. */
export interface HistogramPair {
  readonly base: Histogram;
  readonly varied: Histogram;
  /** Σ w w′ over the events that both have in the same bin: the covariance of the two. */
  readonly overlap: Vector;
}

// Judgements, which `bench/calibration/hypothesis-tests.ts` checks.
/** The precision of a normal prior on each coefficient of the parabola, which matters only where events are few. */
const COEFFICIENT_PRECISIONS = [0.25, 1, 25];
/** A residual is dropped while its square is under this multiple of its variance. */
const NOISE_THRESHOLD = 2;
/** Bounds the parabola where it is extrapolated to empty bins. */
const MAX_LOG_RATIO = 3;

/** Each bin's position in its region, as the normal quantile of the `background` up to its middle. */
export function computeBinPositions(background: Vector, regions: readonly BinRange[]): number[] {
  return regions.flatMap(({ start, end }) => {
    const counts = background.slice(start, end).map((count) => count + 0.5);
    let cumulative = 0;
    return counts.map((count) => computeNormalQuantile(((cumulative += count) - count / 2) / sum(counts)));
  });
}

/** The weighted least-squares parabola through `values`, at each of `positions`, and three independent modes of its noise. */
function fitParabola(positions: Vector, values: Vector, precisions: Vector): { trend: number[]; modes: Matrix } {
  const bases = positions.map((position) => [1, position, position ** 2]);
  const information = COEFFICIENT_PRECISIONS.map((precision, i) => [0, 0, 0].with(i, precision));
  for (const [bin, basis] of bases.entries()) addOuterProduct(information, basis, basis, precisions[bin]);
  const factor = new Cholesky(information);
  const coefficients = factor.solve(combineRows(bases, multiplyElementwise(precisions, values)));
  const whitened = bases.map((basis) => factor.solveLower(basis));
  return {
    trend: bases.map((basis) => Math.max(-MAX_LOG_RATIO, Math.min(MAX_LOG_RATIO, dot(coefficients, basis)))),
    modes: coefficients.map((_, mode) => whitened.map((row) => row[mode])),
  };
}

/**
 * ln(varied / base) in each bin, for shapes of equal sum. Noise in it would look like information on the parameter, and
 * constrain it. So it is a parabola in the bins' `positions`, plus each residual r times max(0, 1 − 2 Var(r) / r²), the
 * non-negative garrote (Gao, J. Comput. Graph. Stat. 7 (1998) 469). Independent samples keep their residuals only where
 * those of a region are significant together.
 */
export function smoothLogRatios(
  pair: HistogramPair,
  positions: Vector,
  regions: readonly BinRange[],
): Omit<ClassShift, "yieldRatio"> {
  const { base, varied, overlap } = pair;
  // Half an event keeps the logarithm of an empty bin finite.
  const [before, after] = [base, varied].map((histogram) => {
    const weights = estimateEventWeights(histogram);
    const contents = histogram.sumw.map((value, bin) => Math.max(0, value) + weights[bin] / 2);
    const variances = contents.map((value, bin) => (histogram.sumw2[bin] + weights[bin] ** 2 / 2) / value ** 2);
    return { contents, variances, total: sum(histogram.sumw) };
  });
  const isFilled = (bin: number): boolean => base.sumw2[bin] + varied.sumw2[bin] > 0;
  const ratios = positions.map((_, bin) =>
    isFilled(bin) ? Math.log(after.contents[bin] / after.total / (before.contents[bin] / before.total)) : 0,
  );
  const independentVariances = addScaled(before.variances, after.variances, 1);
  const precisions = independentVariances.map((variance, bin) => (isFilled(bin) ? 1 / variance : 0));
  const variances = independentVariances.map((variance, bin) =>
    Math.max(0, variance - (2 * overlap[bin]) / (before.contents[bin] * after.contents[bin])),
  );
  const noiseRatio = computeNoiseRatio(pair);
  const modes: Matrix = [];
  let residualCount = 0;
  const smoothed = regions.flatMap(({ start, end }) => {
    const select = (values: Vector): number[] => values.slice(start, end);
    const parabola = fitParabola(select(positions), select(ratios), select(precisions));
    // The first mode is constant, which in a single region is no change of shape.
    for (const mode of parabola.modes.slice(regions.length > 1 ? 0 : 1))
      modes.push(positions.map((_, bin) => mode[bin - start] ?? 0));
    const residuals = parabola.trend.map((trend, index) =>
      isFilled(start + index) ? ratios[start + index] - trend : 0,
    );
    const chiSquare = sum(residuals.map((residual, index) => residual ** 2 / variances[start + index] || 0));
    const dof = Math.max(1, select(precisions).filter(Boolean).length - COEFFICIENT_PRECISIONS.length);
    const shrinkage = noiseRatio > 0 ? computeShiftShrinkage(chiSquare, dof).shrinkage : 1;
    return residuals.map((residual, index) => {
      const threshold = NOISE_THRESHOLD * variances[start + index];
      if (!(residual ** 2 > threshold)) return parabola.trend[index];
      residualCount += shrinkage ** 2;
      return parabola.trend[index] + shrinkage * (residual - threshold / residual);
    });
  });
  const offset = Math.log(dot(before.contents, smoothed.map(Math.exp)) / sum(before.contents));
  return {
    changes: smoothed.map((ratio) => ratio - offset),
    ...(noiseRatio > 0 && { noise: { ratio: noiseRatio, residualProportion: residualCount / smoothed.length, modes } }),
  };
}

/** The variance of the difference of independent samples over that of `base`. It is 0 where they share their events. */
function computeNoiseRatio({ base, varied, overlap }: HistogramPair): number {
  const scale = sum(base.sumw) / sum(varied.sumw);
  const independent = sum(base.sumw2) + scale ** 2 * sum(varied.sumw2);
  const variance = independent - 2 * scale * sum(overlap);
  return variance > MIN_INDEPENDENT_NOISE * independent && sum(base.sumw2) > 0 ? independent / sum(base.sumw2) : 0;
}
