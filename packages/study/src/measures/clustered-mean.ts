import { sum } from "@mixfit/core";
import type { Measure } from "./summary.ts";

/**
 * A mean with a cluster-robust standard error (Liang and Zeger 1986). Each repeat is a cluster, since its trials share
 * a training sample. For G repeats with sums S_g of n_g values, and N = Σ n_g, the error is sqrt(G / (G − 1) Σ (S_g −
 * n_g mean)²) / N.
 */
export class ClusteredMean {
  readonly #repeats = new Map<number, { sum: number; count: number }>();

  /** How many repeats have values. */
  get repeatCount(): number {
    return this.#repeats.size;
  }

  /** Negative weights can make a measure undefined for one mixture, which then adds nothing. */
  add(repeat: number, value: number): void {
    if (!Number.isFinite(value)) return;
    const totals = this.#repeats.getOrInsertComputed(repeat, () => ({ sum: 0, count: 0 }));
    totals.sum += value;
    totals.count++;
  }

  /** Undefined with no values, and without an error for one repeat. */
  get measure(): Measure | undefined {
    const repeats = [...this.#repeats.values()];
    if (repeats.length === 0) return undefined;
    const count = sum(repeats.map((repeat) => repeat.count));
    const mean = sum(repeats.map((repeat) => repeat.sum)) / count;
    if (repeats.length === 1) return { mean };
    const sumOfSquares = sum(repeats.map((repeat) => (repeat.sum - repeat.count * mean) ** 2));
    return { mean, error: Math.sqrt((sumOfSquares * repeats.length) / (repeats.length - 1)) / count };
  }
}
