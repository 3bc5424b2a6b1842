import type { Estimate, Fit, FitContext, Interval, Result, ResultHeading, Uncertainty } from "@mixfit/core";
import { describeFailure, type MixtureTotal } from "@mixfit/core/host";
import { computeCriticalValue } from "@mixfit/numeric";
import { computeProfileScans } from "../profile/scan.ts";
import { mapComponents, sumComponents } from "../uncertainty/covariance.ts";
import { applyConstraints } from "./constraints.ts";
import { computeCombinations, computeContours, computeMergedClasses, getUpperLimits } from "./contrasts.ts";
import { completeFromObjective } from "./objective-fit.ts";
import { describeExtrapolations, summariseParameters } from "./parameters.ts";
import { applyPosterior } from "./posterior-fit.ts";
import { computeCorrelation, computeStandardErrors } from "./summaries.ts";
import { computeYields } from "./yields.ts";

/** What a solver's rounding leaves of a fraction of 0. */
const FRACTION_TOLERANCE = 1e-12;

/** Runs a fit and derives its result. A fit with no answer gives a result with an `error`. `withScans` is for plots. */
export async function buildResult(
  heading: ResultHeading,
  total: MixtureTotal,
  context: FitContext,
  work: () => Promise<Fit>,
  { withScans = false }: { readonly withScans?: boolean } = {},
): Promise<Result> {
  try {
    const unconstrained = completeFromObjective(await work(), context);
    const fit = await applyPosterior(unconstrained, applyConstraints(unconstrained, context, total), context, total);
    const estimate = toEstimate(heading, total, fit, context);
    const profileScans =
      withScans && !estimate.intervalKind
        ? computeProfileScans({ ...fit, fractions: estimate.fractions }, context.classes)
        : [];
    return profileScans.length > 0 ? { ...estimate, details: { ...estimate.details, profileScans } } : estimate;
  } catch (error) {
    return { ...heading, error: await describeFailure(error, context), warnings: [] };
  }
}

function toEstimate(heading: ResultHeading, total: MixtureTotal, fit: Fit, context: FitContext): Estimate {
  const { goodnessOfFit, details, unbounded, parameters, warnings = [] } = fit;
  const { nuisances } = context;
  const fractions = Array.from(
    fit.fractions,
    (fraction, k) => context.fixed?.[k] ?? (fraction < FRACTION_TOLERANCE ? 0 : clipToUnit(fraction)),
  );
  const uncertainty = summariseUncertainty({ ...fit, fractions }, context.level);
  const isOnBoundary = unbounded?.some((value, k) => fractions[k] === 0 && value < -FRACTION_TOLERANCE);
  return {
    ...heading,
    fractions,
    ...(isOnBoundary && { unboundedFractions: Array.from(unbounded!) }),
    ...uncertainty,
    ...(fit.intervalKind && { intervalKind: fit.intervalKind }),
    ...getUpperLimits(fractions, uncertainty.intervals),
    ...computeYields({ fractions, ...uncertainty }, fit, total),
    ...(context.merge && { merged: computeMergedClasses(fit, context) }),
    ...(context.combinations && { combinations: computeCombinations(fit, context) }),
    ...(context.contours && { contours: computeContours(fit, context) }),
    ...(goodnessOfFit && { goodnessOfFit }),
    ...(parameters && nuisances && summariseParameters(parameters, nuisances)),
    warnings: parameters && nuisances ? [...warnings, ...describeExtrapolations(parameters, nuisances)] : warnings,
    ...(details && { details }),
  };
}

const clipToUnit = (value: number): number => Math.min(1, Math.max(0, value));

function summariseUncertainty({ fractions, covariance, intervals }: Fit, level: number): Partial<Uncertainty> {
  const clipInterval = ([low, high]: Interval): Interval => [clipToUnit(low), clipToUnit(high)];
  if (!covariance) return intervals ? { level, intervals: intervals.map(clipInterval) } : {};
  const total = sumComponents(covariance);
  const errors = computeStandardErrors(total);
  const computeNormalInterval = (fraction: number, index: number): Interval => {
    const halfWidth = computeCriticalValue(level) * errors[index];
    return [fraction - halfWidth, fraction + halfWidth];
  };
  return {
    errors,
    errorParts: mapComponents(covariance, computeStandardErrors),
    correlation: computeCorrelation(total),
    level,
    intervals: (intervals ?? fractions.map(computeNormalInterval)).map(clipInterval),
  };
}
