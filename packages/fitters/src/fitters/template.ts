import type { Fit, FitContext, Fitter, Matrix, ProjectedTraining } from "@mixfit/core";
import {
  type BinCost,
  computeBias,
  computeUncertainty,
  type CovarianceComponents,
  deviance,
  type FitWithUncertainty,
  type Likelihood,
  pearson,
} from "@mixfit/inference";
import { applyFixedFractions, combineMatrices, createSimplexDomain, invertOnDomain } from "@mixfit/numeric";
import { buildPartition, buildTree, getNominalSample } from "../binning/choose.ts";
import { fillCoarseHistograms, getCoarseBinCount } from "../binning/coarse-binning.ts";
import { addGoodnessOfFit } from "../binning/goodness-of-fit.ts";
import { computeGroupedScoreBias } from "../binning/grouped-bias.ts";
import { fillMixture, fillTemplates, type Histograms, type Templates } from "../binning/histograms.ts";
import { mergeToFirstBins } from "../binning/merge.ts";
import { coarsenPartition, type Partition } from "../binning/partition.ts";
import { countSplits } from "../nuisance/observables.ts";
import { addProfiling } from "../nuisance/profiling.ts";
import { getClusteredEvents } from "../observables/moments.ts";
import type { BinOptions } from "../options.ts";
import { solveBarlowBeeston } from "./barlow-beeston.ts";
import { type BinnedState, computeCountCovariances, computeEventCovariances, prepareBins } from "./binned.ts";
import { collapseDuplicateEvents } from "./duplicate-events.ts";
import { describeMerging, fitGivenCounts, mergeGivenBins } from "./given-bins.ts";
import { solveAdaptively, solveBins, type TemplateFit } from "./template-bins.ts";

/** A judgement. Each fit takes only as many of these bins as its templates support. */
const MAX_AUTO_BINS = 256;
/**
 * A judgement, which bounds the size of the tree; the coverage that it gives is checked by
 * `bench/calibration/grid.ts`.
 */
const TRAINING_EVENTS_PER_BIN = 48;

/** How a fitter solves bins that are settled. Those for events are settled with `bin`. */
interface Method {
  readonly bin: BinCost;
  /** For a cost that allows for template noise, and so is not biased by sparse templates. */
  readonly solveWithNoise?: (histograms: Histograms) => TemplateFit;
}

/** Twice the inverse Hessian within the simplex. */
function computeHessianCovariance({ cost, model: { fractions } }: TemplateFit): Matrix | undefined {
  const { inverse, isSingular } = invertOnDomain(cost(fractions, 2).hessian!, createSimplexDomain(fractions.length));
  return isSingular ? undefined : combineMatrices([inverse], [2]);
}

/** The cost with the covariance that it implies: the mixture's, and the templates' too if it models their noise. */
function describeLikelihood(
  { cost, influences, templateTotals }: TemplateFit,
  { expected, training }: CovarianceComponents,
): Likelihood {
  if (!templateTotals) return { cost, covariance: expected };
  const totals = influences.map((row) => influences.map((column) => templateTotals[row.members[0]][column.members[0]]));
  return { cost, covariance: combineMatrices([expected, training, totals], [1, 1, 1]) };
}

function buildFit(
  { solveWithNoise }: Method,
  fit: TemplateFit,
  components: CovarianceComponents,
  context: FitContext,
): FitWithUncertainty {
  const { model, influences } = fit;
  // The curvature describes a free minimum of plain counts.
  const isPlain =
    !components.measured &&
    !model.fixed &&
    !model.fractions.includes(0) &&
    influences.length === model.fractions.length;
  const own = isPlain && (solveWithNoise ? { total: fit.total } : { reported: computeHessianCovariance(fit) });
  return {
    ...computeUncertainty(model, influences, { ...components, ...own }, context),
    details: { minimum: fit.minimum },
  };
}

/** Takes off the bias that noise in the templates causes, where that keeps every fraction inside its interval. */
function subtractBias(result: FitWithUncertainty, { model, influences }: TemplateFit): FitWithUncertainty {
  if (!model.scoreBias || influences.length < model.fractions.length) return result;
  const fractions = [...model.fractions];
  for (const influence of influences) fractions[influence.members[0]] -= computeBias(influence, model.scoreBias);
  const isInside = result.intervals.every(
    ([low, high], k) => low === high || (model.fractions[k] > 0 && fractions[k] > low && fractions[k] < high),
  );
  return isInside ? { ...result, fractions: applyFixedFractions(fractions, model.fixed) } : result;
}

function addGroupedBias(fit: TemplateFit, { partition, related }: BinnedState): TemplateFit {
  if (!related) return fit;
  const scoreBias = computeGroupedScoreBias(fit.histograms, fit.model.fractions, related, partition, fit.targets);
  return { ...fit, model: { ...fit.model, scoreBias } };
}

interface TemplateState extends BinnedState {
  /** Of a variation with automatic bins: the nominal sample in them, which decides how many a fit takes. */
  readonly nominal?: Templates;
}

/** With nuisance parameters, each cell of a fit rests on about this many training events. A judgement. */
const TRAINING_EVENTS_PER_CELL = 200;
const MAX_PROFILED_CELLS = 96;

function buildProfiledPartition(training: ProjectedTraining, { bins }: BinOptions): Partition {
  if (bins !== "auto") return buildPartition(training, bins);
  const cellCount = Math.min(MAX_PROFILED_CELLS, getNominalSample(training).size / TRAINING_EVENTS_PER_CELL);
  return buildTree(
    training,
    Math.max(2 * training.classes.length, Math.floor(cellCount / countSplits(training.nuisances!.directions))),
  );
}

function createTemplateFitter(method: Method): Fitter<BinOptions, object> {
  const { bin, solveWithNoise } = method;
  const fitter = collapseDuplicateEvents<BinOptions, TemplateState>({
    ownErrors: true,
    prepare(training, { bins }): TemplateState {
      const afforded = Math.min(MAX_AUTO_BINS, Math.floor(getNominalSample(training).size / TRAINING_EVENTS_PER_BIN));
      const maxBinCount = Math.max(afforded, 3 * training.classes.length);
      const partition = bins === "auto" ? buildTree(training, maxBinCount) : buildPartition(training, bins);
      const surveyed =
        bins === "auto" ? coarsenPartition(partition, getCoarseBinCount(training.classes.length)) : partition;
      const nominal = bins === "auto" && training.nominal;
      return {
        ...prepareBins(training, partition, surveyed),
        ...(nominal && { nominal: fillTemplates(partition, nominal, getClusteredEvents(nominal)) }),
      };
    },

    fit(state, mixture, { bins }, context): Fit {
      const classes = state.templates.shapes.length;
      const auto = bins === "auto";
      // A small mixture gains nothing from the finest bins.
      const getMaxBinCount = (events: number): number =>
        auto ? Math.max(3 * getCoarseBinCount(classes), events / 4) : Infinity;
      const partition = coarsenPartition(state.partition, getMaxBinCount(mixture.size));
      const filledMixture = fillMixture(partition, mixture, classes, true);
      const count = Math.min(partition.parents.length, Math.floor(getMaxBinCount(filledMixture.rows)));
      const buildFineHistograms = (templates: Templates): Histograms => ({
        ...mergeToFirstBins(templates, filledMixture.averaged, count),
        fixed: context.fixed,
      });
      const fine = buildFineHistograms(state.templates);
      const merged = auto ? undefined : mergeGivenBins(bin, fine);
      const settled = merged
        ? { ...solveBins(bin, merged.histograms), targets: merged.targets }
        : solveAdaptively(bin, fine, state.nominal && buildFineHistograms(state.nominal));
      // The curvature knows nothing of groups in the training sample.
      const fit = solveWithNoise
        ? {
            ...solveWithNoise(settled.histograms),
            targets: settled.targets,
            ...(state.related && { total: undefined }),
          }
        : addGroupedBias(settled, { ...state, partition });
      const components = computeEventCovariances(fit, { ...state, partition }, fit.targets, mixture, filledMixture);
      const plain = buildFit(method, fit, components, context);
      const result = merged
        ? { ...plain, warnings: [...describeMerging(fine, merged), ...plain.warnings] }
        : subtractBias(plain, fit);
      return addGoodnessOfFit(
        result,
        fillCoarseHistograms(state.survey, mixture, context.fixed, filledMixture),
        fit.histograms,
      );
    },

    fitCounts: (counts, _options, context) =>
      fitGivenCounts(counts, context.fixed, bin, (histograms) => {
        const fit = solveWithNoise?.(histograms) ?? solveBins(bin, histograms);
        const components = computeCountCovariances(fit, counts.dataSumw2 !== undefined);
        const likelihood = bin === deviance ? describeLikelihood(fit, components) : undefined;
        return buildFit(method, fit, { ...components, likelihood }, context);
      }),
  });
  return addProfiling(fitter, buildProfiledPartition);
}

/**
 * The binned Poisson likelihood, 2 Σ_b (μ_b − n_b + n_b ln(n_b / μ_b)) with μ_b = N Σ α_k P_kb (Garrido et al.,
 * Comput. Phys. Commun. 104 (1997) 37, eq. 3.5).
 */
export const poisson = createTemplateFitter({ bin: deviance });
/** Pearson's χ², Σ_b (n_b − μ_b)² / μ_b (Garrido et al., eq. 3.8). */
export const chi2 = createTemplateFitter({ bin: pearson });
/**
 * The Poisson likelihood with each template bin as a further Poisson measurement (Barlow and Beeston, Comput. Phys.
 * Commun. 77 (1993) 219).
 */
export const barlowBeeston = createTemplateFitter({ bin: deviance, solveWithNoise: solveBarlowBeeston });
