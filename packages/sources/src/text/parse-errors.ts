import { formatCount, quote, type ColumnInfo } from "@mixfit/core";
import type { Cursor } from "./cursor.ts";
import { SPACE, type Grammar } from "./dialect.ts";
import { isNumeric, describeInvalidNumber } from "./number-format.ts";

/** Why a row cannot be read. Its line counts from the start of its block. */
export interface ParseError {
  readonly line: number;
  readonly column?: number;
  readonly cause: string;
  /** A quote is still open at the end of the block, so the next block may close it. */
  readonly isUnfinished?: boolean;
}

export function formatColumnLocation(columns: readonly ColumnInfo[], index: number): string {
  return `column ${columns[index]?.name ? quote(columns[index].name) : index + 1}`;
}

/** Parses again a row that failed at `column`, to find its first error. */
export function diagnoseRow(cursor: Cursor, { columns, delimiter }: Grammar, column: number): ParseError {
  const { line: rowLine } = cursor;
  let cells = 0;
  let invalidCell = { line: rowLine, text: "" };
  for (let terminator = "cell"; terminator === "cell";) {
    const { line } = cursor;
    terminator = cursor.readCell();
    if (terminator === "unclosed" || terminator === "stray") {
      const cause =
        "a quote opens here and does not close at the end of a cell. Close it, and double any quote inside.";
      return { line, column: cells, cause, isUnfinished: terminator === "unclosed" };
    }
    if (cells === column) invalidCell = { line, text: cursor.getCellText() };
    if (terminator !== "absent") cells++;
  }
  if (cells !== columns.length) {
    const between = delimiter === " " ? "spaces" : quote(delimiter);
    const remedy = cells < columns.length ? "Complete or remove the row." : "Quote any cell that holds the delimiter.";
    const counts = `${formatCount(cells, "cell")} between ${between}, but the table has ${formatCount(columns.length, "column")}`;
    return { line: rowLine, cause: `this row has ${counts}. ${remedy}` };
  }
  return { line: invalidCell.line, column, cause: describeInvalidCell(invalidCell.text) };
}

export function describeInvalidCell(text: string): string {
  if (!text.includes("\ufffd") && !text.includes("\0")) return describeInvalidNumber(text);
  return `${quote(text)} holds a NUL or a replacement character. Export the file again as UTF-8.`;
}

/** An error for a comment that is also a valid row, such as `#7,0.5`, since skipping it could drop an event. */
export function diagnoseComment(
  cursor: Cursor,
  { columns, hasAmbiguousComments: doubtsComments }: Grammar,
): ParseError | undefined {
  const { line } = cursor;
  const cells = doubtsComments && cursor.bytes[cursor.position] !== SPACE ? cursor.readRemainingCells() : undefined;
  if (cells?.length !== columns.length) return undefined;
  if (!columns.some(({ type }, index) => type === "number" && isNumeric(cells[index]))) return undefined;
  return { line, cause: 'this line opens with "#" but has the cells of a row. Set comments: true or false.' };
}
