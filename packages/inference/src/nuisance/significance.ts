/** How much of a shift that was measured on finite samples is used. */
export interface ShiftShrinkage {
  /** The factor on the shift. It is 0 unless the shift is significant, and 1 where it is far beyond its noise. */
  readonly shrinkage: number;
  /** The proportion of the squared shift that exceeds its noise and that `shrinkage` removes. It counts as a variance. */
  readonly unresolved: number;
}

// In standard deviations of a χ² above its mean. They are judgements, which `bench/calibration/nuisances.ts` checks.
const UNRESOLVED_SIGNIFICANCE = 1;
const RESOLVED_SIGNIFICANCE = 3;

/**
 * Noise in a shift would look like information, and constrain its parameter. `chiSquare` tests the shift against 0. A
 * greater `supportingChiSquare`, from another effect of the same parameter, keeps the shift too.
 */
export function computeShiftShrinkage(chiSquare: number, dof: number, supportingChiSquare: number = 0): ShiftShrinkage {
  const getThreshold = (significance: number): number => dof + significance * Math.sqrt(2 * dof);
  const ratio = Math.max(chiSquare, supportingChiSquare) / getThreshold(RESOLVED_SIGNIFICANCE);
  const shrinkage = Math.min(1, Math.max(0, ratio - 1)) || 0;
  const excess = Math.max(0, 1 - getThreshold(UNRESOLVED_SIGNIFICANCE) / chiSquare) || 0;
  return { shrinkage, unresolved: excess * (1 - shrinkage ** 2) };
}
