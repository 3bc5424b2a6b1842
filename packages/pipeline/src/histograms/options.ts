import { InputError, type KeyPath, type NuisanceParameter, z } from "@mixfit/core";
import { isRecord, validate } from "@mixfit/core/host";
import { getClassIndex } from "../config/class-names.ts";
import { type ChoiceInput, commonSchema, createOrderedMapSchema, nuisanceSchema } from "../config/schema.ts";
import type { VariedTableInput } from "../input/bin-table/varied.ts";
import { type CountsInput, varianceOptionsSchema } from "../input/counts.ts";

/** Other templates: for a table, a path or the keys of the table that change; for arrays, `{ templates }`. */
type VariedInput = VariedTableInput | Pick<CountsInput, "templates">;

const MAX_NUISANCES = 100;

const variedSchema = z.custom<VariedInput>();

const histogramNuisanceSchema = nuisanceSchema.pick({ classes: true, prior: true }).extend({
  up: variedSchema.optional().describe("The templates at +1."),
  down: variedSchema.optional().describe("The templates at −1. Default: the mirror image of `up`."),
});

export const fitSchema = commonSchema.extend({
  fitter: z.custom<ChoiceInput>().optional(),
  ...varianceOptionsSchema.shape,
  variations: createOrderedMapSchema<string | (Exclude<VariedInput, string> & { alternative?: boolean })>()
    .prefault({})
    .describe("Other templates, each of which is fitted too."),
  nuisances: createOrderedMapSchema<z.input<typeof histogramNuisanceSchema>>()
    .refine(
      (entries) => entries.length <= MAX_NUISANCES,
      `The limit is ${MAX_NUISANCES} nuisance parameters. Combine the small ones.`,
    )
    .prefault({})
    .describe("Uncertain parameters of the templates, which the fit profiles. Each is 0 in the nominal ones."),
});

export type FitOptions = z.output<typeof fitSchema>;

/** Where some varied templates come from, and the key that says so. */
export interface VariedSource {
  readonly keys: unknown;
  readonly path: KeyPath;
}

export interface VariationConfig extends VariedSource {
  readonly name: string;
  readonly alternative: boolean;
}

export interface HistogramNuisance {
  readonly parameter: NuisanceParameter;
  readonly classes: readonly string[];
  /** By increasing value. */
  readonly samples: readonly (VariedSource & { readonly value: number })[];
}

export function resolveVariations(entries: FitOptions["variations"]): VariationConfig[] {
  return entries.map(([name, input]) => {
    const path = ["variations", name];
    if (!isRecord(input)) return { name, path, keys: input, alternative: false };
    const { alternative, ...keys } = validate(z.looseObject({ alternative: z.boolean().default(false) }), input, path);
    return { name, path, keys, alternative };
  });
}

export function resolveHistogramNuisances(
  entries: FitOptions["nuisances"],
  allClasses: readonly string[],
): HistogramNuisance[] {
  return entries.map(([name, input]) => {
    const path = ["nuisances", name];
    const { up, down, prior, classes = allClasses } = validate(histogramNuisanceSchema, input, path);
    for (const className of classes) getClassIndex(className, allClasses, [...path, "classes"]);
    const samples = [
      { value: -1, keys: down, path: [...path, "down"] },
      { value: 1, keys: up, path: [...path, "up"] },
    ].filter(({ keys }) => keys !== undefined);
    if (samples.length === 0) throw new InputError('Give the varied templates, under "up" and "down".', path);
    return { parameter: { name, prior, range: [-1, 1] }, classes: [...new Set(classes)], samples };
  });
}
