import { InputError, type Provenance, type ResultDocument, type SelectionReport } from "@mixfit/core";
import { Spool } from "@mixfit/core/host";
import { type Pipeline, resolvePipeline } from "../config/resolve.ts";
import type { PipelineInput } from "../config/schema.ts";
import { createEnvironment, type Environment, resolveBaseDirectory, type RunSettings } from "../config/settings.ts";
import type { Model } from "../model/model.ts";
import { applyBlindly, applyModel, type ApplySettings } from "./apply.ts";
import { type LoadedMixtures, checkMixtures } from "./load-mixture.ts";
import { type LoadedTraining, type LoadOptions, loadTraining } from "./load-training.ts";
import { type Partition, partitionTraining } from "./partition.ts";
import { trainModel } from "./train.ts";
import { varyClosure } from "./vary-closure.ts";

export interface Loaded {
  readonly pipeline: Pipeline;
  readonly training: LoadedTraining;
  readonly environment: Environment;
}

/** Resolves a pipeline, loads its training sample, and calls `work`. The threads stop when `work` settles. */
export async function runWithTraining<Value>(
  input: PipelineInput,
  settings: RunSettings,
  work: (loaded: Loaded) => Promise<Value>,
  options: LoadOptions = {},
): Promise<Value> {
  const pipeline = await resolvePipeline(input, settings.registry, resolveBaseDirectory(settings));
  await using environment = createEnvironment(settings, pipeline.seed, pipeline.registry);
  return await work({ pipeline, training: await loadTraining(pipeline, environment, options), environment });
}

async function loadPipelineMixtures(
  { pipeline, training, environment }: Loaded,
  partition: Partition,
): Promise<LoadedMixtures> {
  if (partition.closure)
    return {
      mixtures: await varyClosure(pipeline, training, partition, environment.context),
      records: [],
      warnings: [],
    };
  if (training.mixtureEvents)
    return checkMixtures(await training.mixtureEvents, training.mixtureInputs, training.summary, environment.context);
  throw new InputError('This key is missing. Add it, with a "file", or with a "holdout" for a closure test.', [
    "mixture",
  ]);
}

/** The main job: `train`, then `apply`. The mixture is read first, so that bad input is reported before training. */
export async function run(input: PipelineInput, settings: ApplySettings): Promise<ResultDocument> {
  using spool = new Spool();
  return await runWithTraining(
    input,
    settings,
    async (loaded) => {
      const { pipeline, training, environment } = loaded;
      const partition = partitionTraining(pipeline, training, environment.context);
      if (pipeline.hypothesisTest && !pipeline.mixture && !partition.closure && !settings.onEvents)
        return await applyBlindly(await trainModel(pipeline, training, partition, environment), environment);
      const mixtures = await loadPipelineMixtures(loaded, partition);
      const model = await trainModel(pipeline, training, partition, environment);
      return await applyModel(model, mixtures, environment, settings.onEvents);
    },
    { willTrain: true, mixtureStorage: { spool, keepsRoutes: settings.onEvents !== undefined } },
  );
}

/** Trains a pipeline's estimators. Its mixture, if it exists, only helps to choose the default features. */
export function train(input: PipelineInput, settings: RunSettings): Promise<Model> {
  // Whoever applies the model may ask for plots.
  return runWithTraining(
    input,
    { ...settings, plots: true },
    ({ pipeline, training, environment }) =>
      trainModel(pipeline, training, partitionTraining(pipeline, training, environment.context), environment),
    { isMixtureOptional: true, willTrain: true },
  );
}

export interface CheckReport extends Required<Pick<Provenance, "pipeline" | "inputs" | "features">> {
  readonly classes: readonly string[];
  /** How many mixtures there are, with `by` and slices. */
  readonly mixtures: number;
  readonly selection?: SelectionReport;
}

/** Checks a pipeline and reads all its input, as `run` does, but trains nothing. */
export async function check(input: PipelineInput, settings: RunSettings): Promise<CheckReport> {
  using spool = new Spool();
  return await runWithTraining(
    input,
    settings,
    async (loaded) => {
      const { classes, features, pipeline, inputs, selection } = loaded.training.summary;
      const partition = partitionTraining(loaded.pipeline, loaded.training, loaded.environment.context);
      // A pipeline that is only to be trained has no mixture.
      const isForTraining = !loaded.pipeline.mixture && !partition.closure;
      const read = isForTraining ? undefined : await loadPipelineMixtures(loaded, partition);
      return {
        classes,
        mixtures: read?.mixtures.length ?? 0,
        features,
        ...(selection && { selection: { training: selection, mixture: read?.counts } }),
        pipeline,
        inputs: [...inputs, ...(read?.records ?? [])],
      };
    },
    { mixtureStorage: { spool } },
  );
}
