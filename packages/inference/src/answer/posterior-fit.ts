import type { Covariance, Details, Fit, FitContext, FittedParameters, Notice } from "@mixfit/core";
import type { MixtureTotal } from "@mixfit/core/host";
import {
  combineRows,
  computeMean,
  computeNormalSurvival,
  createVector,
  type Matrix,
  multiplyElementwise,
  type Vector,
} from "@mixfit/numeric";
import { getNuisanceName, indexParameters } from "../objective/parameters.ts";
import { computeCredibleInterval, computeDrawCovariance, transposeToColumns } from "../posterior/draws.ts";
import { type Posterior, samplePosterior } from "../posterior/fractions.ts";
import { CHAIN_COUNT } from "../posterior/sampler.ts";
import { computeClassIntervals, getCombinationRange, type IntervalCalculator } from "../profile/fractions.ts";
import { divideCovariance, separateNuisances, sumComponents } from "../uncertainty/covariance.ts";
import { describeUnidentifiableClasses, UNIDENTIFIABLE } from "../uncertainty/uncertainty.ts";
import { buildConstrainedModel } from "./constrained-model.ts";
import { createFitTotalTerm, selectObjective } from "./constraints.ts";
import { createNormalObjective } from "./normal-objective.ts";
import { computeStandardErrors } from "./summaries.ts";

/** A fit, with each class's fraction in every draw if it is a posterior's. */
export type SampledFit = Fit & { readonly fractionDraws?: Matrix };

const DEFAULT_DRAW_COUNT = 2000;
/** Below this, a posterior mean is uncertain by over a tenth of its standard deviation. */
const MIN_EFFECTIVE_DRAWS = 100;
const MAX_R_HAT = 1.05;

function describeConvergence({ effectiveDraws, rHat }: Posterior): Notice[] {
  if (effectiveDraws >= MIN_EFFECTIVE_DRAWS && rHat <= MAX_R_HAT) return [];
  const message =
    `The chains have not converged: the effective sample size is ${Math.round(effectiveDraws)} and R̂ is ${rHat.toFixed(2)}, ` +
    `so the means and intervals are unreliable. Raise "draws", or bring "concentration" nearer to 1.`;
  return [{ code: "unconverged-posterior", message }];
}

/**
 * The posterior covariance, in the components of the best fit. The parameters keep the best fit's values and covariance,
 * since slices exchange those until they agree, which sampling noise would prevent.
 */
function dividePosteriorCovariance(
  joint: Matrix,
  { fractions: { length: classCount }, covariance, parameters }: Fit,
): { covariance: Covariance; parameters?: FittedParameters } {
  const total = joint.slice(0, classCount).map((row) => row.slice(0, classCount));
  const parts = { mixture: covariance!.mixture, training: covariance!.training };
  if (!parameters) return { covariance: divideCovariance(total, parts) };
  const sampled = {
    values: parameters.values,
    covariance: joint.slice(classCount).map((row) => row.slice(classCount)),
    withFractions: joint.slice(classCount).map((row) => row.slice(0, classCount)),
  };
  const withFractions = sampled.withFractions.map((row, i) =>
    row.map((value) => value * Math.sqrt(parameters.covariance[i][i] / sampled.covariance[i][i])),
  );
  return { covariance: separateNuisances(total, parts, sampled), parameters: { ...parameters, withFractions } };
}

/**
 * Replaces the estimate of a fit that asks for a `posterior` with the posterior's mean, covariance and credible intervals.
 * `constrained` is that fit after `applyConstraints`.
 */
export async function applyPosterior(
  fit: Fit,
  constrained: Fit,
  context: FitContext,
  total: MixtureTotal,
): Promise<SampledFit> {
  if (!fit.posterior || !fit.covariance) return constrained;
  const { classes, level, fixed, nuisances, constrainedYields = [] } = context;
  const { concentration = 1, smoothness = 0, draws = DEFAULT_DRAW_COUNT, keepDraws } = fit.posterior;
  const before = sumComponents(fit.covariance);
  const normal = createNormalObjective(fit, before, context, total.units);
  const totalTerm = constrainedYields.length > 0 ? createFitTotalTerm(fit, before, context, total) : undefined;
  const { objective } = buildConstrainedModel(
    selectObjective(normal, fit.likelihood, fit.objective),
    context,
    totalTerm,
  );
  const posterior = await samplePosterior(objective, { concentration, smoothness }, draws, context);

  const { columns, classIndices, effectiveDraws, rHat } = posterior;
  const classColumns = classIndices.map((index) => columns[index]);
  const inverseTotals = combineRows(classColumns, createVector(classes.length, 1)).map((value) => 1 / value);
  const fractionDraws = classColumns.map((column, k) =>
    fixed?.[k] === undefined ? multiplyElementwise(column, inverseTotals) : createVector(column.length, fixed[k]),
  );
  const layout = indexParameters(objective.parameters);
  const parameterNames = (fit.parameters && nuisances?.parameters.map(({ name }) => name)) ?? [];
  const allDraws = [...fractionDraws, ...parameterNames.map((name) => columns[layout.get(getNuisanceName(name))![0]])];
  const fractions = fractionDraws.map(computeMean);
  const intervalAlong: IntervalCalculator = (coefficients, sigmas) =>
    computeCredibleInterval(
      combineRows(fractionDraws, coefficients),
      1 - 2 * computeNormalSurvival(sigmas),
      getCombinationRange(coefficients, fixed),
    );
  const summary: Details["posterior"] = {
    chains: CHAIN_COUNT,
    draws: inverseTotals.length,
    effectiveDraws,
    rHat,
    ...(posterior.smoothness !== undefined && { smoothness: posterior.smoothness }),
    ...(keepDraws && { table: { columns: [...classes, ...parameterNames], rows: transposeToColumns(allDraws) } }),
  };
  const describeSet = (members: Vector): Notice =>
    describeUnidentifiableClasses(
      members,
      { fractions, intervalAlong },
      context,
      "so the prior shapes their separate fractions",
    );
  return {
    ...constrained,
    fractions,
    fractionDraws,
    ...dividePosteriorCovariance(computeDrawCovariance(allDraws), constrained),
    intervalAlong,
    intervals: computeClassIntervals(intervalAlong, classes.length, level),
    intervalKind: "credible",
    unbounded: undefined,
    ...(totalTerm && {
      yields: {
        values: classColumns.map(computeMean),
        errors: computeStandardErrors(computeDrawCovariance(classColumns)),
      },
    }),
    warnings: [
      ...describeConvergence(posterior),
      ...(fit.unidentifiableSets ?? []).map(describeSet),
      ...(constrained.warnings ?? []).filter(({ code }) => !(fit.unidentifiableSets && code === UNIDENTIFIABLE)),
    ],
    details: { ...constrained.details, posterior: summary },
  };
}
