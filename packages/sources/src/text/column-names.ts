import type { Row } from "./dialect.ts";
import { isMissingNumber, isNumeric } from "./number-format.ts";

const BRACKETED = /^(?:\[.*\]|\(.*\))$/;

const countDistinctNames = (cells: readonly string[]): number =>
  new Set(cells.filter((cell) => cell !== "" && !BRACKETED.test(cell))).size;

/** Joins each unit to its name where spaces have split them, as in `energy [GeV]`. */
function joinUnits(cells: readonly string[], columnCount: number): readonly string[] {
  if (cells.length <= columnCount) return cells;
  const isUnit = (index: number): boolean => index > 0 && BRACKETED.test(cells[index] ?? "");
  return cells.flatMap((cell, index) =>
    isUnit(index) ? [] : isUnit(index + 1) ? `${cell} ${cells[index + 1]}` : cell,
  );
}

/** The header among the rows above the data. One of the wrong width still counts, so that it is reported. */
export function findHeaderRow(
  above: readonly Row[],
  columnCount: number,
  isAligned: boolean,
  dataLine: number,
): Row | undefined {
  // A blank line separates the titles from the table, unless only the data follows it.
  const gap = above.findLastIndex((row, index) => index > 0 && row.line > above[index - 1].line + 1);
  for (const rows of [above.slice(Math.max(0, gap)), above]) {
    const fitting = rows.filter(
      ({ cells }) =>
        joinUnits(cells, columnCount).length === columnCount && 2 * countDistinctNames(cells) >= columnCount,
    );
    const maxNameCount = Math.max(...fitting.map(({ cells }) => countDistinctNames(cells)));
    const best = fitting.filter(({ cells }) => countDistinctNames(cells) === maxNameCount);
    if (best.length > 0) return best.at(isAligned || columnCount === 1 ? -1 : 0);
  }
  const last = above.at(-1);
  if (last?.line !== dataLine - 1) return undefined;
  const isNear = Math.abs(last.cells.length - columnCount) <= 1 && !last.cells.some(isNumeric);
  return (isAligned ? isNear : countDistinctNames(last.cells) > 1) ? last : undefined;
}

/** A header's names, with an empty one where it leaves out R's row names or a last, empty column. */
export function parseHeaderNames(
  header: readonly string[],
  columnCount: number,
  data: readonly Row[],
): readonly string[] {
  const names = joinUnits(header, columnCount);
  if (data.length === 0) return names;
  const isLastEmpty = data.every(({ cells }) => cells.at(-1) === "");
  if (names.length === columnCount + 1 && names.at(-1) === "") return names.slice(0, -1);
  if (names.length !== columnCount - 1) return names;
  if (isLastEmpty) return [...names, ""];
  const firsts = data.map(({ cells }) => cells[0]);
  const areRowNames = data.length > 2 && new Set(firsts).size === firsts.length;
  const isIncreasing = firsts.every(
    (cell, row) => /^\d+$/.test(cell) && (row === 0 || Number(cell) > Number(firsts[row - 1])),
  );
  return areRowNames && (isIncreasing || !firsts.some(isNumeric)) ? ["", ...names] : names;
}

/** The last comment above the data that has a name for each column. */
export function findCommentHeader(above: readonly Row[], columnCount: number): readonly string[] | undefined {
  return above
    .filter(({ isComment }) => isComment)
    .map(({ cells }) => joinUnits(cells, columnCount))
    .findLast(
      (cells) =>
        cells.length === columnCount &&
        countDistinctNames(cells) === columnCount &&
        cells.every((cell) => /\p{L}/u.test(cell) && !isNumeric(cell) && !cell.endsWith(":")),
    );
}

/** Whether the row below a header gives units, rather than an event with a bad cell. */
export function isUnitsRow(cells: readonly string[], isNumber: readonly boolean[]): boolean {
  if (cells.length !== isNumber.length || cells.some((cell, column) => isNumber[column] && isNumeric(cell)))
    return false;
  const units = cells.filter((cell, column) => isNumber[column] && !isMissingNumber(cell));
  return units.length > 1 || units.some((cell) => BRACKETED.test(cell));
}
