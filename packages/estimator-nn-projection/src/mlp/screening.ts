import type { LabelledSample } from "@mixfit/core";
import type { Ensemble } from "../network/ensemble.ts";
import type { MlpOptions } from "../options.ts";
import type { Input } from "../preprocessing/encoding.ts";

/** What a quick training on a subset of the features takes from the full training on all of them. */
export interface Screening {
  /** The fitted encodings of each feature, by name. */
  readonly encodings: ReadonlyMap<string, readonly Input[]>;
  readonly hasForest: boolean;
  /** The units in the widest hidden layer of the networks that were kept, or 0. */
  readonly maxWidth: number;
}

export interface TrainingOptions extends MlpOptions {
  readonly screening?: Screening;
}

// Set by judgement, with `npm run bench -- screening`.
const MAX_SCREENING_FOLDS = 3;
/** A forest with a smaller factor in the ensemble is not worth its cost. */
const MIN_FOREST_FACTOR = 0.25;

/** The options with which `mlp` approximates `model` quickly, on any subset of the features of `sample`. */
export function getScreeningOptions(
  { inputs, copies }: Ensemble,
  sample: LabelledSample,
  options: MlpOptions,
): TrainingOptions {
  const [members] = copies;
  return {
    ...options,
    folds: Math.min(MAX_SCREENING_FOLDS, copies.length),
    screening: {
      encodings: Map.groupBy(inputs, ({ column }) => sample.features[column]),
      hasForest: members.some((member) => "roots" in member && member.factor > MIN_FOREST_FACTOR),
      maxWidth: Math.max(0, ...members.flatMap((member) => ("sizes" in member ? member.sizes.slice(1, -1) : []))),
    },
  };
}

/** The inputs for a sample whose columns are `features`. A constant feature has none. */
export const getScreeningInputs = ({ encodings }: Screening, features: readonly string[]): Input[] =>
  features.flatMap((name, column) => encodings.get(name)?.map((input) => ({ ...input, column })) ?? []);
