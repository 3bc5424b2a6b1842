import { basename } from "node:path";
import {
  formatCount,
  formatList,
  InputError,
  type InputRecord,
  type KeyPath,
  type LabelledSample,
  quote,
  type Sample,
  sum,
} from "@mixfit/core";
import { copyChunk, Spool } from "@mixfit/core/host";
import { resolveMixtureOrigin } from "../config/resolve.ts";
import { countRepeats } from "../input/duplicates/sample-overlap.ts";
import { compareTextValues, normaliseTextValue } from "../input/events/dictionary-encoder.ts";
import { readMixtures } from "../input/events/mixtures.ts";
import { ProvenanceRecorder } from "../input/events/provenance-recorder.ts";
import { requireColumn } from "../input/tables/columns.ts";
import { openInputs } from "../input/tables/open.ts";
import { createMixtureRequest, loadMixtures } from "./load-mixture.ts";
import type { Loaded } from "./run.ts";

// The inputs that a study tests on, where they are not a split of its training sample.

/** LeQua's format checker allows this. */
const SUM_TOLERANCE = 1e-3;
const MAX_CHECKED_FILES = 20;

/** Throws if `test`, a second labelled sample, repeats training events. `path` is its key. */
export function rejectOverlap(test: LabelledSample, { training, environment }: Loaded, path: KeyPath): void {
  const random = environment.context.random("overlap", "mixture");
  const repeats = countRepeats(training.summary.overlapReference!, [test], test.size, random);
  if (!repeats) return;
  throw new InputError(
    `The test sample repeats ${repeats.isExact ? "" : "about "}${formatCount(repeats.count, "training event")}, exactly or up ` +
      "to rounding, which is far more than chance would give. Use separate events, or remove this key to split one sample.",
    path,
  );
}

/** One file of the pipeline's mixture, in memory. */
export interface SampleFile {
  /** The file's name without its extensions. */
  readonly id: string;
  readonly chunks: readonly Sample[];
  readonly record: InputRecord;
}

const getSampleId = (file: string): string => normaliseTextValue(basename(file).replace(/(\.[a-z]\w*)?(\.gz)?$/i, ""));

/** The id of each file of the pipeline's mixture, in the order of `readSampleFiles`. */
export function listSampleIds({ training }: Loaded): string[] {
  const filesById = Map.groupBy(training.mixtureInputs, ({ name }) => getSampleId(name));
  for (const [id, inputs] of filesById) {
    if (inputs.length === 1) continue;
    const names = formatList(inputs.map(({ name }) => name));
    throw new InputError(`The files ${names} have the same id ${quote(id)}. Rename one.`, ["mixture", "file"]);
  }
  return [...filesById.keys()].toSorted(compareTextValues);
}

/** Reads each file of the pipeline's mixture as a mixture of its own, one at a time, by rising id. */
export async function* readSampleFiles(loaded: Loaded): AsyncGenerator<SampleFile> {
  const { training, environment } = loaded;
  const inputs = new Map(training.mixtureInputs.map((input) => [getSampleId(input.name), input]));
  const { context, registry } = environment;
  {
    // The checks against the training sample are slow, and weak on one small file, so they run once on several.
    using spool = new Spool();
    const fileCount = training.mixtureInputs[0].origin.keys.group === undefined ? MAX_CHECKED_FILES : 1;
    const stride = Math.ceil(inputs.size / fileCount);
    const checked = training.mixtureInputs.filter((_, index) => index % stride === 0);
    await loadMixtures(checked, training.summary, { spool }, environment);
  }
  const request = await createMixtureRequest(training.summary, registry);
  const stage = context.stage("Reading the samples");
  for (const [index, id] of listSampleIds(loaded).entries()) {
    const fileContext = stage.span(index / inputs.size, (index + 1) / inputs.size);
    await fileContext.progress(0);
    using spool = new Spool();
    const { mixtures, records } = await readMixtures([inputs.get(id)!], request, spool, fileContext);
    yield { id, chunks: Array.from(mixtures[0].events, copyChunk), record: records[0] };
  }
}

/**
 * Reads a table with the column `id` and a column for each class, and one row for each of `ids`. The fractions are in
 * the order of `ids`. `path` is the file's key.
 */
export async function readTrueFractions(
  file: string,
  ids: readonly string[],
  { training, environment }: Loaded,
  path: KeyPath,
): Promise<{ fractions: number[][]; record: InputRecord }> {
  const { context } = environment;
  const { classes } = training.summary;
  const [input, ...others] = await openInputs({ ...resolveMixtureOrigin(file), path }, environment);
  if (others.length > 0) throw new InputError(`${quote(file)} matches several files. Name one.`, path);
  const selection = {
    texts: [requireColumn(input, "id", path)],
    numbers: classes.map((name) => requireColumn(input, name, path)),
  };
  const rows = new Map<string, number[]>();
  const expectedIds = new Set(ids);
  for await (const { size, numbers, texts, locate } of input.table.read(selection, context)) {
    for (let row = 0; row < size; row++) {
      const createError = (reason: string): InputError =>
        new InputError(`${input.name}, ${locate(row)}: ${reason}`, path);
      const id = normaliseTextValue(texts[0].values[texts[0].codes[row]]);
      const fractions = numbers.map((column) => column[row]);
      if (rows.has(id)) throw createError(`the id ${quote(id)} occurs twice. Keep one row for each sample.`);
      if (!expectedIds.has(id))
        throw createError(`no sample file has the id ${quote(id)}. Add the file, or remove the row.`);
      if (!(fractions.every((value) => value >= 0) && Math.abs(sum(fractions) - 1) <= SUM_TOLERANCE))
        throw createError(
          `the fractions of ${formatList(classes)} are ${fractions.join(", ")}. They must be non-negative and sum to 1.`,
        );
      rows.set(id, fractions);
    }
  }
  const missing = ids.find((id) => !rows.has(id));
  if (missing !== undefined)
    throw new InputError(
      `${input.name} has no row with the id ${quote(missing)}. Add it, or leave out that sample's file.`,
      path,
    );
  const recorder = new ProvenanceRecorder([input], context);
  recorder.addEventCount(input, rows.size);
  return { fractions: ids.map((id) => rows.get(id)!), record: (await recorder.buildRecords("mixture"))[0] };
}
