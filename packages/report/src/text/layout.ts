import { createRequire } from "node:module";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { type Column, omitEmptyColumns, splitRows, type Table, transposeColumns } from "../tables/columns.ts";

/** The width at which a table continues in another. */
const MAX_TABLE_WIDTH = 130;

// The library takes longer to load than a small fit takes to run, and plain text does not need it.
const PLAIN = /^[ -~±σ−∞]*$/;
const measureStringWidth = (text: string): number =>
  PLAIN.test(text)
    ? text.length
    : (createRequire(import.meta.url)("string-width") as typeof import("string-width")).default(text);

/** Pads the cells of `rows` into lines: the first `leftAlignedCount` columns left-aligned, the others right-aligned. */
export function alignColumns(rows: readonly (readonly string[])[], leftAlignedCount: number = 1): string[] {
  const cells = rows.map((row) =>
    row.map(escapeControlCharacters).map((text) => ({ text, width: measureStringWidth(text) })),
  );
  const widths = rows[0].map((_, column) => cells.reduce((maxWidth, row) => Math.max(maxWidth, row[column].width), 0));
  return cells.map((row) =>
    row
      .map(({ text, width }, column) => {
        const padding = " ".repeat(widths[column] - width);
        return column < leftAlignedCount ? text + padding : padding + text;
      })
      .join("  ")
      .trimEnd(),
  );
}

/** Indents by two spaces. */
export const indentLines = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** Blocks of lines, with a blank line between them. */
export function joinParagraphs(blocks: readonly (readonly string[])[]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
}

/** The aligned lines of a table of `columns`. */
export const formatColumns = (columns: readonly Column[]): string[] => alignColumns(transposeColumns(columns));

/** The caption over the indented lines of a table, which is split if it is too wide. Empty columns are omitted. */
export function formatTable({ caption, columns, notes = [] }: Table): string[] {
  // Numbers that are copied from a terminal should parse.
  const rows = transposeColumns(omitEmptyColumns(columns)).map(([name, ...cells]) => [
    name,
    ...cells.map((cell) => cell.replace(/^−(?=[\d.]+$)/, "-")),
  ]);
  const widths = rows[0].map((_, column) => 2 + rows.reduce((most, row) => Math.max(most, row[column].length), 0));
  const parts = splitRows(rows, widths, MAX_TABLE_WIDTH);
  return [
    escapeControlCharacters(caption),
    ...parts.flatMap((part) => indentLines(alignColumns(part))),
    ...indentLines(notes.map(escapeControlCharacters)),
  ];
}
