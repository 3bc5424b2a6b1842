import {
  type FeatureChoice,
  formatCount,
  formatSuggestion,
  InputError,
  type LabelledSample,
  LIMITS,
  quote,
  sumClassWeights,
} from "@mixfit/core";
import type { Pipeline } from "../../config/resolve.ts";
import type { ClassLabels } from "../events/class-order.ts";
import { type ColumnRequest, getTagColumns } from "../events/read-events.ts";
import { findKeptRows } from "../events/selection.ts";
import type { TrainingEvents } from "../events/training.ts";
import { findColumn, requireColumn } from "../tables/columns.ts";
import type { Input } from "../tables/open.ts";
import { type CollectedColumn, findCategoryExclusionReason } from "./categories.ts";
import { isIdColumn } from "./id-columns.ts";
import { isSurelyFinite } from "@mixfit/core/host";

/** The separation test first tries this many rows, which clears most features. It affects the time only. */
const SCREENING_ROW_COUNT = 2000;

export type FeatureInputs = Readonly<Record<"training" | "mixture" | "varied", readonly Input[]>>;

/** The columns that a pipeline names. */
interface NamedColumns {
  /** The features, unless they are the defaults. */
  readonly listed?: readonly ColumnRequest[];
  /** Every list of features: the pipeline's and the estimators'. */
  readonly lists: readonly (readonly ColumnRequest[])[];
  /** What projectors read in place of the features. */
  readonly scores: readonly string[];
  readonly labelSources: readonly string[];
}

/**
 * The candidate features, from the column names and types of the inputs, with a reason for each column that is left
 * out. `refineFeatures` then tests the values.
 */
export function chooseFeatures(
  pipeline: Pipeline,
  { training, mixture, varied }: FeatureInputs,
  { listed, lists, scores, labelSources }: NamedColumns,
): FeatureChoice {
  const [first] = training;
  const columnNames = first.table.columns.map(({ name }) => name);
  const all = [...training, ...mixture];
  const reasons = new Map<number | undefined, string>();
  // As a feature, one estimator's score would pass its classifier's information to all the others.
  for (const name of scores) reasons.set(findColumn(first, name), "score");
  for (const name of labelSources) reasons.set(findColumn(first, name), "source of the label");
  const unopenedMixture = mixture.length === 0 ? pipeline.mixture : undefined;
  for (const key of ["weight", "group", "by"] as const) {
    const name = unopenedMixture?.keys[key];
    if (name !== undefined) reasons.set(findColumn(first, name), key);
  }
  for (const [index, name] of pipeline.exclude.entries()) {
    if (!unopenedMixture && all.every((input) => findColumn(input, name) === undefined)) {
      const suggestion = formatSuggestion(name, columnNames);
      throw new InputError(`No input has a column ${quote(name)}. ${suggestion}`, ["exclude", index]);
    }
    reasons.set(findColumn(first, name), "excluded");
  }
  for (const input of all) {
    for (const key of ["weight", "group", "by", "label"] as const) {
      const names = key === "weight" ? [input.origin.keys.weight ?? []].flat() : getTagColumns(input, key);
      for (const name of names) reasons.set(findColumn(first, name), key);
    }
    if (input.table.label !== undefined) reasons.set(findColumn(first, input.table.label), "label");
  }

  for (const input of varied) {
    if (input.origin.keys.weight !== undefined)
      reasons.getOrInsert(findColumn(first, input.origin.keys.weight), "weight");
  }

  for (const list of lists) {
    const seen = new Set<number>();
    for (const { name, path } of list) {
      const column = requireColumn(first, name, path);
      if (reasons.get(column) === "label")
        throw new InputError(`${quote(name)} is the label, and cannot be a feature.`, path);
      if (seen.has(column)) throw new InputError("This feature is listed twice. List it once.", path);
      seen.add(column);
    }
  }
  const listedIndices = listed?.map(({ name }) => findColumn(first, name)!);

  const decisions = columnNames.map((column, index) => {
    if (listedIndices?.includes(index)) return { column, reason: undefined };
    const reason =
      reasons.get(index) ?? (listedIndices ? "not listed" : findExclusionReason(column, training, mixture));
    return { column, reason };
  });
  const selected = listedIndices?.map((index) => decisions[index]) ?? decisions.filter(({ reason }) => !reason);
  const used = selected.map(({ column }) => column);
  if (used.length > LIMITS.features) {
    throw new InputError(
      `There are ${formatCount(used.length, "column")}, and the limit is ${LIMITS.features}. Choose some with "features".`,
    );
  }
  return { used, leftOut: decisions.flatMap(({ column, reason }) => (reason ? [{ column, reason }] : [])) };
}

function findExclusionReason(name: string, training: readonly Input[], mixture: readonly Input[]): string | undefined {
  if (name === "") return "id";
  const getType = (input: Input): string | undefined => input.table.columns[findColumn(input, name) ?? -1]?.type;
  if (training[0].table.columns[findColumn(training[0], name) ?? -1]?.isList) return "list";
  if (getType(training[0]) !== "text" && ![...training, ...mixture].some((input) => getType(input) === "number"))
    return "not numeric";
  if (mixture.length > 0 && mixture.every((input) => !getType(input))) return "not in the mixture";
  const inputWithoutColumn = [...training, ...mixture].find((input) => !getType(input));
  return inputWithoutColumn && `not in ${inputWithoutColumn.name}`;
}

/** Removes empty columns, ids and text that leaks the label from the default features. Throws at a number that leaks it. */
export function refineFeatures(
  choice: FeatureChoice,
  { sample, preselectionSample, classLabels, records }: TrainingEvents,
  collected: readonly CollectedColumn[],
): FeatureChoice {
  const partitions = listLabelPartitions(classLabels);
  let end = 0;
  const fileSizes = records.map(
    ({ events }) => findKeptRows(preselectionSample.statuses.subarray(end, (end += events)))?.length ?? events,
  );
  const used: string[] = [];
  const leftOut = [...choice.leftOut];
  for (const column of choice.used) {
    const values = sample.columns[sample.features.indexOf(column)];
    const categorical = collected.find(({ name }) => name === column);
    if (categorical) {
      const reason = findCategoryExclusionReason(categorical, sample, partitions);
      if (reason) leftOut.push({ column, reason });
      else used.push(column);
    } else if (values.every(Number.isNaN)) leftOut.push({ column, reason: "empty" });
    else if (isIdColumn(column, values, sample, fileSizes)) leftOut.push({ column, reason: "id" });
    else if (!partitions.some((levels) => hasDisjointRanges(values, sample.labels, levels))) used.push(column);
    else {
      throw new InputError(
        `The column ${quote(column)} alone separates the classes perfectly, which is probably label leakage. ` +
          'Keep it out with "exclude", or list it under "features" if it is a real measurement.',
      );
    }
  }
  return { used, leftOut };
}

/** The ways to divide the classes: each alone, and by each label column. Each gives a level for every class. */
function listLabelPartitions(classLabels: readonly ClassLabels[]): number[][] {
  const byColumn = classLabels[0].map((_, column) =>
    classLabels.map((labels) => classLabels.findIndex((other) => other[column] === labels[column])),
  );
  const partitions = byColumn.length > 1 ? [[...classLabels.keys()], ...byColumn] : byColumn;
  return partitions.filter((levels) => new Set(levels).size > 1);
}

/** Whether the ranges of `values` are disjoint between the `levels` of the classes. Missing counts as one value. */
function hasDisjointRanges(values: Float64Array, labels: Uint16Array, levels: readonly number[], stride = 1): boolean {
  const screeningStride = Math.ceil(values.length / SCREENING_ROW_COUNT);
  if (stride < screeningStride && !hasDisjointRanges(values, labels, levels, screeningStride)) return false;
  const ranges = levels.map(() => ({ low: Infinity, high: -Infinity, hasMissing: false }));
  for (let row = 0; row < values.length; row += stride) {
    const range = ranges[levels[labels[row]]];
    const value = values[row];
    if (value < range.low) range.low = value;
    if (value > range.high) range.high = value;
    if (Number.isNaN(value)) range.hasMissing = true;
  }
  if (ranges.filter(({ hasMissing }) => hasMissing).length > 1) return false;
  const sorted = ranges.filter(({ low, high }) => low <= high).toSorted((a, b) => a.low - b.low);
  return sorted.every(({ low }, index) => index === 0 || sorted[index - 1].high < low);
}

/** For each column, the largest fraction of missing values in any class. */
export function computeMissingFractions({ classes, labels, columns }: LabelledSample): number[] {
  let sizes: number[] | undefined;
  return columns.map((values) => {
    if (isSurelyFinite(values)) return 0;
    const totals = (sizes ??= sumClassWeights({ classes, labels }));
    const counts = new Float64Array(classes.length);
    for (let row = 0; row < values.length; row++) if (Number.isNaN(values[row])) counts[labels[row]]++;
    return Math.max(...counts.map((count, label) => count / totals[label]));
  });
}
