import { type Context, type Fit, type FitContext, Registry, type Result, type ResultHeading } from "@mixfit/core";
import { Estimation, type TrainedState } from "@mixfit/core/host";
import { buildResult, completeFromObjective, differentiateFits, propagatePriors } from "@mixfit/inference";
import { combineVariations } from "../analysis/variations/shifts.ts";
import { resolveInferenceOptions } from "../config/inference-options.ts";
import { encodeJsonNumber } from "../config/json-numbers.ts";
import { getAlternativeNames } from "../config/record.ts";
import type { NamedMixture } from "../input/events/mixtures.ts";
import { createSliceHeadings, type SliceHeading } from "../input/events/slices.ts";
import type { Model, TrainedEstimator, TrainedVariant } from "../model/model.ts";
import { correctForVariedCuts, createSliceOptions } from "../nuisance/context.ts";
import { addMixtureScores } from "../nuisance/project.ts";
import { fitSimultaneously, type SliceFit } from "../nuisance/simultaneous.ts";
import type { Plotter } from "./plotter.ts";

/** What of a model it takes to estimate a mixture. */
export type Estimators = Pick<
  Model,
  "classes" | "inferenceOptions" | "features" | "preprocessing" | "slices" | "nuisances" | "pipeline"
>;

const getSliceOptions = (
  { inferenceOptions, classes, nuisances }: Estimators,
  slice: number,
): Omit<FitContext, keyof Context> =>
  createSliceOptions(resolveInferenceOptions(inferenceOptions, classes), nuisances, slice);

/** Whether the slices of a group must be fitted together. */
export const hasSharedParameters = (model: Estimators): boolean =>
  model.slices.length > 1 && getSliceOptions(model, 0).nuisances !== undefined;

function encodeSliceHeading({ slice, sliceRange }: SliceHeading): Pick<ResultHeading, "slice" | "sliceRange"> {
  return sliceRange ? { slice, sliceRange: [encodeJsonNumber(sliceRange[0]), encodeJsonNumber(sliceRange[1])] } : {};
}

function buildHeading(
  model: Estimators,
  { group, slice, events, truth }: NamedMixture,
  estimator: string,
  variation?: string,
): ResultHeading {
  return {
    estimator,
    ...(group !== undefined && { group }),
    ...encodeSliceHeading(createSliceHeadings(model.preprocessing.slices)[slice]),
    ...(variation !== undefined && { variation }),
    ...(variation !== undefined &&
      getAlternativeNames(model.pipeline).has(variation) && { alternative: true as const }),
    events: events.size,
    ...(truth && { truth }),
  };
}

function addTrueParameters(result: Result, { trueParameters }: NamedMixture): Result {
  if (result.error || !result.parameters || !trueParameters) return result;
  return {
    ...result,
    parameters: result.parameters.map((parameter, index) => ({ ...parameter, truth: trueParameters[index] })),
  };
}

/** Gives a function that fits one trained state of an estimator, and that propagates the priors where the fit does not profile. */
export function createFitFunction(
  estimation: Estimation,
  { choice, trainedStates, propagation = [] }: TrainedEstimator,
): (variant: TrainedVariant, context: FitContext) => Promise<Fit> {
  const unprofiled = new Map<TrainedState, Fit>();
  const estimate = async (state: TrainedState, context: FitContext): Promise<Fit> => {
    const fit =
      unprofiled.get(state) ?? completeFromObjective(await estimation.estimate(choice, state, context), context);
    if (!fit.parameters) unprofiled.set(state, fit);
    return fit;
  };
  return async (variant, context) => {
    const fit = await estimate(variant, context);
    if (fit.parameters || !context.nuisances) return fit;
    const varied = await Array.fromAsync(propagation, async (node) => ({
      ...node,
      fit: await estimate(node, context),
    }));
    return propagatePriors(
      fit,
      differentiateFits(await estimate(trainedStates[0], context), varied, context.nuisances),
      context,
    );
  };
}

/** The results of mixtures that share their nuisance parameters, or of a single mixture: for each, by estimator and variation. */
export async function estimateTogether(
  model: Estimators,
  mixtures: readonly NamedMixture[],
  registry: Registry,
  context: Context,
  plotter?: Plotter,
): Promise<Result[][]> {
  using stack = new DisposableStack();
  const estimations = mixtures.map(({ events, slice }) =>
    stack.use(
      new Estimation(
        events,
        model.features.used,
        registry,
        { ...context, ...getSliceOptions(model, slice) },
        addMixtureScores,
      ),
    ),
  );
  const results = mixtures.map((): Result[] => []);
  for (const [estimatorIndex, { trainedStates }] of model.slices[0].entries()) {
    const estimators = mixtures.map(({ slice }) => model.slices[slice][estimatorIndex]);
    const fitFunctions = estimators.map((estimator, index) => createFitFunction(estimations[index], estimator));
    const variants = mixtures.map((): Result[] => []);
    for (const variantIndex of trainedStates.keys()) {
      const fits = mixtures.map((mixture, index): SliceFit => {
        const { total, context: base } = estimations[index];
        const variant = estimators[index].trainedStates[variantIndex];
        const heading = buildHeading(model, mixture, estimators[index].name, variant.variation);
        const fit: SliceFit["fit"] = (prior, isFinal) => {
          const fitContext = base.nuisances ? { ...base, nuisances: { ...base.nuisances, ...prior } } : base;
          const withScans = isFinal && variantIndex === 0 && plotter?.isPlotted(mixture);
          return buildResult(heading, total, fitContext, () => fitFunctions[index](variant, fitContext), { withScans });
        };
        return { heading, fit };
      });
      const prior = estimations[0].context.nuisances!;
      const fitted = fits.length > 1 ? await fitSimultaneously(fits, prior) : [await fits[0].fit(prior, true)];
      for (const [index, result] of fitted.entries()) {
        const { efficiencies } = estimators[index].trainedStates[variantIndex];
        const beforeCuts =
          efficiencies &&
          !result.error &&
          correctForVariedCuts(result, efficiencies, model.nuisances, mixtures[index].slice);
        variants[index].push(addTrueParameters(beforeCuts ? { ...result, beforeCuts } : result, mixtures[index]));
      }
    }
    for (const [index, mixtureResults] of variants.entries()) {
      if (plotter)
        mixtureResults[0] = await plotter.addPlots(
          mixtureResults[0],
          mixtures[index],
          estimators[index],
          estimations[index].context,
        );
      results[index].push(...combineVariations(mixtureResults, model.classes));
    }
  }
  return results;
}
