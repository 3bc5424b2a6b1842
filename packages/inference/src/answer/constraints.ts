import type { MixtureTotal } from "@mixfit/core/host";
import {
  type Covariance,
  type Fit,
  type FitContext,
  FitError,
  formatList,
  type Notice,
  type Objective,
} from "@mixfit/core";
import {
  addOuterProduct,
  combineMatrices,
  computeChiSquareSurvival,
  computeQuadraticForm,
  createVector,
  dot,
  getFixedIndices,
  invertOnDomain,
  invertSimplexCovariance,
  type Matrix,
  multiplyMatrixVector,
  propagateCovariance,
  type Quantity,
  type Vector,
} from "@mixfit/numeric";
import { computeCurvatureCovariance, minimiseObjective } from "../objective/minimise.ts";
import { buildDomain, indexParameters } from "../objective/parameters.ts";
import { createTotalTerm } from "../objective/yields.ts";
import { computeClassIntervals, createIntervalCalculator } from "../profile/fractions.ts";
import { mapComponents, separateNuisances, sumComponents } from "../uncertainty/covariance.ts";
import { buildConstrainedModel, type ConstrainedModel, createFractionQuantity } from "./constrained-model.ts";
import { createNormalObjective, reweightForConstraints } from "./normal-objective.ts";
import { computeStandardErrors } from "./summaries.ts";

const FRACTION_TOLERANCE = 1e-9;
const CONFLICT_P_VALUE = 1e-3;

/** The first of `candidates` that has every parameter of a fit's `normal` objective, or else that one. */
export const selectObjective = (normal: Objective, ...candidates: (Objective | undefined)[]): Objective =>
  candidates.find((candidate) =>
    normal.parameters.every(({ name }) => candidate?.parameters.some((block) => block.name === name)),
  ) ?? normal;

/** The extended term of a fit, whose fractions have the covariance `covariance`. */
export function createFitTotalTerm(
  fit: Fit,
  covariance: Matrix,
  { classes, fixed }: FitContext,
  total: MixtureTotal,
): Objective {
  const slopes = fit.withTotal && multiplyMatrixVector(invertSimplexCovariance(covariance, fixed), fit.withTotal);
  const regression = slopes && { fractions: fit.fractions, slopes, explainedVariance: dot(slopes, fit.withTotal!) };
  return createTotalTerm(classes, total, regression);
}

/**
 * For the expected information, in which the data's gradient averages to 0. On a bound it is large, and a change of
 * variables to yields would turn it into curvature that the data do not have.
 */
const removeGradient = (objective: Objective): Objective => ({
  ...objective,
  evaluate: (point, order) => ({ ...objective.evaluate(point, order), gradient: createVector(point.length) }),
});

/**
 * The covariance of the fractions in a constrained model, C = 2 H⁻¹. The fit's own components pass through the gain
 * K = C P, for its precision P; each measurement adds u uᵀ / error² to the training component, for its covariance u with
 * the fractions; and the remainder is the mixture's.
 */
function propagateComponents(
  model: ConstrainedModel,
  point: Vector,
  precision: Matrix,
  fit: Fit,
): Pick<Fit, "withTotal" | "parameters"> & { covariance: Covariance; ofPoint: Matrix } {
  const hessian = model.objective.evaluate(point, 2).hessian!;
  const ofPoint = combineMatrices([invertOnDomain(hessian, buildDomain(model.objective)).inverse], [2]);
  const { values, derivatives } = model.mapFractions(point)!;
  const jacobian = values.map((_, k) => derivatives.map((row) => row[k]));
  const total = propagateCovariance(jacobian, ofPoint);
  const gain = total.map((row) => multiplyMatrixVector(precision, row));
  const { training, nuisances } = mapComponents(fit.covariance!, (component) => propagateCovariance(gain, component));
  for (const { quantity, error } of model.measurements) {
    const shared = multiplyMatrixVector(jacobian, multiplyMatrixVector(ofPoint, quantity(point).gradient));
    addOuterProduct(training, shared, shared, error ** -2);
  }
  const mixture = combineMatrices([total, training, ...(nuisances ? [nuisances] : [])], [1, -1, -1]);
  for (const [k, row] of mixture.entries()) row[k] = Math.max(0, row[k]);
  const withTotal = fit.withTotal && multiplyMatrixVector(gain, fit.withTotal);
  if (!fit.parameters) return { covariance: { mixture, training }, ofPoint, withTotal };
  const parameters = {
    values: point.slice(values.length),
    covariance: ofPoint.slice(values.length).map((row) => row.slice(values.length)),
    withFractions: ofPoint.slice(values.length).map((row) => multiplyMatrixVector(jacobian, row)),
  };
  return { covariance: separateNuisances(total, { mixture, training }, parameters), parameters, ofPoint, withTotal };
}

/**
 * Fits again with the terms of `constrained` and `constrainedYields`, and with the `fixed` fractions that the fit did
 * not hold. The estimate and the intervals come from the fit's objective or, if it has none, from its covariance.
 */
export function applyConstraints(fit: Fit, context: FitContext, total: MixtureTotal): Fit {
  const { classes, level, fixed = [], constrained = [], constrainedYields = [] } = context;
  const unheld = getFixedIndices(fixed).filter((k) => Math.abs(fit.fractions[k] - fixed[k]!) > FRACTION_TOLERANCE);
  const known = [...unheld, ...[...constrained, ...constrainedYields].map(({ index }) => index)];
  if (known.length === 0) return fit;
  const names = formatList([...new Set(known)].map((index) => classes[index]));
  const before = fit.covariance && sumComponents(fit.covariance);
  if (!before || unheld.some((k) => !(before[k][k] > 0))) {
    throw new FitError(
      "cannot-constrain",
      `This estimator gives no errors with which to fix or constrain ${names}. Use another estimator.`,
    );
  }

  const normal = createNormalObjective(fit, before, context, total.units);
  const own = selectObjective(normal, fit.objective);
  const totalTerm = constrainedYields.length > 0 ? createFitTotalTerm(fit, before, context, total) : undefined;
  const data = reweightForConstraints(own, constrained);
  const model = buildConstrainedModel(data, context, totalTerm);
  const fitted = minimiseObjective(model.objective);
  const fractions = model.mapFractions(fitted.minimum.point)!.values;

  // The errors come from the normal form, since a likelihood has no curvature along a class with no event.
  const reweighted = reweightForConstraints(normal, constrained);
  const errorModel = buildConstrainedModel(removeGradient(reweighted), context, totalTerm);
  const layout = indexParameters(model.objective.parameters);
  const point = errorModel.objective.parameters
    .flatMap(({ name }) => layout.get(name)!)
    .map((index) => fitted.minimum.point[index]);
  const unconstrained = computeCurvatureCovariance(minimiseObjective(reweighted))
    .slice(0, classes.length)
    .map((row) => row.slice(0, classes.length));
  const precision = invertSimplexCovariance(
    unconstrained,
    fixed.map((value, k) => (unheld.includes(k) ? undefined : value)),
  );
  const { covariance, ofPoint, ...propagated } = propagateComponents(errorModel, point, precision, fit);
  const after = sumComponents(covariance);

  /** The data's correction counts in proportion to the share of the information that is theirs. */
  const getCorrection: Objective["getCorrection"] = (coefficients, side, sigmas) => {
    const correction = own.getCorrection?.(coefficients, side, sigmas) ?? {
      getVarianceRatio: (): number => 1,
      continuity: 0,
    };
    const [original, dataVariance, variance] = [before, unconstrained, after].map((matrix) =>
      computeQuadraticForm(matrix, coefficients),
    );
    const weight = Math.min(1, variance / dataVariance) || 0;
    return {
      getVarianceRatio: (value) =>
        1 + weight * ((correction.getVarianceRatio(value) * original) / dataVariance - 1 || 0),
      continuity: weight * correction.continuity,
    };
  };
  const createQuantity = (coefficients: Vector): Quantity => createFractionQuantity(model, coefficients);
  const intervalAlong = createIntervalCalculator(
    { fitted, createQuantity, getCorrection },
    { fractions, covariance: after },
    fixed,
  );

  const chiSquare = fitted.minimum.value - minimiseObjective(data).minimum.value;
  const conflict: Notice = {
    code: "conflicting-constraint",
    message:
      `The mixture disagrees with what the pipeline says of ${names} (χ² of ${chiSquare.toFixed(1)}). ` +
      "The errors do not allow for that. Check the values and their errors.",
  };
  return {
    ...fit,
    fractions,
    covariance,
    ...propagated,
    intervalAlong,
    intervals: computeClassIntervals(intervalAlong, classes.length, level),
    ...(totalTerm && {
      yields: {
        values: point.slice(0, classes.length),
        errors: computeStandardErrors(ofPoint).slice(0, classes.length),
      },
    }),
    warnings: [
      ...(fit.warnings ?? []),
      ...(computeChiSquareSurvival(chiSquare, known.length) < CONFLICT_P_VALUE ? [conflict] : []),
    ],
  };
}
