import type { Posteriors } from "@mixfit/core";

/** The distinct posteriors of some events, once they are rounded to a grid. */
export class Points {
  readonly #width: number;
  readonly #step: number;
  readonly #numbers = new Map<string | number, number>();
  readonly #coordinates: number[] = [];

  constructor(width: number, step: number) {
    this.#width = width;
    this.#step = step;
  }

  get size(): number {
    return this.#numbers.size;
  }

  /** Point after point, as posteriors are laid out. */
  getCoordinates(): Float64Array {
    return Float64Array.from(this.#coordinates);
  }

  /** The number of each event's point. */
  add(posteriors: Posteriors): Uint32Array {
    const width = this.#width;
    const steps = Array.from({ length: width }, () => 0);
    const addPoint = (): number => this.#coordinates.push(...steps.map((count) => count * this.#step)) / width - 1;
    const radix = Math.ceil(1 / this.#step) + 2;
    // A number is a much faster key than a string, where it can hold all the coordinates.
    const hasNumericKeys = radix ** width <= Number.MAX_SAFE_INTEGER;
    return new Uint32Array(posteriors.length / width).map((_, row) => {
      let key = 0;
      for (let k = 0; k < width; k++)
        key = key * radix + (steps[k] = Math.round(posteriors[row * width + k] / this.#step));
      return this.#numbers.getOrInsertComputed(hasNumericKeys ? key : steps.join(), addPoint);
    });
  }
}
