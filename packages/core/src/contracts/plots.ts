/** Bins on a linear or a logarithmic scale, equal unless there are `edges`. The end bins hold what lies beyond them. */
export interface Axis {
  readonly title: string;
  readonly low: number;
  readonly high: number;
  readonly bins: number;
  readonly isLog?: boolean;
  /** The `bins` + 1 edges of unequal bins, from `low` to `high`. */
  readonly edges?: readonly number[];
  /** The name of each bin, where the bins are categories or single values. */
  readonly categories?: readonly string[];
  /** The bins are divided equally among the classes: events are binned by their predicted class, then by its posterior. */
  readonly isByClass?: boolean;
}

/** The binned mixture beside the templates. A bin after the axis's last holds the missing values. */
export interface Stack {
  readonly axis: Axis;
  readonly data: readonly number[];
  readonly dataErrors: readonly number[];
  /** Of the fitted model, from the size of the training sample. */
  readonly modelErrors: readonly number[];
  /** For each class, the proportion of its events in each bin. */
  readonly shapes: readonly (readonly number[])[];
  /** The mixture minus the fitted model, in standard deviations of both samples together. */
  readonly pulls: readonly number[];
  /** The templates are at the fitted nuisance parameters. Otherwise they are the nominal ones. */
  readonly isMorphed?: boolean;
}

export interface Plane {
  readonly x: Axis;
  readonly y: Axis;
  /** For each class, the proportion of its events in each cell: the cell (i, j) is at `j * x.bins + i`. */
  readonly shapes: readonly (readonly number[])[];
}

/** −2 Δ ln L along one fraction or parameter, with the others profiled. `values` increase. */
export interface ProfileScan {
  readonly name: string;
  readonly values: readonly number[];
  readonly statistics: readonly number[];
}

/** What the runner adds for any estimator, under the setting `plots`. */
export interface PlotDetails {
  readonly profileScans?: readonly ProfileScan[];
  /** Along the posteriors or, with no projector, along the feature that best separates the classes. */
  readonly stack?: Stack;
  /** Of many features, those that fit worst. */
  readonly features?: readonly Stack[];
  /** This and `confusion` describe the training sample, so only the first result of a training has them. */
  readonly plane?: Plane;
  /** For each true class, the proportion of its held-out events that is classified as each class. */
  readonly confusion?: readonly (readonly number[])[];
}
