import type { Estimate, Fit } from "@mixfit/core";
import type { MixtureTotal } from "@mixfit/core/host";

/** The yields y_k = α_k W for the mixture's sum of weights W, with Var(y) = W² Var(α) + α² Var(W) + 2 α W Cov(α, W). */
export function computeYields(
  { fractions, errors, errorParts }: Pick<Estimate, "fractions" | "errors" | "errorParts">,
  { withTotal, leftOut = 0, leftOutVariance, yields: fitted }: Fit,
  total: MixtureTotal,
): Pick<Estimate, "yields" | "yieldErrors"> {
  if (fitted) return { yields: fitted.values, yieldErrors: fitted.errors };
  const weight = total.weight - leftOut;
  // Unless the fit gives their variance, the events left out are taken to have the mixture's distribution of weights.
  const variance = total.variance - (leftOutVariance ?? (leftOut && (total.variance * leftOut) / total.weight));
  const yields = fractions.map((fraction) => fraction * weight);
  if (!errors || !errorParts) return { yields };

  // Unequal weights tie the fractions to the total. Where a fit does not say how, the worst case is taken.
  const unevenness = Math.sqrt(Math.max(0, total.variance - total.weight ** 2 / total.units));
  const yieldErrors = fractions.map((fraction, k) => {
    const most = errorParts.mixture[k] * unevenness;
    const shared = withTotal ? Math.max(-most, Math.min(most, withTotal[k] * weight)) : most;
    return Math.sqrt(Math.max(0, (weight * errors[k]) ** 2 + fraction ** 2 * variance + 2 * yields[k] * shared));
  });
  return { yields, yieldErrors };
}
