import { type Estimator, normalised, sumClassWeights } from "@mixfit/core";
import { applyFixedFractions } from "@mixfit/numeric";
import type { ConstantOptions } from "../options.ts";

/**
 * The same fractions for every mixture: by default those of the training sample, which is the "maximum likelihood
 * prevalence estimate" of Esuli, Fabris, Moreo and Sebastiani, Learning to Quantify (2023). It gives no errors.
 */
export const constant: Estimator<ConstantOptions, number[]> = {
  train: (sample, { fractions }) =>
    normalised(fractions === "equal" ? sample.classes.map(() => 1) : sumClassWeights(sample)),
  estimate: (fractions, _mixture, _options, { fixed }) => ({ fractions: applyFixedFractions(fractions, fixed) }),
};
