// Equation numbers are those of Cowan, Cranmer, Gross and Vitells, Eur. Phys. J. C 71 (2011) 1554, arXiv:1007.1727.
import {
  computeNormalCdf,
  computeNormalLogSurvival,
  computeNormalQuantile,
  computeNormalSurvival,
} from "@mixfit/numeric";
import { IncreasingFunction } from "./crossing.ts";
import type { Band, Discovery, ScanPoint } from "@mixfit/core";
import { BAND_SIGMAS } from "./result.ts";
import type { TestStatistics } from "./statistics.ts";

/** Beyond this many standard deviations, the ratio of two normal tails is that of their densities. */
const MAX_DEFICIT = 1e4;
/** A limit is sought up to this multiple of the sensitivity without systematic uncertainties. */
const MAX_LIMIT_RATIO = 1e6;

/** Z = √q₀ and p = 1 − Φ(Z) (eqs. 52 and 53). */
export function computeAsymptoticDiscovery(statistic: number): Discovery {
  return { significance: Math.sqrt(statistic), pValue: computeNormalSurvival(Math.sqrt(statistic)) };
}

/** (1 − Φ(t + a)) / (1 − Φ(t)), as a difference of logarithms, so that it is never 0 / 0. */
const computeTailRatio = (deficit: number, separation: number): number =>
  Math.exp(computeNormalLogSurvival(deficit + separation) - computeNormalLogSurvival(deficit));

/**
 * CLs = p_μ / (1 − p_b) = (1 − Φ(t + a)) / (1 − Φ(t)), from the distributions of q̃_μ (eqs. 65 and 66). `separation` is
 * a = μ / σ = √q_A, on Asimov data without signal (eq. 31). t = √q̃ − a for q̃ ≤ a², and (q̃ − a²) / 2a beyond.
 */
export function computeAsymptoticCls(statistic: number, separation: number): number {
  if (separation === Infinity) return 0;
  const root = Math.sqrt(statistic);
  const deficit = root <= separation ? root - separation : (statistic - separation ** 2) / (2 * separation);
  return deficit > MAX_DEFICIT ? Math.exp(-statistic / 2) : computeTailRatio(deficit, separation);
}

/** The z with CLs = 2 (1 − Φ(z)). For the median it is μ / σ, and for any data it is nearly linear in μ. */
export const lineariseCls = (cls: number): number => 0 - computeNormalQuantile(cls / 2);

/** CLs and upper limits from the asymptotic formulae. */
export class AsymptoticCalculator {
  readonly #observed?: TestStatistics;
  readonly #separation: IncreasingFunction;
  readonly #observedCurve = new IncreasingFunction((value) => lineariseCls(this.#computeObservedCls(value)));
  readonly #scale: number;

  /** `computeSeparation` gives √q_A. `scale` is roughly the standard error of μ, or infinity if μ has no effect. */
  constructor(observed: TestStatistics | undefined, computeSeparation: (value: number) => number, scale: number) {
    this.#observed = observed;
    this.#separation = new IncreasingFunction(computeSeparation);
    this.#scale = scale;
  }

  /** The expected CLs at N standard deviations has t = −N. */
  computeCls(value: number): ScanPoint {
    const separation = this.#separation.evaluate(value);
    return {
      value,
      ...(this.#observed && { observed: this.#computeObservedCls(value) }),
      expected: BAND_SIGMAS.map((sigmas) => computeTailRatio(-sigmas, separation)),
    };
  }

  /** The μ at which the CLs expected at N standard deviations is α: √q_A(μ) = N − Φ⁻¹(α Φ(N)). */
  findExpectedLimit(size: number, sigmas: number): number {
    if (this.#scale === Infinity) return Infinity;
    const target = sigmas - computeNormalQuantile(size * computeNormalCdf(sigmas));
    return this.#separation.findCrossing(target, target * this.#scale, MAX_LIMIT_RATIO * this.#scale);
  }

  /** The μ at which the observed CLs is α. */
  findObservedLimit(size: number): number | undefined {
    if (!this.#observed) return undefined;
    if (this.#scale === Infinity) return Infinity;
    const median = this.findExpectedLimit(size, 0);
    const guess = this.#observed.estimate + (median < Infinity ? median : this.#scale);
    return this.#observedCurve.findCrossing(lineariseCls(size), guess, guess + MAX_LIMIT_RATIO * this.#scale);
  }

  findLimits(size: number): Band {
    const expected = BAND_SIGMAS.map((sigmas) => this.findExpectedLimit(size, sigmas));
    return { ...(this.#observed && { observed: this.findObservedLimit(size) }), expected };
  }

  #computeObservedCls(value: number): number {
    return computeAsymptoticCls(this.#observed!.computeExclusionStatistic(value), this.#separation.evaluate(value));
  }
}
