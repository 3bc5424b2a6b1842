import {
  type ColumnInfo,
  type Table,
  InputError,
  type KeyPath,
  formatCount,
  quote,
  formatSuggestion,
} from "@mixfit/core";
import { renameColumns, type Input } from "./open.ts";

/** Names match whatever their case or padding. */
export const normaliseName = (name: string): string => name.trim().normalize().toLowerCase();

/** The named columns of a file. An `Input` is one. */
export interface ColumnCatalog {
  readonly name: string;
  readonly table: Pick<Table, "columns" | "headerless">;
}

const indices = new WeakMap<readonly ColumnInfo[], Map<string, number[]>>();

/** The column that a name means: the one spelt just so, or else the one that differs in case alone. */
export function findColumn(
  { name: file, table: { columns } }: ColumnCatalog,
  name: string,
  path?: KeyPath,
): number | undefined {
  const byKey = indices.getOrInsertComputed(columns, () =>
    Map.groupBy(columns.keys(), (index) => normaliseName(columns[index].name)),
  );
  const sameName = byKey.get(normaliseName(name)) ?? [];
  const exact = sameName.filter((index) => columns[index].name === name);
  const matches = exact.length > 0 ? exact : sameName;
  if (matches.length <= 1) return matches[0];
  const positions = matches.map((index) => index + 1).join(" and ");
  throw new InputError(`Columns ${positions} of ${file} both match the name ${quote(name)}. Rename one of them.`, path);
}

export function requireColumn(input: Input, name: string, path?: KeyPath): number {
  const index = findColumn(input, name, path);
  if (index !== undefined) return index;
  const names = input.table.columns.map((column) => column.name);
  const note =
    input.table.headerless && !input.origin.keys.columns
      ? ' It has no header: name its columns with the key "columns".'
      : "";
  throw new InputError(`${input.name} has no column ${quote(name)}. ${formatSuggestion(name, names)}${note}`, path);
}

/** The columns of a training file, which a file with no header must line up with. */
export interface Layout {
  readonly file: string;
  readonly names: readonly string[];
  readonly headerless: boolean;
  readonly label?: number;
}

/** Gives a file with no header the training file's names, where the two line up beyond doubt. */
export function alignColumnNames(input: Input, layout: Layout): Input {
  const { table, origin } = input;
  if (!table.headerless || origin.keys.columns) return input;
  const path = [...origin.path, "file"];
  const remedy = 'Name its columns with the key "columns".';
  if (!layout.headerless)
    throw new InputError(`${input.name} has no header, but ${layout.file} has one. ${remedy}`, path);

  const unlabelled = layout.names.filter((_, index) => index !== layout.label);
  const names = [layout.names, unlabelled].find(({ length }) => length === table.columns.length);
  if (names) return renameColumns(input, names);
  throw new InputError(
    `${input.name} has ${formatCount(table.columns.length, "column")} and ${layout.file} has ${layout.names.length}. ` +
      `Files with no header must have the same columns, or lack only the label. ${remedy}`,
    path,
  );
}
