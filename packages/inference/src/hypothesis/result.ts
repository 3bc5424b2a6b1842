import { z } from "@mixfit/core";

export const MAX_TOY_COUNT = 100_000;

export const hypothesisTestOptionsSchema = z.strictObject({
  level: z.number().min(0.5).lt(1).default(0.95).describe("The confidence level of the upper limits."),
  value: z.number().min(0).optional().describe("The value of the parameter of interest at which CLs is given."),
  method: z
    .enum(["auto", "asymptotic", "toys"])
    .default("asymptotic")
    .describe("How p-values are computed. `auto` takes toys where the counts are low."),
  toys: z.int().min(100).max(MAX_TOY_COUNT).default(2000).describe("The number of toys for each hypothesis."),
});

export type HypothesisTestOptions = z.input<typeof hypothesisTestOptionsSchema>;

/** The expected values' distances from the median, in standard deviations. In pyhf's order, they rise. */
export const BAND_SIGMAS = [-2, -1, 0, 1, 2] as const;
