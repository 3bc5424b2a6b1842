import { createVector, type Matrix } from "./matrix.ts";
import { OuterProductSum } from "./outer-product-sum.ts";

/**
 * The running mean of weighted vectors, and its covariance. Neighbours of one group count as one unit.
 * Vectors are kept as offsets from the first, for precision, with a 1 appended so that the sums of
 * weights ride along with the other sums.
 */
export class MomentAccumulator {
  readonly #width: number;
  readonly #origin: Float64Array;
  readonly #event: Float64Array;
  readonly #unit: Float64Array;
  readonly #sums: Float64Array;
  readonly #eventProducts: OuterProductSum;
  readonly #unitProducts: OuterProductSum;
  /** Whether each event is a unit of weight 1, so that one set of products serves for both. */
  readonly #isUnweighted: boolean;
  #group = -1;
  #count = 0;
  #unitWeights = 0;
  #squaredWeights = 0;

  constructor(width: number, isUnweighted: boolean) {
    this.#width = width;
    this.#isUnweighted = isUnweighted;
    this.#origin = new Float64Array(width);
    this.#event = new Float64Array(width + 1).fill(1);
    this.#unit = new Float64Array(width + 1);
    this.#sums = new Float64Array(width + 1);
    this.#eventProducts = new OuterProductSum(width + 1);
    this.#unitProducts = isUnweighted ? this.#eventProducts : new OuterProductSum(width + 1);
  }

  /** Adds the vector that starts at `offset`. An event that stands alone has group -1. */
  add(values: Float64Array, offset: number, weight: number, group: number): void {
    const width = this.#width;
    const event = this.#event;
    const origin = this.#origin;
    if (this.#count++ === 0) origin.set(values.subarray(offset, offset + width));
    for (let i = 0; i < width; i++) event[i] = values[offset + i] - origin[i];
    this.#eventProducts.add(event, Math.abs(weight));
    if (this.#isUnweighted) return;
    if (group < 0 || group !== this.#group) this.#closeUnit();
    this.#group = group;
    this.#squaredWeights += weight * weight;
    for (let i = 0; i <= width; i++) this.#unit[i] += weight * event[i];
  }

  #closeUnit(): void {
    const unit = this.#unit;
    this.#unitProducts.add(unit, 1);
    this.#unitWeights += Math.abs(unit[this.#width]);
    for (let i = 0; i < unit.length; i++) {
      this.#sums[i] += unit[i];
      unit[i] = 0;
    }
  }

  getMoments(): Moments {
    const width = this.#width;
    if (!this.#isUnweighted) this.#closeUnit();
    const [eventProducts, unitProducts] = [
      this.#eventProducts.getLowerTriangle(),
      this.#unitProducts.getLowerTriangle(),
    ];
    const sums = this.#isUnweighted ? eventProducts.subarray(-width - 1) : this.#sums;
    const total = sums[width];
    const offsets = Array.from(this.#origin, (_, i) => sums[i] / total);
    const events = this.#isUnweighted ? total : total ** 2 / this.#squaredWeights;
    const units = this.#isUnweighted ? total : this.#unitWeights ** 2 / unitProducts.at(-1)!;
    const perEvent = computeCentredCovariance(eventProducts, offsets, 1 / eventProducts.at(-1)!);
    // One unit shows no spread between units, so it is taken to vary as much as one event does.
    const ofMean =
      units < 1.5 ? perEvent : computeCentredCovariance(unitProducts, offsets, units / (units - 1) / total ** 2);
    const weighted = unitProducts.subarray(-width - 1);
    const withTotal = offsets.map((offset, i) => (weighted[i] - offset * weighted[width]) / total ** 2);
    return { withTotal, mean: offsets.map((offset, i) => offset + this.#origin[i]), perEvent, ofMean, events, units };
  }
}

export interface Moments {
  readonly mean: number[];
  /** The covariance of one event. */
  readonly perEvent: Matrix;
  /** The covariance of the mean. */
  readonly ofMean: Matrix;
  /** The covariance of the mean with the logarithm of the sum of weights. */
  readonly withTotal: number[];
  /** The effective numbers of events, and of independent units. */
  readonly events: number;
  readonly units: number;
}

function computeCentredCovariance(triangle: Float64Array, mean: readonly number[], factor: number): Matrix {
  const last = mean.length;
  const lastRow = triangle.subarray(-last - 1);
  const covariance = mean.map(() => createVector(last));
  for (let i = 0, offset = 0; i < last; i++) {
    const row = covariance[i];
    for (let j = 0; j <= i; j++) {
      const product =
        triangle[offset++] - mean[i] * lastRow[j] - mean[j] * lastRow[i] + mean[i] * mean[j] * lastRow[last];
      row[j] = covariance[j][i] = factor * product;
    }
  }
  return covariance;
}
