import { createNamedValuesSchema, z } from "@mixfit/core";

const hidden = z.array(z.int().min(1).max(1024)).max(8);
const epochs = z.number().positive().max(100_000);
const rate = z.number().positive().max(10);
const penalty = z.number().min(0).max(1e9);
const folds = z.int().min(2).max(50).optional().describe("Folds to cross-fit; by default fewer for larger samples");

export const noOptions = z.object({});

export const mlpOptions = z.object({
  hidden: hidden.optional().describe("Units in each hidden layer; by default several sizes are tried"),
  epochs: epochs.optional().describe("Passes over the training events; by default more for smaller samples"),
  rate: rate.optional().describe("Adam's initial learning rate, which decays linearly to zero"),
  penalty: penalty.optional().describe("Strength of the L2 penalty on the weights, relative to the summed loss"),
  folds,
});

export const logisticOptions = z.object({
  penalty: penalty.default(1).describe("Strength of the L2 penalty on the weights, relative to the summed loss"),
  folds,
});

export const brainOptions = z.object({
  hidden: hidden.default([7, 6]).describe("Units in each hidden layer"),
  epochs: epochs.optional().describe("Passes over the training events; by default more for smaller samples"),
  rate: rate.default(0.1).describe("The initial learning rate, which decays linearly to zero"),
  folds,
});

export const scoresOptions = z.object({
  columns: createNamedValuesSchema(z.string())
    .refine((columns) => Object.keys(columns).length > 0, "Give a column for each class, as { class: column }")
    .describe("The column that holds each class's score; with two classes, one will do"),
  priors: createNamedValuesSchema(z.number().positive())
    .optional()
    .describe("The class proportions that the classifier was trained with; by default the training sample's"),
});

export type MlpOptions = z.output<typeof mlpOptions>;
export type LogisticOptions = z.output<typeof logisticOptions>;
export type BrainOptions = z.output<typeof brainOptions>;
export type ScoresOptions = z.output<typeof scoresOptions>;
