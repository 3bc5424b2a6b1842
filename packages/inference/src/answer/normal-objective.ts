import type {
  Constraint,
  Covariance,
  Fit,
  FitContext,
  FittedParameters,
  Objective,
  ParameterBlock,
  ProfileCorrection,
} from "@mixfit/core";
import {
  Cholesky,
  combineRows,
  computeQuadraticForm,
  createUniformFractions,
  createUnitVector,
  dot,
  type FixedFractions,
  invertOnDomain,
  invertSimplexCovariance,
  type Matrix,
  propagateCovariance,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { minimiseOnSimplex } from "../objective/minimise.ts";
import {
  buildDomain,
  createParameterBlocks,
  FRACTIONS,
  getInitialPoint,
  indexParameters,
} from "../objective/parameters.ts";
import { addObjectives, createQuadraticTerm } from "../objective/terms.ts";
import { getCombinationRange } from "../profile/fractions.ts";
import { sumComponents } from "../uncertainty/covariance.ts";

/** A variance that grows by less than this proportion is left alone, so large counts give the plain weighted mean. */
const VARIANCE_TOLERANCE = 0.05;
const MAX_ITERATIONS = 20;

/** The precision of the fractions and then the parameters, as that of α given θ plus that of θ. */
function computeJointPrecision(
  { mixture, training }: Covariance,
  { covariance, withFractions }: FittedParameters,
  fixed: FixedFractions,
): Matrix {
  const parameterPrecision = new Cholesky(covariance).invert();
  // The derivatives of α − E[α | θ].
  const derivatives = [
    ...mixture.map((_, k) => createUnitVector(mixture.length, k)),
    ...parameterPrecision.map((row) => scaleVector(combineRows(withFractions, row), -1)),
  ];
  const precision = propagateCovariance(
    derivatives,
    invertSimplexCovariance(sumComponents({ mixture, training }), fixed),
  );
  for (const [i, row] of parameterPrecision.entries())
    for (const [j, value] of row.entries()) precision[mixture.length + i][mixture.length + j] += value;
  return precision;
}

/**
 * The normal likelihood of a fit that has a covariance. Its correction lets each variance grow as a binomial one does,
 * by (t − low)(high − t) / units, so that a class that fell short by chance does not seem precisely known.
 */
export function createNormalObjective(
  fit: Fit,
  covariance: Matrix,
  { classes, fixed, nuisances }: Pick<FitContext, "classes" | "fixed" | "nuisances">,
  units: number,
): Objective {
  const held = fixed?.map((value, k) => (covariance[k][k] > 0 ? undefined : value));
  const block: ParameterBlock = {
    kind: "simplex",
    name: FRACTIONS,
    classes,
    initial: fit.fractions.map((fraction) => Math.max(0, fraction)),
    fixed: held,
  };
  const centre = fit.unbounded ?? fit.fractions;
  return {
    ...(fit.parameters && nuisances
      ? createQuadraticTerm(
          [block, ...createParameterBlocks(nuisances, fit.parameters.values)],
          [...centre, ...fit.parameters.values],
          computeJointPrecision(fit.covariance!, fit.parameters, held),
        )
      : createQuadraticTerm([block], centre, invertSimplexCovariance(covariance, held))),
    getCorrection(coefficients): ProfileCorrection {
      const [low, high] = getCombinationRange(coefficients, held);
      const computeBinomial = (value: number): number => Math.max(0, (value - low) * (high - value));
      const [variance, atFit] = [
        computeQuadraticForm(covariance, coefficients),
        computeBinomial(dot(centre, coefficients)),
      ];
      // Light events vary by less than their proportion suggests.
      const rate = Math.min(1 / units / variance, 1 / atFit);
      return {
        getVarianceRatio: (value) => 1 + (Math.max(0, rate * (computeBinomial(value) - atFit)) || 0),
        continuity: 0,
      };
    },
  };
}

/**
 * The objective with each constrained class's variance taken at the combined value, and not at the fit. For an estimate
 * t̃ with the variance σ², multiplying that variance by κ adds (t − t̃)² (1/κ − 1) / σ², which changes no other direction.
 */
export function reweightForConstraints(objective: Objective, constraints: readonly Constraint[]): Objective {
  const [start, domain] = [getInitialPoint(objective), buildDomain(objective)];
  const indices = indexParameters(objective.parameters).get(FRACTIONS)!;
  const expand = (own: Objective, index: number): { estimate: number; variance: number } => {
    const { gradient, hessian } = own.evaluate(start, 2);
    const row = invertOnDomain(hessian!, domain).inverse[index];
    return { estimate: start[index] - dot(row, gradient!), variance: 2 * row[index] };
  };
  return constraints.reduce((current, { index: classIndex, value, error }) => {
    const correction = objective.getCorrection?.(createUnitVector(indices.length, classIndex), 1, 1);
    if (!correction) return current;
    const index = indices[classIndex];
    const [{ estimate, variance }, atFit] = [
      expand(objective, index),
      Math.max(1, correction.getVarianceRatio(start[index])),
    ];
    let ratio = 1;
    for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
      const combined = value + ((estimate - value) * error ** 2) / (ratio * variance + error ** 2);
      ratio = Math.max(1, correction.getVarianceRatio(Math.min(1, Math.max(0, combined))) / atFit - VARIANCE_TOLERANCE);
    }
    const present = expand(current, index);
    if (!(ratio > 1 && ratio * variance > present.variance)) return current;
    const unit = createUnitVector(start.length, index);
    const precision = unit.map((element) =>
      scaleVector(unit, element * (1 / (ratio * variance) - 1 / present.variance)),
    );
    return addObjectives([
      current,
      createQuadraticTerm(objective.parameters, scaleVector(unit, present.estimate), precision),
    ]);
  }, objective);
}

/** The fractions nearest to `values` in the metric of `covariance`, with the `fixed` ones held. */
export function projectOntoSimplex(values: Vector, covariance: Matrix, fixed: FixedFractions): number[] {
  const { evaluate } = createQuadraticTerm([], values, invertSimplexCovariance(covariance, fixed));
  return minimiseOnSimplex(evaluate, createUniformFractions(values.length, fixed), fixed).point;
}
