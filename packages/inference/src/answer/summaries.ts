import type { Matrix } from "@mixfit/core";

export const computeStandardErrors = (covariance: Matrix): number[] =>
  covariance.map((row, index) => Math.sqrt(Math.max(0, row[index])));

/** A quantity with no error is taken as uncorrelated with the others. */
export function computeCorrelation(covariance: Matrix): Matrix {
  const deviations = computeStandardErrors(covariance);
  return covariance.map((row, i) =>
    row.map((value, j) => {
      if (i === j) return 1;
      const scale = deviations[i] * deviations[j];
      return scale > 0 ? Math.min(1, Math.max(-1, value / scale)) : 0;
    }),
  );
}
