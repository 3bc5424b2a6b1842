import { formatList, formatSuggestion, InputError, quote } from "@mixfit/core";
import { compareTextValues, normaliseTextValue } from "./dictionary-encoder.ts";

/** A class's value in each label column. */
export type ClassLabels = readonly string[];

export interface ClassOrder {
  /** The key `classOrder`. */
  readonly names: readonly string[];
  /** It serves several data sets, so it may name classes that this one lacks. */
  readonly isShared?: boolean;
}

const LABEL_SEPARATOR = " / ";

/** A class's name: its labels, joined. */
export const formatClassName = (labels: ClassLabels): string => labels.join(LABEL_SEPARATOR);

/** The form in which class names are compared, so that "p / 4" is "p / 4.0". */
export const normaliseClassName = (name: string): string =>
  formatClassName(name.split(LABEL_SEPARATOR).map(normaliseTextValue));

/** Sorts by each label column in turn, so that the last varies fastest. A column without `ranks` is in default order. */
export function sortByLabels(
  classes: readonly ClassLabels[],
  ranks: readonly (ReadonlyMap<string, number> | undefined)[] = [],
): ClassLabels[] {
  return classes.toSorted((first, second) => {
    const column = first.findIndex((label, index) => label !== second[index]);
    if (column < 0) return 0;
    const [a, b, columnRanks] = [first[column], second[column], ranks[column]];
    return columnRanks ? columnRanks.get(a)! - columnRanks.get(b)! : compareTextValues(a, b);
  });
}

/** `classes` in the given `order`, which lists every class by name, or else every label of some label columns. */
export function applyClassOrder(
  classes: readonly ClassLabels[],
  order: ClassOrder | undefined,
): readonly ClassLabels[] {
  if (!order) return classes;
  const keys = order.names.map(normaliseClassName);
  const repeatedIndex = keys.findIndex((key, index) => keys.indexOf(key) < index);
  if (repeatedIndex >= 0)
    throw new InputError(`${quote(order.names[repeatedIndex])} is listed twice. List it once.`, [
      "classOrder",
      repeatedIndex,
    ]);
  const getRank = (name: string): number => keys.indexOf(normaliseClassName(name));
  const names = classes.map(formatClassName);
  const isByName = classes[0].length === 1 || names.some((name) => getRank(name) >= 0);
  const columns = isByName
    ? [names]
    : classes[0].map((_, column) => [...new Set(classes.map((labels) => labels[column]))]);

  const knownRanks = new Set(columns.flat().map(getRank));
  const unknownIndex = order.isShared ? -1 : keys.findIndex((_, rank) => !knownRanks.has(rank));
  if (unknownIndex >= 0) {
    const name = order.names[unknownIndex];
    throw new InputError(`Unknown class ${quote(name)}. ${formatSuggestion(name, columns.flat())}`, [
      "classOrder",
      unknownIndex,
    ]);
  }
  // Two columns may share labels, such as 0 and 1, so one complete column accounts for its labels in the others.
  const isComplete = (values: readonly string[]): boolean => values.every((value) => getRank(value) >= 0);
  const accountedRanks = new Set(columns.filter(isComplete).flat().map(getRank));
  const partial = columns.find((values) => values.map(getRank).some((rank) => rank >= 0 && !accountedRanks.has(rank)));
  if (partial) {
    const omitted = partial.filter((value) => getRank(value) < 0);
    throw new InputError(`This list lacks ${formatList(omitted)}. List every class.`, ["classOrder"]);
  }
  if (accountedRanks.size === 0) return classes;
  if (isByName) return classes.toSorted((a, b) => getRank(formatClassName(a)) - getRank(formatClassName(b)));
  return sortByLabels(
    classes,
    columns.map((values) => (isComplete(values) ? new Map(values.map((value) => [value, getRank(value)])) : undefined)),
  );
}
