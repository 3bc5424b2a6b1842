import type { Objective, ParameterBlock, ProfileCorrection } from "@mixfit/core";
import {
  addScaled,
  combineMatrices,
  combineRows,
  computeQuadraticForm,
  type Cost,
  createUnitVector,
  createVector,
  dot,
  invertSimplexCovariance,
  type Matrix,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { FRACTIONS } from "../objective/parameters.ts";
import { createQuadraticTerm } from "../objective/terms.ts";
import { getCombinationRange } from "../profile/fractions.ts";
import { sumFractions } from "./covariance.ts";
import { computeBias, type InfluenceFunction, type MomentModel } from "./linearise.ts";
import { createVarianceFunction, type VarianceInputs } from "./variance-function.ts";

/** A fitter's own cost, and the covariance of the class sets that its curvature stands for. */
export interface Likelihood {
  readonly cost: Cost;
  readonly covariance: Matrix;
  readonly simulate?: Objective["simulate"];
}

/** A linearised fit, with the total covariance of its class sets. */
export interface LinearisedFit {
  readonly model: MomentModel;
  readonly influences: readonly InfluenceFunction[];
  readonly inputs: VarianceInputs;
  readonly covariance: Matrix;
}

/**
 * In events. It keeps the intervals of a small mixture, whose scatter is not quite normal, on the wide side. Set on
 * the 50-event mixtures of `bench/calibration/grid.ts`, which checks it.
 */
const MIN_CONTINUITY_CORRECTION = 0.15;
/**
 * A cost is profiled as it stands where it accounts for every class's variance to within this factor. A judgement,
 * checked by `bench/calibration/histograms.ts`.
 */
const MAX_VARIANCE_MISMATCH = 1.1;

/** Each set's estimate, unbiased and free to leave [0, 1]: one scoring step from the fit. */
export function computeUnconstrainedEstimate(model: MomentModel, influences: readonly InfluenceFunction[]): number[] {
  const residual = addScaled(model.observed, combineRows(model.means, model.fractions), -1);
  const steps = influences.map((influence) => {
    const score = model.slopes
      ? dot(influence.inverseInformationRow, model.slopes)
      : dot(influence.influenceWeights, residual);
    return score / influence.attenuationFactor - computeBias(influence, model.scoreBias);
  });
  // Each has its own correction for noise, so their sum is only near 0.
  const [excess, magnitude] = [sum(steps), sum(steps.map(Math.abs)) || 1];
  return steps.map(
    (step, set) => sumFractions(influences[set], model.fractions) + step - (excess * Math.abs(step)) / magnitude,
  );
}

/** All events of a set may belong to any one of its classes, so each end of an interval takes the extreme coefficient. */
const toSetCoefficients = (influences: readonly InfluenceFunction[], coefficients: Vector, side: 1 | -1): number[] =>
  influences.map(({ members }) => side * members.reduce((max, k) => Math.max(max, side * coefficients[k]), -Infinity));

export const createFractionBlock = (
  { fractions, fixed }: Pick<MomentModel, "fractions" | "fixed">,
  classes: readonly string[],
): ParameterBlock & { readonly initial: Vector } => ({
  kind: "simplex",
  name: FRACTIONS,
  classes,
  initial: fractions,
  fixed,
});

/** (α̃ − α)ᵀ Σ⁻¹ (α̃ − α) about the unconstrained estimate α̃, tested with the variance function. */
function createQuadraticObjective(
  { model, influences, inputs, covariance }: LinearisedFit,
  classes: readonly string[],
): Objective {
  const setFixed = influences.map(({ members }) => model.fixed?.[members[0]]);
  const setPrecision = invertSimplexCovariance(covariance, setFixed);
  const estimate = computeUnconstrainedEstimate(model, influences);
  const sets = createVector(classes.length);
  for (const [set, { members }] of influences.entries()) for (const k of members) sets[k] = set;
  const centre = sets.map((set) => estimate[set] / influences[set].members.length);
  const precision = sets.map((row) => sets.map((column) => setPrecision[row][column]));
  return {
    ...createQuadraticTerm([createFractionBlock(model, classes)], centre, precision),
    getCorrection(classCoefficients, side, sigmas): ProfileCorrection {
      const coefficients = toSetCoefficients(influences, classCoefficients, side);
      const variance = createVarianceFunction(model, influences, inputs, coefficients, sigmas);
      if (!variance) return { getVarianceRatio: () => 1, continuity: 0 };
      const implied = computeQuadraticForm(covariance, coefficients);
      return {
        getVarianceRatio: (value) => variance.getVariance(value) / implied,
        continuity: variance.eventStep * Math.max(MIN_CONTINUITY_CORRECTION, 0.5 * variance.discreteness),
      };
    },
  };
}

/**
 * The fitter's own cost, tested with the constant ratio of the sandwich variance to the cost's (Rao and Scott, JASA 76
 * (1981) 221). A counted class gets half an event, and another half where it is absent, which makes it cover.
 */
function createLikelihoodObjective(
  { model, influences, inputs }: LinearisedFit,
  { cost, covariance: implied, simulate }: Likelihood,
  classes: readonly string[],
): Objective | undefined {
  if (influences.length < classes.length) return undefined;
  const actual = combineMatrices([inputs.mixture, inputs.training, inputs.pseudocount], [1, 1, 1]);
  const computeRatio = (coefficients: Vector): number => {
    const floor = dot(coefficients, coefficients) / inputs.events ** 2;
    return (computeQuadraticForm(actual, coefficients) + floor) / (computeQuadraticForm(implied, coefficients) + floor);
  };
  const ratios = influences.map((_, set) => computeRatio(createUnitVector(classes.length, set)));
  if (!ratios.every((ratio) => Math.abs(Math.log(ratio)) <= Math.log(MAX_VARIANCE_MISMATCH))) return undefined;
  return {
    parameters: [createFractionBlock(model, classes)],
    evaluate: cost,
    simulate,
    getCorrection(classCoefficients, side, sigmas): ProfileCorrection {
      const coefficients = toSetCoefficients(influences, classCoefficients, side);
      const variance = createVarianceFunction(model, influences, inputs, coefficients, sigmas);
      const [low, high] = getCombinationRange(classCoefficients, model.fixed);
      const estimate = dot(classCoefficients, model.fractions);
      const count = variance ? (side > 0 ? estimate - low : high - estimate) / variance.eventStep : 0;
      const ratio = computeRatio(coefficients);
      return {
        getVarianceRatio: () => ratio,
        continuity: variance ? 0.5 * variance.eventStep * variance.discreteness * (1 + Math.exp(-count)) : 0,
      };
    },
  };
}

/**
 * An objective whose profile covers. That is the fitter's likelihood where it describes the data. Where template noise,
 * weights, groups or folds make the variance differ from the likelihood's, it is the likelihood of the estimate itself.
 */
export const createCalibratedObjective = (
  fit: LinearisedFit,
  classes: readonly string[],
  likelihood?: Likelihood,
): Objective =>
  (likelihood && createLikelihoodObjective(fit, likelihood, classes)) ?? createQuadraticObjective(fit, classes);
