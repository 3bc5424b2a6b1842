export { computeDistances, findKthSmallest, findMin, addSquaredProjections, findWithin } from "./distances";
export { sumKernels, sumResampledKernels } from "./sums";
