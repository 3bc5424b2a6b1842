/** A parameter of the simulation. Its nominal value is 0, and its unit is the width of its prior. */
export interface NuisanceParameter {
  readonly name: string;
  readonly prior: "normal" | "flat";
  /** The values that the varied samples support. Beyond them, effects are extrapolated. */
  readonly range: readonly [low: number, high: number];
}

/** The score ∂ ln p / ∂θ of one class with respect to one parameter: one more dimension of the projection. */
export interface ScoreDirection {
  readonly parameterIndex: number;
  readonly classIndex: number;
}

/** Held-out training events of one class at one value of a parameter. */
export interface VariedEvents {
  readonly size: number;
  /** Event after event: its posteriors, and then its score along each direction. */
  readonly rows: Float32Array;
  readonly weights?: Float64Array;
}

/** How one parameter changes one class. */
export interface ClassVariation extends ScoreDirection {
  /** Values of the parameter, rising. One of them is 0. */
  readonly nodes: readonly number[];
  /** For each node. */
  readonly samples: readonly VariedEvents[];
  /**
   * `aligned`: each sample has the same events in the same rows, with a weight of 0 where one fails the selection.
   * `paired`: mostly the same events, in any order. `independent`: separate simulations.
   */
  readonly relation: "aligned" | "paired" | "independent";
  /** The proportion of the class's events that the samples were drawn from. */
  readonly proportion: number;
}

/** What a fitter needs to profile the nuisance parameters. */
export interface TrainingNuisances {
  readonly directions: readonly ScoreDirection[];
  /** Of the training events, event after event, each from a regression that did not see it. */
  readonly scores: Float32Array;
  readonly variations: readonly ClassVariation[];
}

/** What is known of the parameters before a fit: the priors, and what other slices measure. */
export interface NuisanceContext {
  readonly parameters: readonly NuisanceParameter[];
  /** The fit adds (θ − centre)ᵀ precision (θ − centre) to its objective. */
  readonly centre: readonly number[];
  readonly precision: number[][];
  /** For each class whose sum of weights depends on the parameters: that sum over its nominal value. */
  readonly yieldRatios?: readonly (
    | ((values: readonly number[]) => { readonly value: number; readonly gradient: readonly number[] })
    | undefined
  )[];
}

/** The nuisance parameters after a fit. */
export interface FittedParameters {
  readonly values: readonly number[];
  readonly covariance: number[][];
  /** For each parameter, its covariance with each fraction. */
  readonly withFractions: number[][];
}
