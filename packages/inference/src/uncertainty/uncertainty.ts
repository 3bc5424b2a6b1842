import { type Fit, type FitContext, FitError, formatList, type Notice } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  combineMatrices,
  computeCriticalValue,
  createVector,
  dot,
  getFixedIndices,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { computeClassIntervals, createIntervalCalculator, profileFractions } from "../profile/fractions.ts";
import { computeUnconstrainedEstimate, createCalibratedObjective, createFractionBlock } from "./calibration.ts";
import { COVARIANCE_SHRINKAGE_EVENTS, type CovarianceComponents, TEMPLATE_PSEUDOCOUNT } from "./components.ts";
import {
  apportionCovariance,
  clampVariances,
  computePseudocountCovariance,
  computeSplitCovariance,
  expandToClasses,
  sumComponents,
  sumFractions,
} from "./covariance.ts";
import type { InfluenceFunction, MomentModel } from "./linearise.ts";
import { createMeansLikelihood } from "./means-likelihood.ts";

export type { CovarianceComponents };

export type FitWithUncertainty = Fit & Required<Pick<Fit, "fractions" | "covariance" | "intervals" | "warnings">>;

/** The covariance, objective, intervals and warnings of a linearised fit. */
export function computeUncertainty(
  model: MomentModel,
  influences: readonly InfluenceFunction[],
  components: CovarianceComponents,
  context: FitContext,
): FitWithUncertainty {
  const { fractions, classSizes, fixed } = model;
  const { expected, measured = expected, events, units } = components;
  const shrinkage = units < 1.5 ? 1 : COVARIANCE_SHRINKAGE_EVENTS / (COVARIANCE_SHRINKAGE_EVENTS + events);
  const mixture = combineMatrices(
    [expected, measured],
    [shrinkage * (units < 1.5 ? Math.max(1, events) : 1), 1 - shrinkage],
  );
  const pseudocount = computePseudocountCovariance(
    influences.map(({ members }) =>
      sum(members.map((k) => TEMPLATE_PSEUDOCOUNT * (fractions[k] / classSizes[k]) ** 2)),
    ),
    influences.length - getFixedIndices(fixed).length,
  );
  const training = combineMatrices([components.training, pseudocount], [1, 1]);
  const biases = influences.map(({ inverseInformationRow }) =>
    model.scoreBias ? dot(inverseInformationRow, model.scoreBias) : 0,
  );
  addOuterProduct(
    training,
    biases,
    biases,
    Math.min(...influences.map(({ attenuationFactor }) => attenuationFactor)) ** -2,
  );
  const sandwich = { mixture: components.reported ?? mixture, training };
  const parts = (components.total && apportionCovariance(components.total, sandwich)) ?? sandwich;
  const covariance = clampVariances(expandToClasses(parts, influences, model), model, units);
  if (!Number.isFinite(sum([fractions, ...covariance.mixture, ...covariance.training].map(sum)))) {
    throw new FitError(
      "not-finite",
      "The fit has no finite answer. Check that every posterior and weight is a number.",
    );
  }

  const split = influences.length < fractions.length ? computeSplitCovariance(influences, fractions) : undefined;
  const sets = {
    fractions: influences.map((influence) => sumFractions(influence, fractions)),
    fixed: influences.map(({ members }) => fixed?.[members[0]]),
  };
  const inputs = { expected, mixture, training: components.training, pseudocount, split, events, units };
  const linearised = { model, influences, inputs, covariance: sumComponents(clampVariances(parts, sets, units)) };
  const calibrated = createCalibratedObjective(linearised, context.classes, components.likelihood);
  const objective =
    components.objective && !split ? { ...components.objective, getCorrection: calibrated.getCorrection } : calibrated;
  const estimate = { fractions, covariance: sumComponents(covariance) };
  const intervalAlong = createIntervalCalculator(profileFractions(objective), estimate, fixed);

  /** Divides each set's amount equally among its classes. */
  const distributeOverClasses = (amounts: Vector): number[] => {
    const values = createVector(fractions.length);
    for (const [set, { members }] of influences.entries())
      for (const k of members) values[k] = amounts[set] / members.length;
    return values;
  };
  const steps = addScaled(computeUnconstrainedEstimate(model, influences), sets.fractions, -1);
  const unidentifiableSets = influences.map(({ members }) => members).filter((members) => members.length > 1);
  const warnings = unidentifiableSets.map((members) =>
    describeUnidentifiableClasses(
      members,
      { fractions, intervalAlong },
      context,
      "so their separate fractions are unknown",
    ),
  );
  const likelihood =
    components.objective ??
    (components.means && createMeansLikelihood(components.means, createFractionBlock(model, context.classes)));
  return {
    fractions,
    covariance,
    objective,
    ...(likelihood && { likelihood }),
    ...(warnings.length > 0 && { unidentifiableSets }),
    intervals: computeClassIntervals(intervalAlong, fractions.length, context.level),
    intervalAlong,
    unbounded: addScaled(fractions, distributeOverClasses(steps), 1),
    warnings,
    ...(components.withTotal && { withTotal: distributeOverClasses(components.withTotal) }),
  };
}

export const UNIDENTIFIABLE = "indistinguishable-classes";

export function describeUnidentifiableClasses(
  members: Vector,
  { fractions, intervalAlong }: Required<Pick<Fit, "fractions" | "intervalAlong">>,
  { classes, level }: FitContext,
  consequence: string,
): Notice {
  const isMember = fractions.map((_, k) => Number(members.includes(k)));
  const [total, [low, high]] = [dot(isMember, fractions), intervalAlong(isMember, computeCriticalValue(level))];
  const known = members.length < classes.length;
  return {
    code: UNIDENTIFIABLE,
    message:
      `The classes ${formatList(members.map((k) => classes[k]))} are not identifiable with this training sample, ` +
      `${consequence}. ` +
      (known ? `Their sum is ${total.toPrecision(4)}, within [${low.toPrecision(4)}, ${high.toPrecision(4)}]. ` : "") +
      "Merge them, or add training events or features that separate them.",
  };
}
