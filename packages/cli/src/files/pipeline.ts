import { dirname } from "node:path";
import { InputError } from "@mixfit/core";
import type { PipelineInput } from "@mixfit/pipeline";
import type { StudyInput } from "@mixfit/study";
import { runWithOverrides } from "./overrides.ts";
import { readText } from "./text.ts";
import { parseYaml } from "./yaml.ts";

const MAX_MEGABYTES = 1;

const STUDY_KEYS = ["data", "protocol", "repeats", "sweep"];

/** Whether a file's keys are meant as a study, valid or not. */
export const isStudy = (keys: object): keys is StudyInput =>
  STUDY_KEYS.some((key) => key in keys) && !("training" in keys) && !("mixture" in keys);

/**
 * Reads a pipeline file and passes it to `work`, such as `run` or `check`. An `InputError` from `work`
 * gains the line and column of its key. `overrides` have the form of `--set`: `a.b=c`.
 */
export async function withPipelineFile<Value, Input = PipelineInput>(
  file: string,
  work: (pipeline: Input, settings: { folder: string }) => Promise<Value>,
  overrides: readonly string[] = [],
): Promise<Value> {
  const { path, text } = readText(file, MAX_MEGABYTES);
  const { tree, locate } = parseYaml(text, file);
  if (!(tree instanceof Map))
    throw new InputError(
      `${file}:1:1: This is not a pipeline or a study. Expected YAML with keys such as "training" or "data".`,
    );
  return runWithOverrides(tree, overrides, (pipeline: Input) => work(pipeline, { folder: dirname(path) }), locate);
}
