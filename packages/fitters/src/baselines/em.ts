import type { Options } from "@mixfit/core";
import { type Baseline, createBaseline, MAX_RESAMPLED_EVENTS } from "./baseline.ts";
import { computeLikelihoodErrors, maximiseLikelihood } from "./likelihood.ts";

/** The maximum that the EM of Saerens et al. (2002) creeps towards, found by Newton's method. */
export const em: Baseline<Options, number[]> = createBaseline({
  usesTemplates: false,
  prepare: ({ priors }) => priors.map((prior) => 1 / prior),
  fit: (factors, mixture, _options, { fixed }) => ({ fractions: maximiseLikelihood(mixture, factors, fixed) }),
  errors: ({ state }, mixture, { fractions }, _options, { fixed }) =>
    mixture.size > MAX_RESAMPLED_EVENTS ? computeLikelihoodErrors(mixture, state, fractions, fixed) : undefined,
});
