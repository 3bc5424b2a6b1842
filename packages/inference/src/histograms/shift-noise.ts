// The noise in the differences between varied templates. A fit would take it for information on the parameter.
import {
  addScaled,
  Cholesky,
  combineRows,
  computeGram,
  dot,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";

/** Values by bin, with their variances. */
export type NoisyVector = Readonly<Record<"values" | "variances", Vector>>;

// These are judgements, which `bench/calibration/varied-histograms.ts` checks.
/** Samples whose shifts have more than this proportion of the noise of independent ones are taken to be independent. */
const MAX_PAIRED_NOISE_RATIO = 0.5;
/** Of the polynomial that is the smooth part of a relative shift. */
const SMOOTH_DEGREE = 3;
/** The rest of a shift counts once its χ² is this many standard deviations above the mean. */
const RESIDUAL_SIGNIFICANCE = 3;

/**
 * The noise of some shifts, over what independent samples would give: 0 for a reweighted copy of the nominal sample.
 * A true shift is smooth from bin to bin and noise is not, so second differences measure it. One pseudo-observation of
 * independent samples keeps the ratio cautious where the bins are few.
 */
export function estimateNoiseRatio(shifts: readonly NoisyVector[]): number {
  let [chiSquare, dof] = [1, 1];
  for (const { values, variances } of shifts) {
    for (let bin = 1; bin + 1 < values.length; bin++) {
      const variance = variances[bin - 1] + 4 * variances[bin] + variances[bin + 1];
      if (variance === 0) continue;
      chiSquare += (values[bin - 1] - 2 * values[bin] + values[bin + 1]) ** 2 / variance;
      dof++;
    }
  }
  const ratio = chiSquare / dof;
  return ratio > MAX_PAIRED_NOISE_RATIO ? 1 : ratio;
}

/** The positive-part James-Stein factor, with its threshold raised by `significance` standard deviations. */
const computeShrinkage = (chiSquare: number, dof: number, significance: number): number =>
  Math.max(0, 1 - (dof + significance * Math.sqrt(2 * dof)) / chiSquare) || 0;

/**
 * Shrinks what may be noise in a shift of the bin probabilities `shape`. Its smooth part, `shape` times a polynomial in
 * the bin's index, has few degrees of freedom, so it is judged apart from the rest.
 */
export function shrinkNoise(shift: NoisyVector, shape: Vector): NoisyVector {
  const { values, variances } = shift;
  const weights = variances.map((variance) => (variance > 0 ? variance ** -0.5 : 0));
  const binCount = weights.filter((weight) => weight > 0).length;
  if (binCount === 0) return shift;
  const mean = sum(shape.map((probability, bin) => probability * bin));
  const basis = Array.from({ length: Math.min(binCount, SMOOTH_DEGREE + 1) }, (_, power) =>
    shape.map((probability, bin) => probability * ((bin - mean) / shape.length) ** power),
  );
  const whiten = (row: Vector): number[] => row.map((value, bin) => value * weights[bin]);
  const design = basis.map(whiten);
  const smooth = combineRows(
    basis,
    new Cholesky(computeGram(design)).solve(multiplyMatrixVector(design, whiten(values))),
  );
  const residual = addScaled(values, smooth, -1);
  const [smoothDof, residualDof] = [basis.length, binCount - basis.length];
  // One smooth direction is the normalisation, which a shift of probabilities lacks.
  const smoothFactor = computeShrinkage(dot(whiten(smooth), whiten(smooth)), smoothDof - 1, 0);
  const residualFactor = computeShrinkage(dot(whiten(residual), whiten(residual)), residualDof, RESIDUAL_SIGNIFICANCE);
  return {
    values: combineRows([smooth, residual], [smoothFactor, residualFactor]),
    variances: scaleVector(variances, (smoothFactor ** 2 * smoothDof + residualFactor ** 2 * residualDof) / binCount),
  };
}
