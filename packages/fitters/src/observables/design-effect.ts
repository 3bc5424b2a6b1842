import { type Observables, type TrainingEvents, visitBlocks } from "./moments.ts";

/** Keeps Bessel's correction finite where one unit has nearly all the weight. */
const MIN_UNIT_COUNT = 1.5;
/** Observables with a smaller variance are constant, up to rounding. */
const MIN_VARIANCE = 1e-24;

/** Sums the squared norms of independent units' weighted residuals: the trace of the covariance of their mean. */
class TraceAccumulator {
  /** Of the unit that is open. */
  readonly #residuals: Float64Array;
  #weight = 0;
  #squares = 0;
  #absoluteWeights = 0;
  #squaredWeights = 0;

  constructor(width: number) {
    this.#residuals = new Float64Array(width);
  }

  addEvent(values: Float64Array, offset: number, mean: Float64Array, weight: number): void {
    const residuals = this.#residuals;
    for (let i = 0; i < residuals.length; i++) residuals[i] += weight * (values[offset + i] - mean[i]);
    this.#weight += weight;
  }

  closeUnit(): void {
    const residuals = this.#residuals;
    let squares = 0;
    for (let i = 0; i < residuals.length; i++) {
      squares += residuals[i] * residuals[i];
      residuals[i] = 0;
    }
    this.#squares += squares;
    this.#absoluteWeights += Math.abs(this.#weight);
    this.#squaredWeights += this.#weight * this.#weight;
    this.#weight = 0;
  }

  getTrace(): number {
    const unitCount = Math.max(MIN_UNIT_COUNT, this.#absoluteWeights ** 2 / this.#squaredWeights);
    return (this.#squares * unitCount) / (unitCount - 1);
  }
}

function computeClassMeans(
  observables: Observables,
  { size, labels, weights, posteriors, totals }: TrainingEvents,
): Float64Array[] {
  const { width } = observables;
  const means = totals.map(() => new Float64Array(width));
  visitBlocks(observables, [posteriors], size, (values, start, end) => {
    for (let row = start; row < end; row++) {
      const mean = means[labels[row]];
      const weight = (weights ? weights[row] : 1) / totals[labels[row]];
      for (let i = 0; i < width; i++) mean[i] += weight * values[(row - start) * width + i];
    }
  });
  return means;
}

/**
 * The factor by which groups raise the variance of the training sample's means (Kish 1965), at least 1:
 * Σ_g |Σ_{i∈g} w_i r_i|² / Σ_i |w_i r_i|², where r is the observables minus their class's mean, and each class's
 * weights w have the same sum.
 */
export function computeDesignEffect(observables: Observables, events: TrainingEvents): number {
  const { size, labels, weights, groups, posteriors, totals } = events;
  const { width } = observables;
  const means = computeClassMeans(observables, events);
  const [related, unrelated] = [new TraceAccumulator(width), new TraceAccumulator(width)];
  visitBlocks(observables, [posteriors], size, (values, start, end) => {
    for (let row = start; row < end; row++) {
      const weight = (weights ? weights[row] : 1) / (totals[labels[row]] * totals.length);
      related.addEvent(values, (row - start) * width, means[labels[row]], weight);
      unrelated.addEvent(values, (row - start) * width, means[labels[row]], weight);
      unrelated.closeUnit();
      if (!groups || row + 1 === size || groups[row + 1] !== groups[row]) related.closeUnit();
    }
  });
  return unrelated.getTrace() > MIN_VARIANCE ? Math.max(1, related.getTrace() / unrelated.getTrace()) : 1;
}
