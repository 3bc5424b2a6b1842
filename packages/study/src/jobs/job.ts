import type { Choice, Interval, Notice, Options, Registry } from "@mixfit/core";
import { getSlotChoice } from "@mixfit/core/host";
import type { EstimatorConfig } from "@mixfit/pipeline";
import type { MixtureRange, RepeatConfig } from "../plan/plan.ts";

// A job is JSON. It reads and writes blobs, each named by a hash, and never names code or a path.

/** Trains estimators that share a projector, and writes the blob `model`. */
export interface TrainJob extends RepeatConfig {
  readonly kind: "train";
  readonly estimators: readonly EstimatorConfig[];
  readonly model: string;
}

/** Estimates some mixtures with some of a model's estimators, and writes a blob of trials for each. */
export type TrialsJob = RepeatConfig &
  MixtureRange & {
    readonly kind: "trials";
    readonly model: string;
    readonly outputs: readonly { readonly estimator: number; readonly key: string }[];
  };

export type Job = TrainJob | TrialsJob;

/** The keys of the blobs that `job` reads and no job writes. */
export const listDataKeys = (job: Job): string[] =>
  job.kind === "trials" && job.samples !== undefined ? [job.data, job.samples] : [job.data];
/** The keys of the blobs that `job` reads. */
export const listInputKeys = (job: Job): string[] =>
  job.kind === "train" ? [job.data] : [...listDataKeys(job), job.model];
/** The keys of the blobs that `job` writes. */
export const listOutputKeys = (job: Job): string[] =>
  job.kind === "train" ? [job.model] : job.outputs.map(({ key }) => key);

/** The projector by which estimators share a training job. With `select`, it is not known before training. */
export const getSharedProjector = (estimator: EstimatorConfig, registry: Registry): Choice | undefined =>
  estimator.select ? undefined : getSlotChoice(registry, estimator, "projector");

/** One estimator on one mixture. */
export interface Trial {
  readonly events: number;
  /** The population's fractions, and those realised in this mixture. Both are empty where they are unknown. */
  readonly truth: readonly number[];
  readonly realised: readonly number[];
  readonly fractions?: readonly number[];
  readonly errors?: readonly number[];
  readonly intervals?: readonly Interval[];
  readonly pValue?: number;
  readonly failure?: Notice;
}

export interface TrialBlock {
  readonly trials: readonly Trial[];
  /** How many of the mixtures are smaller than the protocol asks. */
  readonly shortened: number;
  /** With `select`: the options of the candidate that was selected. */
  readonly selected?: Options;
  /** Work that estimators share counts in full for each. */
  readonly seconds: { readonly training: number; readonly trials: number };
}

/** Runs jobs, on local threads or on a queue. */
export interface Executor extends AsyncDisposable {
  /** How many jobs to submit at once. */
  readonly concurrency: number;
  /** Resolves once the job is done and any trials are in the cache; false where an input was lost and must be made again. */
  readonly run: (job: Job) => Promise<boolean>;
  /** Deletes a model that no job needs any more. */
  readonly release: (model: string) => Promise<void>;
}
