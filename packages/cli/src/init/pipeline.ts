import { lstatSync, writeFileSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { check, type CheckReport, type RunSettings } from "@mixfit/pipeline";
import { formatCount, InputError, isInputError, formatList, quote } from "@mixfit/core";
import { prepareOutput } from "../files/output.ts";
import { findLabel } from "./label.ts";
import { HOLDOUT, formatPipeline, TOY_PIPELINE, type InputSummary } from "./pipeline-text.ts";

const WEIGHT_NAME = /^(w|wt|wgt)$|weights?$/i;

const quoteForShell = (word: string): string =>
  /^[\p{L}\d_./-]+$/u.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;

export interface InitOptions {
  readonly training?: string;
  readonly mixture?: string;
  readonly label?: string;
}

/** Writes pipeline.yaml in `directory`, after checking it against the files, if any. Returns the lines to print. */
export async function initPipeline(options: InitOptions, directory: string, settings: RunSettings): Promise<string[]> {
  const file = join(directory, "pipeline.yaml");
  if (lstatSync(file, { throwIfNoEntry: false }))
    throw new InputError(`${file} already exists. Move it, or give another directory with --out.`);
  const { training, label } = options;
  if (training === undefined && label !== undefined) throw new InputError("--label needs a training file.");

  const summary =
    training === undefined ? undefined : await inspectInputs({ ...options, training }, directory, settings);
  prepareOutput(file);
  writeFileSync(file, summary ? formatPipeline(summary) : TOY_PIPELINE, { flag: "wx" });
  return [
    `Wrote ${file}${summary ? "" : ", with toy events"}.`,
    ...(summary ? describeInputs(summary) : []),
    `Next: mixfit run ${quoteForShell(file)}`,
  ];
}

async function inspectInputs(
  { training, mixture, label: givenLabel }: InitOptions & { training: string },
  directory: string,
  settings: RunSettings,
): Promise<InputSummary> {
  const keys = mixture === undefined ? { holdout: HOLDOUT } : { file: mixture };
  const checkLabel = (label: string): Promise<CheckReport> =>
    check({ training: { file: training, label }, mixture: keys }, settings);
  const toRelativePath = (file: string): string => (isAbsolute(file) ? file : relative(directory, file));
  try {
    const { label, report } =
      givenLabel === undefined
        ? await findLabel(mixture === undefined ? [training] : [training, mixture], checkLabel, settings)
        : { label: givenLabel, report: await checkLabel(givenLabel) };
    const columns = [...report.features.used, ...report.features.leftOut.map(({ column }) => column)];
    const weight = columns.find((name) => name !== label && WEIGHT_NAME.test(name));
    return { training: toRelativePath(training), mixture: mixture && toRelativePath(mixture), label, weight, report };
  } catch (error) {
    // There is no pipeline yet for a key to point into.
    throw isInputError(error) ? new InputError(error.reason) : error;
  }
}

function describeInputs({ label, weight, mixture, report: { classes, features } }: InputSummary): string[] {
  return [
    `  The label is ${quote(label)}, with the classes ${formatList(classes)}.`,
    `  ${formatCount(features.used.length, "feature")}: ${formatList(features.used)}.`,
    ...(mixture === undefined ? ["  With no mixture, it is a closure test on part of the training sample."] : []),
    ...(weight === undefined ? [] : [`  If ${quote(weight)} holds event weights, uncomment the key "weight".`]),
  ];
}
