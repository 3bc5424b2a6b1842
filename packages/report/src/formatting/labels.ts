import type { Result } from "@mixfit/core";
import type { CellSummary, StudySummary } from "@mixfit/study";
import { escapeControlCharacters } from "./escape.ts";

/** The estimator, group, slice and variation of a result. */
export function formatResultTitle({ estimator, group, slice, variation, alternative }: Result): string {
  const parts = [
    estimator,
    group !== undefined && `group ${group}`,
    slice,
    variation !== undefined && `${alternative ? "alternative" : "variation"} ${variation}`,
  ];
  return escapeControlCharacters(parts.filter((part) => typeof part === "string").join(", "));
}

/** The title of `result`, and how many other results have the same notice. */
export const formatNoticeSubject = (result: Result, otherCount: number): string =>
  `${formatResultTitle(result)}${otherCount > 0 ? ` and ${otherCount} more` : ""}`;

/** The group and the slice of a result. */
export const formatMixtureLabel = ({ group, slice }: Result): string =>
  [group !== undefined && `group ${group}`, slice].filter(Boolean).join(", ");

/** A swept value: a string as it is, and anything else as JSON. */
export const formatSweepValue = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

const formatSweepSettings = ({ sweep }: CellSummary): string[] =>
  Object.entries(sweep).map(([key, value]) => `${key} = ${formatSweepValue(value)}`);

/** The data set and the swept values of `cell`. */
export const formatCellTitle = (cell: CellSummary): string => [cell.data, ...formatSweepSettings(cell)].join(", ");

/** What distinguishes `cell` from the other cells, if anything. A single unnamed data set is called "data". */
export const formatCellSubject = ({ cells }: StudySummary, cell: CellSummary): string | undefined =>
  (cells.every(({ data }) => data === "data") ? formatSweepSettings(cell).join(", ") : formatCellTitle(cell)) ||
  undefined;

/** As "a, b and c". */
export const joinWithAnd = (items: readonly string[]): string => new Intl.ListFormat("en-GB").format(items);
