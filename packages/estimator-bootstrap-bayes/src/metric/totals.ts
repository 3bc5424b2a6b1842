import type { WeightSets } from "@mixfit/core";
import type { ReferenceSample } from "./reference.ts";

/** A class with less weight than this is absent. */
export const MIN_CLASS_WEIGHT = 1e-6;

/** Each class's weight in each replica, with some rows left out. */
export class ReplicaTotals {
  readonly sets: WeightSets;
  readonly #reference: ReferenceSample;
  readonly #fullTotals: Float64Array[];
  #remainingTotals: Float64Array[];

  constructor(reference: ReferenceSample, sets: WeightSets) {
    [this.sets, this.#reference] = [sets, reference];
    this.#fullTotals = this.#remainingTotals = reference.members.map((rows) =>
      this.#addRows(new Float64Array(sets.count), rows, 1),
    );
  }

  #addRows(totals: Float64Array, rows: Iterable<number>, sign: number): Float64Array {
    const { count, copies } = this.sets;
    for (const row of rows) {
      const weight = sign * this.#reference.weights[row];
      for (let replica = 0; replica < count; replica++) totals[replica] += weight * copies[row * count + replica];
    }
    return totals;
  }

  leaveOutRows(rowsByClass: readonly (readonly number[])[]): void {
    this.#remainingTotals = this.#fullTotals.map((totals, k) =>
      rowsByClass[k].length > 0 ? this.#addRows(totals.slice(), rowsByClass[k], -1) : totals,
    );
  }

  getClassTotals(label: number): Float64Array {
    return this.#remainingTotals[label];
  }
}
