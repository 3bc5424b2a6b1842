// How often independent events coincide. Around any point they are locally a Poisson process, so the expected number
// within a distance r grows as r^D, and k · ln(r[k + 1] / r[k]) is exponential with mean 1 / D for each neighbour rank k.

import { type Columns, computeMedian, countBelow, sortValues } from "../matching/points.ts";

/** The prior's weight, as a number of local spacings. Set by judgement; test/duplicates.test.ts checks it. */
const PRIOR_SPACING_COUNT = 3;
const TYPICAL_SPACING_SAMPLE_SIZE = 512;

/** Σ k · ln(r[k + 1] / r[k]), where `logDistances[0]` has the rank `firstRank`. */
function sumSpacings(logDistances: ArrayLike<number>, firstRank: number): number {
  let total = 0;
  for (let index = 1; index < logDistances.length; index++)
    total += (firstRank + index - 1) * (logDistances[index] - logDistances[index - 1]);
  return total;
}

/** The median estimate of 1 / D over some points, from their neighbours past the nearest. */
export function computeTypicalSpacing(pointCount: number, getLogDistances: (point: number) => Float64Array): number {
  const spacings = [];
  for (let point = 0; point < pointCount; point += Math.ceil(pointCount / TYPICAL_SPACING_SAMPLE_SIZE)) {
    const outer = getLogDistances(point).subarray(1);
    if (outer.length > 1) spacings.push(sumSpacings(outer, 2) / (outer.length - 1));
  }
  return computeMedian(spacings) || 1;
}

/**
 * The probability that an independent event is nearer than the first of `logDistances` by the factor exp(`logGap`).
 * D is integrated out with a gamma posterior from the Hill (1975) estimator, which gives (1 + logGap / S)^−n for n
 * spacings with the sum S.
 */
export function computeChance(
  logGap: number,
  logDistances: ArrayLike<number>,
  firstRank: number,
  typicalSpacing: number,
): number {
  if (!(logGap > 0)) return 1;
  const spacingCount = Math.max(0, logDistances.length - 1) + PRIOR_SPACING_COUNT;
  const spacingSum = sumSpacings(logDistances, firstRank) + PRIOR_SPACING_COUNT * typicalSpacing;
  return (1 + logGap / spacingSum) ** -spacingCount;
}

/** The distribution of one column over some rows. Missing values rank last. */
export class Marginal {
  readonly #sorted: Float64Array;
  readonly #rowCount: number;

  constructor(column: Columns[number], rows: Uint32Array) {
    this.#sorted = sortValues(column, rows);
    this.#rowCount = rows.length;
  }

  /** The number of rows that rank before `value`. */
  getStartRank(value: number): number {
    return Number.isNaN(value) ? this.#sorted.length : countBelow(this.#sorted, value);
  }

  /** The number of rows that do not rank after `value`. */
  getEndRank(value: number): number {
    return Number.isNaN(value) ? this.#rowCount : countBelow(this.#sorted, value, true);
  }

  /**
   * For each rank, the expected number of other rows on a value there that the sample itself did not supply: the
   * column's resolution over its mean gap. The smallest nearby gap stands for the resolution.
   */
  computeOccupancies(): Float64Array {
    const sorted = this.#sorted;
    const occupancies = new Float64Array(this.#rowCount).fill(1);
    const blockCount = Math.ceil(sorted.length / Math.min(256, Math.max(8, sorted.length / 16)));
    for (let block = 0; block < blockCount; block++) {
      const [start, end] = [block, block + 1].map((index) => Math.round((index * sorted.length) / blockCount));
      let [smallestGap, gapCount] = [Infinity, 0];
      for (let rank = start + 1; rank < end; rank++) {
        const gap = sorted[rank] - sorted[rank - 1];
        if (gap > 0) [smallestGap, gapCount] = [Math.min(smallestGap, gap), gapCount + 1];
      }
      if (gapCount > 0)
        occupancies.fill(Math.max(1e-6, (smallestGap * gapCount) / (sorted[end - 1] - sorted[start])), start, end);
    }
    return occupancies;
  }
}
