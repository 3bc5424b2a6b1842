// Detects a table's column count, column types and first data row from its first rows.
import { quote, type SourceFile } from "@mixfit/core";
import { createFileError } from "../errors.ts";
import type { Row } from "./dialect.ts";
import { isMissingNumber, isNumeric } from "./number-format.ts";

/** The number of rows searched for a header if no row is a complete event. */
const TITLE_ROWS = 10;

/** The most frequent cell count. Rows with numbers have a larger weight, so that titles do not decide it. */
export function findModalColumnCount(rows: readonly Row[]): number {
  const votes = new Map<number, number>();
  for (const { cells } of rows)
    votes.set(cells.length, (votes.get(cells.length) ?? 0) + (cells.some(isNumeric) ? 4 : 1));
  return [...votes].reduce((best, entry) => (entry[1] > best[1] ? entry : best), [0, 0])[0];
}

export function detectNumericColumns(rows: readonly Row[], columnCount: number): boolean[] {
  const full = rows.filter(({ cells }) => cells.length === columnCount);
  return Array.from({ length: columnCount }, (_, column) => {
    // Numbers minus words, until the remaining rows cannot change the sign.
    let margin = 0;
    for (let row = 0; row < full.length && Math.abs(margin) <= full.length - row; row++) {
      const cell = full[row].cells[column];
      margin += isNumeric(cell) ? 1 : isMissingNumber(cell) ? 0 : -1;
    }
    return margin >= 0;
  });
}

const isWord = (cell: string): boolean => !isMissingNumber(cell) && !isNumeric(cell);

/** Whether the numbers in a row run 0, 1, 2 … or 1, 2, 3 …, as the names that pandas gives do. */
function isIndexSequence(cells: readonly string[]): boolean {
  const numbers = cells.filter(isNumeric);
  const first = numbers[0] === "1" ? 1 : 0;
  return numbers.length > 1 && numbers.every((cell, index) => cell === String(first + index));
}

/** A test for a row such as `Run 7`, whose first cell is a unique word while the other rows repeat their labels. */
function createTitleRowPredicate(rows: readonly Row[]): (row: Row) => boolean {
  let rowsByFirstCell: Map<string, Row[]> | undefined;
  return ({ cells: [firstCell] }) => {
    if (!isWord(firstCell)) return false;
    rowsByFirstCell ??= Map.groupBy(rows, ({ cells }) => cells[0]);
    return rowsByFirstCell.get(firstCell)?.length === 1 && 2 * rowsByFirstCell.size <= rows.length;
  };
}

/** The index of the first row after titles, header and units. An ambiguous row counts as data, so that its errors are reported. */
export function findFirstDataRow(rows: readonly Row[], columnCount: number): number {
  const isNumber = detectNumericColumns(rows, columnCount);
  const getNumberCells = ({ cells }: Row): string[] => cells.filter((_, column) => isNumber[column]);
  const isFull = ({ cells }: Row): boolean => cells.length === columnCount;
  const mayBeHeader = (row: Row): boolean =>
    Math.abs(row.cells.length - columnCount) <= 1 &&
    !getNumberCells(row).some(isNumeric) &&
    2 * row.cells.filter(isWord).length >= columnCount &&
    (getNumberCells(row).some(isWord) || !isNumber.includes(true));
  const isCompleteEvent = (row: Row): boolean =>
    isFull(row) && getNumberCells(row).some(isNumeric) && !getNumberCells(row).some(isWord) && row.cells.at(-1) !== "";
  if (!rows.some((row) => isFull(row) && row.cells.some(isNumeric))) return Math.max(0, rows.findIndex(isFull)) + 1;
  const isOdd = createTitleRowPredicate(rows);
  const firstEvent = rows.findIndex((row) => isCompleteEvent(row) && !isOdd(row));
  const top = rows.slice(0, firstEvent < 0 ? TITLE_ROWS : firstEvent);
  // Titles may hold numbers, but only above a header.
  const header = top.findIndex((row) => isFull(row) && mayBeHeader(row));
  const rowsByFirstCell = Map.groupBy(rows, ({ cells }) => cells[0]);

  function isData(row: Row, index: number): boolean {
    const filled = row.cells.filter((cell) => cell !== "");
    const numbers = filled.filter(isNumeric).length;
    const hasUniqueFirstCell = isWord(row.cells[0]) && rowsByFirstCell.get(row.cells[0])?.length === 1;
    if (!isFull(row)) {
      const isTitle = hasUniqueFirstCell && (isNumber[0] || 2 * rowsByFirstCell.size <= rows.length);
      return 2 * numbers >= filled.length + Number(isTitle) && !top.slice(index + 1).some(mayBeHeader);
    }
    if (getNumberCells(row).some(isNumeric)) return true;
    const isPaddedTitle = hasUniqueFirstCell && filled.length === 1;
    return !getNumberCells(row).some(isWord) && (header >= 0 || !isPaddedTitle);
  }

  const first = rows.findIndex((row, index) => index > header && isData(row, index));
  return first < 0 ? rows.length : first;
}

/** Spaces split a title into cells, so one with the cell count of an event is ambiguous, and throws. */
export function rejectAmbiguousTitleRow(file: SourceFile, rows: readonly Row[]): void {
  const [first] = rows;
  if (!first || !createTitleRowPredicate(rows)(first)) return;
  const remedy = `Set skip: ${first.line} if it is a title, and header: false if it is an event.`;
  throw createFileError(file, `${quote(first.cells.join(" "))} may be a title. ${remedy}`, `line ${first.line}`);
}

/** Whether a first row of numbers is a header. Throws if that is ambiguous. */
export function isNumberedHeader(file: SourceFile, [first, ...rest]: readonly Row[], unit: string): boolean {
  const isNumber = detectNumericColumns(rest, first.cells.length);
  const getCellsBelow = (column: number): string[] => rest.map(({ cells }) => cells[column] ?? "");
  const word = first.cells.find(
    (cell, column) => isWord(cell) && isNumber[column] && getCellsBelow(column).some(isNumeric),
  );
  if (isIndexSequence(first.cells) && (word !== undefined || (first.cells[0] === "" && rest[0]?.cells[0] === "0")))
    return true;
  const isOdd = (cell: string, column: number): boolean =>
    !isNumeric(cell) || getCellsBelow(column).every((other) => /[.,]/.test(other) || isMissingNumber(other));
  const mayBeNames = isIndexSequence(first.cells) && rest.length > 0 && first.cells.every(isOdd);
  if (word === undefined && !mayBeNames) return false;
  const cause =
    word === undefined ? "counts up like column names" : `has numbers, but also ${quote(word)} above numbers`;
  throw createFileError(
    file,
    `the first row ${cause}. Say which it is, with header: true or false.`,
    `${unit} ${first.line}`,
  );
}
