import type { Interval, ParameterEstimate } from "./result.ts";

/** Its `impacts` have one entry, the shift of the parameter of interest; that parameter itself has none. */
export interface WorkspaceParameter extends ParameterEstimate {
  /** Of its modifier, such as "normsys". */
  readonly type: string;
  /** From the Hessian. `error` is as MINUIT reports it, which is a little less near a bound. */
  readonly curvatureError: number;
  readonly state: "free" | "at-bound" | "fixed";
  /** With a constraint term: the shift from its centre, and `curvatureError`, both over its width. */
  readonly pull?: number;
  readonly constraint?: number;
}

/** One channel's counts by bin. The expected counts are those after the fit. */
export interface WorkspaceChannel {
  readonly name: string;
  readonly observed: readonly number[];
  readonly expected: readonly number[];
  readonly samples: readonly { readonly name: string; readonly expected: readonly number[] }[];
}

export interface ParameterOfInterest {
  readonly name: string;
  /** A blind result has only the name. */
  readonly value?: number;
  readonly error?: number;
  /** The profile-likelihood interval at the result's `level`. A fixed parameter has none. */
  readonly interval?: Interval;
}

/**
 * What the result of a HistFactory workspace has in place of classes: `classes` and `fractions` are empty. The result's
 * `parameters` are `WorkspaceParameter`s, and `details.profileScans` holds the scan of the parameter of interest.
 */
export interface WorkspaceSummary {
  readonly measurement: string;
  /** No observation was read, so the result has a `hypothesisTest` with expected values, and no fit or channels. */
  readonly isBlind: boolean;
  readonly poi?: ParameterOfInterest;
  readonly channels: readonly WorkspaceChannel[];
}
