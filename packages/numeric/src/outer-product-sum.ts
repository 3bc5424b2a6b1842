const BATCH_SIZE = 4;

/** A weighted sum of vectors' outer products. It takes four in each pass over the sums, which is twice as fast. */
export class OuterProductSum {
  readonly #width: number;
  readonly #sums: Float64Array;
  /** Entry `i` of held vector `v` is at `i * HELD + v`. */
  readonly #vectors: Float64Array;
  readonly #factors = new Float64Array(BATCH_SIZE);
  #count = 0;

  constructor(width: number) {
    this.#width = width;
    this.#sums = new Float64Array((width * (width + 1)) / 2);
    this.#vectors = new Float64Array(BATCH_SIZE * width);
  }

  add(vector: Float64Array, factor: number): void {
    const vectors = this.#vectors;
    for (let i = 0, offset = this.#count; i < vector.length; i++, offset += BATCH_SIZE) vectors[offset] = vector[i];
    this.#factors[this.#count++] = factor;
    if (this.#count === BATCH_SIZE) this.#flush();
  }

  /** The lower triangle, row after row. */
  getLowerTriangle(): Float64Array {
    this.#factors.fill(0, this.#count);
    if (this.#count > 0) this.#flush();
    return this.#sums;
  }

  #flush(): void {
    const sums = this.#sums;
    const vectors = this.#vectors;
    const factors = this.#factors;
    for (let i = 0, offset = 0; i < BATCH_SIZE * this.#width; i += BATCH_SIZE) {
      const a = factors[0] * vectors[i];
      const b = factors[1] * vectors[i + 1];
      const c = factors[2] * vectors[i + 2];
      const d = factors[3] * vectors[i + 3];
      for (let j = 0; j <= i; j += BATCH_SIZE)
        sums[offset++] += a * vectors[j] + b * vectors[j + 1] + (c * vectors[j + 2] + d * vectors[j + 3]);
    }
    this.#count = 0;
  }
}
