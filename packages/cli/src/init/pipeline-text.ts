import type { CheckReport } from "@mixfit/pipeline";
import { stringify } from "yaml";

/** Longer lists of names are truncated. */
const MAX_LISTED_NAMES = 30;

/** A value on one line. Names that YAML would misread, or that hold line breaks, get JSON's quotes. */
function formatInline(value: string | readonly string[]): string {
  if (typeof value !== "string") return `[${value.map(formatInline).join(", ")}]`;
  return /^[\p{L}\d_./-]+$/u.test(value) ? stringify(value).trim() : JSON.stringify(value);
}

const HEADER = `# Run this with: mixfit run pipeline.yaml
# \`mixfit schema\` prints a JSON Schema, with which an editor completes these keys.
`;

const FOOTER = `
estimators: # each under a name of your choice; \`mixfit list\` shows every component and option
  best: nn-projection
  # linear: { projector: logistic, fitter: poisson }

level: 0.6827 # the confidence level of the intervals
seed: 1 # the same seed gives the same numbers
`;

export const TOY_PIPELINE = `${HEADER}
training: # labelled events: toys for now
  generate:
    use: gaussians
    events: 30000
    classes: &classes { a: { mean: [0, 0] }, b: { mean: [2, 0] }, c: { mean: [1, 2] } }
  # For your own, replace each "generate" with keys like these:
  # file: simulation.csv
  # label: class # the column that holds each event's class

mixture: # the events whose fractions you want
  generate: { use: gaussians, events: 10000, classes: *classes, fractions: [0.5, 0.2, 0.3] }
  # file: observed.csv
${FOOTER}`;

export interface InputSummary {
  readonly training: string;
  readonly mixture?: string;
  readonly label: string;
  /** A column that, by its name, holds event weights. */
  readonly weight?: string;
  readonly report: CheckReport;
}

export const HOLDOUT = 0.3;

/** The commented YAML of a starter pipeline for the inspected files. */
export function formatPipeline({ training, mixture, label, weight, report }: InputSummary): string {
  const { classes, features } = report;
  const [first, second] = classes.map(formatInline);
  const mixtureKeys =
    mixture === undefined
      ? `mixture: # a closure test, whose true fractions are known. For a real mixture, replace these keys with "file".
  holdout: ${HOLDOUT} # the fraction of the training sample that is held out to draw it from
  # fractions: { ${first}: 0.7, ${second}: 0.3 } # by default, those of the training sample`
      : `mixture: # the events whose fractions you want
  file: ${formatInline(mixture)}
  # by: run # one result for each value of this column`;
  return `${HEADER}
training: # labelled events
  file: ${formatInline(training)}
  label: ${formatInline(label)} # the classes: ${classes.slice(0, MAX_LISTED_NAMES).map(formatInline).join(", ")}${classes.length > MAX_LISTED_NAMES ? ", …" : ""}
  # weight: ${formatInline(weight ?? "w")} # the column of event weights
  # group: shower # events with one value of this column are related, and count as one

${mixtureKeys}

# The features are the columns that the samples share, less names, ids and those named above. To choose your own:
# features: ${formatInline(features.used.slice(0, MAX_LISTED_NAMES))}${features.used.length > MAX_LISTED_NAMES ? ` # the first ${MAX_LISTED_NAMES} of ${features.used.length}` : ""}
${FOOTER}`;
}
