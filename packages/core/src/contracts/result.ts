import type { HypothesisTestResult } from "./hypothesis-test.ts";
import type { Notice } from "./notice.ts";
import type { FittedParameters } from "./nuisances.ts";
import type { Objective } from "./objective.ts";
import type { PlotDetails } from "./plots.ts";
import type { ModelSelection } from "./study.ts";
import type { WorkspaceSummary } from "./workspace.ts";

export type Matrix = number[][];
export type Interval = [low: number, high: number];
/** JSON has no non-finite numbers, so they are strings, which `Number` converts back. */
export type JsonNumber = number | "Infinity" | "-Infinity" | "NaN";

export interface GoodnessOfFit {
  readonly statistic: number;
  readonly dof: number;
  readonly pValue: number;
}

/** The mean log loss, with all classes counting equally, after so many steps of training. */
export interface LearningCurve {
  readonly steps: readonly number[];
  readonly training: readonly number[];
  readonly heldOut: readonly number[];
}

/** What plots are drawn from. Plugins may add keys by declaration merging. All of it is JSON. */
export interface Details extends PlotDetails {
  /** The held-out proportion of class `i` that is classified as `j`, and the misclassification rate under the priors. */
  readonly classification?: { readonly errorMatrix: Matrix; readonly bayesRisk: number };
  readonly bootstrap?: {
    /** The number of replicas that could be fitted. */
    readonly replicas: number;
    /** Whether each replica had a classifier of its own. */
    readonly retrained: boolean;
    /** For each class, its fractions over the replicas, in equal bins. */
    readonly histograms: readonly { readonly range: Interval; readonly counts: readonly number[] }[];
  };
  /** Of a sampled posterior. */
  readonly posterior?: {
    readonly chains: number;
    readonly draws: number;
    /** The least effective sample size, and the largest split R̂, of any class or parameter. */
    readonly effectiveDraws: number;
    readonly rHat: number;
    /** With `smoothness: auto`: its posterior mean. */
    readonly smoothness?: number;
    /** With `keepDraws`: a row for each draw, chain after chain, of the fractions and then the nuisance parameters. */
    readonly table?: { readonly columns: readonly string[]; readonly rows: Matrix };
  };
  /** One for each fold. With `by`, only the first group's results carry them. */
  readonly learningCurves?: readonly LearningCurve[];
  /** The binned mixture, and the proportion of each class's events in each bin. */
  readonly histogram?: { readonly data: readonly number[]; readonly shapes: Matrix };
}

/** One value for each independent uncertainty component. The variances add. */
export interface ErrorParts<Value> {
  readonly mixture: Value;
  readonly training: Value;
  /** With nuisance parameters: what their priors leave unknown. */
  readonly nuisances?: Value;
}

export type Covariance = ErrorParts<Matrix>;

/** What a fitter or an estimator returns. Core derives the errors and correlations from it. */
export interface Fit {
  readonly fractions: readonly number[];
  readonly covariance?: Covariance;
  /** Its block `fractions` holds the fractions. Constraints are added to it, and intervals and posteriors follow from it. */
  readonly objective?: Objective;
  /** Asks for the posterior's mean and credible intervals in place of this estimate. The keys are the options of `bayesian`. */
  readonly posterior?: {
    readonly concentration?: number;
    readonly smoothness?: number | "auto";
    readonly draws?: number;
    readonly keepDraws?: boolean;
  };
  /** The likelihood for the posterior, where `objective` is only an approximation that serves confidence intervals. */
  readonly likelihood?: Objective;
  /** The indices of each set of classes that are not identifiable. */
  readonly unidentifiableSets?: readonly (readonly number[])[];
  /** Present if the intervals are Bayesian. */
  readonly intervalKind?: "credible";
  /** At the context's level. Without them, core takes normal intervals from the covariance. */
  readonly intervals?: readonly Interval[];
  /** The interval of the sum of the fractions, each times its coefficient: for merged classes and contours. */
  readonly intervalAlong?: (coefficients: readonly number[], sigmas: number) => Interval;
  /** The fractions if they were free to leave [0, 1], for constraints and for shifts at the boundary. */
  readonly unbounded?: readonly number[];
  /** Each fraction's covariance with the logarithm of the mixture's sum of weights, for the yields' errors. */
  readonly withTotal?: readonly number[];
  /** Of a fit that profiles the nuisance parameters. */
  readonly parameters?: FittedParameters;
  /** Where the yields were fitted, and are not just the fractions times the mixture's sum of weights. */
  readonly yields?: { readonly values: readonly number[]; readonly errors: readonly number[] };
  /** How many events of a histogram the fit left out. */
  readonly leftOut?: number;
  /** Their sum of squared weights, for weighted data. */
  readonly leftOutVariance?: number;
  readonly goodnessOfFit?: GoodnessOfFit;
  readonly warnings?: readonly Notice[];
  readonly details?: Details;
}

export interface ResultHeading {
  readonly estimator: string;
  readonly group?: string;
  /** Such as "lgE in [15, 16)". */
  readonly slice?: string;
  readonly sliceRange?: [low: JsonNumber, high: JsonNumber];
  readonly variation?: string;
  /** The variation is an alternative model: it is shown beside the nominal result, and is in no total. */
  readonly alternative?: true;
  readonly events: number;
  /** The fractions that the mixture was drawn with, in a closure test or from a generator. */
  readonly truth?: readonly number[];
}

export interface Uncertainty {
  readonly errors: readonly number[];
  readonly errorParts: ErrorParts<readonly number[]>;
  readonly correlation: Matrix;
  readonly level: number;
  readonly intervals: readonly Interval[];
  /** Present if the intervals are Bayesian. Otherwise they are confidence intervals. */
  readonly intervalKind?: "credible";
}

/** With variations. `errors`, `intervals` and `correlation` are statistical; the totals include the systematic errors. */
export interface TotalUncertainty {
  readonly systematicErrors: readonly number[];
  readonly totalErrors?: readonly number[];
  readonly totalIntervals?: readonly Interval[];
  readonly totalCorrelation?: Matrix;
}

/** The sum of some classes. */
export interface Merged {
  readonly name: string;
  readonly classes: readonly string[];
  readonly fraction: number;
  readonly error?: number;
  readonly errorParts?: ErrorParts<number>;
  readonly interval?: Interval;
  /** With variations. */
  readonly systematicError?: number;
  readonly totalError?: number;
  readonly totalInterval?: Interval;
}

/** A linear combination of the fractions, such as the mean logarithmic mass. */
export interface Combination extends Omit<Merged, "classes" | "fraction"> {
  /** For each class. */
  readonly coefficients: readonly number[];
  readonly value: number;
}

/** A nuisance parameter after the fit. */
export interface ParameterEstimate {
  readonly name: string;
  readonly value: number;
  readonly error: number;
  /** The change in each class's fraction when the parameter rises by its error. */
  readonly impacts: readonly number[];
  /** The value that a closure test drew. */
  readonly truth?: number;
}

/** A convex polygon that covers the true fractions of two classes with the given probability. */
export interface Contour {
  readonly classes: readonly [string, string];
  readonly probability: number;
  /** Its corners, anticlockwise. The first is not repeated. */
  readonly points: readonly (readonly [number, number])[];
}

export interface Estimate extends ResultHeading, Partial<Uncertainty>, Partial<TotalUncertainty> {
  readonly fractions: readonly number[];
  /** Where the boundary holds a class at 0 and the fit has `unbounded`: the fractions without that boundary. */
  readonly unboundedFractions?: readonly number[];
  /** Each fraction times the mixture's sum of weights. The errors include that sum's Poisson fluctuation. */
  readonly yields?: readonly number[];
  readonly yieldErrors?: readonly number[];
  /** With variations: `yieldErrors` and the systematic errors in quadrature. */
  readonly totalYieldErrors?: readonly number[];
  /** Where classes fit to zero: the upper end of their total intervals, or else of `intervals`. Null for the others. */
  readonly upperLimits?: readonly (number | null)[];
  readonly merged?: readonly Merged[];
  /** With variations, they include the systematic errors. */
  readonly combinations?: readonly Combination[];
  readonly parameters?: readonly ParameterEstimate[];
  readonly parameterCorrelation?: Matrix;
  readonly contours?: readonly Contour[];
  readonly hypothesisTest?: HypothesisTestResult;
  /** Present if a HistFactory workspace was fitted. */
  readonly workspace?: WorkspaceSummary;
  readonly goodnessOfFit?: GoodnessOfFit;
  readonly warnings: readonly Notice[];
  readonly details?: Details;
  /** Of a variation: its fractions minus the nominal ones. */
  readonly shift?: readonly number[];
  /** With `correctForCuts`. */
  readonly beforeCuts?: Corrected;
  readonly error?: undefined;
}

/** The fractions of the population before the cuts. Their errors include those of the efficiencies. */
export interface Corrected
  extends
    Partial<Pick<Uncertainty, "errors" | "correlation" | "intervals">>,
    Partial<Omit<TotalUncertainty, "totalCorrelation">> {
  readonly efficiencies: readonly number[];
  readonly fractions: readonly number[];
}

export interface Failure extends ResultHeading {
  readonly error: Notice;
  readonly warnings: readonly Notice[];
}

export type Result = Estimate | Failure;

export interface InputRecord {
  readonly role: "training" | "variation" | "mixture" | "templates";
  readonly name: string;
  readonly events: number;
  /** For files only. */
  readonly bytes?: number;
  readonly sha256?: string;
}

export interface FeatureChoice {
  readonly used: readonly string[];
  readonly leftOut: readonly { readonly column: string; readonly reason: string }[];
}

/** What the slices and the cuts did with some events: `events` is `outside + cut + kept`. */
export interface EventCounts {
  readonly events: number;
  /** In no slice. */
  readonly outside: number;
  /** Those among them that pass the cuts, but whose slice variable is missing. */
  readonly unplaced: number;
  readonly cut: number;
  readonly kept: number;
  /** Those among the kept for which a missing value left a cut undecided. */
  readonly undecided: number;
}

export interface SelectionReport {
  /** For each class. The efficiency is the proportion of its weight, inside the slices, that passes the cuts. */
  readonly training: readonly (EventCounts & { readonly efficiency: number })[];
  readonly mixture?: EventCounts;
}

export interface Provenance {
  readonly version: string;
  readonly seed: number;
  /** The pipeline, with its defaults filled in. */
  readonly pipeline: Readonly<Record<string, unknown>>;
  readonly inputs: readonly InputRecord[];
  readonly features?: FeatureChoice;
}

export interface ResultDocument {
  readonly format: 1;
  readonly classes: readonly string[];
  readonly results: readonly Result[];
  /** With cuts or slices. */
  readonly selection?: SelectionReport;
  /** For each estimator that has `select`, in each slice. */
  readonly modelSelections?: readonly (ModelSelection & Pick<ResultHeading, "estimator" | "slice">)[];
  readonly provenance: Provenance;
}
