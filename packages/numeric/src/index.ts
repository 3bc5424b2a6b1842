export { Cholesky } from "./cholesky.ts";
export { minimiseLbfgs, type ValueAndGradient } from "./lbfgs.ts";
export { applyQuantileTransform, fitQuantileTransform, type QuantileTransform } from "./quantile-transform.ts";
export { log1p } from "./logarithm.ts";
export {
  dot,
  addScaled,
  combineRows,
  combineMatrices,
  getDiagonal,
  type Vector,
  addOuterProduct,
  multiplyMatrixVector,
  createVector,
  scaleVector,
  sum,
  computeWeightedGram,
  computeGram,
  propagateCovariance,
  replaceElement,
  copyVector,
  findMin,
  multiplyElementwise,
  findMaxIndex,
} from "./matrix.ts";
export { MomentAccumulator, type Moments } from "./moment-accumulator.ts";
export { minimiseOnSimplex, createCachedCost, type Evaluation, type Cost } from "./newton.ts";
export {
  solveSimplexLeastSquares,
  invertOnSimplex,
  shrinkTowardUniform,
  createEqualFractions,
  type Derivatives,
  reduceHessian,
} from "./quadratic.ts";
export { applyFixedFractions, createUniformFractions, getFixedIndices, type FixedFractions } from "./simplex.ts";
export type { Minimum } from "./newton.ts";
export { computeCriticalValue, computeChiSquareSurvival, computeTwoSidedTPValue } from "./distributions.ts";
