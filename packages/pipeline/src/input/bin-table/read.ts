import { type Counts, InputError, type InputRecord, sum } from "@mixfit/core";
import { validate } from "@mixfit/core/host";
import type { Environment } from "../../config/settings.ts";
import { mergeVarianceOptions, resolveHistograms, type VarianceOptions } from "../counts.ts";
import { hashFile } from "../tables/file-hash.ts";
import type { Input } from "../tables/open.ts";
import { locateError, readCells, RowError } from "./cells.ts";
import { type Coordinates, readCoordinates } from "./coordinates.ts";
import { createHistogram } from "./histograms.ts";
import { readTableLayout, type TableLayout, validateTemplateCount } from "./layout.ts";
import { type ColumnSelection, getClassName, selectColumns, selectHistograms } from "./names.ts";
import { addVarianceColumns, binTableSchema, type LeftOut, listLeftOut, type OpenTable, openTable } from "./open.ts";
import { findSplitColumns, groupRows, type RowGroup, type SplitColumns } from "./row-groups.ts";

/** The histograms of one fit. Those of a split table have no `counts` if their data are all 0. */
export interface TablePart extends RowGroup {
  readonly counts?: Counts;
}

export interface BinTable {
  readonly classes: readonly string[];
  readonly parts: readonly TablePart[];
  readonly varianceOptions: VarianceOptions;
  /** The keys that opened the file, and the names of the columns that split it. */
  readonly keys: Input["origin"]["keys"];
  readonly split: { readonly by?: string; readonly sliceBy?: string };
  /** Takes another pass over the file. */
  readonly readCoordinates: () => Promise<Coordinates>;
  readonly record: InputRecord;
  readonly leftOut: LeftOut;
}

const PATH = ["table"];

const getKeyPath = (key: string): string[] => [...PATH, key];

/** The layout of a file of histograms, whose every row is a bin. */
async function readHistogramLayout(
  { input, selection }: OpenTable<ColumnSelection>,
  { context }: Environment,
): Promise<TableLayout> {
  const indices = addVarianceColumns(input, [selection.data, ...selection.templates]);
  const { numbers: columns } = await readCells(input, indices, [], context);
  return { ...selection, columns, ...(await groupRows(input, {}, columns.get(selection.data)!.length, context)) };
}

/** Reads histograms from a table: a column of data, one for each class, and `NAME_sumw2` beside a weighted one. */
export async function readBinTable(
  given: unknown,
  overrides: VarianceOptions,
  environment: Environment,
): Promise<BinTable> {
  const { data, templates, by, sliceBy, detectTotals, asimov, exact, ...keys } = validate(binTableSchema, given, PATH);
  const varianceOptions = mergeVarianceOptions({ asimov, exact }, overrides);
  let split: SplitColumns = {};
  const table = await openTable<ColumnSelection>(
    keys,
    PATH,
    {
      selectHistograms: (catalog) => selectHistograms(catalog, { data, templates }),
      selectColumns(input, histograms) {
        if (!histograms) {
          split = findSplitColumns(input, { by, sliceBy }, getKeyPath);
          const splitIndices = [split.by, split.sliceBy].filter((index) => index !== undefined);
          return selectColumns(input, { data, templates }, splitIndices);
        }
        if ((by ?? sliceBy) !== undefined)
          throw new InputError(
            `${input.name} holds histograms, which no column splits. Fit each with --data and --templates.`,
            getKeyPath(by === undefined ? "sliceBy" : "by"),
          );
        const { catalog, selection } = histograms;
        const getPath = (index: number): string => catalog.table.columns[index].name;
        return selectColumns(input, { data: getPath(selection.data), templates: selection.templates.map(getPath) }, []);
      },
    },
    environment,
  );
  const { input, selection, histograms } = table;
  const { context } = environment;
  try {
    const layout = histograms
      ? await readHistogramLayout(table, environment)
      : await readTableLayout(input, selection, { templates, detectTotals, split }, context);
    const leftOut = [
      ...(histograms ? listLeftOut(histograms.catalog, histograms.selection) : listLeftOut(input, layout)),
      ...layout.totalLabels.map((column) => ({ column, reason: "row of totals" })),
    ];
    validateTemplateCount(input, layout.templates, leftOut);
    const parts = layout.rowGroups.map((rowGroup): TablePart => {
      const [rawData, ...rawTemplates] = [layout.data, ...layout.templates].map((index) =>
        createHistogram(table, layout.columns, rowGroup, index),
      );
      const isEmpty = layout.rowGroups.length > 1 && rawData.sumw.every((content) => content === 0);
      return isEmpty ? rowGroup : { ...rowGroup, counts: resolveHistograms(rawData, rawTemplates, varianceOptions) };
    });
    const hash = await hashFile(input.file!, environment.context).finally(input.assertUnchanged);
    const events = sum(parts.map(({ counts }) => sum(counts?.data ?? [])));
    const getName = (index: number | undefined): string | undefined =>
      index === undefined ? undefined : input.table.columns[index].name;
    return {
      classes: layout.templates.map((index) => getClassName(input, index)),
      parts,
      varianceOptions,
      keys,
      split: { by: getName(split.by), sliceBy: getName(split.sliceBy) },
      readCoordinates: () =>
        readCoordinates(input, layout, [split.by, split.sliceBy], context).finally(input.assertUnchanged),
      record: { role: "templates", name: input.name, events, ...hash },
      leftOut,
    };
  } catch (error) {
    throw error instanceof RowError ? await locateError(input, error, selection.data, context) : error;
  }
}
