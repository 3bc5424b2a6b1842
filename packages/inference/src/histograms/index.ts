export { MorphedFitter } from "./fit.ts";
export { allowForTemplateNoise, type JointMeasurement, measureJointly, type NormalPrior } from "./joint.ts";
export { transferVariations, type VariedCounts, type VariedTemplate } from "./morphing.ts";
export { type AtMinimum, combineMinima, computeSpread, rankMinima } from "./local-minima.ts";
