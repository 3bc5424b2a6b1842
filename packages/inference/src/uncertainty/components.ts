import type { Matrix, Objective } from "@mixfit/core";
import type { Moments, Vector } from "@mixfit/numeric";
import type { Likelihood } from "./calibration.ts";

/** The moments of some observables in each class and in the mixture. */
export interface MeansProblem {
  readonly classes: readonly Moments[];
  readonly observed: Moments;
  /** The covariance of the fitted mix of the classes' means. */
  readonly training: Matrix;
}

/** Covariances of the class sets' fractions at the fit, and the sizes of the samples behind them. */
export interface CovarianceComponents {
  /** What the classes' spreads predict for as many unrelated events. */
  readonly expected: Matrix;
  /** What the mixture's own events show, where weights, groups or copies can make that differ. */
  readonly measured?: Matrix;
  readonly training: Matrix;
  /** The effective numbers of mixture events, and of independent units among them. */
  readonly events: number;
  readonly units: number;
  /** Reported in place of the mixture's part, by a fitter that defines its own. */
  readonly reported?: Matrix;
  /** Reported in place of both parts together, likewise. */
  readonly total?: Matrix;
  /** The fitter's cost, where it is a likelihood of the data as they are. */
  readonly likelihood?: Likelihood;
  /** An objective of which the model is the linearisation, to be profiled in its place. */
  readonly objective?: Objective;
  /** Of a fit to the means of observables that sum to 1, for its likelihood. */
  readonly means?: MeansProblem;
  /** Each set's covariance with the logarithm of the mixture's sum of weights. */
  readonly withTotal?: Vector;
}

/**
 * The expected covariance counts for this many events against the measured one. Set on the small mixtures of
 * `bench/calibration/grid.ts`, which checks it.
 */
export const COVARIANCE_SHRINKAGE_EVENTS = 30;
/**
 * Jeffreys's pseudocount of training events that resemble another class, so that perfectly separated templates still
 * have noise.
 */
export const TEMPLATE_PSEUDOCOUNT = 0.5;
