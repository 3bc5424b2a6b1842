import {
  type Context,
  createSharedArray,
  formatCount,
  formatList,
  formatSuggestion,
  gather,
  InputError,
  type InputRecord,
  type LabelledSample,
  LIMITS,
  quote,
  sortRowsByCode,
  sum,
} from "@mixfit/core";
import type { Origin } from "../../config/resolve.ts";
import type { Environment } from "../../config/settings.ts";
import {
  applyClassOrder,
  type ClassLabels,
  type ClassOrder,
  formatClassName,
  normaliseClassName,
  sortByLabels,
} from "./class-order.ts";
import { alignColumnNames, findColumn, type Layout } from "../tables/columns.ts";
import { type Input, openInputs } from "../tables/open.ts";
import { ClassEncoder } from "./class-encoder.ts";
import { ColumnStore } from "./column-store.ts";
import { DictionaryEncoder } from "./dictionary-encoder.ts";
import { joinLabelFiles } from "./label-file.ts";
import { ProvenanceRecorder } from "./provenance-recorder.ts";
import { type EventRequest, getTagColumns, listCategories, readEvents } from "./read-events.ts";
import { findKeptRows, gatherColumns, type Selected, SELECTION_STATUS } from "./selection.ts";
import { Spool, takeRows } from "@mixfit/core/host";

/** Opens the tables of a training sample. `layout` describes the first, which headerless files must match. */
export async function openTraining(
  origins: readonly Origin[],
  environment: Environment,
): Promise<{ inputs: Input[]; layout: Layout }> {
  const inputs: Input[] = [];
  for (const origin of origins) inputs.push(...(await openInputs(origin, environment)));
  const [first] = inputs;
  const names = first.table.columns.map(({ name }) => name);
  const labels = getTagColumns(first, "label");
  if (labels.length === 0 && first.origin.className === undefined && !first.origin.keys.labelFile) {
    throw new InputError(
      `Name the column of classes with the key "label". ${first.name} has ${formatList(names)}.`,
      first.origin.path,
    );
  }
  const layout = {
    file: first.name,
    names,
    headerless: first.table.headerless === true,
    // The label may be a derived column, and so not among these.
    label: labels.length === 1 ? findColumn(first, labels[0]) : undefined,
  };
  const aligned = inputs.map((input) => alignColumnNames(input, layout));
  return { inputs: await joinLabelFiles(aligned, environment), layout };
}

/**
 * Every event before the cuts and slices, without its features. A label that only excluded events have is no class, and
 * has the index `classes.length`.
 */
export type PreselectionSample = LabelledSample & Selected;

/** `all` without the events that belong to no class. */
export function removeUnclassified(all: PreselectionSample): PreselectionSample {
  if (!all.labels.includes(all.classes.length)) return all;
  const rows = sortRowsByCode(
    all.labels.map((label) => Number(label === all.classes.length)),
    2,
  );
  const classified = rows.rows.subarray(0, rows.ends[0]);
  return {
    ...takeRows(all, classified),
    statuses: gather(all.statuses, classified, new Uint8Array(classified.length)),
    slices: gather(all.slices, classified, new Uint32Array(classified.length)),
  };
}

/** A training sample as it was read. */
export interface TrainingEvents {
  /** The events that the selection keeps. */
  readonly sample: LabelledSample;
  /** The slice of each of those. */
  readonly slices: Uint32Array;
  readonly preselectionSample: PreselectionSample;
  /** For each class, its value in each label column. */
  readonly classLabels: readonly ClassLabels[];
  readonly records: readonly InputRecord[];
}

/** What decides the classes: `classOrder` for the nominal sample, and the nominal classes for a variation. */
export interface ClassSettings {
  readonly order?: ClassOrder;
  readonly nominal?: readonly ClassLabels[];
}

/** The sample's classes in their order, and the index among them of each of the labels that were `found`. */
function resolveClasses(
  found: readonly ClassLabels[],
  isIncluded: Uint8Array,
  { order, nominal }: ClassSettings,
  { className, path }: Origin,
): { classLabels: readonly ClassLabels[]; classIndices: number[] } {
  const included = className === undefined ? sortByLabels(found.filter((_, code) => isIncluded[code])) : found;
  if (included.length === 0) throw new InputError("These cuts keep no training event.", [...path, "cuts"]);
  const classLabels = nominal ?? applyClassOrder(included, order);
  const classes = classLabels.map(formatClassName);
  const keys = classes.map(normaliseClassName);
  const ambiguous = classes.find((_, index) => keys.indexOf(keys[index]) < index);
  if (ambiguous !== undefined) {
    throw new InputError(
      `Two combinations of labels give the class name ${quote(ambiguous)}. Remove " / " from the labels.`,
      [...path, "label"],
    );
  }
  const classIndices = found.map(formatClassName).map((name, code) => {
    const index = keys.indexOf(normaliseClassName(name));
    if (index >= 0) return index;
    if (!isIncluded[code]) return classes.length;
    throw new InputError(`The nominal sample has no class ${quote(name)}. ${formatSuggestion(name, classes)}`, path);
  });
  return { classLabels, classIndices };
}

/** Reads a training sample into shared memory. */
export async function readTraining(
  inputs: readonly Input[],
  request: EventRequest,
  context: Context,
  classSettings: ClassSettings = {},
): Promise<TrainingEvents> {
  const labels = new ClassEncoder();
  const groups = new DictionaryEncoder(LIMITS.groups, ["training", "group"]);
  const hasWeights = inputs.some(({ origin }) => origin.keys.weight !== undefined);
  const hasGroups = inputs.some(({ origin }) => origin.keys.group !== undefined);
  for (const { origin } of inputs) {
    if (hasGroups && origin.keys.group === undefined)
      throw new InputError('Give "group" for every class, or for none.', origin.path);
    if (origin.className !== undefined) labels.encodeName(origin.className);
  }

  const isIncluded = new Uint8Array(LIMITS.classes);
  using spool = new Spool();
  const features = new ColumnStore(request.columns.length, inputs, spool);
  const tags: TagChunk[] = [];
  let eventCount = 0;
  const recorder = new ProvenanceRecorder(inputs, context);
  for await (const [chunk, input] of readEvents(inputs, request, context)) {
    const { size, columns, weights, statuses, slices } = chunk;
    const codes = chunk.tags.label
      ? labels.encodeColumns(chunk.tags.label)
      : new Uint32Array(size).fill(labels.encodeName(input.origin.className!));
    markIncluded(codes, statuses, isIncluded);
    tags.push({
      codes,
      statuses,
      slices,
      weights: hasWeights ? (weights?.slice() ?? new Float64Array(size).fill(1)) : undefined,
      groups: chunk.tags.group && groups.encodeColumn(chunk.tags.group),
    });
    const rows = findKeptRows(statuses);
    features.appendChunk(gatherColumns(columns, rows), rows?.length ?? size);
    recorder.addEventCount(input, size);
    eventCount += size;
    if (eventCount > LIMITS.trainingEvents) {
      throw new InputError(
        `The limit is ${formatCount(LIMITS.trainingEvents, "training event")}. Use part of the sample.`,
        input.origin.path,
      );
    }
  }
  if (eventCount === 0) {
    throw new InputError(
      `The training sample is empty: no events in ${inputs.map(({ name }) => name).join(", ")}.`,
      inputs[0].origin.path,
    );
  }

  const { classLabels, classIndices } = resolveClasses(labels.getLabels(), isIncluded, classSettings, inputs[0].origin);
  const classes = classLabels.map(formatClassName);
  const preselectionSample = buildPreselectionSample(tags, classes, classIndices, hasWeights, hasGroups);
  const columns = features.buildColumns();
  const rows = findKeptRows(preselectionSample.statuses);
  const { statuses: _statuses, slices, ...all } = preselectionSample;
  return {
    sample: {
      ...(rows ? takeRows(all, rows) : all),
      features: request.columns.map(({ name }) => name),
      columns,
      ...listCategories(request.columns),
    },
    slices: rows ? gather(slices, rows, new Uint32Array(rows.length)) : slices,
    preselectionSample,
    classLabels,
    records: await recorder.buildRecords("training"),
  };
}

/** All that is known of some rows, but their features. `codes` are those of the `ClassEncoder`. */
interface TagChunk extends Selected, Pick<LabelledSample, "weights" | "groups"> {
  readonly codes: Uint32Array;
}

/** Marks the codes of the rows that their sample's own cuts keep. */
function markIncluded(codes: Uint32Array, statuses: Uint8Array, isIncluded: Uint8Array): void {
  const { excluded } = SELECTION_STATUS;
  for (let row = 0; row < statuses.length; row++) if (statuses[row] !== excluded) isIncluded[codes[row]] = 1;
}

function buildPreselectionSample(
  stored: readonly TagChunk[],
  classes: readonly string[],
  classIndices: number[],
  hasWeights: boolean,
  hasGroups: boolean,
): PreselectionSample {
  const size = sum(stored.map(({ codes }) => codes.length));
  const sample = {
    size,
    classes,
    features: [],
    columns: [],
    labels: createSharedArray(Uint16Array, size),
    statuses: new Uint8Array(size),
    slices: new Uint32Array(size),
    ...(hasWeights && { weights: createSharedArray(Float64Array, size) }),
    ...(hasGroups && { groups: createSharedArray(Uint32Array, size) }),
  };
  const translation = Uint16Array.from(classIndices);
  let start = 0;
  for (const chunk of stored) {
    const { codes, statuses, slices } = chunk;
    gather(translation, codes, sample.labels.subarray(start));
    sample.statuses.set(statuses, start);
    sample.slices.set(slices, start);
    sample.weights?.set(chunk.weights!, start);
    sample.groups?.set(chunk.groups!, start);
    start += codes.length;
  }
  return sample;
}
