export { applyAdamStep } from "./adam";
export { copyQuads, addJitter, shuffleQuads } from "./batches";
export { computeWeightGradient } from "./gradient";
export { propagateBackward, propagateForward } from "./layers";
export { sumCrossEntropy, applySoftmax, computeSoftmaxGradient } from "./softmax";
export { addTreeVotes, convertVotesToLogits, linkTree, linkVotes, prefetchRange, quantiseTile } from "./trees";
