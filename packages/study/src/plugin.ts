import {
  createNamedValuesSchema,
  defineMeasure,
  definePlugin,
  defineProtocol,
  type MeasurePart,
  z,
} from "@mixfit/core";

// Every command loads this module, so it imports the components' code lazily.

type Measures = typeof import("./components/measures.ts");

const noOptions = z.object({});
const loadProtocols = (): Promise<typeof import("./components/protocols.ts")> => import("./components/protocols.ts");

const createMeasure = (name: string, exportName: keyof Measures, description: string): MeasurePart =>
  defineMeasure({
    name,
    description,
    options: noOptions,
    load: async () => ({ compute: (await import("./components/measures.ts"))[exportName] }),
  });

export default definePlugin({
  name: "@mixfit/study",
  module: import.meta.url,
  protocols: [
    defineProtocol({
      name: "uniform",
      description: "Fractions drawn uniformly from all that sum to 1",
      options: z.object({
        endMargin: z
          .number()
          .min(0)
          .lt(0.5)
          .default(0)
          .describe("The least fraction of the first and of the last class."),
      }),
      load: async () => (await loadProtocols()).uniform,
    }),
    defineProtocol({
      name: "natural",
      description: "The data's own fractions",
      options: noOptions,
      load: async () => (await loadProtocols()).natural,
    }),
    defineProtocol({
      name: "fixed",
      description: "The fractions that you give, as a list or by class",
      options: z.object({
        fractions: z.union([createNamedValuesSchema(z.number().nonnegative()), z.array(z.number().nonnegative())]),
      }),
      load: async () => (await loadProtocols()).fixed,
    }),
    defineProtocol({
      name: "grid",
      description: "Every point of an even grid of fractions",
      options: z.object({
        points: z.int().min(2).default(11).describe("How many values each fraction takes, from 0 to 1."),
      }),
      defaultMixtures: 1,
      load: async () => (await loadProtocols()).grid,
    }),
  ],
  measures: [
    createMeasure("absoluteError", "computeAbsoluteError", "The absolute error, averaged over the classes"),
    createMeasure("relativeAbsoluteError", "computeRelativeAbsoluteError", "The same relative to each true fraction"),
    createMeasure("squaredError", "computeSquaredError", "The squared error, averaged over the classes"),
    createMeasure("kld", "computeKld", "The Kullback–Leibler divergence"),
    createMeasure(
      "matchDistance",
      "computeNormalisedMatchDistance",
      "The normalised match distance of ordered classes",
    ),
    {
      ...createMeasure(
        "earthMoverScore",
        "computeEarthMoverScore",
        "1 minus the match distance over its largest value",
      ),
      isHigherBetter: true,
    },
    {
      ...createMeasure(
        "intervalScore",
        "computeIntervalScore",
        "Winkler's score: an interval's width, plus a penalty for a miss",
      ),
      usesErrors: true,
    },
  ],
});
