import {
  type Awaitable,
  computeBootstrapCovariance,
  type Fit,
  type FitContext,
  type Fitter,
  type Interval,
  type Notice,
  type PreparedFitter,
  type ProjectedMixture,
} from "@mixfit/core";
import { computeUncertainty, deviance, type InfluenceFunction, sumFractions } from "@mixfit/inference";
import { combineMatrices, computeCriticalValue, getDiagonal, type Vector } from "@mixfit/numeric";
import { type Binned, fillCoarseHistograms, prepareCoarseBinning } from "../binning/coarse-binning.ts";
import { addGoodnessOfFit } from "../binning/goodness-of-fit.ts";
import { computeCountCovariances } from "../fitters/binned.ts";
import { solveAdaptively } from "../fitters/template-bins.ts";
import { getClusteredEvents } from "../observables/moments.ts";
import type { Errors } from "./event-sums.ts";
import { correctForVariation } from "./variation.ts";

/** A method that gives fractions. Unless its `errors` gives them, its errors come from resampling the events. */
export interface Method<Options, State, Extra> extends Pick<Fitter<Options, State>, "prepare" | "usesTemplates"> {
  /** `Extra` is work that `errors` would otherwise repeat. */
  fit(state: State, mixture: ProjectedMixture, options: Options, context: FitContext): Awaitable<Fit & Extra>;
  errors?(
    prepared: PreparedFitter<State>,
    mixture: ProjectedMixture,
    fit: Fit & Extra,
    options: Options,
    context: FitContext,
  ): Awaitable<Errors | undefined>;
}

export type Baseline<Options, State> = Fitter<Options, PreparedFitter<State> & { readonly survey: Binned }>;

/** Up to this many events, replicas of the events themselves are quick, and they need no approximation. */
export const MAX_RESAMPLED_EVENTS = 2000;

/** The distance from the binned fit, in the larger of the two standard errors, that gives a warning. A judgement. */
const BIAS_SIGNIFICANCE = 4;
const VARIANCE_TOLERANCE = 1e-20;

const BIAS_WARNING: Notice = {
  code: "biased-method",
  message:
    "These fractions are far from those of a binned fit that corrects for the overlap of the classes. " +
    'The errors show their scatter, and not their bias. Use the fitter "score" for an unbiased answer.',
};

/** Each set's sum in `totals`, divided as `fractions` divide it. The error of a split depends on where it falls. */
function splitSetTotals(fractions: Vector, influences: readonly InfluenceFunction[], totals: Vector): number[] {
  return totals.map((total, k) => {
    const set = influences.find(({ members }) => members.includes(k))!;
    const own = sumFractions(set, fractions);
    return own > 0 ? (fractions[k] / own) * sumFractions(set, totals) : total;
  });
}

/** Gives a method its errors, and the diagnostics of a coarse binned fit to the same events. */
export function createBaseline<Options, State, Extra>(method: Method<Options, State, Extra>): Baseline<Options, State> {
  return {
    ownErrors: true,
    prepare: async (training, options, context) => ({
      training,
      state: await method.prepare(training, options, context),
      survey: prepareCoarseBinning(training, getClusteredEvents(training)),
    }),

    async fit(prepared, mixture, options, context): Promise<Fit> {
      const estimateFractions = async (events: ProjectedMixture): Promise<Vector> =>
        (await method.fit(prepared.state, events, options, context)).fractions;
      const ownFit = await method.fit(prepared.state, mixture, options, context);
      const found = ownFit.fractions;
      if (context.resampledErrors === false && !prepared.training.nominal) return { fractions: found };

      const histograms = fillCoarseHistograms(prepared.survey, mixture, context.fixed);
      const binned = solveAdaptively(deviance, histograms);
      const reference = computeUncertainty(binned.model, binned.influences, computeCountCovariances(binned), context);
      const fractions =
        method.usesTemplates === false
          ? await correctForVariation(estimateFractions, found, prepared.training, reference.fractions, context.fixed)
          : found;
      if (context.resampledErrors === false) return { fractions };
      // The method's own scatter says nothing of classes that are not identifiable.
      if (reference.warnings.length > 0) {
        const split = { ...binned.model, fractions: splitSetTotals(fractions, binned.influences, reference.fractions) };
        const { covariance } = computeUncertainty(split, binned.influences, computeCountCovariances(binned), context);
        const intervals = reference.intervals.map(([low, high], k): Interval => [
          Math.min(low, fractions[k]),
          Math.max(high, fractions[k]),
        ]);
        return addGoodnessOfFit(
          { ...reference, fractions, covariance, intervals, unbounded: undefined, objective: undefined },
          histograms,
        );
      }

      const measured =
        (await method.errors?.(prepared, mixture, { ...ownFit, fractions }, options, context)) ??
        (await computeBootstrapCovariance(method, prepared, mixture, options, context));
      // A method that trusts the posteriors feels the training sample through the projector, which no replica retrains.
      const isTrusting = getDiagonal(measured.covariance.training).every((variance) => variance < VARIANCE_TOLERANCE);
      const errors = isTrusting
        ? { ...measured, covariance: { ...measured.covariance, training: reference.covariance.training } }
        : measured;
      const [own, binnedErrors] = [errors, reference].map(({ covariance }) =>
        getDiagonal(combineMatrices([covariance.mixture, covariance.training], [1, 1])).map(Math.sqrt),
      );
      const intervals = fractions.map((fraction, k): Interval => {
        const halfWidth = computeCriticalValue(context.level) * own[k];
        // The boundary hides a rare class's scatter, so it reaches at least as far up as in the binned fit.
        const isRare = fraction < 2 * binnedErrors[k];
        const above = isRare ? Math.max(halfWidth, reference.intervals[k][1] - reference.fractions[k]) : halfWidth;
        return [Math.max(0, fraction - halfWidth), Math.min(1, fraction + above)];
      });
      const isBiased = fractions.some(
        (fraction, k) =>
          Math.abs(fraction - reference.fractions[k]) > BIAS_SIGNIFICANCE * Math.max(own[k], binnedErrors[k]) + 1e-9,
      );
      return addGoodnessOfFit(
        { fractions, ...errors, intervals, warnings: isBiased ? [BIAS_WARNING] : [] },
        histograms,
      );
    },
  };
}
