import { createNamedValuesSchema, LIMITS, type Plugin, z } from "@mixfit/core";
import { isRecord } from "@mixfit/core/host";
import { inferenceOptionsSchema } from "./inference-options.ts";
import { jsonNumberSchema } from "./json-numbers.ts";
import { plotOptionsSchema } from "./plot-options.ts";

/** A component by name, alone or with its options. An estimator may leave `use` out. */
export type ChoiceInput = string | { readonly use?: string; readonly [option: string]: unknown };

/** Events in memory: an array for each column. */
export type Columns = Readonly<Record<string, ArrayLike<number | bigint | boolean | string | null | undefined>>>;

// YAML reads a bare 56 as a number, but it is a valid name for a column.
const name = z.union([z.string(), z.number().transform(String)]);
const nameList = z.union([z.array(name).min(1), name.transform((one) => [one])]);
const choice = z.custom<ChoiceInput>();

/** A `Map` keeps the written order, which an object loses for integer keys. */
export function createOrderedMapSchema<Value>(): z.ZodType<
  [string, Value][],
  Readonly<Record<string, Value>> | ReadonlyMap<string, Value>
> {
  return z
    .custom<Readonly<Record<string, Value>> | ReadonlyMap<string, Value>>(isRecord, "Expected a map of names.")
    .transform((map) => (map instanceof Map ? [...map] : Object.entries(map)));
}

/** Where events come from. Any other key is an option of the file's source. */
export const originSchema = z.looseObject({
  file: nameList.optional().describe("A path, a glob or a list of them, relative to the pipeline."),
  generate: choice.optional().describe("A generator and its options, in place of `file`."),
  data: z.custom<Columns>(isRecord, "Expected an array for each column.").optional().describe("Arrays, from code."),
  format: z.string().optional().describe("The source that reads the file, where its extension does not identify one."),
  columns: z.array(name).min(1).optional().describe("Names for the columns of a file with no header."),
  missing: z
    .union([z.array(jsonNumberSchema), jsonNumberSchema.transform((one) => [one])])
    .optional()
    .describe("Numbers that stand for a missing value. An input without this key takes them from the others."),
  weight: name.optional().describe("The column of event weights."),
});

const optionalNames = z.union([z.array(name), nameList]);
const sampleCuts = optionalNames
  .optional()
  .describe("Conditions that the events of this sample alone must meet. `correctForCuts` does not correct for them.");

export const classSchema = originSchema.extend({
  cuts: sampleCuts,
  group: name.optional().describe("Events with one value of this column are related, and count as one unit."),
});

export const trainingSchema = classSchema.extend({
  label: z
    .union([name, z.array(name).min(1)])
    .optional()
    .describe("The column that holds each event's class, or a list of columns whose combinations are the classes."),
  labelFile: nameList.optional().describe("A file with the label of each row, for each file of events."),
  classes: createOrderedMapSchema<string | z.input<typeof classSchema>>()
    .optional()
    .describe("A source for each class, in place of `file` and `label`. Keys beside it apply to all."),
});

export const variationSchema = trainingSchema.extend({
  alternative: z
    .boolean()
    .optional()
    .describe("An alternative model: its result is shown beside the nominal one, and is not in the systematic error."),
});

const variedSample = z.custom<string | z.input<typeof trainingSchema>>().optional();

export const nuisanceSchema = z.strictObject({
  transform: createNamedValuesSchema(name)
    .optional()
    .describe(
      "For each training column that changes, an expression in the parameter. It acts before `derive` and `cuts`.",
    ),
  weight: name.optional().describe("An expression in the parameter, for a factor on the event weight."),
  up: variedSample.describe("The training sample at +1, as the keys of `training` that change."),
  down: variedSample.describe("The same at −1. Default: the mirror image of `up`."),
  classes: nameList.optional().describe("The classes that it acts on. Default: all."),
  prior: z.enum(["normal", "flat"]).default("normal").describe("A unit normal prior, or none."),
});

export const mixtureSchema = originSchema.extend({
  group: name.optional().describe("Events with one value of this column are related. Their rows must be adjacent."),
  by: name.optional().describe("Gives one result for each value of this column."),
  byFile: z.boolean().optional().describe("Gives one result for each file."),
  cuts: sampleCuts,
});

export const closureSchema = z.strictObject({
  holdout: z.number().gt(0).lt(1).describe("The fraction of the training sample to draw the mixture from."),
  fractions: createNamedValuesSchema(z.number().nonnegative())
    .optional()
    .describe("The true fractions, by class. Default: those of the training sample."),
  events: z.int().positive().optional().describe("The mixture's size. Default: as many as there are."),
  drawNuisances: z
    .boolean()
    .optional()
    .describe("Draw the nuisance parameters from their priors (the default), or else keep them at 0."),
});

export const commonSchema = inferenceOptionsSchema.extend({
  plugins: z
    .array(
      z.custom<string | Plugin>(
        (entry) => typeof entry === "string" || isRecord(entry),
        "Expected a path or a package name.",
      ),
    )
    .default([])
    .describe("Paths or package names of plugins."),
  classOrder: z
    .array(z.union([name, z.boolean().transform(String)]))
    .min(2)
    .optional()
    .describe("Every class, in the order to use. With several label columns, the labels of one of them will do."),
  seed: z.int().nonnegative().default(1).describe("The same seed gives the same numbers."),
  plots: plotOptionsSchema.optional().describe("Axis labels, scales and bins of the report's figures."),
});

export type MixtureInput = string | z.input<typeof mixtureSchema> | z.input<typeof closureSchema>;

export const pipelineSchema = commonSchema.extend({
  features: nameList
    .refine((names) => names.length <= LIMITS.features, `The limit is ${LIMITS.features} features.`)
    .optional()
    .describe("Default: the columns that training and mixture share, less label, weight, group, by, names and ids."),
  categorical: optionalNames
    .default([])
    .describe("Numeric columns whose values are categories. A text column is categorical anyway."),
  exclude: optionalNames.default([]).describe("Columns to keep out of the default features."),
  derive: createOrderedMapSchema<string | number>()
    .pipe(z.array(z.tuple([z.string(), name])))
    .prefault({})
    .describe("New columns, each an expression such as log10(muons). A later one may use an earlier one."),
  cuts: optionalNames.default([]).describe("Conditions that an event must meet, such as zenith < 40."),
  correctForCuts: z.boolean().default(false).describe("Also give the fractions before the cuts."),
  slices: z
    .strictObject({
      by: name.describe("The column to slice."),
      edges: z
        .array(jsonNumberSchema)
        .min(2)
        .max(LIMITS.slices + 1)
        .refine(
          (edges) => edges.every((edge, index) => index === 0 || edge > edges[index - 1]),
          "Each edge must be above the one before.",
        )
        .describe("Increasing numbers. For an open end, write -.inf or .inf."),
    })
    .optional()
    .describe("Intervals of one column, each trained and fitted on its own."),
  missing: originSchema.shape.missing.describe("Numbers that stand for a missing value, in every input."),
  training: trainingSchema,
  variations: createOrderedMapSchema<string | z.input<typeof variationSchema>>()
    .prefault({})
    .describe("Other training samples or weights, each as the keys of `training` that change."),
  nuisances: createOrderedMapSchema<z.input<typeof nuisanceSchema>>()
    .prefault({})
    .describe("Uncertain parameters of the simulation, which the fit profiles. Each is 0 in the nominal sample."),
  mixture: z.custom<MixtureInput>().optional(),
  estimators: createOrderedMapSchema<ChoiceInput>()
    .refine((entries) => entries.length > 0, "Name at least one estimator, or remove this key.")
    .prefault({ "nn-projection": "nn-projection" })
    .describe("The estimators to run, each under a name of your choice."),
});

export type PipelineInput = z.input<typeof pipelineSchema>;
