import { type Context, formatCount, InputError, type KeyPath, LIMITS, quote } from "@mixfit/core";
import { compareTextValues, normaliseTextValue } from "../events/dictionary-encoder.ts";
import { requireColumn } from "../tables/columns.ts";
import type { Input } from "../tables/open.ts";
import { areNumeric, readCells, RowError } from "./cells.ts";
import { isTotalLabel } from "./totals.ts";

/** The indices of the columns that split a table into fits. */
export interface SplitColumns {
  readonly by?: number;
  readonly sliceBy?: number;
}

/** The rows of one fit. */
export interface RowGroup {
  /** Its values in the columns `by` and `sliceBy`. */
  readonly group?: string;
  readonly slice?: number;
  /** Those values with their columns' names, such as "lgE = 18.2". It is empty if the table is not split. */
  readonly description: string;
  /** The row of each bin. */
  readonly rows: readonly number[];
  /** A row of totals, and the position in `rows` that it was removed from. */
  readonly total?: { readonly position: number; readonly row: number; readonly label: string };
}

export const selectRows = <Value>(values: readonly Value[], rows: readonly number[]): Value[] =>
  rows.map((row) => values[row]);

export const formatSubject = ({ name }: Input, { description }: RowGroup): string =>
  description ? `${name}, ${description}` : name;

export const getGroupKey = ({ group, slice }: Pick<RowGroup, "group" | "slice">): string => `${slice} ${group}`;

/** The columns that the keys `by` and `sliceBy` name. */
export function findSplitColumns(
  input: Input,
  names: { readonly by?: string; readonly sliceBy?: string },
  getPath: (key: string) => KeyPath,
): SplitColumns {
  const [by, sliceBy] = (["by", "sliceBy"] as const).map((key) =>
    names[key] === undefined ? undefined : requireColumn(input, names[key], getPath(key)),
  );
  if (by !== undefined && by === sliceBy)
    throw new InputError('One column cannot be both "by" and "sliceBy". Keep one of the two.', getPath("sliceBy"));
  return { by, sliceBy };
}

/** A column's cells in a form in which equal values are equal text, so that "18.0" is "18". */
async function readKeys(input: Input, column: number, context: Context): Promise<string[]> {
  const isNumeric = input.table.columns[column].type === "number" && (await areNumeric(input, [column], context));
  const { numbers, texts } = await readCells(input, isNumeric ? [column] : [], isNumeric ? [] : [column], context);
  return isNumeric
    ? numbers.get(column)!.map((value) => (Number.isNaN(value) ? "" : String(value)))
    : texts.get(column)!.map(normaliseTextValue);
}

/** Sorts the rows into fits, by group and then by slice. A last row whose key is a label such as "Total" is in none. */
export async function groupRows(
  input: Input,
  { by, sliceBy }: SplitColumns,
  rowCount: number,
  context: Context,
): Promise<{ rowGroups: RowGroup[]; totalLabels: string[] }> {
  const allRows = Array.from({ length: rowCount }, (_, row) => row);
  const columns = [by, sliceBy].filter((column) => column !== undefined);
  if (columns.length === 0 || rowCount === 0)
    return { rowGroups: [{ description: "", rows: allRows }], totalLabels: [] };
  const keys = await Array.fromAsync(columns, (column) => readKeys(input, column, context));
  const totalLabels = keys.flatMap((cells) => {
    const last = cells.at(-1)!;
    return rowCount > 1 && isTotalLabel(last) && cells.indexOf(last) === rowCount - 1 ? [last] : [];
  });
  const byKey = Map.groupBy(totalLabels.length > 0 ? allRows.slice(0, -1) : allRows, (row) =>
    keys.map((cells) => cells[row]).join("\0"),
  );
  if (byKey.size > LIMITS.mixtures)
    throw new InputError(
      `${input.name} splits into ${formatCount(byKey.size, "fit")}. The limit is ${LIMITS.mixtures}.`,
    );

  const rowGroups = Array.from(byKey.values(), (rows): RowGroup => {
    const values = keys.map((cells) => cells[rows[0]]);
    if (values.includes(""))
      throw new RowError(
        "This cell is empty, so the row is in no fit. Fill it in.",
        rows[0],
        columns[values.indexOf("")],
      );
    const slice = sliceBy === undefined ? undefined : Number(values.at(-1));
    if (slice !== undefined && !Number.isFinite(slice))
      throw new RowError(
        `A slice needs a finite number, not ${quote(values.at(-1)!)}. For names, use --by.`,
        rows[0],
        sliceBy,
      );
    const description = columns.map((column, index) => `${input.table.columns[column].name} = ${values[index]}`);
    return { ...(by !== undefined && { group: values[0] }), slice, description: description.join(", "), rows };
  });
  if (new Set(rowGroups.map(({ slice }) => slice)).size > LIMITS.slices)
    throw new InputError(`${input.name} has more than the limit of ${LIMITS.slices} slices. Merge some, or use --by.`);
  rowGroups.sort((a, b) => (a.group === b.group ? a.slice! - b.slice! : compareTextValues(a.group!, b.group!)));
  return { rowGroups, totalLabels };
}
