import type { Random } from "./context.ts";
import type { Interval } from "./result.ts";

/** What a protocol knows of a data set. */
export interface ProtocolData {
  readonly classes: readonly string[];
  /** The weighted class fractions of its events. */
  readonly naturalFractions: readonly number[];
}

/** The populations that mixtures are drawn from. */
export interface Populations {
  /** For a finite list of populations, its length. A repeat then has `mixtures` mixtures for each. */
  readonly pointCount?: number;
  /** The class proportions of mixture `index`, which counts from 0. They may depend on `index` and `random` alone. */
  getFractions(index: number, random: Random): readonly number[];
}

/** Chooses the class fractions of test mixtures. The caller draws the events. */
export interface Protocol<Options> {
  /** The path of an `InputError` starts at `options`. */
  createPopulations(options: Options, data: ProtocolData): Populations;
}

/** One estimate of a mixture whose fractions are known. */
export interface MeasuredTrial {
  readonly events: number;
  /** The population's fractions, and those realised in this mixture. */
  readonly truth: readonly number[];
  readonly realised: readonly number[];
  readonly fractions: readonly number[];
  readonly errors?: readonly number[];
  readonly intervals?: readonly Interval[];
  /** The confidence level of `intervals`. */
  readonly level: number;
}

/** The quality of an estimate, as one number that is averaged over trials. */
export interface Measure<Options> {
  /** Undefined where it does not apply, as for an estimate with no `intervals`. */
  compute(trial: MeasuredTrial, options: Options): number | undefined;
}

/** The validation scores by which one estimator's options were selected. */
export interface ModelSelection {
  readonly measure: string;
  /** An index into `candidates`. */
  readonly selectedIndex: number;
  readonly candidates: readonly {
    /** The keys in which it differs from the estimator as written. */
    readonly options: Readonly<Record<string, unknown>>;
    /** Over the validation mixtures that have a value of the measure. */
    readonly mean?: number;
    /** The number of those that have none. */
    readonly failed: number;
  }[];
}
