import type { Counts, FeatureChoice, InputRecord, NuisanceParameter, Template } from "@mixfit/core";
import type { VariedTemplate } from "@mixfit/inference";
import type { Environment } from "../config/settings.ts";
import { findTableAxis, type TableAxis } from "../input/bin-table/coordinates.ts";
import { readBinTable } from "../input/bin-table/read.ts";
import { readVariedTables, type VariedTableRequest } from "../input/bin-table/varied.ts";
import { applyClassOrder } from "../input/events/class-order.ts";
import { resolveCounts, type VarianceOptions } from "../input/counts.ts";
import { resolveVariedCounts } from "../input/varied-counts.ts";
import { type FitOptions, resolveHistogramNuisances, resolveVariations } from "./options.ts";
import { isRecord } from "@mixfit/core/host";

/** Everything that one result is fitted to. Templates are in the order of the classes. */
export interface HistogramPart {
  readonly group?: string;
  readonly slice?: number;
  /** Absent where a part of a split table has no data. */
  readonly counts?: Counts;
  /** For each variation. */
  readonly variedTemplates: readonly (readonly Template[])[];
  readonly nuisanceTemplates: readonly VariedTemplate[];
  readonly axis?: TableAxis;
}

export interface HistogramInput {
  readonly classes: readonly string[];
  readonly parts: readonly HistogramPart[];
  readonly variations: readonly { readonly name: string; readonly alternative: boolean }[];
  readonly parameters: readonly NuisanceParameter[];
  readonly varianceOptions: VarianceOptions;
  readonly split: { readonly by?: string; readonly sliceBy?: string };
  readonly records: readonly InputRecord[];
  readonly leftOut?: FeatureChoice["leftOut"];
}

/** Nominal histograms from a table or from arrays, and the means to read varied templates in the same form. */
interface NominalSource extends Pick<HistogramInput, "classes" | "varianceOptions" | "split" | "leftOut"> {
  readonly parts: readonly Pick<HistogramPart, "group" | "slice" | "counts" | "axis">[];
  readonly record?: InputRecord;
  readonly readVaried: (
    requests: readonly VariedTableRequest[],
  ) => Promise<{ templates: Template[][]; record?: InputRecord }[]>;
}

function openArrays(input: unknown, overrides: VarianceOptions): NominalSource {
  const { asimov, exact, ...counts } = resolveCounts(input, overrides);
  const varianceOptions = { ...(asimov && { asimov }), ...(exact && { exact }) };
  return {
    classes: counts.templates.map(({ name }) => name),
    parts: [{ counts }],
    varianceOptions,
    split: {},
    readVaried: async (requests) =>
      requests.map(({ keys, path, request }) => ({
        templates: [resolveVariedCounts(keys, path, counts, varianceOptions, request)],
      })),
  };
}

async function openTable(input: unknown, options: FitOptions, environment: Environment): Promise<NominalSource> {
  const table = await readBinTable(input, options, environment);
  const hasVaried = options.variations.length + options.nuisances.length > 0;
  const coordinates = hasVaried || environment.plots ? await table.readCoordinates() : { numeric: [] };
  return {
    ...table,
    parts: table.parts.map(({ group, slice, counts, rows }) => ({
      group,
      slice,
      counts,
      axis: environment.plots ? findTableAxis(coordinates, rows) : undefined,
    })),
    readVaried: (requests) => readVariedTables(requests, { table, coordinates }, environment),
  };
}

/** Reads and checks the nominal histograms, and the templates of every variation and nuisance parameter. */
export async function loadHistograms(
  input: unknown,
  options: FitOptions,
  environment: Environment,
): Promise<HistogramInput> {
  const source =
    isRecord(input) && "file" in input
      ? await openTable(input, options, environment)
      : openArrays(input, { asimov: options.asimov, exact: options.exact });
  const classes = applyClassOrder(
    source.classes.map((name) => [name]),
    options.classOrder && { names: options.classOrder },
  ).flat();
  const variations = resolveVariations(options.variations);
  const nuisances = resolveHistogramNuisances(options.nuisances, classes);
  const records = source.record ? [source.record] : [];
  const varied = await source.readVaried([
    ...variations.map((variation) => ({ ...variation, request: { classes } })),
    ...nuisances.flatMap((nuisance) =>
      nuisance.samples.map((sample) => ({
        ...sample,
        request: { classes: nuisance.classes, inheritsVariances: true },
      })),
    ),
  ]);
  for (const { record } of varied)
    if (record && !records.some(({ name }) => name === record.name)) records.push(record);
  const variedTemplates = varied.splice(0, variations.length).map(({ templates }) => templates);
  const nuisanceSamples = nuisances.map(({ samples }) =>
    samples.map(({ value }) => ({ value, byPart: varied.shift()!.templates })),
  );
  const parts = source.parts.map((part, partIndex): HistogramPart => {
    if (!part.counts) return { ...part, variedTemplates: [], nuisanceTemplates: [] };
    const templates = classes.map((name) => part.counts!.templates[source.classes.indexOf(name)]);
    const nuisanceTemplates = nuisances.flatMap((nuisance, parameterIndex) =>
      nuisance.classes.map((name, position): VariedTemplate => {
        const classIndex = classes.indexOf(name);
        const nodes = nuisanceSamples[parameterIndex]
          .map(({ value, byPart }) => ({ value, template: byPart[partIndex][position] }))
          .concat({ value: 0, template: templates[classIndex] })
          .toSorted((left, right) => left.value - right.value);
        return {
          parameterIndex,
          classIndex,
          nodes: nodes.map(({ value }) => value),
          templates: nodes.map(({ template }) => template),
        };
      }),
    );
    return {
      ...part,
      counts: { ...part.counts, templates },
      variedTemplates: variedTemplates.map((byPart) => byPart[partIndex]),
      nuisanceTemplates,
    };
  });
  const { varianceOptions, split, leftOut } = source;
  const parameters = nuisances.map(({ parameter }) => parameter);
  return { classes, parts, variations, parameters, varianceOptions, split, records, leftOut };
}
