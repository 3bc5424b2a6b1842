import type { Counts, Mixture } from "../contracts/sample.ts";
import { sum } from "./arrays.ts";

/** A mixture's sum of weights W, and its Poisson variance Σ_g W_g², over the independent groups or events g. */
export interface MixtureTotal {
  readonly weight: number;
  readonly variance: number;
  /** The number of groups, or of events where there are no groups. */
  readonly units: number;
}

/** The total of unweighted, ungrouped events. */
export const createCountTotal = (count: number): MixtureTotal => ({ weight: count, variance: count, units: count });

/** The units of a weighted histogram are the effective events of its bins, Σ (Σw)² / Σw². */
export function computeHistogramTotal({ data, dataSumw2 }: Counts): MixtureTotal {
  if (!dataSumw2) return createCountTotal(sum(data));
  const units = sum(dataSumw2.map((variance, bin) => (variance > 0 ? data[bin] ** 2 / variance : 0)));
  return { weight: sum(data), variance: sum(dataSumw2), units };
}

export function computeMixtureTotal(mixture: Mixture): MixtureTotal {
  let [weight, variance, units, groupWeight, group] = [0, 0, 0, 0, -1];
  for (const { size, weights, groups } of mixture) {
    if (!weights && !groups) return createCountTotal(mixture.size);
    for (let row = 0; row < size; row++) {
      if (!groups || groups[row] !== group) {
        variance += groupWeight * groupWeight;
        groupWeight = 0;
        units++;
      }
      if (groups) group = groups[row];
      groupWeight += weights ? weights[row] : 1;
      weight += weights ? weights[row] : 1;
    }
  }
  return { weight, variance: variance + groupWeight * groupWeight, units };
}
