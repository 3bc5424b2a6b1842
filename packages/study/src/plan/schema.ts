import { type Options, z } from "@mixfit/core";
import { isRecord } from "@mixfit/core/host";
import { createOrderedMapSchema, pipelineSchema, type ChoiceInput, type PipelineInput } from "@mixfit/pipeline";

type Training = PipelineInput["training"];

type DataSetInput = Training & {
  readonly test?: string | readonly string[] | Training;
  readonly samples?: string | readonly string[] | (Options & { readonly fractions?: string });
};

/** The keys of a study file. `data`, `protocol` and `sweep` are validated further when the study is planned. */
export const studySchema = pipelineSchema
  .pick({
    plugins: true,
    seed: true,
    level: true,
    classOrder: true,
    features: true,
    categorical: true,
    exclude: true,
    derive: true,
    cuts: true,
    nuisances: true,
    estimators: true,
  })
  .extend({
    data: z
      .custom<DataSetInput | Readonly<Record<string, DataSetInput>>>(
        isRecord,
        "Give labelled events, as for a pipeline's `training`.",
      )
      .describe("Labelled events, as a pipeline's `training`; or a map of named ones."),
    protocol: z
      .custom<ChoiceInput>()
      .default("uniform")
      .describe("How mixtures are drawn: uniform, grid, natural, fixed or a plugin's."),
    measures: z
      .custom<ChoiceInput | readonly ChoiceInput[]>()
      .default(["absoluteError"])
      .describe("The measures to compare by. The first ranks each data set's table."),
    resampledErrors: z
      .boolean()
      .default(true)
      .describe("With false, estimators whose errors come from resampling give only fractions, which is far faster."),
    repeats: z.int().min(1).max(10_000).default(5).describe("How many fresh splits into training and test events."),
    holdout: z.number().gt(0).lt(1).default(0.5).describe("The proportion of the events that mixtures are drawn from."),
    trainingEvents: z.int().positive().optional().describe("Train on only this many of the others."),
    sweep: createOrderedMapSchema<readonly unknown[]>()
      .prefault({})
      .describe("Lists of values for keys such as protocol.events or trainingEvents. Every combination is run."),
  });

export type StudyInput = z.input<typeof studySchema>;
export type Study = z.output<typeof studySchema>;
