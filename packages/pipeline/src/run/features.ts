import { createNamedValuesSchema, InputError, type Provenance, quote, z } from "@mixfit/core";
import { getProjectorColumns, getSlotChoice, loadFitter, validate, VERSION } from "@mixfit/core/host";
import { createUniformFractions } from "@mixfit/numeric";
import { resolveInferenceOptions } from "../config/inference-options.ts";
import type { PipelineInput } from "../config/schema.ts";
import type { RunSettings } from "../config/settings.ts";
import { resolveClassFractions } from "../input/closure.ts";
import { createSliceOptions } from "../nuisance/context.ts";
import { type RankedFeature, rankFeatures, type Subset } from "./rank-features.ts";
import { type Loaded, runWithTraining } from "./run.ts";

const forecastSchema = z.strictObject({
  events: z.int().positive().default(10_000),
  fractions: createNamedValuesSchema(z.number().nonnegative()).optional(),
});

/** The mixture to forecast for: its size, and its fractions by class (equal by default). */
export type ForecastInput = z.input<typeof forecastSchema>;

export interface FeatureReport {
  readonly format: 1;
  readonly classes: readonly string[];
  readonly estimator: string;
  readonly events: number;
  readonly fractions: readonly number[];
  /** The most useful first. */
  readonly ranking: readonly RankedFeature[];
  /** The best subset found of each size, from one feature to all. */
  readonly subsets: readonly Subset[];
  readonly provenance: Provenance;
}

/** Ranks a pipeline's features by the errors that they give, and forecasts those errors. It reads no mixture. */
export function features(input: PipelineInput, mixture: ForecastInput, settings: RunSettings): Promise<FeatureReport> {
  const forecast = validate(forecastSchema, mixture, ["forecast"]);
  const work = (loaded: Loaded): Promise<FeatureReport> => createFeatureReport(loaded, forecast);
  return runWithTraining(input, settings, work, { isMixtureOptional: true, willTrain: true });
}

async function createFeatureReport(
  { pipeline, training: { nominal, nuisances, summary }, environment: { registry, context } }: Loaded,
  { events, fractions: givenFractions }: z.output<typeof forecastSchema>,
): Promise<FeatureReport> {
  const { classes, inputs } = summary;
  const [usable] = pipeline.estimators.flatMap(([name, choice]) => {
    const projector = getSlotChoice(registry, choice, "projector");
    const fitter = getSlotChoice(registry, choice, "fitter");
    return projector && fitter && !getProjectorColumns(registry, projector) ? [{ name, projector, fitter }] : [];
  });
  const requirement = "Ranking needs an estimator with a fitter, and a projector that learns from the features.";
  if (!usable) throw new InputError(requirement, ["estimators"]);

  if (nuisances.length > 0 && !(await loadFitter(registry, usable.fitter)).profilesNuisances) {
    throw new InputError(
      `The fitter ${quote(usable.fitter.use)} cannot profile nuisance parameters. For a forecast, list first an estimator with the default fitter.`,
      ["estimators", usable.name],
    );
  }
  const parameters = { parameters: nuisances.map(({ parameter }) => parameter), yields: [], sliceProportions: [] };
  const fitOptions = createSliceOptions(resolveInferenceOptions(pipeline, classes), parameters, 0);
  const fractions = givenFractions
    ? resolveClassFractions(givenFractions, classes, ["forecast", "fractions"])
    : createUniformFractions(classes.length, undefined);
  const plan = {
    sample: nominal.sample,
    nuisances,
    projector: usable.projector,
    fitter: usable.fitter,
    fitOptions,
    target: { events, fractions },
  };
  const ranked = await rankFeatures(usable.projector.features ?? summary.features.used, plan, registry, context);
  const recorded = { pipeline: summary.pipeline, inputs, features: summary.features };
  const provenance = { version: VERSION, seed: pipeline.seed, ...recorded };
  return { format: 1, classes, estimator: usable.name, events, fractions, ...ranked, provenance };
}
