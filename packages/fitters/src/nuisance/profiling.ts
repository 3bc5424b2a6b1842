import {
  type Fit,
  type FitContext,
  type Fitter,
  normalised,
  type ProjectedMixture,
  type ProjectedTraining,
} from "@mixfit/core";
import { computeMorphCovariance, fitMorphedMoments, type MorphedClass, morphMean } from "@mixfit/inference";
import {
  addScaled,
  getDiagonal,
  type Matrix,
  type Moments,
  shrinkTowardUniform,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { type Binned, fillCoarseHistograms, prepareCoarseBinning } from "../binning/coarse-binning.ts";
import { addGoodnessOfFit } from "../binning/goodness-of-fit.ts";
import type { Histograms } from "../binning/histograms.ts";
import type { Partition } from "../binning/partition.ts";
import { computePilotEstimate, computeReferenceWeights } from "../binning/template-statistics.ts";
import { getClusteredEvents, spansClasses } from "../observables/moments.ts";
import {
  computeGroupCovariance,
  computeScoredMoments,
  morphClasses,
  type RowObservables,
  type ScoredTraining,
  scoreTraining,
} from "./class-moments.ts";
import { chooseTilts, computeScoreWidths, createMixtureScores, type ReferencePoint } from "./mixture-scores.ts";
import {
  computeBinCentroids,
  createBinIndicators,
  evaluateAtCentroids,
  type ScoredBins,
  splitAlongScores,
} from "./observables.ts";

/** What a fitter keeps of a training sample that has nuisance parameters. */
export interface ProfilingState {
  readonly scored: ScoredTraining;
  readonly priors: Vector;
  readonly scoreWidths: Vector;
  readonly coarse: Binned;
  /** The coarse templates as a function of the parameters. Their shifts are for the goodness of fit. */
  readonly coarseClasses: MorphedClass[];
  /** Of a binned fitter. */
  readonly binning?: { readonly bins: ScoredBins; readonly centroids: Float32Array };
}

/** The observables that are optimal at one reference point, and their class means. */
interface ReferenceModel {
  readonly observables: RowObservables;
  readonly classes: MorphedClass[];
}

const MAX_CACHED_MODELS = 1024;
/** The reference point follows the fit for this many passes over the mixture, or until it stays. */
const MAX_PASSES = 3;
const modelCache = new WeakMap<ProfilingState, Map<string, ReferenceModel>>();
/** A simultaneous fit comes back to one mixture in each round. */
const momentCache = new WeakMap<ProjectedMixture, Map<MorphedClass[], Moments>>();

/** Every fitter and variation of one projection uses its nominal sample. */
const scoredTrainings = new WeakMap<ProjectedTraining, ScoredTraining>();
const getScoredTraining = (training: ProjectedTraining): ScoredTraining =>
  scoredTrainings.getOrInsertComputed(training, scoreTraining);

function prepareProfiling(training: ProjectedTraining, partition: Partition | undefined): ProfilingState {
  const scored = getScoredTraining(training);
  const coarse = prepareCoarseBinning(training, getClusteredEvents(training));
  const coarseBins = { partition: coarse.partition, splits: [], targets: [...coarse.partition.parents.keys()] };
  const nominal = partition && training.nominal ? getScoredTraining(training.nominal) : scored;
  const bins = partition && splitAlongScores(partition, nominal);
  return {
    scored,
    scoreWidths: computeScoreWidths(scored),
    priors: normalised(training.priors),
    coarse,
    coarseClasses: morphClasses(
      createBinIndicators(coarseBins, training.classes.length, scored.directions),
      scored,
      scored.subsample,
    ),
    ...(bins && { binning: { bins, centroids: computeBinCentroids(bins, nominal) } }),
  };
}

/** The coarse histograms with the templates at the fitted parameters. */
function morphHistograms(histograms: Histograms, classes: readonly MorphedClass[], values: Vector): Histograms {
  const shapes = classes.map((morphedClass, k) =>
    addScaled(histograms.shapes[k], addScaled(morphMean(morphedClass, values).mean, morphedClass.nominal.mean, -1), 1),
  );
  const variances = classes.map((morphedClass, k) => {
    const noiseRatio =
      sum(getDiagonal(computeMorphCovariance(morphedClass, values))) / sum(getDiagonal(morphedClass.nominal.ofMean)) ||
      1;
    const eventWeight = sum(histograms.variances[k]);
    return histograms.variances[k].map(
      (variance, bin) =>
        noiseRatio * (variance + eventWeight * Math.max(0, shapes[k][bin] - histograms.shapes[k][bin])),
    );
  });
  return { ...histograms, shapes, variances };
}

function buildReferenceModel({ scored, priors, binning }: ProfilingState, reference: ReferencePoint): ReferenceModel {
  const scores = createMixtureScores(scored, priors, reference);
  const observables = binning ? evaluateAtCentroids(scores, binning.bins, binning.centroids, scored) : scores;
  return { observables, classes: morphClasses(observables, scored) };
}

/** `givenPilot` has the fractions for which the observables are optimal. By default they follow the fit. */
function fitProfiling(state: ProfilingState, mixture: ProjectedMixture, context: FitContext, givenPilot?: Vector): Fit {
  const { scored, scoreWidths, coarseClasses } = state;
  const histograms = fillCoarseHistograms(state.coarse, mixture, context.fixed);
  const cache = modelCache.getOrInsertComputed(state, () => new Map());
  if (cache.size > MAX_CACHED_MODELS) cache.clear();
  let values = context.nuisances!.centre;
  let pilot = shrinkTowardUniform(computePilotEstimate(morphHistograms(histograms, coarseClasses, values)));
  let fit: ReturnType<typeof fitMorphedMoments> | undefined;
  const visited = new Set<string>();
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const reference = {
      classWeights: computeReferenceWeights(givenPilot ?? pilot, histograms),
      tilts: chooseTilts(scored, scoreWidths, values),
    };
    const key = JSON.stringify(reference);
    if (visited.has(key)) break;
    visited.add(key);
    const { observables, classes } = cache.getOrInsertComputed(key, () => buildReferenceModel(state, reference));
    const getGroupCovariance = (fractions: Vector): Matrix =>
      computeGroupCovariance(observables, scored, classes, fractions);
    const observed = momentCache
      .getOrInsertComputed(mixture, () => new Map())
      .getOrInsertComputed(classes, () => computeScoredMoments(observables, mixture));
    const problem = { classes, pilot, start: values, observed };
    fit = fitMorphedMoments({ ...problem, ...(spansClasses(scored) && { getGroupCovariance }) }, context);
    [pilot, values] = [shrinkTowardUniform(fit.fractions), fit.parameters.values];
  }
  return addGoodnessOfFit(fit!, morphHistograms(histograms, coarseClasses, values));
}

/**
 * Lets a fitter profile nuisance parameters, by fitting its observables with class means that follow them. A binned
 * fitter gives `getPartition`, whose bins are then divided along the parameters' scores. `getPilot` reads the fractions
 * for which the observables are to be optimal, if the options have them.
 */
export function addProfiling<Options, State extends object>(
  fitter: Fitter<Options, State>,
  getPartition?: (training: ProjectedTraining, options: Options) => Partition,
  getPilot?: (options: Options) => Vector | undefined,
): Fitter<Options, State | ProfilingState> {
  return {
    ...fitter,
    profilesNuisances: true,
    prepare: (training, options, context) =>
      training.nuisances
        ? prepareProfiling(training, getPartition?.(training, options))
        : fitter.prepare(training, options, context),
    fit: (state, mixture, options, context) =>
      "scored" in state
        ? fitProfiling(state, mixture, context, getPilot?.(options))
        : fitter.fit(state, mixture, options, context),
  };
}
