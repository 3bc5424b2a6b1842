import type { ProjectedMixture, ProjectedTraining } from "@mixfit/core";
import type { CovarianceComponents, InfluenceFunction, MomentModel } from "@mixfit/inference";
import { multiplyMatrixVector, type Vector } from "@mixfit/numeric";
import { computeBinnedCovariances, createInfluenceObservables } from "../binning/binned-model.ts";
import { type Binned, createCoarseBinning, prepareCoarseBinning } from "../binning/coarse-binning.ts";
import { type FilledMixture, fillTemplates, type Histograms } from "../binning/histograms.ts";
import type { Partition } from "../binning/partition.ts";
import {
  computeGroupedCovariance,
  computeMixtureMoments,
  getClusteredEvents,
  type TrainingEvents,
} from "../observables/moments.ts";

export interface BinnedState extends Binned {
  /** Kept only where there are groups, whose errors histograms cannot give. */
  readonly related?: TrainingEvents;
  readonly survey: Binned;
}

/** A fit to histograms, before its errors. */
export interface BinnedFit {
  readonly histograms: Histograms;
  readonly model: MomentModel;
  readonly influences: InfluenceFunction[];
}

/** The goodness of fit uses the `surveyed` part of the partition, or else bins of its own. */
export function prepareBins(training: ProjectedTraining, partition: Partition, surveyed?: Partition): BinnedState {
  const related = getClusteredEvents(training);
  const templates = fillTemplates(partition, training, related);
  const survey = surveyed ? createCoarseBinning(surveyed, templates, related) : prepareCoarseBinning(training, related);
  return { partition, templates, survey, ...(related && { related }) };
}

export const computeCountCovariances = (
  { histograms, model, influences }: BinnedFit,
  weighted: boolean = false,
): CovarianceComponents =>
  computeBinnedCovariances(
    histograms,
    model.fractions,
    influences.map(({ influenceWeights }) => influenceWeights),
    weighted,
  );

/** The errors of a fit whose bins are the `targets` of the partition's. Groups and copies take another pass. */
export function computeEventCovariances(
  fit: BinnedFit,
  { partition, related }: BinnedState,
  targets: Vector,
  mixture: ProjectedMixture,
  filled: FilledMixture,
): CovarianceComponents {
  let components = computeCountCovariances(fit, filled.weighted);
  const [repeated, { fractions, means }] = [filled.grouped || filled.copies > 1, fit.model];
  if (!repeated && !related) return components;

  const influenceWeights = fit.influences.map((influence) => influence.influenceWeights);
  const observables = createInfluenceObservables(partition, targets, influenceWeights, fractions.length);
  if (repeated) {
    const { ofMean, units, withTotal } = computeMixtureMoments(observables, mixture);
    components = { ...components, measured: ofMean, units, withTotal };
  }
  if (!related) return components;
  const centres = means.map((shape) => multiplyMatrixVector(influenceWeights, shape));
  return { ...components, training: computeGroupedCovariance(observables, related, centres, fractions) };
}
