import { z } from "@mixfit/core";

/** The most cells that a user's bins may make. */
export const MAX_CELLS = 10_000;

const edges = z
  .array(z.number().min(0).max(1))
  .min(1)
  .max(MAX_CELLS)
  .refine((list) => list.every((edge, i) => i === 0 || edge > list[i - 1]), "Each edge must be above the one before.");

export const binOptions = z.object({
  bins: z
    .union([z.literal("auto"), z.int().min(2).max(MAX_CELLS), edges, z.array(edges).min(1)], {
      error: 'Give "auto", a whole number from 2, or a list of rising edges from 0 to 1.',
    })
    .default("auto")
    .describe("The number of bins along each posterior, their edges, or a list of edges for each posterior"),
});

const soft = z
  .boolean()
  .default(false)
  .describe("Whether each event counts by its posteriors, and not for its likeliest class");

export const countOptions = z.object({ soft });

export const kdeOptions = z.object({
  bandwidth: z
    .number()
    .min(1e-4)
    .max(10)
    .default(0.1)
    .describe("The width of the normal kernel, in units of the posteriors"),
});

export const hellingerOptions = z.object({
  bins: z.int().min(2).max(1000).default(8).describe("The number of equal bins along each posterior"),
  divergence: z.enum(["hellinger", "topsoe"]).default("hellinger").describe("What is minimised"),
});

export const bayesianOptions = z.object({
  concentration: z
    .number()
    .min(0.1)
    .max(1e6)
    .default(1)
    .describe("The Dirichlet prior's parameter for every class. 1 is flat"),
  smoothness: z
    .union([z.literal("auto"), z.number().min(0).max(1e6)], {
      error: 'Expected "auto", or a number from 0 to 1,000,000.',
    })
    .default(0)
    .describe("The prior precision of the second differences of the log fractions, along the class order"),
  draws: z.int().min(400).max(100_000).default(2000).describe("The number of draws from the posterior"),
  keepDraws: z.boolean().default(false).describe("Whether the result holds the draws, which --out writes to draws.csv"),
});

export const medianSweepOptions = z.object({
  thresholds: z.int().min(1).max(10_000).default(200).describe("The most thresholds on each posterior"),
});

export const constantOptions = z.object({
  fractions: z
    .enum(["training", "equal"])
    .default("training")
    .describe("The training sample's fractions, or equal ones"),
});

export const confusionOptions = z.object({
  soft,
  errors: z.boolean().default(true).describe("Whether to give errors. Without them, replicas are faster to fit"),
});

export type BinOptions = z.infer<typeof binOptions>;
export type CountOptions = z.infer<typeof countOptions>;
export type KdeOptions = z.infer<typeof kdeOptions>;
export type HellingerOptions = z.infer<typeof hellingerOptions>;
export type MedianSweepOptions = z.infer<typeof medianSweepOptions>;
export type ConstantOptions = z.infer<typeof constantOptions>;
export type BayesianOptions = z.infer<typeof bayesianOptions>;
export type Bins = BinOptions["bins"];
export type ConfusionOptions = z.infer<typeof confusionOptions>;
