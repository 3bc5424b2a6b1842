import { ignoreFitError } from "@mixfit/core";
import { findRoot } from "@mixfit/numeric";

/** On the function's value, which is in standard deviations. */
const VALUE_TOLERANCE = 1e-4;
const RELATIVE_TOLERANCE = 1e-6;
const MAX_GROWTH = 4;

/** A function of μ ≥ 0 that rises from 0, roughly in proportion. Its values are kept, to bracket later searches. */
export class IncreasingFunction {
  readonly #compute: (value: number) => number;
  readonly #values = new Map([[0, 0]]);

  constructor(compute: (value: number) => number) {
    this.#compute = compute;
  }

  evaluate(value: number): number {
    return this.#values.getOrInsertComputed(value, this.#compute);
  }

  /** Fits can fail at extreme values, where the nuisance parameters cancel the signal. */
  #tryEvaluate(value: number): number | undefined {
    try {
      return this.evaluate(value);
    } catch (error) {
      return ignoreFitError(error);
    }
  }

  /** Where it reaches `target`, or infinity if it does not by `maxValue` or a failed fit. `guess` is above 0. */
  findCrossing(target: number, guess: number, maxValue: number): number {
    const known = [...this.#values.keys()].toSorted((left, right) => left - right);
    let high = known.find((value) => this.evaluate(value) >= target);
    let low = known.findLast((value) => value < (high ?? Infinity)) ?? 0;
    for (let overshoot = 0.02; high === undefined; overshoot *= 2) {
      if (low >= maxValue) return Infinity;
      const next =
        low < guess ? guess : low * Math.min(MAX_GROWTH, (1 + overshoot) * (target / Math.abs(this.evaluate(low))));
      const reached = this.#tryEvaluate(next);
      if (reached === undefined) return Infinity;
      if (reached >= target) high = next;
      else low = next;
    }
    const computeExcess = (value: number): number => {
      const excess = this.evaluate(value) - target;
      return Math.abs(excess) < VALUE_TOLERANCE ? 0 : excess;
    };
    return findRoot(computeExcess, low, high, RELATIVE_TOLERANCE * high);
  }
}
