import { type Estimate, type FittedParameters, type Notice, type NuisanceContext, quote } from "@mixfit/core";
import { scaleVector } from "@mixfit/numeric";
import { computeCorrelation, computeStandardErrors } from "./summaries.ts";

/** Each nuisance parameter's value, its error, and its impact Cov(α, θ) / σ_θ on the fractions. */
export function summariseParameters(
  { values, covariance, withFractions }: FittedParameters,
  { parameters }: NuisanceContext,
): Required<Pick<Estimate, "parameters" | "parameterCorrelation">> {
  const errors = computeStandardErrors(covariance);
  return {
    parameters: parameters.map(({ name }, index) => ({
      name,
      value: values[index],
      error: errors[index],
      impacts: scaleVector(withFractions[index], 1 / errors[index]),
    })),
    parameterCorrelation: computeCorrelation(covariance),
  };
}

/** A warning for each parameter that the fit takes beyond the range of its samples. */
export const describeExtrapolations = ({ values }: FittedParameters, { parameters }: NuisanceContext): Notice[] =>
  parameters.flatMap(({ name, range: [low, high] }, index) => {
    if (values[index] >= low && values[index] <= high) return [];
    const message =
      `The nuisance parameter ${quote(name)} is pulled to ${values[index].toFixed(2)}, beyond the range from ${low} to ${high} ` +
      "that its samples support, so its effect is extrapolated. Move the nominal simulation towards it, or vary it further.";
    return { code: "extrapolated-nuisance", message };
  });
