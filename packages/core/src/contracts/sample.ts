import type { TrainingNuisances } from "./nuisances.ts";

/**
 * The dictionary of each categorical feature, by name. Its column holds indices into that list, and the list's length
 * for every rare or unseen value.
 */
export type Categories = ReadonlyMap<string, readonly string[]>;

/** Events as one column for each feature. A missing value is NaN; no value is infinite. */
export interface Sample {
  readonly size: number;
  readonly features: readonly string[];
  readonly columns: readonly Float64Array[];
  /** Of a training sample, for a component with `acceptsCategories`. Any other gets one-hot columns instead. */
  readonly categories?: Categories;
  /** Absent when every event counts once. Weights may be negative. */
  readonly weights?: Float64Array;
  /**
   * Events with one code are correlated, and count as one unit. In a training sample the codes run
   * densely from 0, in any order, and a group may span classes. In a mixture they never decrease, so a
   * group's events are adjacent, though they may span two chunks.
   */
  readonly groups?: Uint32Array;
}

export interface Labels {
  readonly classes: readonly string[];
  /** Each event's index in `classes`. */
  readonly labels: Uint16Array;
}

export interface LabelledSample extends Sample, Labels {}

/** One mixture. It can be iterated many times; a chunk is valid until the next one is taken. */
export interface Chunks<Chunk> extends Iterable<Chunk> {
  /** The number of events in all chunks together. */
  readonly size: number;
}

export type Mixture = Chunks<Sample>;

/** Class probabilities, event after event: class `k` of event `e` is at `e * classes + k`. */
export type Posteriors = Float64Array;

/** The training events, each projected by a model that was trained on neither it nor its group. */
export interface ProjectedTraining extends Labels, Pick<Sample, "size" | "weights" | "groups"> {
  readonly posteriors: Posteriors;
  /** The class priors that the posteriors assume. */
  readonly priors: readonly number[];
  /** For each event, the index in `ProjectedChunk.copies` of the model that projected it. Absent if there is one model. */
  readonly folds?: Uint8Array;
  /** Of a variation: the sample that it varies. Choose bins and the like from that, or their noise enters the shift. */
  readonly nominal?: ProjectedTraining;
  /** Of a variation: the row of `nominal` that each event is held out with, or -1. */
  readonly nominalRows?: Int32Array;
  /** Given to a fitter that has `profilesNuisances`, where the pipeline has nuisance parameters. */
  readonly nuisances?: TrainingNuisances;
}

export interface ProjectedChunk extends Pick<Sample, "size" | "weights" | "groups"> {
  /** The same events through each fold's model. Average over them before taking a covariance. */
  readonly copies: readonly Posteriors[];
  /** Where the training sample had `nuisances`: computes the events' scores along its directions, event after event. */
  readonly getScores?: () => Float32Array;
}

export type ProjectedMixture = Chunks<ProjectedChunk>;

/** Histograms of a mixture and of each class, over the same bins. */
export interface Counts {
  readonly data: readonly number[];
  /** The sum of squared weights in each bin of `data`. Absent where the data are counts. */
  readonly dataSumw2?: readonly number[];
  readonly templates: readonly Template[];
}

export interface Template {
  readonly name: string;
  readonly sumw: readonly number[];
  /** All zero for an exact template, such as an analytic shape. */
  readonly sumw2: readonly number[];
}
