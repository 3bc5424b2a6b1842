import { quote, type ColumnInfo } from "@mixfit/core";
import type { DecimalMark, NumberFormat, Row } from "./dialect.ts";

const MISSING_NUMBER = /^(?:|[+-]?nan|na|n\/a|#n\/a|<na>|null|none|\?)$/i;
/** Fewer than for numbers, since `Na` and `none` can be classes. */
const MISSING_TEXT = new Set(["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "?"]);
const PLAIN = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const WORDS = new Map([
  ["true", 1],
  ["false", 0],
  ["inf", Infinity],
  ["infinity", Infinity],
]);
const GROUPED = /^[+-]?[1-9]\d{0,2}([ '’,.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?$/;
const MAY_BE_NUMERIC = /^(?:[+−-]?[\d.,][\d\s'’.,ed+−-]*(?<=\d\.?)|true|false|[+−-]?inf(?:inity)?)$/i;
const ONE_GROUP = /^[+-]?\d+[.,]\d+$/;

export const isMissingNumber = (cell: string): boolean => MISSING_NUMBER.test(cell);

export const isMissingText = (cell: string): boolean => MISSING_TEXT.has(cell);

/** The value of a trimmed cell: NaN if it is missing, and undefined if it is not a number. */
export function parseNumber(cell: string, { decimal, isUnambiguous: isCertain }: NumberFormat): number | undefined {
  if (decimal === "." && PLAIN.test(cell)) return Number(cell);
  if (isMissingNumber(cell)) return NaN;
  let text = cell.replaceAll("−", "-").replaceAll(/[\u00a0\u2009\u202f]/g, " ");
  const word = WORDS.get(text.replace(/^[+-](?=i)/i, "").toLowerCase());
  if (word !== undefined) return text.startsWith("-") ? -word : word;
  const grouping = GROUPED.exec(text)?.[1];
  // Alone, 1,234 could be either of two numbers.
  if (grouping && grouping !== decimal && (isCertain || !ONE_GROUP.test(text))) text = text.replaceAll(grouping, "");
  if (text.includes(decimal === "." ? "," : ".")) return undefined;
  text = text.replace(",", ".").replace(/d/i, "e");
  return PLAIN.test(text) ? Number(text) : undefined;
}

const canParse = (cell: string, decimal: DecimalMark): boolean =>
  parseNumber(cell, { decimal, isUnambiguous: true }) !== undefined;

/** Whether a cell holds a number, with either decimal mark. */
export const isNumeric = (cell: string): boolean =>
  PLAIN.test(cell) || (MAY_BE_NUMERIC.test(cell) && (canParse(cell, ".") || canParse(cell, ",")));

/** The mark of most of the cells that can be read in one way only. */
function detectDecimalMark(cells: readonly string[]): DecimalMark {
  const countExclusiveCells = (mark: DecimalMark, other: DecimalMark): number =>
    cells.filter((cell) => cell.includes(mark) && canParse(cell, mark) && !canParse(cell, other)).length;
  const commas = countExclusiveCells(",", ".");
  return commas > 0 && commas > countExclusiveCells(".", ",") ? "," : ".";
}

/**
 * Whether the points in these columns may be thousands separators. Every point must fit that reading, and either the
 * delimiter is the semicolon of decimal-comma locales, or a column mixes `950` with `5.200`, as no float format does.
 */
function mayHaveThousandsPoints(columns: readonly (readonly string[])[], delimiter?: string): boolean {
  const isDotted = (cell: string): boolean => cell.includes(".") && isNumeric(cell);
  if (columns.some((cells) => cells.some((cell) => isDotted(cell) && !canParse(cell, ",")))) return false;
  if (!columns.some((cells) => cells.some(isDotted))) return false;
  const hasMixedFormats = (cells: readonly string[]): boolean =>
    cells.some((cell) => /^[1-9]\d{0,2}$/.test(cell)) && cells.some((cell) => /\.\d\d0$/.test(cell));
  return delimiter === ";" || (delimiter !== "," && columns.some(hasMixedFormats));
}

export function detectNumberFormat(
  rows: readonly Row[],
  columns: readonly ColumnInfo[],
  stated?: DecimalMark,
  delimiter?: string,
): NumberFormat {
  if (stated) return { decimal: stated, isUnambiguous: true };
  const numberColumns = columns.flatMap(({ type }, index) =>
    type === "number" ? [rows.map(({ cells }) => cells[index] ?? "")] : [],
  );
  const numbers = numberColumns.flat();
  // With a comma that is not certain, `5.200` is refused as ambiguous if its column is read.
  const decimal = mayHaveThousandsPoints(numberColumns, delimiter) ? "," : detectDecimalMark(numbers);
  return {
    decimal,
    isUnambiguous: numbers.some((cell) => cell.includes(",") && cell.includes(".") && canParse(cell, decimal)),
  };
}

export function describeInvalidNumber(cell: string): string {
  if (isNumeric(cell)) {
    return `the decimal mark of ${quote(cell)} is ambiguous. Use one mark throughout, and state it with decimal: "." or ",".`;
  }
  return `${quote(cell)} is not a number. Correct it, empty the cell if the value is missing, or leave the column out.`;
}
