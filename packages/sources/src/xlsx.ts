import { formatList, quote, formatSuggestion, type SourceFile, type Table } from "@mixfit/core";
import { openBinary } from "./bytes.ts";
import { createPagedTable } from "./binary/paged.ts";
import { formatCell } from "./columns.ts";
import { createFileError } from "./errors.ts";
import type { XlsxOptions } from "./options.ts";
import { checkBlankRowCount, detectEmptyRows } from "./text/empty-rows.ts";
import { detectLayout } from "./text/layout.ts";
import { isNumeric, detectNumberFormat } from "./text/number-format.ts";
import { parseSheets, unpackWorkbook, type Sheet } from "./xlsx-workbook.ts";

const MAX_FILE_BYTES = 100 << 20;
/** Each XML file becomes one string, and V8's strings hold at most 512 MB. */
const MAX_XML_BYTES = 500 << 20;
const LAYOUT_ROWS = 1000;

const formatTrimmedCell = (cell: unknown): string => formatCell(cell ?? null).trim();

function chooseSheet(file: SourceFile, sheets: readonly Sheet[], requested: string | undefined): Sheet {
  const names = sheets.map(({ sheet }) => sheet);
  if (requested !== undefined) {
    if (names.includes(requested)) return sheets[names.indexOf(requested)];
    throw createFileError(file, `there is no sheet ${quote(requested)}. ${formatSuggestion(requested, names)}`);
  }
  const tables = sheets.filter(
    ({ data }) => data.slice(0, LAYOUT_ROWS).filter((row) => row.map(formatTrimmedCell).some(isNumeric)).length > 1,
  );
  if (tables.length < 2) return tables[0] ?? sheets[0];
  throw createFileError(
    file,
    `the sheets ${formatList(tables.map(({ sheet }) => sheet))} all hold numbers. Choose one with the sheet key.`,
  );
}

export function open(file: SourceFile, options: XlsxOptions): Promise<Table> {
  return openBinary(file, "xlsx", async (bytes) => {
    if (bytes.size > MAX_FILE_BYTES)
      throw createFileError(file, "a workbook may have 100 MB at most. Save it as CSV or Parquet.");
    // Long ids stay text, so that they keep every digit.
    const parseNumber = (digits: string): number | string => (/^-?\d{16,}$/.test(digits) ? digits : Number(digits));
    const archive = await unpackWorkbook(bytes.read(0, bytes.size));
    if (Object.values(archive).some(({ length }) => length > MAX_XML_BYTES))
      throw createFileError(file, "a sheet may have 500 MB of XML at most. Save it as CSV or Parquet.");
    const sheets = await parseSheets(archive, { parseNumber });
    const { data } = chooseSheet(file, sheets, options.sheet);
    const isFilled = (cell: unknown): boolean => typeof cell === "number" || formatTrimmedCell(cell) !== "";
    const filled = data
      .keys()
      .filter((index) => index >= options.skip && data[index].some(isFilled))
      .toArray();
    // A table need not start in the first column, and its neighbours may be empty.
    const used = (data[0] ?? [])
      .keys()
      .filter((column) => filled.some((index) => isFilled(data[index][column])))
      .toArray();
    const sample = filled.slice(0, LAYOUT_ROWS).map((index) => ({
      line: index + 1,
      cells: used.map((column) => formatTrimmedCell(data[index][column])),
    }));
    const layout = detectLayout(file, sample, { header: options.header, unit: "row" });
    const { columns, headerless, data: dataRows } = layout;
    const events = filled.filter((index) => index + 1 >= (dataRows[0]?.line ?? Infinity));
    const span = Array.from({ length: events.length && events.at(-1)! - events[0] + 1 }, (_, row) => events[0] + row);
    const emptyRows = options.emptyRows ?? detectEmptyRows(layout);
    if (emptyRows === "ambiguous") checkBlankRowCount(file, span.length - events.length, `row ${span.at(-1)! + 1}`);
    const rows = emptyRows === "keep" ? span : events;
    const typed = dataRows.map((row) => ({
      ...row,
      cells: row.cells.map((cell, index) => (typeof data[row.line - 1][used[index]] === "string" ? cell : "")),
    }));
    const table = createPagedTable(file, {
      format: "xlsx",
      rows: rows.length,
      columns,
      notation: detectNumberFormat(typed, columns, options.decimal),
      pages: (selected) => selected.map((column) => [rows.map((index) => data[index][used[column]] ?? null)].values()),
      locate: (row) => `row ${rows[row] + 1}`,
    });
    return { ...table, headerless };
  });
}
