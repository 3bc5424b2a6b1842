import {
  type Counts,
  formatCount,
  formatSuggestion,
  InputError,
  type KeyPath,
  LIMITS,
  quote,
  sum,
  type Template,
  z,
} from "@mixfit/core";
import { describeValue, isRecord, validate } from "@mixfit/core/host";

const className = z.union([z.string(), z.number().transform(String)]);

/** What the user states about the variances of the histograms. It overrides any variances that they come with. */
export const varianceOptionsSchema = z.object({
  asimov: z.boolean().optional().describe("The data are expected counts: each bin's variance is its content."),
  exact: z
    .union([z.boolean(), z.array(className)], { error: "Expected true, or a list of template names such as [signal]." })
    .optional()
    .describe("All templates, or the named ones, have no statistical uncertainty."),
});

export type VarianceOptions = z.output<typeof varianceOptionsSchema>;

export interface CountsInput extends Readonly<z.input<typeof varianceOptionsSchema>> {
  readonly data: ArrayLike<number>;
  /** The sum of squared weights in each bin, for weighted data. */
  readonly dataSumw2?: ArrayLike<number>;
  readonly templates: readonly {
    readonly name?: string;
    readonly sumw: ArrayLike<number>;
    readonly sumw2?: ArrayLike<number>;
  }[];
}

/** A histogram whose values are still to be checked. */
export interface RawHistogram {
  readonly name: string;
  readonly sumw: readonly number[];
  readonly sumw2?: readonly number[];
  /** Where the user would write `sumw2`, such as `the key "sumw2"`. */
  readonly varianceLocation: string;
  /** An error that locates a field, or one bin of it, in the user's input. */
  readonly createError: (message: string, field: "name" | "sumw" | "sumw2", bin?: number) => InputError;
}

/** Covers variances that were stored in single precision. */
const VARIANCE_TOLERANCE = 1e-6;
const EXAMPLE = '{ "data": [52, 48], "templates": [{ "sumw": [60, 40] }, { "sumw": [20, 80] }] }';
/** Unknown keys are ignored, except those that are meant to change the uncertainties. */
const MISPLACED_KEY = /^(?:(?:data)?sumw2|data(?:err|var|unc).*|asimov|exact.*)$/;
const MISPLACED_TEMPLATE_KEY = /^(?:sumw2|err(?:ors?|s)?|variances?|exact)$/;

// The elements are checked by `validateValues`, in a small part of the time that a schema takes.
const binsSchema = z.preprocess(
  (values) => (ArrayBuffer.isView(values) ? Array.from(values as Float64Array) : values),
  z.custom<number[]>(Array.isArray, {
    error: ({ input }) =>
      input === undefined
        ? "This key is missing. Add it, with a list that has a number for each bin."
        : `Expected a list with a number for each bin, but found ${describeValue(input)}.`,
  }),
);

export const templateSchema = z.object(
  { name: className.nullish(), sumw: binsSchema, sumw2: binsSchema.nullish() },
  { error: 'Expected a template such as { "name": "signal", "sumw": [60, 40] }.' },
);

const countsSchema = z.object(
  {
    data: binsSchema,
    dataSumw2: binsSchema.nullish(),
    templates: z
      .array(templateSchema)
      .min(2, "Give a template for each of two or more classes.")
      .max(LIMITS.classes, `The limit is ${LIMITS.classes} templates. Add up those of similar classes.`),
    ...varianceOptionsSchema.shape,
  },
  { error: `Expected histograms such as ${EXAMPLE}.` },
);

const isCount = (content: number): boolean => Number.isInteger(content) && content >= 0;

/**
 * Whether a histogram is unweighted: it holds counts, and every variance that is known equals its count.
 * Empty bins say nothing, since many programs give them an error of 1.
 */
export function isUnweighted(
  { sumw, sumw2 }: Pick<RawHistogram, "sumw" | "sumw2">,
  tolerance: number = VARIANCE_TOLERANCE,
): boolean {
  const isConsistent = (variance: number, bin: number): boolean =>
    sumw[bin] === 0 || !(Math.abs(variance - sumw[bin]) > tolerance * sumw[bin]);
  return sumw.every(isCount) && (sumw2?.every(isConsistent) ?? true);
}

function validateValues(histogram: RawHistogram, field: "sumw" | "sumw2", binCount: number, remedy: string): void {
  const values = histogram[field]!;
  if (values.length !== binCount) {
    const message = `There ${values.length === 1 ? "is" : "are"} ${formatCount(values.length, "bin")} here, and ${binCount} in the data. Use the same bins for all.`;
    throw histogram.createError(message, field);
  }
  const isVariance = field === "sumw2";
  for (let bin = 0; bin < binCount; bin++) {
    const value = values[bin];
    if (Number.isFinite(value) && (value >= 0 || !isVariance)) continue;
    const expected = isVariance ? "an uncertainty that is finite and 0 or more" : "a finite number";
    const found = Number.isNaN(value) ? "an empty value or NaN" : describeValue(value);
    throw histogram.createError(`Expected ${expected}, but found ${found}. ${remedy}`, field, bin);
  }
}

export function validateContents(histogram: RawHistogram, binCount: number): void {
  validateValues(histogram, "sumw", binCount, "Write the bin's content as a number, or 0 for an empty bin.");
}

/** The checked variances. NaN stands for one that is not stored, which does no harm to counts or to an empty bin. */
function resolveVariances(histogram: RawHistogram, remedy: string): readonly number[] | undefined {
  let { sumw2 } = histogram;
  if (!sumw2) return undefined;
  if (sumw2.includes(Number.NaN)) {
    const hasCounts = isUnweighted(histogram);
    const { sumw } = histogram;
    sumw2 = sumw2.map((value, bin) => (Number.isNaN(value) && (hasCounts || sumw[bin] === 0) ? sumw[bin] : value));
  }
  validateValues({ ...histogram, sumw2 }, "sumw2", histogram.sumw.length, remedy);
  return sumw2;
}

function resolveData(histogram: RawHistogram, isAsimov: boolean): Omit<Counts, "templates"> {
  const { sumw: data, varianceLocation, createError } = histogram;
  if (data.length === 0) throw createError("The data have no bins. Give a number for each bin.", "sumw");
  if (data.length > LIMITS.bins)
    throw createError(`The limit is ${formatCount(LIMITS.bins, "bin")}. Merge some.`, "sumw");
  validateContents(histogram, data.length);
  if (data.every((content) => content === 0))
    throw createError("The mixture is empty: every bin is 0. Check that this is the right histogram.", "sumw");
  const total = sum(data);
  if (!(total > 0 && total < Infinity))
    throw createError(`The data sum to ${total}. Check their weights: the sum must be positive and finite.`, "sumw");

  const asimovRemedy = 'if the data are expected counts, say so with --asimov (the key "asimov")';
  const dataSumw2 = isAsimov ? undefined : resolveVariances(histogram, `Correct it or, ${asimovRemedy}.`);
  // An event cannot have a variance of 0, so variances that are all 0 were never filled in.
  if (dataSumw2?.some((variance) => variance > 0)) {
    const bin = data.findIndex((content, index) => content !== 0 && dataSumw2[index] === 0);
    if (bin < 0) return isUnweighted({ sumw: data, sumw2: dataSumw2 }) ? { data } : { data, dataSumw2 };
    const message = `The uncertainty is 0 in a bin whose content is ${data[bin]}. Correct it or, ${asimovRemedy}.`;
    throw createError(message, "sumw2", bin);
  }
  const bin = data.findIndex((content) => (isAsimov ? content < 0 : !isCount(content)));
  if (bin < 0) return { data };
  const weightedRemedy = `For weighted data, give each bin's sum of squared weights in ${varianceLocation}`;
  const message = isAsimov
    ? `Asimov data cannot be negative, but this bin holds ${data[bin]}. Merge it with a neighbour.`
    : `The data are not counts (${data[bin]}), so their statistical uncertainty is unknown. ` +
      `${weightedRemedy}${data[bin] < 0 ? "" : `; ${asimovRemedy}`}.`;
  throw createError(message, "sumw", bin);
}

export function resolveTemplate(histogram: RawHistogram, binCount: number, isExact: boolean): Template {
  const { name, sumw, varianceLocation, createError } = histogram;
  validateContents(histogram, binCount);
  const total = sum(sumw);
  if (!(total > 0 && total < Infinity)) {
    const message = `The template ${quote(name)} sums to ${total}. The sum must be positive and finite: correct it, or leave the class out.`;
    throw createError(message, "sumw");
  }
  if (isExact) return { name, sumw, sumw2: sumw.map(() => 0) };

  const exactRemedy = 'if the template has no statistical uncertainty, say so with --exact (the key "exact")';
  const sumw2 = resolveVariances(histogram, `Correct it or, ${exactRemedy}.`);
  const bin = sumw2 ? -1 : sumw.findIndex((content) => !isCount(content));
  if (bin < 0) return { name, sumw, sumw2: sumw2 ?? sumw };
  const message =
    `The template ${quote(name)} is not made of counts (${sumw[bin]}), so its statistical uncertainty is unknown. ` +
    `Give each bin's sum of squared weights in ${varianceLocation}; ${exactRemedy}.`;
  throw createError(message, "sumw");
}

export const listExactTemplates = (names: readonly string[], exact: VarianceOptions["exact"]): readonly string[] =>
  exact === true ? names : exact || [];

/** Checks histograms from any input format, and settles their variances. */
export function resolveHistograms(
  data: RawHistogram,
  templates: readonly RawHistogram[],
  { asimov = false, exact = false }: VarianceOptions,
): Counts {
  const names = templates.map(({ name }) => name);
  const duplicate = templates.find(({ name }, index) => names.indexOf(name) < index);
  if (duplicate)
    throw duplicate.createError(`The template ${quote(duplicate.name)} comes twice. Give each its own name.`, "name");
  const exactNames = listExactTemplates(names, exact);
  const unknownName = exactNames.find((name) => !names.includes(name));
  if (unknownName !== undefined)
    throw new InputError(`There is no template ${quote(unknownName)}. ${formatSuggestion(unknownName, names)}`, [
      "exact",
    ]);
  return {
    ...resolveData(data, asimov),
    templates: templates.map((template) =>
      resolveTemplate(template, data.sumw.length, exactNames.includes(template.name)),
    ),
  };
}

function rejectMisplacedKeys(input: unknown, schema: z.ZodObject, pattern: RegExp, path: KeyPath): void {
  const key = Object.keys(isRecord(input) ? input : {}).find(
    (name) => !Object.hasOwn(schema.shape, name) && pattern.test(name.toLowerCase().replaceAll(/[\s_-]/g, "")),
  );
  if (key === undefined) return;
  throw new InputError(
    `Unknown key ${quote(key)}. Sums of squared weights go in "dataSumw2" and in each template's "sumw2"; ` +
      '"asimov" and "exact" go beside "data".',
    [...path, key],
  );
}

const createErrorFactory =
  (getPath: (field: string) => KeyPath): RawHistogram["createError"] =>
  (message, field, bin) =>
    new InputError(message, bin === undefined ? getPath(field) : [...getPath(field), bin]);

export const createRawTemplate = (
  { name, sumw, sumw2 }: z.output<typeof templateSchema> & { name: string },
  path: KeyPath,
): RawHistogram => ({
  name,
  sumw,
  sumw2: sumw2 ?? undefined,
  varianceLocation: 'the key "sumw2"',
  createError: createErrorFactory((field) => [...path, field]),
});

/** Checks histograms that are given as arrays, and fills in each template's name and `sumw2`. */
export function resolveCounts(input: unknown, overrides: unknown = {}): Counts & VarianceOptions {
  const { data, dataSumw2, templates, ...givenOptions } = validate(countsSchema, input, []);
  rejectMisplacedKeys(input, countsSchema, MISPLACED_KEY, []);
  for (const [index, template] of (input as CountsInput).templates.entries())
    rejectMisplacedKeys(template, templateSchema, MISPLACED_TEMPLATE_KEY, ["templates", index]);
  const options = mergeVarianceOptions(givenOptions, validate(varianceOptionsSchema, overrides, []));
  const counts = resolveHistograms(
    {
      name: "data",
      sumw: data,
      sumw2: dataSumw2 ?? undefined,
      varianceLocation: 'the key "dataSumw2"',
      createError: createErrorFactory((field) => [field === "sumw2" ? "dataSumw2" : "data"]),
    },
    templates.map((template, index) =>
      createRawTemplate({ ...template, name: template.name ?? `C${index + 1}` }, ["templates", index]),
    ),
    options,
  );
  return { ...counts, ...options };
}

/** The options that are set, with those of `overrides` first. */
export function mergeVarianceOptions(options: VarianceOptions, overrides: VarianceOptions): VarianceOptions {
  const { asimov = options.asimov, exact = options.exact } = overrides;
  return { ...(asimov && { asimov }), ...(exact && { exact }) };
}
