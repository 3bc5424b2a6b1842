export { evaluateLiteCost } from "./costs/barlow-beeston-lite.ts";
export { createExactCost } from "./costs/barlow-beeston.ts";
export {
  createBinnedCost,
  deviance,
  findFeasibleStart,
  pearson,
  addBarrierCounts,
  type BinCost,
} from "./costs/binned.ts";
export { sumFractions, clampVariances } from "./uncertainty/covariance.ts";
export {
  type InfluenceFunction,
  lineariseFit,
  type MomentModel,
  computeBias,
  type Noise,
} from "./uncertainty/linearise.ts";
export { computeUncertainty, type CovarianceComponents, type FitWithUncertainty } from "./uncertainty/uncertainty.ts";
export { minimiseOnSimplex } from "./objective/minimise.ts";
export type { Likelihood } from "./uncertainty/calibration.ts";
export { getCombinationRange } from "./profile/fractions.ts";
export {
  type MorphTerm,
  createIndependentTerm,
  type MorphedClass,
  morphMean,
  computeMorphCovariance,
  shrinkTerm,
} from "./nuisance/morphing.ts";
export { fitMorphedMoments } from "./nuisance/profile-fit.ts";
export {
  computeSamplingCovariance,
  computeTemplateCovariance,
  computeWithinClassCovariance,
  factorCovariance,
  createMeansModel,
  computeMeansCovariances,
} from "./uncertainty/means-model.ts";
export { computeShiftShrinkage } from "./nuisance/significance.ts";
export { weighNodes } from "./nuisance/morphing.ts";
export { propagatePriors, differentiateFits } from "./nuisance/propagation.ts";
export { getYieldName } from "./objective/yields.ts";
export * from "./histograms/index.ts";
export * from "./hypothesis/index.ts";
export * from "./answer/index.ts";
