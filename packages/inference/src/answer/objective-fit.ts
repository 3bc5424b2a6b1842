import type { Fit, FitContext, Objective } from "@mixfit/core";
import { combineMatrices, computeQuadraticForm, getDiagonal, sum } from "@mixfit/numeric";
import { computeCurvatureCovariance, minimiseObjective } from "../objective/minimise.ts";
import { FRACTIONS, indexParameters } from "../objective/parameters.ts";
import { scaleObjective } from "../objective/terms.ts";
import { computeClassIntervals, createIntervalCalculator, profileFractions } from "../profile/fractions.ts";
import { clampVariances, sumComponents } from "../uncertainty/covariance.ts";

/** The fractions at the minimum of an objective that has the block `fractions`. */
export function estimateFractions(objective: Objective): number[] {
  const { point } = minimiseObjective(objective).minimum;
  return indexParameters(objective.parameters)
    .get(FRACTIONS)!
    .map((index) => point[index]);
}

/**
 * Gives a fit that has an objective what it lacks. The covariance is 2 H⁻¹, all of it the mixture's. The intervals are
 * profiles, with the threshold scaled by the fit's variance over that one, so that they hold resampled training noise.
 */
export function completeFromObjective(fit: Fit, { classes, level, fixed }: FitContext): Fit {
  if (!fit.objective || (fit.covariance && fit.intervals)) return fit;
  const profile = profileFractions(fit.objective);
  const indices = indexParameters(fit.objective.parameters).get(FRACTIONS)!;
  const full = computeCurvatureCovariance(profile.fitted);
  const implied = indices.map((row) => indices.map((column) => full[row][column]));
  const curvature = { mixture: implied, training: combineMatrices([implied], [0]) };
  const covariance = fit.covariance ?? clampVariances(curvature, { fractions: fit.fractions, fixed }, Infinity);
  const total = sumComponents(covariance);
  const getCorrection: Objective["getCorrection"] = (coefficients) => {
    const ratio = computeQuadraticForm(total, coefficients) / computeQuadraticForm(implied, coefficients);
    return { getVarianceRatio: () => Math.max(1, ratio || 1), continuity: 0 };
  };
  const estimate = { fractions: fit.fractions, covariance: total };
  const intervalAlong = createIntervalCalculator(
    { ...profile, getCorrection: profile.getCorrection ?? getCorrection },
    estimate,
    fixed,
  );
  // Constraints and priors are weighed against the objective, so it takes the fit's mean variance.
  const factor = Math.min(1, sum(getDiagonal(implied)) / sum(getDiagonal(total)) || 1);
  const objective = scaleObjective(fit.objective, factor);
  return {
    ...fit,
    objective,
    covariance,
    intervalAlong,
    intervals: computeClassIntervals(intervalAlong, classes.length, level),
  };
}
