// A row like `,,,` is a spreadsheet's blank row, and also how pandas writes an event with every value missing.
import { formatCount, type SourceFile } from "@mixfit/core";
import { createFileError } from "../errors.ts";
import type { Layout } from "./layout.ts";

/** Up to this many empty rows among the events are taken as visual separators. */
const MAX_BLANK_ROWS = 3;

export type EmptyRows = "skip" | "keep" | "ambiguous";

/** How to treat empty rows, judged by the sampled rows. */
export function detectEmptyRows({ columns, data }: Layout): EmptyRows {
  const isFull = (column: number): boolean => data.every(({ cells }) => cells[column] !== "");
  if (columns.length === 1 || !columns.keys().some(isFull)) return "keep";
  // An event that lacks every measurement would still have its label or its index.
  const hasTag = columns.some(({ name, type }, column) => (type === "text" || name === "") && isFull(column));
  return hasTag ? "skip" : "ambiguous";
}

/**
 * How many of a one-column file's trailing empty lines are not events. polars writes a null as an empty line, and
 * editors leave a few at the end, so they are padding only if they are few and no other line is empty.
 */
export function countTrailingPadding(interiorCount: number, trailingCount: number): number {
  return interiorCount === 0 && trailingCount <= MAX_BLANK_ROWS ? trailingCount : 0;
}

/** Throws if exactly every second line of a one-column table is empty, which may be double spacing or nulls. */
export function rejectDoubleSpacing(file: SourceFile, { data }: Layout): void {
  if (data.length <= MAX_BLANK_ROWS || data.some(({ line }, index) => line !== data[0].line + 2 * index)) return;
  const remedy = "Set emptyRows: keep if these are missing values, and emptyRows: skip if not.";
  throw createFileError(file, `every second line is empty. ${remedy}`, `line ${data[0].line + 1}`);
}

/** Throws rather than skip many empty rows among the events, since dropping events changes the fractions. */
export function checkBlankRowCount(file: SourceFile, count: number, location: string): void {
  if (count <= MAX_BLANK_ROWS) return;
  const remedy = "Set emptyRows: keep if they are events with every value missing, and emptyRows: skip if not.";
  throw createFileError(
    file,
    `there are ${formatCount(count, "empty row")} among the events up to here. ${remedy}`,
    location,
  );
}
