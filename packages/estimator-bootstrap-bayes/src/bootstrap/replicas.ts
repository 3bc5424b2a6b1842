import { FitError, ignoreFitError, normalised, sum, type Context } from "@mixfit/core";
import type { ResampledMixture } from "./mixture.ts";
import type { BootstrapModel } from "./training.ts";

/** A sum of weights for each predicted class. */
export type ClassWeights = ArrayLike<number>;

/**
 * Solves Rᵀ fractions = data on the simplex, for the confusion matrix R of `rows` (Chilingarian and Zazian, eq. 2.8).
 */
export type FractionSolver = (data: ClassWeights, rows: readonly ClassWeights[]) => Promise<readonly number[]>;

/** Scales the weights to a sum of `eventCount`. Negative event weights can make one negative: it becomes 0. */
export function scaleToEventCount(weights: ClassWeights, eventCount: number): number[] {
  return normalised(Array.from(weights, (weight) => Math.max(0, weight))).map((proportion) => proportion * eventCount);
}

/**
 * Solves each replica b for its fractions f_b. Each is truncated at 0, so their mean would be biased upward for a rare
 * class. Hence `meanProportions`, the mean of data_b + (R − R_b)ᵀ f_b for the mean confusion matrix R: solving it gives
 * the mean of f_b if no replica meets a bound, and otherwise applies the bounds once.
 */
export async function solveReplicas(
  { counts, meanMatrix }: BootstrapModel,
  resampled: ResampledMixture,
  solveFractions: FractionSolver,
  context: Context,
): Promise<{ solutions: (readonly number[])[]; meanProportions: number[] }> {
  const classCount = meanMatrix.length;
  const solutions: (readonly number[])[] = [];
  const totals = new Float64Array(classCount);
  for (let start = 0; start < resampled.counts.length; start += classCount) {
    const weights = [resampled.counts, ...counts].map((allCounts) => allCounts.subarray(start, start + classCount));
    // A tiny sample can be absent from a replica, which then has no solution.
    if (!weights.every((row) => sum(row) > 0)) continue;
    const [data, ...rows] = weights.map((row) => scaleToEventCount(row, 1));
    const solution = await solveFractions(data, rows).catch(ignoreFitError);
    await context.progress(1);
    if (!solution) continue;
    solutions.push(solution);
    for (let predicted = 0; predicted < classCount; predicted++) {
      totals[predicted] += data[predicted];
      for (let k = 0; k < classCount; k++)
        totals[predicted] += solution[k] * (meanMatrix[k][predicted] - rows[k][predicted]);
    }
  }
  if (solutions.length === 0)
    throw new FitError("no-replicas", "No bootstrap replica has a solution. Add events or replicas.");
  return { solutions, meanProportions: Array.from(totals, (total) => total / solutions.length) };
}
