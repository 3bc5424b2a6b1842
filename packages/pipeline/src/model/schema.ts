import { LIMITS, z } from "@mixfit/core";

/** The structure of a `Model`, as far as the runner reads it. A component's state is that component's to validate. */
export function createModelSchema(): z.ZodType {
  const [names, object] = [z.array(z.string()), z.object({})];
  // Unlike `z.number`, this accepts NaN and the infinities.
  const numbers = z.array(z.custom((value) => typeof value === "number", "Expected a number"));
  const stateVersion = z.int().min(1);
  const notice = z.object({ code: z.string(), message: z.string() });
  const choice = z.object({ use: z.string(), options: object, features: names.optional() });
  const categories = z.map(z.string(), names).optional();
  const trainedState = z.object({
    stateVersion: stateVersion.optional(),
    fitterStateVersions: z.map(z.string(), stateVersion).optional(),
    categories,
    error: notice.optional(),
    variation: z.string().optional(),
    efficiencies: z.object({ values: numbers, covariance: z.array(numbers) }).optional(),
  });
  const projected = z.object({
    projection: z.object({ projector: choice, features: names, categories, stateVersion: stateVersion.optional() }),
    training: z.object({ size: z.int(), labels: z.instanceof(Uint16Array), posteriors: z.instanceof(Float64Array) }),
  });
  const estimator = z.object({
    name: z.string(),
    choice,
    trainedStates: z.array(trainedState).min(1),
    projected: projected.optional(),
  });
  return z
    .object({
      version: z.string(),
      seed: z.number(),
      classes: names.min(2).max(LIMITS.classes),
      features: z.object({ used: names, leftOut: z.array(object) }),
      columns: z.array(z.object({ name: z.string(), categories: names.optional() })),
      missingProportions: numbers,
      availableColumns: names,
      layout: z.object({ file: z.string(), names, headerless: z.boolean() }),
      preprocessing: z.object({
        missing: numbers,
        derive: z.array(z.tuple([z.string(), z.string()])),
        cuts: names,
        slices: z.object({ by: z.string(), edges: numbers }).optional(),
      }),
      overlapReference: z.object({ features: names, coordinates: z.instanceof(Float32Array) }).optional(),
      sketch: z.object({ stride: z.int(), singles: z.instanceof(Float64Array), chance: z.number() }).optional(),
      warnings: z.array(notice),
      inputs: z.array(object),
      pipeline: object,
      inferenceOptions: object,
      slices: z.array(z.array(estimator).min(1)).min(1),
      featureTemplates: z.array(z.object({ features: z.array(object) })).optional(),
    })
    .refine(({ overlapReference, sketch }) => overlapReference ?? sketch, {
      path: ["overlapReference"],
      error: "This key is missing",
    })
    .refine(({ slices, preprocessing }) => slices.length === (preprocessing.slices?.edges.length ?? 2) - 1, {
      path: ["slices"],
      error: "Expected one item for each interval of preprocessing.slices",
    });
}
