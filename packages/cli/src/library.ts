import { resolve } from "node:path";
import * as runner from "@mixfit/pipeline";
import { loadPlugins } from "@mixfit/core/host";
import type {
  CheckReport,
  Columns,
  FeatureReport,
  ForecastInput,
  MixtureInput,
  Model,
  ComponentDescription,
  PipelineInput,
} from "@mixfit/pipeline";
import type { Plugin, ResultDocument } from "@mixfit/core";
import { registry } from "./registry.ts";

/** How to run. The registry defaults to the built-in plugins. */
export type Settings = Partial<runner.ApplySettings>;

export const addDefaultRegistry = (settings: Settings): runner.ApplySettings => ({
  ...settings,
  registry: settings.registry ?? registry,
});

/** Trains a pipeline's estimators and estimates its mixture. `pipeline` has the keys of a pipeline file, and `data` for events in memory. */
export function run(pipeline: PipelineInput, settings: Settings = {}): Promise<ResultDocument> {
  return runner.run(pipeline, addDefaultRegistry(settings));
}

/** The keys of a pipeline, with those that name columns of the two tables at the top level. */
export interface EstimateOptions extends Omit<PipelineInput, "training" | "mixture"> {
  readonly label: string;
  /** Columns of the training sample. */
  readonly weight?: string;
  readonly group?: string;
  /** A column of the mixture. */
  readonly by?: string;
}

/** The pipeline for two tables, each a path or an array for each column. */
export function createPipeline(
  training: string | Columns,
  mixture: string | Columns,
  options: EstimateOptions,
): PipelineInput {
  const { label, weight, group, by, ...rest } = options;
  const createOrigin = (events: string | Columns): { file: string } | { data: Columns } =>
    typeof events === "string" ? { file: events } : { data: events };
  return {
    ...rest,
    training: { ...createOrigin(training), label, weight, group },
    mixture: { ...createOrigin(mixture), by },
  };
}

/** `run` for two tables, with no pipeline to write. */
export function estimate(
  training: string | Columns,
  mixture: string | Columns,
  options: EstimateOptions,
  settings: Settings = {},
): Promise<ResultDocument> {
  return run(createPipeline(training, mixture, options), settings);
}

/** Trains a pipeline's estimators, for `apply`. */
export function train(pipeline: PipelineInput, settings: Settings = {}): Promise<Model> {
  return runner.train(pipeline, addDefaultRegistry(settings));
}

/** Estimates a mixture with a trained model, and returns the same numbers as `run`. */
export function apply(model: Model, mixture: MixtureInput, settings: Settings = {}): Promise<ResultDocument> {
  return runner.apply(model, mixture, addDefaultRegistry(settings));
}

/** Ranks a pipeline's features by the errors that they give, and forecasts those errors for a mixture. */
export function features(
  pipeline: PipelineInput,
  mixture: ForecastInput = {},
  settings: Settings = {},
): Promise<FeatureReport> {
  return runner.features(pipeline, mixture, addDefaultRegistry(settings));
}

/** Checks a pipeline and reads all its input, but trains nothing. */
export function check(pipeline: PipelineInput, settings: Settings = {}): Promise<CheckReport> {
  return runner.check(pipeline, addDefaultRegistry(settings));
}

/** Describes every component and its options, including those of `plugins`. */
export async function list(
  plugins: readonly (string | Plugin)[] = [],
  settings: Settings = {},
): Promise<ComponentDescription[]> {
  return runner.describeComponents(
    await loadPlugins(addDefaultRegistry(settings).registry, plugins, resolve(settings.folder ?? ".")),
  );
}
