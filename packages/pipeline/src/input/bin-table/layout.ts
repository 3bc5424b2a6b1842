// Decides from a table's values which columns are classes, and which rows are bins.
import { type Context, formatCount, formatList, InputError, LIMITS, quote } from "@mixfit/core";
import type { Input } from "../tables/open.ts";
import { findAxes, hasAxisToken, isAxisName } from "./axes.ts";
import { areNumeric, readCells, RowError } from "./cells.ts";
import {
  type ColumnRequest,
  type ColumnSelection,
  createAmbiguityError,
  findVarianceColumn,
  getClassName,
} from "./names.ts";
import { addVarianceColumns, type LeftOut } from "./open.ts";
import { groupRows, type RowGroup, selectRows, type SplitColumns } from "./row-groups.ts";
import { findUnlabelledTotalRow, isTotalLabel, isTotalRow } from "./totals.ts";

/** The cells of a table by column, and what was decided from them. */
export interface TableLayout extends ColumnSelection {
  readonly columns: ReadonlyMap<number, readonly number[]>;
  readonly rowGroups: readonly RowGroup[];
  /** Of the rows of totals, which are in no group's `rows`. */
  readonly totalLabels: readonly string[];
}

/** A number, or one that a percent sign or an error made into text. */
const NUMERIC_TEXT = /^[-+−]?\d[\d.,' ]*(?:e[-+]?\d+ ?)?(?:%|(?:±|\+\/?-).*)?$/i;
const TOTAL_REMEDY = "Remove the row or, if it is a bin, add --set table.detectTotals=false.";

/** The text of the columns that may label rows. One of bin numbers or edges may be numeric but for the label "Total". */
async function readLabels(input: Input, excluded: readonly number[], context: Context): Promise<Map<number, string[]>> {
  const { columns: infos } = input.table;
  const labelColumns = [...infos.keys()].filter(
    (index) =>
      !excluded.includes(index) &&
      (infos[index].type === "text" ||
        (infos[index].type === "number" && (index === 0 || hasAxisToken(infos[index].name)))),
  );
  const { number: numberColumns = [], text: textColumns = [] } = Object.groupBy(
    labelColumns,
    (index) => infos[index].type,
  );
  const hasStrayText = !(await areNumeric(input, numberColumns, context));
  return (await readCells(input, [], hasStrayText ? labelColumns : textColumns, context)).texts;
}

/** The group without its row of totals, if one is labelled so. */
function removeTotalRow(rowGroup: RowGroup, labels: ReadonlyMap<number, readonly string[]>): RowGroup {
  const { rows } = rowGroup;
  for (const cells of [...labels.values()].toReversed()) {
    const position = rows.findLastIndex((row) => isTotalLabel(cells[row]));
    if (position < 0) continue;
    const total = { position, row: rows[position], label: cells[rows[position]] };
    return { ...rowGroup, rows: rows.toSpliced(position, 1), total };
  }
  return rowGroup;
}

function checkUnlabelledTotal(
  data: readonly number[],
  candidates: readonly (readonly number[])[],
  { rows }: RowGroup,
): void {
  const position = findUnlabelledTotalRow(
    selectRows(data, rows),
    candidates.map((values) => selectRows(values, rows)),
  );
  if (position !== undefined)
    throw new RowError(
      `This row holds the sums of the other rows, so it may be a total. ${TOTAL_REMEDY}`,
      rows[position],
    );
}

function checkLabelledTotal(columns: readonly (readonly number[])[], { rows, total }: RowGroup): void {
  if (
    !total ||
    isTotalRow(
      columns.map((values) => selectRows(values, [total.row, ...rows])),
      0,
    )
  )
    return;
  const cause = `This row is labelled ${quote(total.label)}, but is not the sum of the other rows.`;
  throw new RowError(`${cause} ${TOTAL_REMEDY}`, total.row);
}

/** Refuses a column that has one value for each fit, such as an edge of its energy range, as a class. */
function rejectGroupProperties(
  input: Input,
  templates: readonly number[],
  columns: TableLayout["columns"],
  rowGroups: readonly RowGroup[],
): void {
  if (rowGroups.length < 2 || rowGroups.every(({ rows }) => rows.length === 1)) return;
  const index = templates.find((candidate) => {
    const values = columns.get(candidate)!;
    return (
      findVarianceColumn(input, candidate) === undefined &&
      rowGroups.every(({ rows }) => rows.every((row) => values[row] === values[rows[0]]))
    );
  });
  if (index !== undefined)
    throw createAmbiguityError(
      input,
      index,
      "has one value in each fit, so it may describe the fit and not be a class",
      templates,
    );
}

/** Reads a table that may also have axes, labels and rows of totals. */
export async function readTableLayout(
  input: Input,
  selection: ColumnSelection,
  { templates: requested, detectTotals, split }: ColumnRequest & { detectTotals: boolean; split: SplitColumns },
  context: Context,
): Promise<TableLayout> {
  const { columns: infos } = input.table;
  const { data } = selection;
  const leftOut = new Map(selection.leftOut);
  const splitIndices = [split.by, split.sliceBy].filter((index) => index !== undefined);
  const labels = await readLabels(input, [data, ...splitIndices, ...(requested ? selection.templates : [])], context);
  for (const [index, cells] of labels) {
    const hasTotal = cells.some(isTotalLabel);
    if (hasTotal && selection.templates.includes(index)) leftOut.set(index, "bin axis");
    if (leftOut.get(index) === "not numeric" && !hasTotal && !hasAxisToken(infos[index].name))
      rejectNumericText(index, cells);
  }
  if (!requested)
    for (const index of selection.templates) if (isAxisName(infos[index].name)) leftOut.set(index, "bin axis");

  const candidates = selection.templates.filter((index) => !leftOut.has(index));
  // The search for axes compares pairs of columns.
  if (candidates.length > 2 * LIMITS.classes) validateTemplateCount(input, candidates, []);
  const { numbers: columns } = await readCells(input, addVarianceColumns(input, [data, ...candidates]), [], context);
  const getColumns = (indices: readonly number[]): number[][] => indices.map((index) => columns.get(index)!);
  const grouped = await groupRows(input, split, columns.get(data)!.length, context);
  const rowGroups = grouped.rowGroups.map((rowGroup) => (detectTotals ? removeTotalRow(rowGroup, labels) : rowGroup));
  for (const rowGroup of rowGroups)
    if (detectTotals && !rowGroup.total) checkUnlabelledTotal(columns.get(data)!, getColumns(candidates), rowGroup);

  const { rows } = rowGroups.reduce((largest, other) => (other.rows.length > largest.rows.length ? other : largest));
  if (!requested && rows.length > 1) {
    const binColumns = new Map(candidates.map((index) => [index, selectRows(columns.get(index)!, rows)]));
    for (const index of findAxes(input, data, candidates, binColumns)) leftOut.set(index, "bin axis");
  }
  const templates = candidates.filter((index) => !leftOut.has(index));
  if (!requested) rejectGroupProperties(input, templates, columns, rowGroups);
  for (const rowGroup of rowGroups) checkLabelledTotal(getColumns([data, ...templates]), rowGroup);
  const totalLabels = new Set([...rowGroups.flatMap(({ total }) => total?.label ?? []), ...grouped.totalLabels]);
  return { data, templates, leftOut, columns, rowGroups, totalLabels: [...totalLabels] };
}

/** Refuses a text column that looks like a template, which would otherwise be left out. */
function rejectNumericText(column: number, cells: readonly string[]): void {
  const isTemplate =
    column === 0
      ? cells.every((cell) => NUMERIC_TEXT.test(cell)) // The first column's labels may be "1", "2a" and "2b".
      : cells.some((cell) => NUMERIC_TEXT.test(cell));
  if (!isTemplate) return;
  const row = Math.max(
    0,
    cells.findIndex((cell) => !Number.isFinite(Number(cell))),
  );
  const remedy = "Write plain numbers if this column is a class; otherwise name the classes with --templates.";
  throw new RowError(`${quote(cells[row])} is not a number. ${remedy}`, row, column);
}

export function validateTemplateCount(input: Input, templates: readonly number[], leftOut: LeftOut): void {
  if (templates.length >= 2 && templates.length <= LIMITS.classes) return;
  const found = templates.length > 0 ? ` (${formatList(templates.map((index) => getClassName(input, index)))})` : "";
  const omitted = leftOut.length > 0 ? ` Left out: ${formatList(leftOut.map(({ column }) => column))}.` : "";
  throw new InputError(
    `${input.name} has ${formatCount(templates.length, "template")}${found}, and a fit needs 2 to ${LIMITS.classes}.` +
      `${omitted} Give one for each class, and name them with --templates.`,
  );
}
