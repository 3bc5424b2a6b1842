import { sum } from "@mixfit/core";
import { computeNormalSurvival } from "@mixfit/numeric";

/** Above this many differences, the exact distribution is close to normal and slow to compute. */
const MAX_EXACT_COUNT = 50;

/**
 * The two-sided p-value of Wilcoxon's signed-rank test. Zeros are dropped and ties share their mean rank. Under the
 * null hypothesis each rank r is in the positive sum with probability ½, so its mean is Σ r / 2 and its variance Σ r² / 4.
 */
export function computeSignedRankPValue(differences: readonly number[]): number {
  const nonZero = differences.filter((difference) => difference !== 0);
  const magnitudes = nonZero.map(Math.abs).toSorted((a, b) => a - b || 0);
  // Twice the mean ranks, which are integers.
  const ranks = nonZero.map(
    (value) => magnitudes.indexOf(Math.abs(value)) + magnitudes.lastIndexOf(Math.abs(value)) + 2,
  );
  const [total, positiveSum] = [sum(ranks), sum(ranks.filter((_, index) => nonZero[index] > 0))];
  const statistic = Math.min(positiveSum, total - positiveSum);
  if (ranks.length > MAX_EXACT_COUNT)
    return 2 * computeNormalSurvival((total - 2 * statistic) / Math.sqrt(sum(ranks.map((rank) => rank ** 2))));
  // The number of sign patterns with each positive sum, up to the observed one.
  const counts = new Float64Array(statistic + 1);
  counts[0] = 1;
  for (const rank of ranks) for (let value = statistic; value >= rank; value--) counts[value] += counts[value - rank];
  return Math.min(1, (2 * sum(counts)) / 2 ** ranks.length);
}

/** Holm's (1979) step-down adjustment: the i-th smallest of m p-values becomes the largest (m − j + 1) p_j for j ≤ i. */
export function adjustPValues(pValues: readonly number[]): number[] {
  const adjusted = [...pValues];
  let largest = 0;
  for (const [position, index] of [...pValues.keys()].toSorted((a, b) => pValues[a] - pValues[b]).entries())
    adjusted[index] = largest = Math.min(1, Math.max(largest, (pValues.length - position) * pValues[index]));
  return adjusted;
}
