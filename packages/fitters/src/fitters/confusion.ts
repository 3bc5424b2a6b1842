import type { Fitter, ProjectedTraining } from "@mixfit/core";
import { computeUncertainty, deviance, lineariseFit } from "@mixfit/inference";
import {
  combineRows,
  computeWeightedGram,
  createVector,
  type Moments,
  multiplyElementwise,
  multiplyMatrixVector,
  solveSimplexLeastSquares,
} from "@mixfit/numeric";
import { createBinnedModel } from "../binning/binned-model.ts";
import { fillCoarseHistograms } from "../binning/coarse-binning.ts";
import { addGoodnessOfFit } from "../binning/goodness-of-fit.ts";
import { fillMixture, type Histograms } from "../binning/histograms.ts";
import { createLinearParents, type Partition } from "../binning/partition.ts";
import { addProfiling } from "../nuisance/profiling.ts";
import { computeClassMoments, createPosteriorObservables, sortTrainingEvents } from "../observables/moments.ts";
import type { ConfusionOptions } from "../options.ts";
import {
  type BinnedFit,
  type BinnedState,
  computeCountCovariances,
  computeEventCovariances,
  prepareBins,
} from "./binned.ts";
import { fitGivenCounts } from "./given-bins.ts";
import { fitMeanPosteriors } from "./soft-confusion.ts";

/** Eq. 2.8 of Chilingarian and Zazian, by least squares on the simplex. The shapes are the error matrix. */
const unfoldDecisions = ({ shapes, shares, fixed }: Histograms): number[] =>
  solveSimplexLeastSquares(shapes, shares, fixed).fractions;

function solveConfusion(histograms: Histograms): BinnedFit {
  const model = createBinnedModel(histograms, unfoldDecisions(histograms), createVector(histograms.shares.length, 1));
  return { histograms, model, influences: lineariseFit(model) };
}

/**
 * PACC on histograms. An event in bin b has the posteriors P_kb / Σ_j P_jb, and matching their means is least
 * squares with the weights 1 / Σ_j P_jb.
 */
function solveWithBinPosteriors(histograms: Histograms): BinnedFit {
  const { shapes, shares, fixed } = histograms;
  const weights = combineRows(shapes, createVector(shapes.length, 1)).map((total) => (total > 0 ? 1 / total : 0));
  const { fractions } = solveSimplexLeastSquares(
    computeWeightedGram(shapes, weights),
    multiplyMatrixVector(shapes, multiplyElementwise(shares, weights)),
    fixed,
  );
  const model = createBinnedModel(histograms, fractions, weights);
  return { histograms, model, influences: lineariseFit(model) };
}

const createDecisionPartition = ({ classes }: ProjectedTraining): Partition => ({
  kind: "decision",
  parents: createLinearParents(classes.length),
});

const nominalFitter: Fitter<ConfusionOptions, BinnedState & { readonly soft?: Moments[] }> = {
  ownErrors: true,
  prepare: (training, { soft }) => ({
    ...prepareBins(training, createDecisionPartition(training)),
    ...(soft && {
      soft: computeClassMoments(createPosteriorObservables(training.classes.length), sortTrainingEvents(training)),
    }),
  }),

  fit(state, mixture, { errors }, context) {
    if (state.soft) {
      const answer = fitMeanPosteriors(state.soft, state.related, mixture, errors, context);
      return errors ? addGoodnessOfFit(answer, fillCoarseHistograms(state.survey, mixture, context.fixed)) : answer;
    }
    const calls = fillMixture(state.partition, mixture, state.templates.shapes.length, true);
    const histograms = { ...state.templates, ...calls.averaged, fixed: context.fixed };
    if (!errors) return { fractions: unfoldDecisions(histograms) };
    const fit = solveConfusion(histograms);
    const components = computeEventCovariances(fit, state, [...histograms.shares.keys()], mixture, calls);
    const answer = computeUncertainty(fit.model, fit.influences, components, context);
    return addGoodnessOfFit(answer, fillCoarseHistograms(state.survey, mixture, context.fixed), histograms);
  },

  fitCounts(counts, { soft, errors }, context) {
    const fit = fitGivenCounts(counts, context.fixed, deviance, (histograms) => {
      const solution = soft ? solveWithBinPosteriors(histograms) : solveConfusion(histograms);
      const components = computeCountCovariances(solution, counts.dataSumw2 !== undefined);
      return computeUncertainty(solution.model, solution.influences, components, context);
    });
    return errors ? fit : { fractions: fit.fractions };
  },
};

/**
 * Solves Rᵀ α = p on the simplex, for the confusion matrix R and the proportions p of the predicted classes
 * (Chilingarian and Zazian 1990, eq. 2.8; ACC). With `soft`, mean posteriors stand for both (PACC).
 */
export const confusion = addProfiling(nominalFitter, createDecisionPartition);
