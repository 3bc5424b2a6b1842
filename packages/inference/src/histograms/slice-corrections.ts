// A slice sees the other slices through a quadratic form in the shared parameters. Where fractions reach 0, their
// profile is far from quadratic, so the rest of it is tabulated along each principal direction.
import type { Objective, ObjectiveValue, ParameterBlock } from "@mixfit/core";
import {
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  computeInterpolationWeights,
  computeQuadraticForm,
  createUnitVector,
  createVector,
  dot,
  type Matrix,
  type Vector,
} from "@mixfit/numeric";
import type { MorphedLikelihood } from "./likelihood.ts";

/** Steps from the minimum, in standard deviations. 0 is left out, since the tables are divided by their squares. */
const NODES = [-5, -4, -3, -2.5, -2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5];
const MAX_STEP = 5;
/** The tables cost a fit for each node, parameter and slice. Beyond this many parameters, there are none. */
const MAX_PARAMETERS = 10;

/** At each node t, the amount by which a slice's profile exceeds its quadratic form at `values`, over t². */
function tabulateExcess(
  likelihood: MorphedLikelihood,
  values: Vector,
  { value, gradient, hessian }: ObjectiveValue,
  direction: Vector,
): number[] {
  const [slope, curvature] = [dot(gradient!, direction), computeQuadraticForm(hessian!, direction) / 2];
  return NODES.map((step) => {
    const rise = (likelihood.fitFractions(addScaled(values, direction, step))?.value ?? Infinity) - value;
    return (rise - slope * step) / step ** 2 - curvature;
  });
}

/** t² q(t), where q is interpolated in `table`, and its slope. It continues as a line beyond the nodes. */
function interpolateExcess(table: Vector, step: number): { value: number; slope: number } {
  const inside = Math.min(MAX_STEP, Math.max(-MAX_STEP, step));
  const { weights, slopes } = computeInterpolationWeights(NODES, inside, [-MAX_STEP, MAX_STEP]);
  const slope = 2 * inside * dot(weights, table) + inside ** 2 * dot(slopes, table);
  return { value: inside ** 2 * dot(weights, table) + slope * (step - inside), slope };
}

/** For each slice, the terms that complete the others' profile about the joint minimum `values`. */
export function createSliceCorrections(
  likelihoods: readonly MorphedLikelihood[],
  parameters: readonly ParameterBlock[],
  values: Vector,
  covariance: Matrix,
): Objective[][] {
  if (likelihoods.length === 1 || values.length > MAX_PARAMETERS) return likelihoods.map(() => []);
  const factor = new Cholesky(covariance);
  const units = values.map((_, index) => createUnitVector(values.length, index));
  const bySlice = likelihoods.map((likelihood) => {
    const profile = likelihood.profileFractions(values);
    return units.map((unit) => tabulateExcess(likelihood, values, profile, factor.multiplyLower(unit)));
  });
  const total = combineMatrices(bySlice, createVector(bySlice.length, 1));
  if (!total.flat().every(Number.isFinite)) return likelihoods.map(() => []);
  // Row i has the derivatives of the steps with respect to parameter i.
  const stepDerivatives = units.map((unit) => factor.solveLower(unit));
  const hessian = combineMatrices([covariance], [0]);
  return bySlice.map((own) => {
    const tables = combineMatrices([total, own], [1, -1]);
    const evaluate = (point: Vector): ObjectiveValue => {
      const steps = combineRows(stepDerivatives, addScaled(point, values, -1));
      const excesses = steps.map((step, index) => interpolateExcess(tables[index], step));
      const slopes = excesses.map(({ slope }) => slope);
      const value = excesses.reduce((subtotal, excess) => subtotal + excess.value, 0);
      return { value, gradient: stepDerivatives.map((row) => dot(row, slopes)), hessian };
    };
    return [{ parameters, evaluate }];
  });
}
