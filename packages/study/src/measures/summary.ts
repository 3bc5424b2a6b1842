import type { FeatureChoice, InputRecord, Notice, Options } from "@mixfit/core";

/** A mean over trials. Its standard error comes from the variance between repeats, so one repeat gives none. */
export interface Measure {
  readonly mean: number;
  readonly error?: number;
}

/** One estimator's measures in one cell. Those that it gave no numbers for are absent. */
export interface EstimatorSummary {
  readonly name: string;
  /** From 1, by how many others have a worse value of the first measure, on the mixtures that both estimated. */
  readonly rank: number;
  readonly trials: number;
  readonly failed: number;
  /** The first message for each kind of failure. */
  readonly failures: readonly (Notice & { readonly count: number })[];
  /** These three are against each mixture's realised fractions, as QuaPy defines them. */
  readonly absoluteError?: Measure;
  readonly relativeAbsoluteError?: Measure;
  readonly kld?: Measure;
  /** The study's `measures` that have a value, by name. Summaries of version 0.1.0 lack it. */
  readonly measures?: Readonly<Record<string, Measure>>;
  /** With `select`: each candidate that was selected, and in how many repeats. */
  readonly selected?: readonly { readonly options: Options; readonly count: number }[];
  /** These are against the population's fractions. The first two are for each class. */
  readonly bias?: readonly Measure[];
  readonly pullMean?: readonly Measure[];
  readonly pullWidth?: number;
  readonly coverage?: Measure;
  readonly intervalWidth?: Measure;
  /** For one training, and for one mixture. */
  readonly seconds: { readonly training: number; readonly mixture: number };
  /** For plots: equal bins from `low` to `high`, the end ones holding what lies beyond. */
  readonly pulls: { readonly low: number; readonly high: number; readonly counts: readonly number[] };
  /** For plots: some of the trials, evenly spaced. */
  readonly examples: readonly { readonly truth: readonly number[]; readonly fractions: readonly number[] }[];
}

/** The difference in the first measure between two estimators, on the mixtures that both estimated. */
export interface Comparison {
  readonly better: string;
  readonly worse: string;
  readonly difference: Measure;
  readonly pValue?: number;
  readonly distinguishable: boolean;
}

/** One data set at one point of the sweep. */
export interface CellSummary {
  readonly data: string;
  readonly classes: readonly string[];
  /** The swept keys' values. */
  readonly sweep: Readonly<Record<string, unknown>>;
  /** For a data set with `samples`, `use` is "pre-drawn" and `events` is their mean size. */
  readonly protocol: Options & { readonly use: string; readonly mixtures: number; readonly events: number };
  /** How many mixtures are smaller than the protocol asks, since a class had too few events for them. */
  readonly shortened?: number;
  /** The best first. */
  readonly estimators: readonly EstimatorSummary[];
  readonly comparisons: readonly Comparison[];
}

/** The estimators across the data sets, by one measure, at one point of the sweep. */
export interface Ranking {
  readonly measure: string;
  readonly sweep: CellSummary["sweep"];
  readonly data: readonly string[];
  /** By rising `averageRank`. `ranks` and `means` have an entry for each of `data`. */
  readonly estimators: readonly {
    readonly name: string;
    readonly averageRank: number;
    readonly ranks: readonly number[];
    readonly means: readonly (number | null)[];
  }[];
  /** A signed-rank test of each pair, with Holm's adjustment for the number of pairs. */
  readonly comparisons: readonly {
    readonly first: string;
    readonly second: string;
    readonly pValue: number;
    readonly adjustedPValue: number;
    readonly distinguishable: boolean;
  }[];
}

/** The content of `study.json`. */
export interface StudySummary {
  readonly format: 1;
  readonly level: number;
  readonly repeats: number;
  /** The first ranks each cell. Summaries of version 0.1.0 lack it, and are ranked by `absoluteError`. */
  readonly measures?: readonly { readonly name: string; readonly isHigherBetter: boolean }[];
  readonly cells: readonly CellSummary[];
  /** With two or more data sets. */
  readonly rankings?: readonly Ranking[];
  /** How many trials there are, and how many of them came from the cache. Summaries of version 0.1.0 lack it. */
  readonly trials?: { readonly total: number; readonly reused: number };
  readonly provenance: {
    readonly version: string;
    readonly seed: number;
    /** The study, with its defaults filled in. */
    readonly study: Readonly<Record<string, unknown>>;
    readonly data: readonly {
      readonly name: string;
      readonly inputs: readonly InputRecord[];
      readonly features: FeatureChoice;
    }[];
    /** A hash of each plugin's code. */
    readonly plugins: Readonly<Record<string, string>>;
  };
}
