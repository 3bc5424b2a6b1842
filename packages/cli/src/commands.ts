import { formatSuggestion, InputError } from "@mixfit/core";
import { loadPlugins } from "@mixfit/core/host";
import {
  type CheckReport,
  type ForecastInput,
  getMixtureKeys,
  type MixtureInput,
  type Model,
  type PipelineInput,
  rejectOverwrite,
} from "@mixfit/pipeline";
import { escapeControlCharacters, formatComponents, formatFeatures, formatInputs } from "@mixfit/report";
import type { StudyCheckReport } from "@mixfit/study";
import { loadModel, stageModel } from "./files/model.ts";
import { formatJson, prepareOutput } from "./files/output.ts";
import { runWithOverrides } from "./files/overrides.ts";
import { isStudy, withPipelineFile } from "./files/pipeline.ts";
import { toTree } from "./files/tree.ts";
import { registry } from "./registry.ts";
import { formatStudyCheck } from "./study-commands.ts";
import { checkStudy } from "./study.ts";
import { EXIT, type Flags, runAndWriteResults, runWithProgress, writeDocument } from "./terminal/run-command.ts";
import { writeOutputs } from "./terminal/signals.ts";
import * as library from "./library.ts";

export { handleFit } from "./fit-command.ts";
export { handleStudy, handleWorker } from "./study-commands.ts";
export { printError } from "./terminal/run-command.ts";

type Work<Value> = (settings: library.Settings) => Promise<Value>;

/** A library call on a pipeline file, with the command line's overrides. */
function bindPipelineFile<Value>(
  file: string,
  flags: Flags,
  call: (pipeline: PipelineInput, settings: library.Settings) => Promise<Value>,
): Work<Value> {
  return (settings) => {
    rejectOverwrite(file, settings.outputs);
    return withPipelineFile(
      file,
      (pipeline, location) => {
        if (isStudy(pipeline)) throw new InputError(`${file} is a study, not a pipeline. Run it with "mixfit study".`);
        return call(pipeline, { ...settings, ...location });
      },
      flags.set,
    );
  };
}

function printInputs(title: string, summary: CheckReport, { json }: Flags): void {
  process.stdout.write(json ? formatJson(summary) : formatInputs(title, summary));
}

export const handleRun = (file: string, flags: Flags): Promise<void> =>
  runAndWriteResults(flags, bindPipelineFile(file, flags, library.run));

export function handleEstimate(
  training: string,
  mixture: string,
  options: library.EstimateOptions,
  flags: Flags,
): Promise<void> {
  const tree = toTree(library.createPipeline(training, mixture, { ...options, plugins: flags.plugin?.slice() }));
  return runAndWriteResults(flags, (settings) =>
    runWithOverrides(tree, flags.set, (pipeline: PipelineInput) => library.run(pipeline, settings)),
  );
}

export async function handleTrain(file: string, modelFile: string, flags: Flags): Promise<void> {
  prepareOutput(modelFile);
  const model = await runWithProgress(flags, (settings) =>
    bindPipelineFile(file, flags, library.train)({ ...settings, outputs: [modelFile] }),
  );
  await writeOutputs((outputs) => stageModel(model, modelFile, outputs));
  const { classes, features, inputs, pipeline, selection } = model;
  const summary = { classes, features, inputs, pipeline, mixtures: 0, selection: selection && { training: selection } };
  printInputs(`Wrote the model ${modelFile}.`, summary, flags);
  for (const { name, trainedStates } of model.slices.flat()) {
    for (const { error } of trainedStates.filter((version) => version.error)) {
      process.stderr.write(`error: ${escapeControlCharacters(`${name}: ${error!.message}`)}\n`);
      process.exitCode = EXIT.failed;
    }
  }
}

export function handleApply(modelFile: string, file: string, flags: Flags): Promise<void> {
  return runAndWriteResults(flags, async (settings) => {
    rejectOverwrite(modelFile, settings.outputs);
    const model = loadModel(modelFile);
    const extended = await loadPlugins(registry, flags.plugin ?? [], process.cwd());
    return runWithOverrides(
      toTree({ ...model.inferenceOptions, mixture: getMixtureKeys(model, file) }),
      flags.set,
      ({ mixture, ...inferenceOptions }: Model["inferenceOptions"] & { mixture: MixtureInput }) =>
        library.apply({ ...model, inferenceOptions }, mixture, { ...settings, registry: extended }),
    );
  });
}

export async function handleFeatures(file: string, forecast: ForecastInput, flags: Flags): Promise<void> {
  const work = bindPipelineFile(file, flags, (pipeline, settings) => library.features(pipeline, forecast, settings));
  await writeOutputs((outputs) => writeDocument(flags, "features.json", formatFeatures, outputs, work));
}

export async function handleCheck(file: string, flags: Flags): Promise<void> {
  const report = await runWithProgress(flags, (settings) =>
    withPipelineFile<CheckReport | StudyCheckReport>(
      file,
      (keys, location) =>
        isStudy(keys)
          ? checkStudy(keys, { ...settings, ...location })
          : library.check(keys, { ...settings, ...location }),
      flags.set,
    ),
  );
  if ("study" in report) process.stdout.write(flags.json ? formatJson(report) : formatStudyCheck(report));
  else printInputs("The pipeline and its input are valid.", report, flags);
}

export async function handleList(name: string | undefined, flags: Flags): Promise<void> {
  const all = await library.list(flags.plugin);
  const components = all.filter(
    (component) => name === undefined || [component.name, component.kind, `${component.kind}s`].includes(name),
  );
  if (name !== undefined && components.length === 0) {
    throw new InputError(
      `No component or kind has that name. ${formatSuggestion(name, [...new Set(all.flatMap((component) => [`${component.kind}s`, component.name]))])}`,
    );
  }
  process.stdout.write(flags.json ? formatJson(components) : formatComponents(components));
}
