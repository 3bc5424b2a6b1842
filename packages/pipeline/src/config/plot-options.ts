import { createNamedValuesSchema, z } from "@mixfit/core";

/** More bins than this cannot be resolved in a figure. */
export const MAX_PLOT_BINS = 200;
const MAX_LABEL_LENGTH = 200;

const isIncreasing = (values: readonly number[]): boolean =>
  values.every((value, index) => index === 0 || value > values[index - 1]);

const BINS_ERROR = `Expected a number of bins from 1 to ${MAX_PLOT_BINS}, or a list of increasing bin edges.`;

const axisOptionsSchema = z
  .strictObject({
    label: z
      .string()
      .max(MAX_LABEL_LENGTH)
      .optional()
      .describe("The axis title. _{…} is a subscript and ^{…} a superscript."),
    log: z.boolean().optional().describe("Whether the axis is logarithmic. Default: chosen from the values."),
    logCounts: z.boolean().optional().describe("Overrides `plots.logCounts` for the histograms along this axis."),
    bins: z
      .union(
        [
          z.int().min(1, BINS_ERROR).max(MAX_PLOT_BINS, BINS_ERROR),
          z
            .array(z.number())
            .min(2, BINS_ERROR)
            .max(MAX_PLOT_BINS + 1, BINS_ERROR)
            .refine(isIncreasing, BINS_ERROR),
        ],
        BINS_ERROR,
      )
      .optional()
      .describe("The number of bins in plots, or their edges. It changes no fit."),
    range: z
      .array(z.number())
      .refine((ends) => ends.length === 2 && isIncreasing(ends), "Expected [low, high], with low below high.")
      .optional()
      .describe("The ends of the axis. The end bins hold what lies beyond them."),
  })
  .refine(({ bins, range }) => !(range && Array.isArray(bins)), {
    path: ["range"],
    error: 'The edges in "bins" already give the range. Remove "range", or give "bins" as a number.',
  })
  .refine(({ log, bins, range }) => !log || ((Array.isArray(bins) ? bins : range)?.[0] ?? 1) > 0, {
    path: ["log"],
    error: 'A logarithmic axis must start above 0. Change "range" or "bins".',
  });

/** The pipeline key `plots`. It changes figures only. */
export const plotOptionsSchema = z.strictObject({
  logCounts: z.boolean().optional().describe("Draws event counts on a logarithmic scale."),
  axes: createNamedValuesSchema(axisOptionsSchema)
    .optional()
    .describe("Options by the name of a column, class, combination, parameter or channel, or `stack`."),
});

export type AxisOptions = z.output<typeof axisOptionsSchema>;
export type PlotOptions = z.output<typeof plotOptionsSchema>;

/** The options of the first of `names` that has any. */
export function getAxisOptions({ axes = {} }: PlotOptions, ...names: readonly string[]): AxisOptions {
  const name = names.find((candidate) => Object.hasOwn(axes, candidate));
  return name === undefined ? {} : axes[name];
}
