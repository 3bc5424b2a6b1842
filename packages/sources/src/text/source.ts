import { sum, type SourceFile, type Table } from "@mixfit/core";
import { createFileError } from "../errors.ts";
import type { Block } from "./blocks.ts";
import type { Grammar, Row } from "./dialect.ts";
import { detectEmptyRows, rejectDoubleSpacing } from "./empty-rows.ts";
import { readHead, sampleRows, type SampledRow } from "./head.ts";
import { detectLayout, type Layout } from "./layout.ts";
import { findModalColumnCount } from "./header-detection.ts";
import type { TextOptions } from "../options.ts";
import { readRows } from "./read.ts";
import { isNumeric, detectNumberFormat } from "./number-format.ts";

const DELIMITERS = [",", "\t", ";", "|", " "];
const NAMED_DELIMITERS: Readonly<Record<string, string>> = { tab: "\t", "\\t": "\t", space: " " };
const DELIMITER_ROWS = 50;
const LAYOUT_ROWS = 1000;
const ROW_ESTIMATE_MARGIN = 1.25;

/** How well a delimiter explains a sample: the digits in numeric cells, doubled if a header fits them. */
function scoreDelimiter(sample: readonly Row[]): number {
  const rows = sample.filter(({ isComment }) => !isComment);
  const columnCount = findModalColumnCount(rows);
  if (columnCount < 2) return 0;
  const full = rows.filter(({ cells }) => cells.length === columnCount);
  const digits = sum(full.map(({ cells }) => cells.filter(isNumeric).join("").length));
  const hasHeader =
    !full[0].cells.some((cell) => /^[+-]?\.?\d/.test(cell)) && sample.some(({ line }) => line === full[0].line + 1);
  return (1 + digits) * (hasHeader ? 2 : 1) * (full.length / rows.length);
}

/** Whether these could be the digits after decimal commas, rather than labels or other whole numbers. */
function mayBeDecimals(cells: readonly string[]): boolean {
  // Decimals either have a fixed length or drop their last zeros.
  const isFixed = cells.every(({ length }) => length === cells[0].length);
  const areLabels = cells.every((cell) => /^[0-4]$/.test(cell));
  return !areLabels && (isFixed || !cells.some((cell) => /^\d+0$/.test(cell)));
}

/** Rows such as `712,5` may be one column with decimal commas, or two columns. */
function mayBeOneColumn({ columns, headerless, data }: Layout, sample: readonly Row[]): boolean {
  const above = sample.findLast(({ line }) => line < data[0]?.line);
  const hasOneName = above?.cells.length === 1 && (!above.isComment || /^\S+$/.test(above.cells[0]));
  const isDecimal = ({ cells }: Row): boolean => /^[+-]?\d+(?:,\d+)?(?:e[+-]?\d+)?$/i.test(cells.join());
  return (
    headerless &&
    columns.length === 2 &&
    data.every(isDecimal) &&
    (hasOneName || mayBeDecimals(data.flatMap(({ cells }) => cells.slice(1))))
  );
}

/** From the sampled rows' mean length, with a margin for shorter rows. */
function estimateRowCount({ end, progress: done }: Block, sample: readonly SampledRow[]): number {
  const rowBytes = (sample.at(-1)!.next.offset - sample[0].start.offset) / sample.length;
  return Math.ceil((ROW_ESTIMATE_MARGIN * end) / done / rowBytes);
}

export async function open(source: SourceFile, options: TextOptions): Promise<Table> {
  const file = { ...source, encoding: options.encoding };
  const head = await readHead(file);
  const comment = options.comments === false ? "" : "#";
  const sampleWithDelimiter = (delimiter: string, count: number): SampledRow[] =>
    sampleRows(head, { delimiter, comment }, options.skip, count);
  const scores = options.delimiter
    ? []
    : DELIMITERS.map((candidate) => scoreDelimiter(sampleWithDelimiter(candidate, DELIMITER_ROWS)));
  const chosen = options.delimiter ?? DELIMITERS[scores.indexOf(Math.max(...scores))];
  const delimiter = NAMED_DELIMITERS[chosen] ?? chosen;
  const sample = sampleWithDelimiter(delimiter, LAYOUT_ROWS);
  const layout = detectLayout(file, sample, { header: options.header, isAligned: delimiter === " " });
  const { columns, headerless, data } = layout;
  const above = sample.findLast(({ line, isComment }) => !isComment && line < (data[0]?.line ?? Infinity));
  if (!options.delimiter && delimiter === "," && mayBeOneColumn(layout, sample)) {
    throw createFileError(
      file,
      'its commas may be decimal marks. Set delimiter: ";" if they are, and "," if they separate two columns.',
    );
  }
  const emptyRows = options.emptyRows ?? detectEmptyRows(layout);
  // Python's csv module ends lines with CR CR LF on Windows, which is one line end and not a null.
  const keepsEmptyLines =
    columns.length === 1 && emptyRows === "keep" && delimiter !== " " && !head.bytes.includes("\r\r\n");
  if (keepsEmptyLines && !options.emptyRows) rejectDoubleSpacing(file, layout);
  const grammar: Grammar = {
    delimiter,
    comment,
    columns,
    hasAmbiguousComments: options.comments === undefined && columns[0].type === "text",
    keepsEmptyRows: emptyRows === "keep",
    emptyLines: keepsEmptyLines ? (options.emptyRows ? "keep" : "keep-unless-padding") : undefined,
    hasAmbiguousEmptyRows: emptyRows === "ambiguous",
    ...detectNumberFormat(data, columns, options.decimal, delimiter),
  };
  // Reading starts just below the header, so that comments and empty rows there are treated like any others.
  const belowHeader = above?.next ?? (options.skip > 0 ? sample[0].start : { offset: 0, line: 1 });
  // Empty lines below a title or a comment, unlike those below a header row, are not nulls.
  const hasPreamble = sample[0] !== data[0] && (headerless || above === undefined);
  const start = (keepsEmptyLines && hasPreamble && sample.find((row) => row === data[0])?.start) || belowHeader;
  return {
    columns: columns.at(-1)?.type === "other" ? columns.slice(0, -1) : columns,
    headerless,
    rows: estimateRowCount(head, sample),
    read: (selection, context) => readRows(file, grammar, start, selection, context),
  };
}
