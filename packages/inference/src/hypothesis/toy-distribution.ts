import { createVector, sum, type Vector } from "@mixfit/numeric";

/** Discrete data repeat a statistic's value, up to the error of the fits. */
const TIE_TOLERANCE = 1e-4;
/** A tail with fewer effective toys than this is not resolved. */
const MIN_TAIL_COUNT = 5;

/** A tail probability from toys. */
export interface TailEstimate {
  readonly probability: number;
  readonly isResolved: boolean;
  /** An approximate 95% interval. */
  readonly low: number;
  readonly high: number;
}

/**
 * The weight of each toy under each hypothesis k: L_k / Σ_j N_j L_j, where hypothesis j generated N_j of the toys (the
 * balance heuristic of Veach and Guibas, SIGGRAPH 1995). `costs` is −2 ln L by toy and hypothesis.
 */
export function computeImportanceWeights(costs: readonly Vector[], toyCounts: Vector): Vector[] {
  const weights = toyCounts.map(() => createVector(0));
  for (const toyCosts of costs) {
    const minCost = Math.min(...toyCosts);
    const likelihoods = toyCosts.map((cost) => Math.exp((minCost - cost) / 2));
    const density = sum(likelihoods.map((likelihood, k) => likelihood * toyCounts[k]));
    for (const [k, likelihood] of likelihoods.entries()) weights[k].push(likelihood / density);
  }
  return weights;
}

/** The distribution of a test statistic under one hypothesis, from weighted toys. */
export class ToyDistribution {
  /** By decreasing statistic. */
  readonly #toys: readonly { readonly statistic: number; readonly weight: number }[];
  readonly #ownToyCount: number;

  /** `ownToyCount` is the number of toys that this hypothesis generated. Without `weights`, that is all of them. */
  constructor(
    statistics: Vector,
    weights: Vector = createVector(statistics.length, 1),
    ownToyCount: number = statistics.length,
  ) {
    const total = sum(weights);
    this.#toys = statistics
      .map((statistic, index) => ({ statistic, weight: weights[index] / total }))
      .filter(({ weight }) => weight > 0)
      .sort((left, right) => right.statistic - left.statistic || 0);
    this.#ownToyCount = ownToyCount;
  }

  /** P(q ≥ statistic). The interval is that of a Poisson count k = (Σw)² / Σw²: from (√k − 1)² to (√(k + 1) + 1)². */
  estimateTail(statistic: number): TailEstimate {
    let [probability, variance] = [0, 0];
    for (const toy of this.#toys) {
      if (toy.statistic < statistic - TIE_TOLERANCE) break;
      probability += toy.weight;
      variance += toy.weight ** 2;
    }
    const count = variance > 0 ? probability ** 2 / variance : 0;
    const unit = variance > 0 ? variance / probability : 1 / this.#ownToyCount;
    return {
      probability: Math.min(1, probability),
      isResolved: count > MIN_TAIL_COUNT - 1e-6,
      low: unit * Math.max(0, Math.sqrt(count) - 1) ** 2,
      high: unit * (Math.sqrt(count + 1) + 1) ** 2,
    };
  }

  /** The greatest statistic whose tail has at least this probability. */
  findQuantile(tailProbability: number): number {
    let total = 0;
    return (this.#toys.find(({ weight }) => (total += weight) >= tailProbability) ?? this.#toys.at(-1)!).statistic;
  }
}
