import type { ColumnInfo, SourceFile } from "@mixfit/core";
import { checkColumnCount, createFileError } from "../errors.ts";
import type { Row } from "./dialect.ts";
import { findCommentHeader, isUnitsRow, parseHeaderNames, findHeaderRow } from "./column-names.ts";
import {
  findFirstDataRow,
  isNumberedHeader,
  detectNumericColumns,
  rejectAmbiguousTitleRow,
  findModalColumnCount,
} from "./header-detection.ts";

export interface Layout {
  readonly columns: readonly ColumnInfo[];
  readonly headerless: boolean;
  /** The sampled rows below the titles and the header. */
  readonly data: readonly Row[];
}

export interface LayoutHints {
  readonly header?: boolean;
  /** Cells are separated by spaces, so any title splits into cells. */
  readonly isAligned?: boolean;
  /** What a row's number is called in a message. */
  readonly unit?: string;
}

/** Classifies the first rows of a table as titles, header and data. */
export function detectLayout(file: SourceFile, sample: readonly Row[], hints: LayoutHints): Layout {
  const rows = sample.filter(({ isComment }) => !isComment);
  if (rows.length === 0) throw createFileError(file, "the file has no rows. Check that it was written in full.");
  let columnCount = findModalColumnCount(rows);
  checkColumnCount(file, columnCount);
  let start = findFirstDataRow(rows, columnCount);
  let names: readonly string[] | undefined;
  if (hints.header === false) {
    const full = rows.slice(0, start).findIndex(({ cells }) => cells.length === columnCount && !cells.includes(""));
    if (full >= 0) start = full;
  } else {
    const header = findHeaderRow(
      rows.slice(0, start),
      columnCount,
      hints.isAligned ?? false,
      rows[start]?.line ?? Infinity,
    );
    names =
      start < rows.length ? findCommentHeader(sample.slice(0, sample.indexOf(rows[start])), columnCount) : undefined;
    // Above a blank line and a comment with names, it is a title that happens to have as many words.
    if (header && !(names && sample[sample.indexOf(header) + 1].line > header.line + 1)) {
      names = parseHeaderNames(header.cells, columnCount, rows.slice(start));
      columnCount = names.length;
      start = rows.indexOf(header) + 1;
      const isNumber = detectNumericColumns(rows.slice(start + 1), columnCount);
      if (start + 1 < rows.length && isUnitsRow(rows[start].cells, isNumber)) start++;
    } else if (start < rows.length) {
      const isFull = rows[start].cells.length === columnCount;
      if (!names && (hints.header ?? (isFull && isNumberedHeader(file, rows.slice(start), hints.unit ?? "line")))) {
        names = parseHeaderNames(rows[start].cells, columnCount, rows.slice(++start));
        columnCount = names.length;
      }
    }
  }
  const data = rows.slice(start);
  if (!names && hints.isAligned && hints.header === undefined) rejectAmbiguousTitleRow(file, data);
  const columns = detectNumericColumns(data, columnCount).map((isNumber, column): ColumnInfo => {
    // A delimiter at the end of each line leaves a last column with nothing in it.
    const isEmpty = data.every(({ cells }) => !cells[column]) && (names !== undefined || column === columnCount - 1);
    const name = names ? names[column] : isEmpty ? "" : `c${column + 1}`;
    return { name, type: isEmpty && name === "" ? "other" : isNumber ? "number" : "text" };
  });
  return { columns, headerless: !names, data };
}
