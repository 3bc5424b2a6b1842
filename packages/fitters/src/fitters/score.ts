import {
  type Context,
  type Fit,
  normalised,
  type Posteriors,
  type ProjectedMixture,
  type ProjectedTraining,
} from "@mixfit/core";
import {
  computeMeansCovariances,
  computeSamplingCovariance,
  computeTemplateCovariance,
  computeUncertainty,
  computeWithinClassCovariance,
  createMeansModel,
  factorCovariance,
  type InfluenceFunction,
  lineariseFit,
  type MomentModel,
} from "@mixfit/inference";
import {
  combineMatrices,
  createVector,
  type FixedFractions,
  type Moments,
  shrinkTowardUniform,
  solveSimplexLeastSquares,
  type Vector,
} from "@mixfit/numeric";
import { type Binned, fillCoarseHistograms, prepareCoarseBinning } from "../binning/coarse-binning.ts";
import { addGoodnessOfFit } from "../binning/goodness-of-fit.ts";
import type { Templates } from "../binning/histograms.ts";
import { computePilotEstimate, computeReferenceWeights } from "../binning/template-statistics.ts";
import { addProfiling } from "../nuisance/profiling.ts";
import {
  computeClassMoments,
  computeGroupedCovariance,
  computeMixtureMoments,
  getClusteredEvents,
  type Observables,
  sortTrainingEvents,
  spansClasses,
  type TrainingEvents,
} from "../observables/moments.ts";
import { collapseDuplicateEvents } from "./duplicate-events.ts";

/** For a fitter that builds on this one. */
export interface ScoreOptions {
  /**
   * The fractions for which the observables are optimal, in place of a coarse binned fit's. Sharpened observables are
   * then taken only if they identify every class, since a posterior loses more by them than it gains.
   */
  readonly pilot?: number[];
}

export interface ScoreState {
  readonly events: TrainingEvents;
  readonly priors: Vector;
  readonly groupsSpanClasses: boolean;
  readonly survey: Binned;
  /** Of a variation: the nominal sample in the survey's bins, so that both take the same observables. */
  readonly nominal?: Templates;
}

/** The power that sharpens underconfident posteriors. On toys, anything from 4 to 16 does about as well. */
const INVERSE_TEMPERATURE = 8;
/**
 * Regularises the weights, as a proportion of the mean variance. It acts only on a fit at the boundary;
 * `bench/calibration/grid.ts` checks those.
 */
const RIDGE = 1e-4;
const ROUNDING_RIDGE = 1e-9;
const MAX_CACHED_VALUES = 1e7;

/** The observables `h_i = r_i / Σ c_j r_j`, each times its `c_i` so that they sum to 1. */
function createScoreObservables(referenceWeights: Vector, priors: Vector): Observables {
  const width = referenceWeights.length;
  const factors = Float64Array.from(referenceWeights, (share, k) => share / priors[k]);
  const addTo = (sums: Float64Array, posteriors: Posteriors, start: number, end: number, factor: number): void => {
    for (let from = start * width, at = 0; from < end * width; from += width) {
      let total = 0;
      for (let k = 0; k < width; k++) total += factors[k] * posteriors[from + k];
      const scale = factor / total;
      for (let k = 0; k < width; k++) sums[at++] += scale * factors[k] * posteriors[from + k];
    }
  };
  return { width, addTo };
}

/** The same observables, with each `r_i` raised to a power. */
function createSharpenedObservables(referenceWeights: Vector, priors: Vector): Observables {
  const { width, addTo } = createScoreObservables(referenceWeights, createVector(referenceWeights.length, 1));
  return {
    width,
    addTo(sums, posteriors, start, end, factor): void {
      const powers = posteriors.slice(start * width, end * width);
      for (let from = 0; from < powers.length; from += width) {
        let largest = 0;
        for (let k = 0; k < width; k++) largest = Math.max(largest, (powers[from + k] /= priors[k]));
        for (let k = 0; k < width; k++) powers[from + k] = (powers[from + k] / largest) ** INVERSE_TEMPERATURE;
      }
      addTo(sums, powers, 0, end - start, factor);
    },
  };
}

const momentCache = new WeakMap<ScoreState, Map<string, Moments[]>>();

function getClassMoments(
  state: ScoreState,
  referenceWeights: Vector,
  observables: Observables,
  isSharp: boolean,
): Moments[] {
  const known = momentCache.getOrInsertComputed(state, () => new Map());
  if (known.size * (2 * referenceWeights.length ** 3 + 200) > MAX_CACHED_VALUES) known.clear();
  return known.getOrInsertComputed([isSharp, ...referenceWeights].join(), () =>
    computeClassMoments(observables, state.events),
  );
}

interface Solution {
  readonly observables: Observables;
  readonly classes: Moments[];
  readonly measured: Moments;
  readonly model: MomentModel;
  readonly influences: InfluenceFunction[];
}

async function solveMoments(
  state: ScoreState,
  mixture: ProjectedMixture,
  start: number[],
  referenceWeights: Vector,
  isSharp: boolean,
  fixed: FixedFractions,
  context: Context,
): Promise<Solution> {
  const observables = isSharp
    ? createSharpenedObservables(referenceWeights, state.priors)
    : createScoreObservables(referenceWeights, state.priors);
  const classes = getClassMoments(state, referenceWeights, observables, isSharp);
  const means = classes.map(({ mean }) => mean);
  await context.progress(0.35);
  const measured = computeMixtureMoments(observables, mixture);
  await context.progress(0.7);
  const { mean: observed, events } = measured;

  // The weights matter only on the boundary: inside it, the equations have an exact solution.
  const overall = combineMatrices(
    [computeSamplingCovariance(classes, start, events), computeTemplateCovariance(classes, start)],
    [1, 1],
  );
  let [pilot, fractions] = [start, start];
  for (let round = 0; round === 0 || (round === 1 && fractions.includes(0)); round++) {
    const within = combineMatrices(
      [computeWithinClassCovariance(classes, pilot, events), computeTemplateCovariance(classes, pilot)],
      [1, 1],
    );
    // With a class held, the classes' own numbers count as fluctuations too.
    const metric = fixed ? factorCovariance(overall, ROUNDING_RIDGE) : factorCovariance(within, RIDGE, overall);
    ({ fractions } = solveSimplexLeastSquares(
      means.map((mean) => metric.solveLower(mean)),
      metric.solveLower(observed),
      fixed,
    ));
    pilot = shrinkTowardUniform(fractions);
  }

  const model = {
    ...createMeansModel(classes, observed, fractions, factorCovariance(overall, ROUNDING_RIDGE)),
    fixed,
  };
  const influences = lineariseFit(model);
  await context.progress(1);
  return { observables, classes, measured, model, influences };
}

/**
 * Generalised least squares on the means of the optimal observables h_i = c_i r_i / Σ_j c_j r_j (Davier et al., Phys.
 * Lett. B 306 (1993) 411), for posteriors r over their priors. The mixture's mean is Σ_j α_j E_j[h] for any projector,
 * so a poor one adds no bias. It needs held-out training posteriors.
 */
export const score = addProfiling(
  collapseDuplicateEvents<ScoreOptions, ScoreState>({
    ownErrors: true,
    prepare(training: ProjectedTraining): ScoreState {
      const events = sortTrainingEvents(training);
      const survey = prepareCoarseBinning(training, training.groups && events);
      const { nominal } = training;
      return {
        events,
        priors: normalised(training.priors),
        groupsSpanClasses: spansClasses(events),
        survey,
        ...(nominal && { nominal: prepareCoarseBinning(nominal, getClusteredEvents(nominal)).templates }),
      };
    },

    async fit(state, mixture, options, context): Promise<Fit> {
      const histograms = fillCoarseHistograms(state.survey, mixture, context.fixed);
      const nominal = { ...histograms, ...state.nominal };
      const pilot = options.pilot ?? shrinkTowardUniform(computePilotEstimate(nominal));
      const referenceWeights = computeReferenceWeights(pilot, nominal);
      await context.progress(0.1);
      let solution = await solveMoments(
        state,
        mixture,
        pilot,
        referenceWeights,
        false,
        context.fixed,
        context.span(0.1, 0.45),
      );
      // Underconfident posteriors vary so smoothly from class to class that their means hide what the events show.
      if (solution.influences.length < referenceWeights.length) {
        const sharp = await solveMoments(
          state,
          mixture,
          pilot,
          referenceWeights,
          true,
          context.fixed,
          context.span(0.45, 0.8),
        );
        const minSetCount = options.pilot ? referenceWeights.length : solution.influences.length + 1;
        if (sharp.influences.length >= minSetCount) solution = sharp;
      }
      const { observables, classes, measured, model, influences } = solution;
      const { fractions, means } = model;
      const training = state.groupsSpanClasses
        ? computeGroupedCovariance(observables, state.events, means, fractions)
        : computeTemplateCovariance(classes, fractions);
      const components = computeMeansCovariances(classes, measured, training, fractions, influences);
      const fit = computeUncertainty(model, influences, components, context);
      await context.progress(0.95);
      return addGoodnessOfFit(fit, histograms);
    },
  }),
  undefined,
  ({ pilot }) => pilot,
);
