import { sumClassWeights, normalised, groupRowsByCode, type LabelledSample } from "@mixfit/core";
import { checkPriors } from "../checks.ts";
import type { LocalOptions } from "../options.ts";
import { fitAxes, standardiseFeatures, type Axes } from "./axes.ts";

/** The training sample, as the projectors keep it. */
export interface ReferenceSample extends Axes, Pick<LabelledSample, "size" | "labels" | "groups"> {
  readonly points: Float64Array;
  /** Scaled to a mean of 1 within each class. */
  readonly weights: Float64Array;
  /** Each class's rows that have a weight. Their number is the class's total weight. */
  readonly members: readonly Uint32Array[];
  readonly priors: readonly number[];
  /** Only with heavy ties, where posteriors are cross-fitted over these folds. */
  readonly folds?: Uint8Array;
}

/** Transforms the features and normalises the weights. Each class's sum of weights must be positive. */
export function createReferenceSample(sample: LabelledSample, options: LocalOptions): ReferenceSample {
  const { size, labels, groups, classes } = sample;
  const { priors, scale } = options;
  // An estimator may ask for a projector that its pipeline does not name.
  checkPriors(options, classes);
  const axes = fitAxes(sample, scale);
  const rawWeights = sample.weights ?? new Float64Array(size).fill(1);
  const members = groupRowsByCode(labels, classes.length).map((rows) => rows.filter((row) => rawWeights[row] !== 0));
  const totals = sumClassWeights(sample);
  const weights = rawWeights.map((weight, row) => (weight * members[labels[row]].length) / totals[labels[row]]);
  return {
    ...axes,
    size,
    labels,
    ...(groups && { groups }),
    weights,
    members,
    points: standardiseFeatures(axes, sample),
    priors: normalised(classes.map((name) => priors?.[name] ?? 1)),
  };
}
