import type { Interval } from "@mixfit/core";
import {
  createQuadraticModel,
  createUnitVector,
  createVector,
  dot,
  type QuadraticModel,
  type Vector,
} from "@mixfit/numeric";
import type { FittedObjective } from "../objective/minimise.ts";

export interface ParameterErrors {
  /** From the curvature: 0 for a fixed parameter, and at most half of the range. */
  readonly errors: readonly number[];
  /** The shift of the parameter of interest when each other parameter moves up by its error. */
  readonly impacts: readonly number[];
  /** The model of the Hessian at the minimum. */
  readonly model: QuadraticModel;
}

/**
 * The error that MINUIT, and so pyhf, reports for a bounded parameter. MINUIT works on an angle, in which the error is
 * e = σ / √((x − low)(high − x)), and maps ±e back, which gives σ sin(e) / e. That has no meaning from e = 1.
 */
export function toMinuitError(error: number, value: number, [low, high]: Interval): number {
  const angle = error / Math.sqrt((value - low) * (high - value));
  return angle > 0 && angle < 1 ? (error * Math.sin(angle)) / angle : error;
}

/**
 * Errors and linearised impacts from the covariance 2 H⁻¹, with the parameters at a bound held there. The error of such
 * a parameter is the lesser of its error if it alone is released, and the step over which its gradient costs 1.
 */
export function computeParameterErrors(
  { cost, domain, minimum: { point } }: FittedObjective,
  poiIndex?: number,
): ParameterErrors {
  const evaluation = cost(point, 2);
  const model = createQuadraticModel(evaluation, domain, point);
  const { lower, upper } = domain;
  const isAtBound = (index: number): boolean => point[index] === lower[index] || point[index] === upper[index];
  /** How the other parameters follow one that leaves its bound, and its variance then, by the Schur complement. */
  const release = (index: number): { response: Vector; variance: number } => {
    const row = evaluation.sparseHessian!.getRow(index);
    const response = model.solve(row);
    return { response, variance: 2 / Math.max(0, row[index] - dot(row, response)) };
  };
  const diagonal = evaluation.sparseHessian!.getDiagonal();
  const variances = model.computeInverseDiagonal().map((value) => 2 * value);
  const errors = variances.map((variance, index) => {
    const halfRange = (upper[index] - lower[index]) / 2;
    if (halfRange === 0 || !isAtBound(index)) return Math.min(halfRange, Math.sqrt(variance));
    const linearError = Math.min(halfRange, 1 / Math.abs(evaluation.gradient![index]));
    // The variance is at least that with all other parameters held, which mostly settles it without a solve.
    return linearError ** 2 * diagonal[index] <= 2
      ? linearError
      : Math.min(linearError, Math.sqrt(release(index).variance));
  });
  if (poiIndex === undefined || errors[poiIndex] === 0) return { errors, impacts: createVector(point.length), model };

  // The impact is cov(μ, θ) / σ_θ = ρ σ_μ, where ρ is the correlation.
  let computeCorrelation: (index: number) => number;
  if (isAtBound(poiIndex)) {
    const { response, variance } = release(poiIndex);
    computeCorrelation = (index): number =>
      -response[index] / Math.sqrt(variances[index] / variance + response[index] ** 2);
  } else {
    const row = model.solve(createUnitVector(point.length, poiIndex));
    computeCorrelation = (index): number => (2 * row[index]) / Math.sqrt(variances[index] * variances[poiIndex]);
  }
  const impacts = errors.map((_, index) =>
    index === poiIndex || isAtBound(index) ? 0 : errors[poiIndex] * computeCorrelation(index) || 0,
  );
  return { errors, impacts, model };
}
