const indexCache = new WeakMap<Float64Array, SortedIndex>();

/** Ranks among sorted probabilities. A table of equal cells leaves a binary search over a few values. */
export class SortedIndex {
  readonly #sorted: Float64Array;
  /** For each cell, the number of values in the cells before it. */
  readonly #starts: Uint32Array;

  /** Every fit with one state shares its indices. */
  static getOrCreate(sorted: Float64Array): SortedIndex {
    return indexCache.getOrInsertComputed(sorted, () => new SortedIndex(sorted));
  }

  private constructor(sorted: Float64Array) {
    const starts = new Uint32Array(sorted.length + 2);
    [this.#sorted, this.#starts] = [sorted, starts];
    for (const value of sorted) starts[this.#findCell(value) + 1]++;
    for (let cell = 1; cell < starts.length; cell++) starts[cell] += starts[cell - 1];
  }

  /** The number of elements that are `value` or less. */
  countAtMost(value: number): number {
    const cell = this.#findCell(value);
    let low = this.#starts[cell];
    let high = this.#starts[cell + 1];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#sorted[middle] <= value) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Posteriors crowd near 0, where the square root makes the cells narrower. */
  #findCell(value: number): number {
    return value > 0 ? (Math.sqrt(value < 1 ? value : 1) * this.#sorted.length) | 0 : 0;
  }
}
