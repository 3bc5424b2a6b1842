import type { Estimate, Result, ResultHeading } from "@mixfit/core";
import { computeCorrelation, computeStandardErrors, type NormalPrior } from "@mixfit/inference";
import {
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  computeQuadraticForm,
  createVector,
  dot,
  type Matrix,
  multiplyMatrixVector,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { getParameterCovariance, type NormalInformation } from "./context.ts";

/** One slice of a simultaneous fit. */
export interface SliceFit {
  readonly heading: ResultHeading;
  /** Fits it with what is known of the parameters from elsewhere. Unless `isFinal`, only its parameters are read. */
  readonly fit: (prior: NormalPrior, isFinal: boolean) => Promise<Result>;
}

// Judgements, which test/shared/auger.check.ts checks against a direct joint minimisation.
/** The search ends with a step of this many standard errors. */
const STEP_TOLERANCE = 0.02;
/** A slice is held near the current parameters by this multiple of their precision plus the unit prior's. */
const PROXIMAL_STIFFNESS = 9;
const MAX_ROUNDS = 30;
const DISAGREEMENT = {
  code: "no-convergence",
  message: `The slices did not agree on the nuisance parameters after ${MAX_ROUNDS} rounds. Try wider slices, or fewer parameters.`,
};

const addInformation = (terms: readonly NormalInformation[], factors: Vector): NormalInformation => ({
  precision: combineMatrices(
    terms.map(({ precision }) => precision),
    factors,
  ),
  linear: combineRows(
    terms.map(({ linear }) => linear),
    factors,
  ),
});

/** Gives a slice's result the joint values of the parameters, which its own match only to the minimiser's tolerance. */
export function shareParameters(result: Result, values: Vector, covariance: Matrix): Result {
  if (result.error) return result;
  const errors = computeStandardErrors(covariance);
  return {
    ...result,
    parameters: result.parameters!.map((parameter, index) => ({
      ...parameter,
      value: values[index],
      error: errors[index],
    })),
    parameterCorrelation: computeCorrelation(covariance),
  };
}

function getInformation(estimate: Estimate): NormalInformation {
  const precision = new Cholesky(getParameterCovariance(estimate)).invert();
  return {
    precision,
    linear: multiplyMatrixVector(
      precision,
      estimate.parameters!.map(({ value }) => value),
    ),
  };
}

const toPrior = ({ precision, linear }: NormalInformation): NormalPrior => ({
  precision,
  centre: new Cholesky(precision).solve(linear),
});

/** Each slice's profile over its fractions, to second order near `values`: its fit under a narrow prior, less that prior. */
function expandProfiles(
  fits: readonly SliceFit[],
  values: Vector,
  jointPrecision: Matrix,
): Promise<NormalInformation[]> {
  // Every slice subtracts this matrix, so an asymmetry from rounding would grow with the slices in each round.
  const precision = jointPrecision.map((row, i) =>
    row.map((entry, j) => PROXIMAL_STIFFNESS * ((entry + jointPrecision[j][i]) / 2 + Number(i === j))),
  );
  const narrow = { precision, linear: multiplyMatrixVector(precision, values) };
  return Array.fromAsync(fits, async ({ fit }) => {
    const result = await fit({ precision, centre: values }, false);
    return addInformation([result.error ? narrow : getInformation(result), narrow], [1, -1]);
  });
}

/**
 * One fit of all slices with shared parameters. The joint objective is the prior plus each slice's profile, and Newton's
 * method minimises it, so the work grows only linearly with the slices. Each slice is then fitted with the prior and the
 * others' profiles as its prior, which gives it the joint minimum and its covariance. The search is local, from `start`;
 * `spread` is what other minima add to that covariance.
 */
export async function fitSimultaneously(
  fits: readonly SliceFit[],
  { precision, centre }: NormalPrior,
  { start = centre, spread }: { readonly start?: Vector; readonly spread?: Matrix } = {},
): Promise<Result[]> {
  const prior = { precision, linear: multiplyMatrixVector(precision, centre) };
  let joint: NormalInformation = prior;
  let profiles: NormalInformation[] = [];
  let [values, previousStep, stepLength, isConverged] = [start, createVector(centre.length), 1, false];
  for (let round = 0; round < MAX_ROUNDS && !isConverged; round++) {
    profiles = await expandProfiles(fits, values, joint.precision);
    joint = addInformation([prior, ...profiles], createVector(profiles.length + 1, 1));
    const step = addScaled(toPrior(joint).centre, values, -1);
    const weighted = multiplyMatrixVector(joint.precision, step);
    // A fraction at 0 makes a profile steeper than its expansion, and the steps then overshoot.
    if (dot(weighted, previousStep) < -0.5 * computeQuadraticForm(joint.precision, previousStep)) stepLength /= 2;
    previousStep = scaleVector(step, stepLength);
    values = addScaled(values, previousStep, 1);
    isConverged = stepLength ** 2 * dot(weighted, step) <= STEP_TOLERANCE ** 2;
  }
  // The minimum may be a kink, where the expansions do not balance.
  joint = { ...joint, linear: multiplyMatrixVector(joint.precision, values) };
  const covariance = new Cholesky(joint.precision).invert();
  const errors = computeStandardErrors(covariance);
  return await Array.fromAsync(fits, async ({ heading, fit }, slice): Promise<Result> => {
    const others = addInformation([joint, profiles[slice]], [1, -1]);
    let result = await fit(toPrior(others), true);
    // The others' expansion may let a slice reach a second minimum that the joint objective lacks.
    for (const stiffness of [1, 3, PROXIMAL_STIFFNESS]) {
      if (
        result.error ??
        result.parameters!.every(({ value }, index) => Math.abs(value - values[index]) <= errors[index])
      )
        break;
      result = await fit(toPrior(addInformation([others, joint], [1, stiffness])), true);
    }
    if (!result.error && !isConverged) return { ...heading, error: DISAGREEMENT, warnings: [] };
    return shareParameters(result, values, spread ? combineMatrices([covariance, spread], [1, 1]) : covariance);
  });
}
