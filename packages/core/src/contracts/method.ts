import type { NuisanceContext } from "./nuisances.ts";
import type { Awaitable, Context } from "./context.ts";
import type { Objective } from "./objective.ts";
import type { Details, Fit } from "./result.ts";
import type {
  Categories,
  Counts,
  LabelledSample,
  Mixture,
  Posteriors,
  ProjectedMixture,
  ProjectedTraining,
  Sample,
} from "./sample.ts";

// Every `Model` and `State` here is plain data, such as objects, arrays, strings, numbers and typed arrays, with no
// functions or class instances. That is what lets it cross threads and be saved.

interface CategorySupport {
  /** True if it reads categorical features as codes, with the training sample's `categories`. Otherwise they are one-hot encoded. */
  readonly acceptsCategories?: boolean;
}

/** Maps events to class posteriors. Core cross-fits it, with the folds on threads. */
export interface Projector<Options, Model> extends CategorySupport {
  /** Called once for each fold, with the events of the other folds. */
  train(sample: LabelledSample, options: Options, context: Context): Awaitable<Model>;
  /** Posteriors for equally likely classes. */
  project(model: Model, events: Sample, context: Context): Awaitable<Posteriors>;
  /** The number of folds. If it is absent or returns undefined, `chooseFoldCount` decides. */
  folds?(sample: LabelledSample, options: Options): number | undefined;
}

/** A trained model, with the held-out posteriors of its training sample. */
export interface HeldOut<Model> extends Pick<ProjectedTraining, "posteriors" | "folds"> {
  readonly model: Model;
  /** The class priors that the posteriors assume. Default: equal. */
  readonly priors?: readonly number[];
  /** Added to the details of each fit. */
  readonly details?: Details;
}

/** A projector that gives its own held-out posteriors: leave-one-out, say, or tuned across folds. */
export interface HoldOutProjector<Options, Model> extends CategorySupport {
  /** Trains, and projects each training event with a model that was trained on neither it nor its group. */
  holdOut(sample: LabelledSample, options: Options, context: Context): Awaitable<HeldOut<Model>>;
  /** One array of posteriors for each fold's model, or a single one if there are no folds. */
  project(model: Model, events: Sample, context: Context): Awaitable<readonly Posteriors[]>;
  /**
   * For a projector with no folds, so that a variation can hold changed training events. It projects event `e` without
   * the training row `leftOutRows[e]` and that row's group, or with all rows where that is -1.
   */
  projectLeavingOut?(model: Model, events: Sample, leftOutRows: Int32Array, context: Context): Awaitable<Posteriors>;
  /** Visits each event once, in any order. With no `events`, it visits the training events, held out. */
  reweigh?(model: Model, request: Reweighing, context: Context): Awaitable<void>;
  /**
   * Options, as plain data, with which `holdOut` approximates `model` at a small part of its cost, on any subset of the
   * features of `sample`. `mixfit features` compares subsets with them.
   */
  getScreeningOptions?(model: Model, sample: LabelledSample, options: Options): Awaitable<Options>;
}

/** Many reweightings of the training sample: event `e` counts `copies[e * count + set]` times its weight. */
export interface WeightSets {
  readonly count: number;
  readonly copies: Uint8Array;
}

/** A request for the posteriors that a projector would give under each set of weights. */
export interface Reweighing {
  readonly sets: WeightSets;
  readonly events?: Sample;
  /** For `events`, as in `projectLeavingOut`. Only a projector with that method is given it. */
  readonly leftOutRows?: Int32Array;
  /**
   * Receives an event's nominal posteriors and, up to a factor for each set, those at `bySet[k * count + set]`.
   * `bySet` may be left out where no set changes the predicted class. Both are valid only during the call.
   */
  readonly visit: (row: number, posteriors: Posteriors, bySet?: Float64Array) => void;
}

/** A Gaussian measurement of the fraction of the class at `index`. */
export interface Constraint {
  readonly index: number;
  readonly value: number;
  readonly error: number;
}

/** What is asked of one fit. */
export interface FitContext extends Context {
  readonly classes: readonly string[];
  /** The confidence level of intervals. */
  readonly level: number;
  /** Each class's fraction where the pipeline fixes it. Core imposes those that a fit does not hold. */
  readonly fixed?: readonly (number | undefined)[];
  readonly nuisances?: NuisanceContext;
  /** False to save time: the baselines, and fitters whose errors would come from core's bootstrap, give fractions alone. */
  readonly resampledErrors?: boolean;
  // The runner derives these from the `Fit`, so a fitter need not read them.
  readonly constrained?: readonly Constraint[];
  /** Measurements of the classes' expected sums of weights. An error of 0 fixes one. */
  readonly constrainedYields?: readonly Constraint[];
  readonly merge?: readonly { readonly name: string; readonly members: readonly number[] }[];
  readonly combinations?: readonly { readonly name: string; readonly coefficients: readonly number[] }[];
  readonly contours?: readonly (readonly number[])[];
}

/** Turns projected events into fractions. It throws a `FitError` if the fit has no solution. */
export interface Fitter<Options, State> {
  /**
   * True if `fit` returns any covariance that there is to be. Otherwise core stores the training sample beside the
   * state, and bootstraps both samples for a fit that has no `covariance`.
   */
  readonly ownErrors?: boolean;
  /** False if the fractions come from the mixture's posteriors alone. The bootstrap then resamples only the mixture. */
  readonly usesTemplates?: boolean;
  /** Whether it fits the nuisance parameters, and gives `parameters`. If not, their priors are propagated for it. */
  readonly profilesNuisances?: boolean;
  /** Called once for each training sample: the nominal one, each variation, and each bootstrap replica. */
  prepare(training: ProjectedTraining, options: Options, context: Context): Awaitable<State>;
  /** Called for each mixture. It must not change `state`. */
  fit(state: State, mixture: ProjectedMixture, options: Options, context: FitContext): Awaitable<Fit>;
  /** Fits histograms, with no `prepare`. `mixfit fit` needs it, and core adds no errors to it. */
  fitCounts?(counts: Counts, options: Options, context: FitContext): Awaitable<Fit>;
  /** −2 ln L of the mixture, with a simplex block named `fractions`. It becomes the `objective` of a fit that has none. */
  createObjective?(
    state: State,
    mixture: ProjectedMixture,
    options: Options,
    context: FitContext,
  ): Awaitable<Objective>;
}

/** A fitter with no `fit`. Its fractions are those at the minimum of its objective, and an option `posterior` becomes the fit's. */
export type ObjectiveFitter<Options, State> = Omit<Fitter<Options, State>, "fit"> &
  Required<Pick<Fitter<Options, State>, "createObjective">>;

/** Gives the block `fractions` at the minimum of an objective. It throws a `FitError` if it finds none. */
export type Minimiser = (objective: Objective) => Awaitable<readonly number[]>;

/** A component by name, with its options validated and their defaults filled in. */
export interface Choice {
  readonly use: string;
  readonly options: Readonly<Record<string, unknown>>;
  /** Of an estimator and its projector: the features to use in place of the pipeline's. */
  readonly features?: readonly string[];
}

/** A trained projector, as data. */
export interface Projection {
  readonly projector: Choice;
  readonly features: readonly string[];
  /** The dictionaries of the categorical ones among them. */
  readonly categories?: Categories;
  readonly model: unknown;
  /** The projector's `stateVersion` at training. Default: 1. */
  readonly stateVersion?: number;
  /** With nuisance parameters: the regression that gives their scores. */
  readonly scoreModel?: unknown;
  readonly details?: Details;
}

interface ComponentAccess {
  /** Runs the projector's `reweigh`. False where it cannot, and then no event is visited. */
  readonly reweigh: (projection: Projection, request: Reweighing, context: Context) => Promise<boolean>;
  /** Loads a fitter, with validation, bootstrap errors and state migration added. */
  readonly fitter: (choice: Choice) => Promise<Fitter<unknown, unknown>>;
}

export interface TrainContext extends Context, ComponentAccess {
  /** Projects the training sample. Estimators that ask for the same projector share the work. */
  readonly project: (
    projector: Choice,
  ) => Promise<{ readonly projection: Projection; readonly training: ProjectedTraining }>;
}

export interface EstimateContext extends FitContext, ComponentAccess {
  /** Projects the current mixture, once for all estimators that share the projection. */
  readonly project: (projection: Projection) => Promise<ProjectedMixture>;
}

/** Trains once, then estimates any number of mixtures. */
export interface Estimator<Options, Model> extends CategorySupport {
  /** Whether it passes what `project` gives to a fitter that profiles the nuisance parameters. */
  profilesNuisances?(options: Options, context: Pick<TrainContext, "fitter">): Awaitable<boolean>;
  train(sample: LabelledSample, options: Options, context: TrainContext): Awaitable<Model>;
  estimate(model: Model, mixture: Mixture, options: Options, context: EstimateContext): Awaitable<Fit>;
}
