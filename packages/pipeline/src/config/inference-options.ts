import {
  type Context,
  createNamedValuesSchema,
  type FitContext,
  InputError,
  type KeyPath,
  quote,
  sum,
  z,
} from "@mixfit/core";
import { hypothesisTestOptionsSchema } from "@mixfit/inference";
import { getClassIndex } from "./class-names.ts";

const MAX_CONTOURS = 2000;
const FRACTION_SUM_TOLERANCE = 1e-9;

const className = z.union([z.string(), z.number().transform(String)]);
const fraction = z.number().min(0).max(1, "Expected a fraction from 0 to 1, such as 0.2.");

export const hypothesisTestSchema = z.strictObject({
  class: className.describe("The class whose yield is tested."),
  ...hypothesisTestOptionsSchema.shape,
  value: hypothesisTestOptionsSchema.shape.value.describe("The yield at which CLs is given."),
  method: hypothesisTestOptionsSchema.shape.method
    .unwrap()
    .default("auto")
    .describe("How p-values are computed. `auto` takes toys where the counts are low."),
  combineSlices: z
    .boolean()
    .default(false)
    .describe("Test the yield of all slices together, in the training sample's proportions, and not each slice's own."),
});

/** The pipeline keys that act at fit time. A model stores them, and `apply` may override them. */
export const inferenceOptionsSchema = z.strictObject({
  level: z
    .number()
    .gt(0)
    .lt(1, "Expected a probability under 1, such as 0.95.")
    .default(0.6827)
    .describe("The confidence level of the intervals."),
  fixed: createNamedValuesSchema(fraction).optional().describe("Fractions that are known exactly, by class."),
  constrained: createNamedValuesSchema(
    z.strictObject({
      value: fraction,
      error: z
        .number()
        .positive('Expected an error above 0. For an exact value, use "fixed".')
        .max(1, "Expected the error of a fraction, 1 at most, such as 0.05."),
    }),
  )
    .optional()
    .describe("Fractions that another measurement gives, by class, each as a value and an error."),
  constrainedYields: createNamedValuesSchema(
    z.strictObject({
      value: z.number().positive('Expected a yield above 0. For an absent class, use "fixed".'),
      error: z.number().nonnegative(),
    }),
  )
    .optional()
    .describe(
      "Expected events that another measurement gives, by class, each as a value and an error. An error of 0 fixes them.",
    ),
  combinations: createNamedValuesSchema(createNamedValuesSchema(z.number()))
    .optional()
    .describe("Linear combinations of the fractions to report, each as a coefficient for every class in it."),
  hypothesisTest: hypothesisTestSchema
    .optional()
    .describe("The significance of one class, and upper limits on its yield."),
  merge: createNamedValuesSchema(z.array(className).min(1))
    .optional()
    .describe("Sums of classes to report as well, each under a name of your choice."),
  contours: z
    .array(z.array(className).length(2, "Expected a pair of classes."), {
      error: "Expected a list of pairs of classes, such as [[p, iron]].",
    })
    .max(MAX_CONTOURS)
    .optional()
    .describe("Pairs of classes, each to get a joint confidence region at `level`."),
});

export type InferenceOptions = z.output<typeof inferenceOptionsSchema>;

/** The keys of `inferenceOptionsSchema` in `pipeline`, without the others. */
export function getInferenceOptions(pipeline: InferenceOptions): InferenceOptions {
  return Object.fromEntries(
    Object.entries(pipeline).filter(([key]) => Object.hasOwn(inferenceOptionsSchema.shape, key)),
  ) as InferenceOptions;
}

/** `options` as fitters take them, with indices into `classes` for names. Throws if they contradict each other. */
export function resolveInferenceOptions(
  options: InferenceOptions,
  classes: readonly string[],
): Omit<FitContext, keyof Context> {
  const getClassIndices = (names: readonly string[], path: KeyPath): number[] =>
    names.map((name, position) => {
      if (names.indexOf(name) < position) throw new InputError(`The class ${quote(name)} is listed twice.`, path);
      return getClassIndex(name, classes, path);
    });

  const fixedByIndex = new Map(
    Object.entries(options.fixed ?? {}).map(([name, value]) => [getClassIndex(name, classes, ["fixed", name]), value]),
  );
  const fixed = completeFixedFractions(classes.map((_, k) => fixedByIndex.get(k)));
  const requireFreeClass = (index: number, path: KeyPath): number => {
    if (fixed[index] === undefined) return index;
    throw new InputError(`"fixed" already determines the class ${quote(classes[index])}. Remove one of the two.`, path);
  };
  const constrained = Object.entries(options.constrained ?? {}).map(([name, measurement]) => ({
    index: requireFreeClass(getClassIndex(name, classes, ["constrained", name]), ["constrained", name]),
    ...measurement,
  }));
  const constrainedYields = Object.entries(options.constrainedYields ?? {}).map(([name, measurement]) => {
    const path = ["constrainedYields", name];
    const index = getClassIndex(name, classes, path);
    return {
      index: measurement.error > 0 && fixed[index] !== 0 ? index : requireFreeClass(index, path),
      ...measurement,
    };
  });
  if (options.hypothesisTest) {
    const path = ["hypothesisTest", "class"];
    requireFreeClass(getClassIndex(options.hypothesisTest.class, classes, path), path);
  }
  const combinations = Object.entries(options.combinations ?? {}).map(([name, terms]) => {
    const coefficients = classes.map(() => 0);
    for (const [key, value] of Object.entries(terms))
      coefficients[getClassIndex(key, classes, ["combinations", name, key])] = value;
    return { name, coefficients };
  });
  const merge = Object.entries(options.merge ?? {}).map(([name, names]) => ({
    name,
    members: getClassIndices(names, ["merge", name]),
  }));
  const contours = (options.contours ?? []).map((pair, position) => {
    const members = getClassIndices(pair, ["contours", position]).map((index) =>
      requireFreeClass(index, ["contours", position]),
    );
    if (fixed.filter((value) => value === undefined).length > 2) return members;
    throw new InputError("With two free classes, one fraction gives the other. Use its interval.", [
      "contours",
      position,
    ]);
  });
  return {
    classes,
    level: options.level,
    ...(fixedByIndex.size > 0 && { fixed }),
    ...(constrained.length > 0 && { constrained }),
    ...(constrainedYields.length > 0 && { constrainedYields }),
    ...(combinations.length > 0 && { combinations }),
    ...(merge.length > 0 && { merge }),
    ...(contours.length > 0 && { contours }),
  };
}

/** Adds the fractions that follow from the fixed ones, so that no class or at least two stay free. */
function completeFixedFractions(fixed: readonly (number | undefined)[]): readonly (number | undefined)[] {
  const freeFractionTotal = 1 - sum(fixed.map((value) => value ?? 0));
  const freeCount = fixed.filter((value) => value === undefined).length;
  if (freeFractionTotal < -FRACTION_SUM_TOLERANCE || (freeCount === 0 && freeFractionTotal > FRACTION_SUM_TOLERANCE)) {
    const requirement = freeCount === 0 ? "With every class fixed, they must sum to 1." : "They may sum to 1 at most.";
    throw new InputError(`These fractions sum to ${Number((1 - freeFractionTotal).toPrecision(9))}. ${requirement}`, [
      "fixed",
    ]);
  }
  if (freeFractionTotal < FRACTION_SUM_TOLERANCE) return fixed.map((value) => value ?? 0);
  return freeCount === 1 ? fixed.map((value) => value ?? Number(freeFractionTotal.toPrecision(15))) : fixed;
}
