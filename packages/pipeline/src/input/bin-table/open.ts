import { type FeatureChoice, InputError, isInputError, type KeyPath, type SourceContext, z } from "@mixfit/core";
import { originSchema } from "../../config/schema.ts";
import type { Environment } from "../../config/settings.ts";
import { varianceOptionsSchema } from "../counts.ts";
import type { ColumnCatalog } from "../tables/columns.ts";
import { type Input, openInputs } from "../tables/open.ts";
import { type ColumnSelection, findVarianceColumn } from "./names.ts";

const { file, format, columns: names } = originSchema.shape;

/** A table with a row for each bin. Any other key is an option of the file's source. */
export const binTableSchema = z.looseObject({
  file: file.unwrap(),
  format,
  columns: names,
  data: z.string().optional().describe("The mixture's column."),
  templates: z
    .array(z.string())
    .min(2, "Name two or more classes, such as signal,background.")
    .optional()
    .describe("The classes' columns. Default: the other numeric ones."),
  by: z.string().optional().describe("Gives one independent result for each value of this column."),
  sliceBy: z
    .string()
    .optional()
    .describe("Gives one result for each number in this column. These share the nuisance parameters."),
  detectTotals: z.boolean().default(true).describe("Whether to look for a row of column sums, which is not a bin."),
  ...varianceOptionsSchema.shape,
});

export type LeftOut = FeatureChoice["leftOut"];

/** Indices into a catalog. */
interface Selection {
  readonly data?: number;
  readonly templates: readonly number[];
}

export interface OpenTable<Selected> {
  readonly input: Input;
  readonly selection: Selected;
  /** Set where the file holds histograms, and so has no column for an axis and no row for a total. */
  readonly histograms?: HistogramSelection<Selected>;
}

/** A choice among all the histograms of a file. Only those become columns of its table. */
export interface HistogramSelection<Selected> {
  readonly catalog: ColumnCatalog;
  readonly selection: Selected;
}

interface Selectors<Selected> {
  readonly selectHistograms: (catalog: ColumnCatalog) => Selected;
  readonly selectColumns: (input: Input, histograms?: HistogramSelection<Selected>) => Selected;
}

export const listLeftOut = ({ table }: ColumnCatalog, { leftOut }: ColumnSelection): LeftOut =>
  table.columns.flatMap(({ name }, index) =>
    leftOut.has(index) ? [{ column: name, reason: leftOut.get(index)! }] : [],
  );

export const addVarianceColumns = (catalog: ColumnCatalog, indices: readonly number[]): number[] =>
  indices.flatMap((index) => [index, findVarianceColumn(catalog, index) ?? index]);

/** Opens the one file of `keys`, and chooses among its histograms or columns. */
export async function openTable<Selected extends Selection>(
  keys: Input["origin"]["keys"],
  path: KeyPath,
  { selectHistograms, selectColumns }: Selectors<Selected>,
  environment: Environment,
): Promise<OpenTable<Selected>> {
  let histograms: HistogramSelection<Selected> | undefined;
  let histogramError: InputError | undefined;
  const context: SourceContext = {
    ...environment.context,
    selectHistograms(fileName, paths) {
      const catalog = { name: fileName, table: { columns: paths.map((name) => ({ name, type: "number" as const })) } };
      try {
        histograms = { catalog, selection: selectHistograms(catalog) };
        const { data, templates } = histograms.selection;
        return addVarianceColumns(catalog, data === undefined ? templates : [data, ...templates]).map(
          (index) => paths[index],
        );
      } catch (error) {
        if (!isInputError(error)) throw error;
        // The bins may yet be the rows of a tree in the same file.
        histogramError = error;
        return [];
      }
    },
  };
  try {
    const origin = { keys, pipelineKeys: Object.keys(binTableSchema.shape), path };
    const [input, another] = await openInputs(origin, { ...environment, context });
    if (another) throw new InputError("Several files match. Name one.", [...path, "file"]);
    return { input, selection: selectColumns(input, histograms), histograms };
  } catch (error) {
    throw isInputError(error) ? (histogramError ?? error) : error;
  }
}
