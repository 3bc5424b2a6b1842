import { createNamedValuesSchema, z } from "@mixfit/core";

const MAX_DIMENSIONS = 1000;

const proportion = z.number().min(0);
const vector = z.array(z.number()).min(1).max(MAX_DIMENSIONS);

const normalClass = z.strictObject({
  mean: vector.describe("The centre, with one number for each column"),
  sigma: z
    .union([z.number().positive(), z.array(z.number().positive())])
    .optional()
    .describe("The standard deviation of all columns or of each; 1 by default"),
  covariance: z.array(vector).optional().describe("The covariance matrix, in place of sigma"),
});

export const gaussiansOptions = z.object({
  events: z.int().min(1).max(1e9).default(100_000).describe("How many events to draw"),
  fractions: z
    .union([z.array(proportion), createNamedValuesSchema(proportion)])
    .optional()
    .describe("The classes' proportions, as a list or by class; they are normalised, and equal by default"),
  classes: createNamedValuesSchema(normalClass, z.string().min(1))
    .optional()
    .describe("Normal classes by name; the projection paper's three by default"),
});

export type GaussiansOptions = z.output<typeof gaussiansOptions>;
export type NormalClass = z.output<typeof normalClass>;

export const showersOptions = gaussiansOptions.omit({ classes: true }).extend({
  lgEnergy: z
    .tuple([z.number().min(10).max(25), z.number().min(10).max(25)])
    .refine(([low, high]) => low < high, "The second must be above the first")
    .optional()
    .describe(
      "A range of log10(energy / eV), which adds the column lgEnergy; one narrow band of shower size by default",
    ),
  index: z
    .union([z.number().min(0).max(10), z.array(z.number().min(0).max(10)).length(4)])
    .default(1)
    .describe("The spectral index over that range, for all groups or for each; 1 is flat in lgEnergy"),
});

export type ShowersOptions = z.output<typeof showersOptions>;
