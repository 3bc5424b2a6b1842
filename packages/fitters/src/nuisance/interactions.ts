import type { ScoreDirection } from "@mixfit/core";
import type { MorphedClass } from "@mixfit/inference";
import { scaleVector, sum, type Vector } from "@mixfit/numeric";

// Judgements, which `bench/calibration/nuisances.ts` checks.
/** Interactions are measured among this many of a class's directions, which come in the order of their impact. */
const MAX_INTERACTING_DIRECTIONS = 4;
/** The expansion in scores fails for a parameter that moves each event by more than its standard deviation. */
const MAX_SCORE_SLOPE = 1;
/** An interaction is shrunk by 1 − this / χ², for its mean χ² over the observables. It is a noisy third moment. */
const MIN_CHI_SQUARE = 3;

interface InteractionSums {
  /** Adds the training event at `row`, which has the observables `values`. */
  readonly add: (values: Float64Array, row: number, weight: number) => void;
  /** From the class's mean observables and sum of weights. Undefined where the interaction is not significant. */
  readonly getInteraction: (means: Vector, total: number) => MorphedClass["interactions"][number] | undefined;
}

/**
 * For each pair of one class's directions, the sums that give ∂²E[o] / ∂θ_k ∂θ_l ≈ Cov(o, t_k t_l) for `width` observables
 * o and the scores t. That needs no sample with both parameters varied.
 */
export function createInteractionSums(
  {
    rows,
    rowWidth,
    directions,
    scoreSlopes,
  }: { rows: Float32Array; rowWidth: number; directions: readonly ScoreDirection[]; scoreSlopes: Vector },
  classIndex: number,
  width: number,
): InteractionSums[] {
  const indices = [...directions.keys()]
    .filter((index) => directions[index].classIndex === classIndex && scoreSlopes[index] <= MAX_SCORE_SLOPE)
    .slice(0, MAX_INTERACTING_DIRECTIONS);
  const scoreOffset = rowWidth - directions.length;
  function createSums(first: number, second: number): InteractionSums {
    // With p = w t_k t_l, these are Σ p o, Σ p² o and Σ p² o². The last element of the first two is that of o = 1.
    const [products, squares, doubleSquares] = [0, 1, 2].map(() => new Float64Array(width + 1));
    return {
      add(values, row, weight): void {
        const offset = row * rowWidth + scoreOffset;
        const product = weight * rows[offset + first] * rows[offset + second];
        for (let i = 0; i < width; i++) {
          const term = product * values[i];
          products[i] += term;
          squares[i] += term * product;
          doubleSquares[i] += term * term;
        }
        products[width] += product;
        squares[width] += product * product;
      },
      getInteraction(means, total): ReturnType<InteractionSums["getInteraction"]> {
        const shift = means.map((mean, i) => products[i] - mean * products[width]);
        const chiSquares = means.map(
          (mean, i) => shift[i] ** 2 / (doubleSquares[i] - 2 * mean * squares[i] + mean ** 2 * squares[width]) || 0,
        );
        const shrinkage = 1 - (MIN_CHI_SQUARE * width) / sum(chiSquares);
        if (!(shrinkage > 0)) return undefined;
        const [firstIndex, secondIndex] = [directions[first].parameterIndex, directions[second].parameterIndex];
        return { first: firstIndex, second: secondIndex, shift: scaleVector(shift, shrinkage / total) };
      },
    };
  }
  return indices.flatMap((first, rank) => indices.slice(0, rank).map((second) => createSums(first, second)));
}
