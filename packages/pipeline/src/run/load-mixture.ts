import {
  type Context,
  formatCount,
  InputError,
  isInputError,
  type Notice,
  quote,
  type Registry,
  type Sample,
} from "@mixfit/core";
import { isSurelyFinite, type Spool } from "@mixfit/core/host";
import type { Origin } from "../config/resolve.ts";
import type { Environment } from "../config/settings.ts";
import { resolveClassFractions } from "../input/closure.ts";
import { countSketchRepeats } from "../input/duplicates/legacy-sketch.ts";
import { countRepeats } from "../input/duplicates/sample-overlap.ts";
import { type MixtureEvents, readMixtures } from "../input/events/mixtures.ts";
import type { EventRequest } from "../input/events/read-events.ts";
import { compileSelector, hasSelection } from "../input/events/selection.ts";
import { checkUnseenCategories } from "../input/features/unseen-categories.ts";
import { alignColumnNames, type Layout, normaliseName } from "../input/tables/columns.ts";
import { type Input, openInputs } from "../input/tables/open.ts";
import type { TrainingSummary } from "../input/training-summary.ts";

export interface LoadedMixtures extends MixtureEvents {
  /** About the input, and so for every result. */
  readonly warnings: readonly Notice[];
}

/** Opens a mixture's tables. Those without a header get the column names of the training `layout`. */
export async function openMixture(origin: Origin, layout: Layout, environment: Environment): Promise<Input[]> {
  const openAligned = async (keys: Origin["keys"]): Promise<Input[]> =>
    (await openInputs({ ...origin, keys }, environment)).map((input) => alignColumnNames(input, layout));
  // Without its label, a header such as "label,0,1,2" looks like data. The training file shows that it is not.
  const hasNumericNames =
    !layout.headerless && layout.names.every((name, index) => index === layout.label || /^\d+$/.test(name));
  return openAligned(origin.keys).catch((error: unknown) => {
    if (!isInputError(error) || !hasNumericNames || "header" in origin.keys) throw error;
    return openAligned({ ...origin.keys, header: true }).catch(() => Promise.reject(error));
  });
}

/** The columns and the selection with which a mixture is read. */
export async function createMixtureRequest(
  summary: Pick<TrainingSummary, "columns" | "preprocessing">,
  registry: Registry,
): Promise<EventRequest> {
  const selector = await compileSelector({ ...summary.preprocessing, correctForCuts: false }, registry);
  return { columns: summary.columns, selector };
}

/** Where a mixture's events go. */
export interface MixtureStorage {
  readonly spool: Spool;
  /** For per-event output. */
  readonly keepsRoutes?: boolean;
}

export async function readMixtureInputs(
  inputs: readonly Input[],
  summary: Pick<TrainingSummary, "columns" | "preprocessing">,
  { spool, keepsRoutes }: MixtureStorage,
  { context, registry }: Environment,
): Promise<MixtureEvents> {
  const request = await createMixtureRequest(summary, registry);
  return readMixtures(inputs, request, spool, context.stage("Reading the mixture"), keepsRoutes);
}

/** Reads the mixtures and checks them. */
export async function loadMixtures(
  inputs: readonly Input[],
  summary: TrainingSummary,
  storage: MixtureStorage,
  environment: Environment,
): Promise<LoadedMixtures> {
  return checkMixtures(
    await readMixtureInputs(inputs, summary, storage, environment),
    inputs,
    summary,
    environment.context,
  );
}

/** Throws if the mixtures repeat training events, or if a feature is missing throughout. */
export function checkMixtures(
  read: MixtureEvents,
  inputs: readonly Input[],
  summary: TrainingSummary,
  context: Context,
): LoadedMixtures {
  const { columns, preprocessing, classes } = summary;
  const missing = new Float64Array(columns.length);
  const chunks = read.mixtures
    .values()
    .flatMap(({ events }) => events)
    .map((chunk) => countMissing(chunk, missing));
  const repeats = summary.overlapReference
    ? countRepeats(summary.overlapReference, chunks, read.counts!.kept, context.random("overlap", "mixture"))
    : countSketchRepeats(summary.sketch!, chunks);
  if (repeats) {
    throw new InputError(
      `The mixture repeats ${repeats.isExact ? "" : "about "}${formatCount(repeats.count, "training event")}, exactly or up to ` +
        "rounding. That is far more than chance would give, so its errors would be too small. " +
        'Use separate events; for a closure test, write "mixture: { holdout: 0.3 }".',
      ["mixture"],
    );
  }

  const { truth } = inputs[0].table;
  const { by, weight } = inputs[0].origin.keys;
  const isTruthKnown =
    truth &&
    by === undefined &&
    weight === undefined &&
    !hasSelection(preprocessing) &&
    Object.keys(truth).every((name) => classes.includes(name));
  return {
    ...read,
    mixtures: isTruthKnown
      ? [{ ...read.mixtures[0], truth: resolveClassFractions(truth, classes, ["mixture"]) }]
      : read.mixtures,
    warnings: [
      ...checkByColumn(by, summary),
      ...checkSliceVariable(read.counts!.unplaced, summary),
      ...checkMissingValues(missing, read.counts!.kept, summary),
      ...checkUnseenCategories(read.mixtures, columns),
    ],
  };
}

function countMissing(chunk: Sample, counts: Float64Array): Sample {
  for (const [index, values] of chunk.columns.entries()) {
    if (isSurelyFinite(values)) continue;
    for (let row = 0; row < values.length; row++) if (Number.isNaN(values[row])) counts[index]++;
  }
  return chunk;
}

function checkByColumn(by: string | undefined, { availableColumns }: TrainingSummary): Notice[] {
  if (by === undefined || !availableColumns.some((name) => normaliseName(name) === normaliseName(by))) return [];
  const message =
    `The training sample has the column ${quote(by)} too, but "by" splits only the mixture, and fits each subset with ` +
    'templates from all the training events. If the classes change with that column, use "slices".';
  return [{ code: "by-in-training", message }];
}

function checkSliceVariable(events: number, { preprocessing }: TrainingSummary): Notice[] {
  if (events === 0) return [];
  const name = preprocessing.slices!.by;
  const message =
    `${quote(name)} is missing for ${formatCount(events, "mixture event")}, which no slice can hold, so the fractions are of the events ` +
    `that have it. To give them a slice, derive a column such as "missing(${name}) ? -1 : ${name}".`;
  return [{ code: "unplaced-events", message }];
}

/**
 * Warns of a column whose missing count exceeds 5 + n (0.01 + 2 m), for n mixture events and the training fraction m.
 * The threshold is a judgement, and changes no number.
 */
function checkMissingValues(
  counts: Float64Array,
  events: number,
  { columns, missingProportions }: TrainingSummary,
): Notice[] {
  return columns.flatMap(({ name }, index) => {
    if (counts[index] <= 5 + events * (0.01 + 2 * missingProportions[index])) return [];
    if (counts[index] === events) {
      throw new InputError(
        `The column ${quote(name)} is empty throughout the mixture, but not in training. Keep it out with "exclude".`,
        ["mixture"],
      );
    }
    const message =
      `The column ${quote(name)} is missing in ${counts[index].toLocaleString("en")} of the mixture's ${formatCount(events, "event")}, ` +
      'far more often than in training, so the templates do not describe those events. Keep it out with "exclude".';
    return [{ code: "missing-values", message }];
  });
}
