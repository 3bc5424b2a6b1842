import type { Interval } from "@mixfit/core";
import {
  computeGram,
  computeMean,
  createVector,
  dot,
  type Matrix,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";

// A column holds one quantity's value in every draw, chain after chain.

export interface Convergence {
  /** The least effective sample size of any column. */
  readonly effectiveDraws: number;
  /** The largest split R̂ of any column. It is near 1 once the chains agree. */
  readonly rHat: number;
}

export function transposeToColumns(points: readonly Vector[]): Matrix {
  return points[0].map((_, index) => {
    const column = createVector(points.length);
    for (let draw = 0; draw < points.length; draw++) column[draw] = points[draw][index];
    return column;
  });
}

function subtractMean(column: Vector): number[] {
  const [mean, deviations] = [computeMean(column), column.slice()];
  for (let draw = 0; draw < deviations.length; draw++) deviations[draw] -= mean;
  return deviations;
}

export const computeDrawCovariance = (columns: readonly Vector[]): Matrix =>
  computeGram(columns.map(subtractMean)).map((row) => scaleVector(row, 1 / (columns[0].length - 1)));

/** Split R̂ and the effective sample size (Gelman et al., Bayesian Data Analysis, 3rd edition, eqs. 11.4 and 11.8). */
function diagnoseColumn(column: Vector, chainCount: number): Convergence {
  const length = Math.floor(column.length / (2 * chainCount));
  const halves = createVector(2 * chainCount).map((_, half) => column.slice(half * length, (half + 1) * length));
  const deviations = halves.map(subtractMean);
  const computeAutocovariance = (lag: number): number =>
    sum(deviations.map((own) => dot(own.slice(lag), own))) / (halves.length * length);
  const within = (computeAutocovariance(0) * length) / (length - 1);
  const pooled = computeAutocovariance(0) + computeDrawCovariance([halves.map(computeMean)])[0][0];
  if (pooled === 0) return { effectiveDraws: column.length, rHat: 1 };
  // Geyer's initial positive sequence.
  let autocorrelationTime = -1;
  for (let lag = 0; lag + 1 < length; lag += 2) {
    const pair = 2 - (2 * within - computeAutocovariance(lag) - computeAutocovariance(lag + 1)) / pooled;
    if (pair < 0) break;
    autocorrelationTime += 2 * pair;
  }
  return {
    effectiveDraws: column.length / Math.max(1, autocorrelationTime),
    rHat: Math.min(column.length, Math.sqrt(pooled / within)),
  };
}

export function diagnoseConvergence(columns: readonly Vector[], chainCount: number): Convergence {
  const all = columns.map((column) => diagnoseColumn(column, chainCount));
  return {
    effectiveDraws: Math.min(...all.map(({ effectiveDraws }) => effectiveDraws)),
    rHat: Math.max(...all.map(({ rHat }) => rHat)),
  };
}

/** Interpolates between order statistics, of which number i, from 1, has the mean probability i / (n + 1) below it. */
export function getQuantile(sorted: Float64Array, probability: number): number {
  const position = Math.min(sorted.length - 1, Math.max(0, probability * (sorted.length + 1) - 1));
  const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (position % 1) * (above - below);
}

/**
 * An interval that holds `level` of the draws: the central one or, if it is shorter, one that ends at a limit of `range`.
 * So a class that the data do not need gets an upper limit, which includes 0.
 */
export function computeCredibleInterval(column: Vector, level: number, [min, max]: Interval): Interval {
  const sorted = new Float64Array(column).sort();
  const candidates: Interval[] = [
    [getQuantile(sorted, (1 - level) / 2), getQuantile(sorted, (1 + level) / 2)],
    [min, getQuantile(sorted, level)],
    [getQuantile(sorted, 1 - level), max],
  ];
  return candidates.reduce((best, other) => (other[1] - other[0] < best[1] - best[0] ? other : best));
}
