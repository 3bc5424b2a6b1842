export { estimateFractions } from "./objective-fit.ts";
export { projectOntoSimplex } from "./normal-objective.ts";
export { buildContour, computeContourRadius, getUpperLimits } from "./contrasts.ts";
export { buildResult } from "./result.ts";
export { computeCorrelation, computeStandardErrors } from "./summaries.ts";
export { completeFromObjective } from "./objective-fit.ts";
export { createFractionBlock } from "../uncertainty/calibration.ts";
export { createMeansLikelihood } from "../uncertainty/means-likelihood.ts";
export { applyPosterior } from "./posterior-fit.ts";
