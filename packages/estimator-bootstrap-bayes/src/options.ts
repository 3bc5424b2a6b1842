import { createNamedValuesSchema, z } from "@mixfit/core";

const localOptions = {
  priors: createNamedValuesSchema(z.number().positive()).optional().describe("Each class's prior; equal by default"),
  scale: z
    .enum(["normal", "raw"])
    .default("normal")
    .describe("Whether each feature is first mapped to its normal scores"),
};

export const parzenOptions = z.object({
  width: z.number().min(0.01).max(100).default(1).describe("A factor on the kernel bandwidths"),
  ...localOptions,
});

export const knnOptions = z.object({
  neighbours: z
    .int()
    .min(1)
    .max(1000)
    .optional()
    .describe("How many vote; by default half the square root of the sample's size, up to 100"),
  ...localOptions,
});

export const bootstrapOptions = z.object({
  replicas: z.int().min(10).max(10_000).default(200).describe("How many times both samples are resampled"),
  average: z
    .enum(["fractions", "matrix"])
    .default("fractions")
    .describe("What is averaged over the replicas: their fractions, or their confusion matrices before one solution"),
});

export type ParzenOptions = z.output<typeof parzenOptions>;
export type KnnOptions = z.output<typeof knnOptions>;
export type LocalOptions = Pick<ParzenOptions, "priors" | "scale">;
export type BootstrapOptions = z.output<typeof bootstrapOptions>;
