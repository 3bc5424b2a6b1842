// The templates of a variation or of a nuisance parameter, from another file or from other columns of the same one.
import { extname } from "node:path";
import { formatCount, InputError, type InputRecord, type KeyPath, quote, sum, type Template, z } from "@mixfit/core";
import { validate } from "@mixfit/core/host";
import { getClassIndex } from "../../config/class-names.ts";
import { runUnderKey } from "../../config/keys.ts";
import type { Environment } from "../../config/settings.ts";
import { type ColumnCatalog, findColumn } from "../tables/columns.ts";
import { hashFile } from "../tables/file-hash.ts";
import type { Input } from "../tables/open.ts";
import { resolveVariedTemplate, type VariedTemplateRequest } from "../varied-counts.ts";
import { locateError, readCells, readLooseNumbers, RowError } from "./cells.ts";
import type { Coordinates } from "./coordinates.ts";
import { createHistogram } from "./histograms.ts";
import { requireName } from "./names.ts";
import { addVarianceColumns, binTableSchema, openTable } from "./open.ts";
import type { BinTable } from "./read.ts";
import { findSplitColumns, formatSubject, getGroupKey, groupRows, type RowGroup } from "./row-groups.ts";

const { file, format, columns } = binTableSchema.shape;

/** Any other key is an option of the file's source. */
const variedTableSchema = z.looseObject({
  file: file.optional().describe("Default: the nominal table's."),
  format,
  columns,
  templates: z
    .union([z.array(z.string()), z.record(z.string(), z.string())], {
      error: "Expected a column for each class, as in [signal_up, background], or { signal: signal_up }.",
    })
    .optional()
    .describe("The classes' columns, in order or by class. Default: the nominal names."),
});

export type VariedTableInput = string | z.input<typeof variedTableSchema>;

/** Relative: two files may round one edge differently. */
const COORDINATE_TOLERANCE = 1e-3;

function listColumnNames(
  classes: readonly string[],
  templates: z.output<typeof variedTableSchema>["templates"] = {},
  path: KeyPath,
): string[] {
  if (Array.isArray(templates)) {
    if (templates.length === classes.length) return templates;
    throw new InputError(
      `Name ${formatCount(classes.length, "column")}, one for each class, or give a map by class.`,
      path,
    );
  }
  const names = [...classes];
  for (const [name, column] of Object.entries(templates)) names[getClassIndex(name, classes, [...path, name])] = column;
  return names;
}

/** The rows that hold the bins of each nominal fit. The fits may come in any order, and other fits are ignored. */
function matchRowGroups(input: Input, rowGroups: readonly RowGroup[], { parts, record }: BinTable): RowGroup[] {
  const byKey = new Map(rowGroups.map((rowGroup) => [getGroupKey(rowGroup), rowGroup]));
  return parts.map((part) => {
    const { rows = [] } = byKey.get(getGroupKey(part)) ?? {};
    if (rows.length === part.rows.length) return { ...part, rows };
    if (part.total && rows.length === part.rows.length + 1)
      return { ...part, rows: rows.toSpliced(part.total.position, 1) };
    throw new InputError(
      `${formatSubject(input, part)} has ${formatCount(rows.length, "bin")}, and ${record.name} has ${part.rows.length}. Use the same bins in both.`,
    );
  });
}

/** Refuses rows whose bins are not the nominal ones, as far as both tables have the columns to show it. */
async function checkCoordinates(
  input: Input,
  rowGroups: readonly RowGroup[],
  { parts, record }: BinTable,
  { numeric, labels }: Coordinates,
  { context }: Environment,
): Promise<void> {
  for (const { name, values } of [...numeric, ...(labels ? [labels] : [])]) {
    const column = findColumn(input, name);
    if (column === undefined) continue;
    const cells =
      values === labels?.values
        ? (await readCells(input, [], [column], context)).texts.get(column)!
        : await readLooseNumbers(input, column, context);
    for (const [partIndex, { rows }] of rowGroups.entries()) {
      for (const [bin, row] of rows.entries()) {
        const [actual, expected] = [cells[row], values[parts[partIndex].rows[bin]]];
        const isClose = Math.abs(Number(actual) / Number(expected) - 1) < COORDINATE_TOLERANCE;
        if (isClose || actual === expected || Object.is(actual, expected)) continue;
        const cause = `This bin has ${quote(String(actual))}, where ${record.name} has ${quote(String(expected))}.`;
        throw new RowError(`${cause} Use the same bins, in the same order.`, row, column);
      }
    }
  }
}

/** Where the templates of one variation, or of one side of a nuisance parameter, are. */
export interface VariedTableRequest {
  readonly keys: unknown;
  readonly path: KeyPath;
  readonly request: VariedTemplateRequest;
}

/** For each part of the nominal table, the varied templates of the requested classes. A part without data has none. */
interface VariedTable {
  readonly templates: Template[][];
  readonly record: InputRecord;
}

interface ResolvedRequest extends Pick<VariedTableRequest, "path" | "request"> {
  readonly fileKeys: BinTable["keys"];
  readonly columnNames: readonly string[];
}

type NominalTable = { readonly table: BinTable; readonly coordinates: Coordinates };

function resolveRequest({ keys, path, request }: VariedTableRequest, table: BinTable): ResolvedRequest {
  const { templates: names, ...own } = validate(
    variedTableSchema,
    typeof keys === "string" ? { file: keys } : keys,
    path,
  );
  if (own.file === undefined && names === undefined)
    throw new InputError('Say what is varied: another "file", or other columns under "templates".', path);
  const columnNames = listColumnNames(table.classes, names, [...path, "templates"]);
  const isSameFormat = !own.file || extname(own.file[0]) === extname(table.keys.file![0]);
  return {
    path,
    request,
    fileKeys: { ...(isSameFormat && table.keys), ...own, file: own.file ?? table.keys.file },
    columnNames: request.classes.map((name) => columnNames[table.classes.indexOf(name)]),
  };
}

/** `requests` have the same `fileKeys`. */
async function readVariedFile(
  requests: readonly ResolvedRequest[],
  { table, coordinates }: NominalTable,
  environment: Environment,
): Promise<VariedTable[]> {
  const [{ fileKeys, path }] = requests;
  const names = [...new Set(requests.flatMap(({ columnNames }) => columnNames))];
  const selectTemplates = (catalog: ColumnCatalog, noun: string): { templates: number[] } => ({
    templates: names.map((name) => requireName(catalog, name, noun)),
  });
  const opened = await openTable(
    fileKeys,
    path,
    {
      selectHistograms: (catalog) => selectTemplates(catalog, "histogram"),
      selectColumns: (input) => selectTemplates(input, "column"),
    },
    environment,
  );
  const { input, selection } = opened;
  const { context } = environment;
  try {
    const { numbers } = await readCells(input, addVarianceColumns(input, selection.templates), [], context);
    const split = findSplitColumns(input, table.split, () => path);
    const rowCount = numbers.get(selection.templates[0])!.length;
    const { rowGroups: ownGroups } = await groupRows(input, split, rowCount, context);
    const rowGroups = await runUnderKey(path, () => matchRowGroups(input, ownGroups, table));
    await checkCoordinates(input, rowGroups, table, coordinates, environment);
    const hash = await hashFile(input.file!, context).finally(input.assertUnchanged);
    return requests.map(({ request, columnNames }) => {
      const columns = columnNames.map((name) => selection.templates[names.indexOf(name)]);
      const templates = table.parts.map(({ counts }, partIndex) =>
        (counts ? request.classes : []).map((name, index) => {
          const histogram = createHistogram(opened, numbers, rowGroups[partIndex], columns[index]);
          const nominal = counts!.templates[table.classes.indexOf(name)];
          return resolveVariedTemplate(histogram, nominal, table.varianceOptions, request);
        }),
      );
      const events = sum(templates.flat().map(({ sumw }) => sum(sumw)));
      return { templates, record: { role: "variation", name: input.name, events, ...hash } };
    });
  } catch (error) {
    throw error instanceof RowError ? await locateError(input, error, selection.templates[0], context) : error;
  }
}

/** The templates of each request. Each file is read once, however many requests name it. */
export async function readVariedTables(
  requests: readonly VariedTableRequest[],
  nominal: NominalTable,
  environment: Environment,
): Promise<VariedTable[]> {
  const resolved = requests.map((request) => resolveRequest(request, nominal.table));
  const tables: VariedTable[] = [];
  for (const group of Map.groupBy(resolved, ({ fileKeys }) => JSON.stringify(fileKeys)).values())
    for (const [index, table] of (await readVariedFile(group, nominal, environment)).entries())
      tables[resolved.indexOf(group[index])] = table;
  return tables;
}
