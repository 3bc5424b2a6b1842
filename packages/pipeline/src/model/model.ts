import type { Choice, ModelSelection, ProjectedTraining, Projection } from "@mixfit/core";
import type { TrainedState } from "@mixfit/core/host";
import type { Efficiencies } from "../analysis/efficiency.ts";
import type { FeatureTemplates } from "../analysis/plots/features.ts";
import type { InferenceOptions } from "../config/inference-options.ts";
import type { TrainingSummary } from "../input/training-summary.ts";
import type { NuisanceModel } from "../nuisance/context.ts";

/** What an estimator learned from one training sample: the nominal one, or a variation. */
export interface TrainedVariant extends TrainedState {
  readonly variation?: string;
  /** With `correctForCuts`. */
  readonly efficiencies?: Efficiencies;
}

export interface PropagationNode extends TrainedState {
  readonly parameterIndex: number;
  readonly value: number;
}

/** A varied training sample under the nominal projection: a variation, or a nuisance parameter at `value`. */
export interface VariedProjection
  extends Pick<TrainedVariant, "variation">, Partial<Pick<PropagationNode, "parameterIndex" | "value">> {
  readonly events: Pick<ProjectedTraining, "size" | "labels" | "weights" | "groups" | "posteriors" | "nominalRows">;
}

export interface TrainedEstimator {
  readonly name: string;
  readonly choice: Choice;
  /** With `select`: how `choice` was selected. */
  readonly modelSelection?: ModelSelection;
  /** The nominal first. */
  readonly trainedStates: readonly TrainedVariant[];
  /** For an estimator that cannot profile the nuisance parameters: what it learned with each one varied. */
  readonly propagation?: readonly PropagationNode[];
  /** The projection that it asked for, if any, from which each event's posteriors come. */
  readonly projected?: {
    readonly projection: Projection;
    readonly training: ProjectedTraining;
    /** Kept only for a hypothesis test or a workspace. */
    readonly varied?: readonly VariedProjection[];
  };
}

/** All that training learned, as plain data. It is what a model file stores, so a change to it needs a new format. */
export interface Model extends TrainingSummary {
  /** Of the mixfit that trained it. */
  readonly version: string;
  readonly seed: number;
  readonly inferenceOptions: InferenceOptions;
  /** The estimators of each slice. Without slices there is one. */
  readonly slices: readonly (readonly TrainedEstimator[])[];
  readonly nuisances?: NuisanceModel;
  /** For plots, of each slice. */
  readonly featureTemplates?: readonly FeatureTemplates[];
}
