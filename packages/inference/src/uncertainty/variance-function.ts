import { computeQuadraticForm, dot, type Matrix, multiplyElementwise, sum, type Vector } from "@mixfit/numeric";
import { sumFractions } from "./covariance.ts";
import { combineInfluences, type InfluenceFunction, type MomentModel } from "./linearise.ts";

/** Covariances of the class sets' fractions at the fit, and the sizes of the samples behind them. */
export interface VarianceInputs extends Record<"expected" | "mixture" | "training" | "pseudocount", Matrix> {
  /** Over classes: that of the unknown split inside each unidentifiable set. */
  readonly split?: Matrix;
  readonly events: number;
  readonly units: number;
}

export interface VarianceFunction {
  /** The variance of the estimate if the combination is truly `value`. */
  readonly getVariance: (value: number) => number;
  /** The change in the combination for one event. */
  readonly eventStep: number;
  /** 1 where events are counted exactly, and 0 where overlap between the classes smooths the steps of the estimate. */
  readonly discreteness: number;
}

/**
 * How the variance of an estimated combination Σ c_s α_s of class sets depends on its true value t:
 * v(t) = [s_m Σ α_k(t) Var_k(g) / N + s_t Σ α_k(t)² Var_k(g) / n_k + pooling + pseudocount] / λ², where g is an event's
 * influence, α(t) moves from the fit along the least-informed direction, s_m and s_t carry the effect of weights, groups
 * and folds over from the fit, and λ is the attenuation. Testing with v(t) gives Wilson's interval (JASA 22 (1927) 209)
 * for pure counts, and Fieller's (JRSS B 16 (1954) 175) where template noise dominates.
 * It is undefined where the combination is constant.
 */
export function createVarianceFunction(
  model: MomentModel,
  influences: readonly InfluenceFunction[],
  { expected, mixture, training, pseudocount, split, events, units }: VarianceInputs,
  coefficients: Vector,
  sigmas: number,
): VarianceFunction | undefined {
  const { fractions, classSizes, fixed = [] } = model;
  const isFree = influences.map(({ members }) => fixed[members[0]] === undefined);
  const freeCoefficients = coefficients.filter((_, set) => isFree[set]);
  const min = Math.min(...freeCoefficients);
  const span = Math.max(...freeCoefficients) - min;
  if (!(span > 0)) return undefined;
  const unit = coefficients.map((coefficient, set) => (isFree[set] ? (coefficient - min) / span : 0));
  const estimate = sum(
    influences.map((own, set) => (coefficients[set] === 0 ? 0 : coefficients[set] * sumFractions(own, fractions))),
  );

  const isSingleSet = unit.indexOf(1) >= 0 && sum(unit) === 1;
  const influence = isSingleSet ? influences[unit.indexOf(1)] : combineInfluences(model, influences, unit);
  const { classMeanInfluence: means, direction, noise, attenuationFactor } = influence;
  const squares = multiplyElementwise(fractions, fractions);
  const constant = computeQuadraticForm(pseudocount, unit) + (split ? computeQuadraticForm(split, means) : 0);
  // Student's t to first order, for a variance that was itself measured on few units.
  const computeStudentFactor = (count: number): number => (1 + (sigmas ** 2 + 1) / (4 * Math.max(1, count - 1))) ** 2;
  const templateVariances = multiplyElementwise(noise.ofMean, classSizes.map(computeStudentFactor));
  const mixtureScale =
    ((units < events - 0.5 ? computeStudentFactor(units) : 1) *
      (computeQuadraticForm(mixture, unit) + 1 / (events * Math.min(events, units)))) /
    (computeQuadraticForm(expected, unit) + events ** -2);
  const independent = dot(squares, noise.ofMean);
  const trainingScale = independent > 0 ? computeQuadraticForm(training, unit) / independent : 1;
  const perTrainingEvent = sum(squares.map((square, k) => square / classSizes[k]));

  /** The variances of one mixture event, and of the templates, at this distance from the fit. */
  const computeVariances = (offset: number): { perEvent: number; templates: number } => {
    let total = 0;
    let mean = 0;
    let square = 0;
    let templates = 0;
    for (let k = 0; k < fractions.length; k++) {
      const fraction = Math.max(0, fractions[k] + offset * direction[k]);
      total += fraction;
      mean += fraction * means[k];
      square += fraction * (noise.perEvent[k] + means[k] * means[k]);
      templates += fraction * fraction * templateVariances[k];
    }
    return { perEvent: Math.max(0, square / total - (mean / total) ** 2), templates: templates / total ** 2 };
  };
  const observedSpread = computeVariances(0).perEvent;
  return {
    getVariance(value): number {
      const { perEvent, templates } = computeVariances((value - estimate) / span);
      // If the truth is here, the templates lack some of the spread that the mixture shows: both samples are pooled.
      const pooling = Math.max(0, observedSpread - perEvent) * perTrainingEvent;
      const variance = (mixtureScale * perEvent) / events + trainingScale * templates + pooling + constant;
      return variance * (span / attenuationFactor) ** 2;
    },
    eventStep: span / events,
    discreteness: Math.exp(-2 * events * dot(fractions, noise.perEvent)),
  };
}
