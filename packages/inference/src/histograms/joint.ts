import {
  type FitContext,
  ignoreFitError,
  type NuisanceContext,
  type Objective,
  type ParameterBlock,
} from "@mixfit/core";
import {
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  type Cost,
  createVector,
  getDiagonal,
  type Matrix,
  type Minimum,
  replaceElement,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { createParameterBlocks } from "../objective/parameters.ts";
import { createQuadraticTerm } from "../objective/terms.ts";
import type { MorphedLikelihood } from "./likelihood.ts";
import { findLocalMinima } from "./local-minima.ts";
import { createSliceCorrections } from "./slice-corrections.ts";

export type NormalPrior = Pick<NuisanceContext, "centre" | "precision">;

/** What all slices together measure of the parameters that they share, at one local minimum. */
export interface JointMeasurement {
  readonly values: Vector;
  /** −2 ln L of the slices and the prior there. */
  readonly cost: number;
  readonly covariance: Matrix;
  /** For each slice: the prior and the other slices, to second order. With it, the slice alone has the joint minimum. */
  readonly slicePriors: readonly NormalPrior[];
  /** Terms that correct a slice's prior beyond the second order. They are tabulated at the first call. */
  readonly getSliceCorrections: (slice: number) => readonly Objective[];
  /** For each parameter, the part of the information that is noise in its varied templates. */
  readonly spuriousInformation: Vector;
}

/** Noise that raises a parameter's mean squared error by less than this proportion is ignored. */
const MAX_IGNORED_INFLATION = 0.1;

/** Other minima are sought along this many parameters: those that move the templates most. */
const MAX_SCANNED_PARAMETERS = 8;
/** The scan that finds where to seek them uses this many slices: those with most events. */
const MAX_SCANNED_SLICES = 16;

/** The local minima of the prior plus each slice's profile over its own fractions. The work grows linearly with the slices. */
export function measureJointly(likelihoods: readonly MorphedLikelihood[], context: FitContext): JointMeasurement[] {
  const nuisances = context.nuisances!;
  const blocks = createParameterBlocks(nuisances, nuisances.centre);
  const prior = createQuadraticTerm(blocks, nuisances.centre, nuisances.precision);
  const ones = createVector(likelihoods.length + 1, 1);
  const evaluate: Cost = (values) => {
    const terms = [prior.evaluate(values, 2), ...likelihoods.map((likelihood) => likelihood.profileFractions(values))];
    const value = sum(terms.map((term) => term.value));
    if (!Number.isFinite(value)) return { value: Infinity };
    return {
      value,
      gradient: combineRows(
        terms.map((term) => term.gradient!),
        ones,
      ),
      hessian: combineMatrices(
        terms.map((term) => term.hessian!),
        ones,
      ),
    };
  };
  const scanned = likelihoods
    .toSorted((left, right) => right.eventCount - left.eventCount)
    .slice(0, MAX_SCANNED_SLICES);
  const computeCost = (values: Vector): number =>
    prior.evaluate(values, 0).value + sum(scanned.map((likelihood) => computeProfileCost(likelihood, values)));
  const distances = combineRows(
    likelihoods.map((likelihood) => likelihood.measureShifts(blocks.length)),
    ones,
  );
  const scannedIndices = [...distances.keys()]
    .filter((index) => distances[index] > 0)
    .toSorted((left, right) => distances[right] - distances[left])
    .slice(0, MAX_SCANNED_PARAMETERS);
  return findLocalMinima({ parameters: blocks, evaluate }, computeCost, scannedIndices).map((minimum) =>
    expandAtMinimum(likelihoods, nuisances, blocks, minimum),
  );
}

/** Infinite where the fractions have no minimum, as at some extreme values of a scan. */
function computeProfileCost(likelihood: MorphedLikelihood, values: Vector): number {
  try {
    return likelihood.fitFractions(values)?.value ?? Infinity;
  } catch (error) {
    return ignoreFitError(error) ?? Infinity;
  }
}

function expandAtMinimum(
  likelihoods: readonly MorphedLikelihood[],
  nuisances: NormalPrior,
  blocks: readonly ParameterBlock[],
  { point: values, value: cost }: Minimum,
): JointMeasurement {
  const profiles = likelihoods.map((likelihood) => likelihood.profileFractions(values));
  const halves = createVector(profiles.length, 0.5);
  const precision = combineMatrices([nuisances.precision, ...profiles.map(({ hessian }) => hessian!)], [1, ...halves]);
  const covariance = new Cholesky(precision).invert();
  let corrections: Objective[][] | undefined;
  return {
    values,
    cost,
    covariance,
    getSliceCorrections: (slice) =>
      (corrections ??= createSliceCorrections(likelihoods, blocks, values, covariance))[slice],
    slicePriors: profiles.map(({ gradient, hessian }) => {
      if (profiles.length === 1) return nuisances;
      const others = combineMatrices([precision, hessian!], [1, -0.5]);
      return { precision: others, centre: addScaled(values, new Cholesky(others).solve(gradient!), 0.5) };
    }),
    spuriousInformation: combineRows(
      likelihoods.map((likelihood, slice) =>
        likelihood.computeSpuriousInformation(profiles[slice].fractions!, values.length),
      ),
      createVector(profiles.length, 1),
    ),
  };
}

/**
 * What is known of the parameters once noise in the varied templates is allowed for; undefined if that changes little.
 * Where n of a parameter's information Λ is spurious, its estimate has the mean squared error (1 + (n² + 2n) / Λ) / Λ
 * under a unit prior. One that this leaves wider than its prior returns to the prior.
 */
export function allowForTemplateNoise(
  { values, covariance, spuriousInformation }: JointMeasurement,
  prior: NormalPrior,
): NormalPrior | undefined {
  const inflations = spuriousInformation.map((amount, index) => amount * (amount + 2) * covariance[index][index]);
  if (inflations.every((inflation) => inflation <= MAX_IGNORED_INFLATION)) return undefined;
  const priorVariances = getDiagonal(prior.precision).map((precision) => 1 / precision);
  const isMeasured = inflations.map((inflation, i) => (1 + inflation) * covariance[i][i] < priorVariances[i]);
  const scales = inflations.map((inflation, i) => (isMeasured[i] ? Math.sqrt(1 + inflation) : 0));
  const inflated = covariance.map((row, i) =>
    isMeasured[i]
      ? row.map((entry, j) => entry * scales[i] * scales[j])
      : replaceElement(createVector(row.length), i, priorVariances[i]),
  );
  return {
    centre: values.map((value, i) => (isMeasured[i] ? value : prior.centre[i])),
    precision: new Cholesky(inflated).invert(),
  };
}
