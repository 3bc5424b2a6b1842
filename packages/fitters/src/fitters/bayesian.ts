import { type Fit, type Fitter, normalised } from "@mixfit/core";
import { computeStandardErrors } from "@mixfit/inference";
import { addScaled, combineMatrices, shrinkTowardUniform } from "@mixfit/numeric";
import type { BayesianOptions } from "../options.ts";
import { createHistogramLikelihood } from "./histogram-likelihood.ts";
import { score } from "./score.ts";
import { barlowBeeston } from "./template.ts";

/** The observables are made optimal for fractions this many standard errors above the best fit's. A judgement. */
const PILOT_MARGIN = 3;
/** The first fit stands if that changes no fraction by more than this factor, which costs little precision. */
const MAX_PILOT_RATIO = 1.5;

/**
 * The best fit can put a poorly measured class near 0, and the observables that are optimal there have tails too long
 * for a normal likelihood. Gives a better pilot for such a fit.
 */
function choosePilot({ fractions, covariance }: Fit): number[] | undefined {
  const errors = computeStandardErrors(combineMatrices([covariance!.mixture, covariance!.training], [1, 1]));
  const [before, after] = [fractions, normalised(addScaled(fractions, errors, PILOT_MARGIN))].map(shrinkTowardUniform);
  return after.some((fraction, k) => fraction > MAX_PILOT_RATIO * before[k]) ? after : undefined;
}

/** The likelihood of `score`, or of the bins, with a request for its posterior. */
export const bayesian: Fitter<BayesianOptions, Parameters<typeof score.fit>[0]> = {
  ownErrors: true,
  profilesNuisances: true,
  prepare: (training, _options, context) => score.prepare(training, {}, context),
  async fit(state, mixture, options, context): Promise<Fit> {
    const first = await score.fit(state, mixture, {}, context);
    const pilot = choosePilot(first);
    return { ...(pilot ? await score.fit(state, mixture, { pilot }, context) : first), posterior: options };
  },
  async fitCounts(counts, options, context): Promise<Fit> {
    const fit = await barlowBeeston.fitCounts!(counts, { bins: "auto" }, context);
    const pilot = choosePilot(fit) ?? shrinkTowardUniform(fit.fractions);
    return {
      ...fit,
      likelihood: await createHistogramLikelihood(counts, fit.fractions, pilot, context),
      posterior: options,
    };
  },
};
