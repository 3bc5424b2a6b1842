// The JSON form of a HistFactory workspace, version 1.0.0, as pyhf defines it.
import { z } from "@mixfit/core";

export const WORKSPACE_LIMITS = {
  /** Over all channels. */
  bins: 100_000,
  /** Over all samples. */
  modifiers: 1_000_000,
  parameters: 200_000,
  /** Parameters that act on more than one bin of a sample: histosys, normsys, normfactor and lumi. */
  scalarParameters: 4000,
  /** Stored elements of the Hessian, and of one channel's Jacobian. */
  matrixElements: 25_000_000,
} as const;

/** A non-empty list of numbers. `z.array` would copy and box millions of them. */
function createNumberListSchema(
  isAllowed: (value: number) => boolean,
  expectation: string,
): z.ZodType<readonly number[]> {
  return z.custom<readonly number[]>().check(({ value, issues }) => {
    const input: unknown = value;
    if (!Array.isArray(input)) return void issues.push({ code: "invalid_type", expected: "array", input });
    if (value.length === 0 || value.length > WORKSPACE_LIMITS.bins) {
      const message = `Has ${value.length} values. Give from 1 to ${WORKSPACE_LIMITS.bins} values.`;
      return void issues.push({ code: "custom", message, input });
    }
    const index = value.findIndex((element) => !Number.isFinite(element) || !isAllowed(element));
    if (index < 0) return;
    const location = { input: value[index], path: [index] };
    issues.push(
      Number.isFinite(value[index])
        ? { code: "custom", message: `Cannot be ${value[index]}. Give ${expectation}.`, ...location }
        : { code: "invalid_type", expected: "number", ...location },
    );
  });
}

const numbers = createNumberListSchema(() => true, "a number");
const counts = createNumberListSchema((value) => value >= 0, "a count of 0 or more");
const uncertainties = createNumberListSchema((value) => value >= 0, "an absolute uncertainty of 0 or more");
const positiveNumbers = createNumberListSchema((value) => value > 0, "a number above 0");
const factor = z.number().positive({
  error: ({ input }) =>
    `Cannot be ${String(input)}: normsys interpolates the logarithm of its factors. Give a factor above 0.`,
});
const name = z.string();
const createListSchema = <Item extends z.ZodType>(item: Item, noun: string): z.ZodArray<Item> =>
  z.array(item).min(1, `The list is empty. Add at least one ${noun}.`);

const modifierSchema = z.discriminatedUnion(
  "type",
  [
    z.strictObject({ name, type: z.literal("histosys"), data: z.strictObject({ hi_data: numbers, lo_data: numbers }) }),
    z.strictObject({ name, type: z.literal("normsys"), data: z.strictObject({ hi: factor, lo: factor }) }),
    z.strictObject({ name, type: z.literal(["shapesys", "staterror"]), data: uncertainties }),
    z.strictObject({ name, type: z.literal(["normfactor", "shapefactor"]), data: z.null() }),
    z.strictObject({ name: z.literal("lumi"), type: z.literal("lumi"), data: z.null() }),
  ],
  {
    error: ({ code }) =>
      code === "invalid_union"
        ? "Unknown modifier type. Choose from histosys, lumi, normfactor, normsys, shapefactor, shapesys and staterror."
        : undefined,
  },
);

const sampleSchema = z.strictObject({ name, data: numbers, modifiers: z.array(modifierSchema) });

const parameterConfigSchema = z.strictObject({
  name,
  inits: numbers.optional(),
  bounds: z.array(z.array(z.number()).length(2, "Give bounds as a pair: [low, high].")).optional(),
  auxdata: numbers.optional(),
  factors: positiveNumbers.optional(),
  sigmas: positiveNumbers.optional(),
  fixed: z.boolean().optional(),
});

const measurementSchema = z.strictObject({
  name,
  config: z.strictObject({ poi: z.string(), parameters: z.array(parameterConfigSchema) }),
});

export const workspaceSchema = z.strictObject({
  channels: createListSchema(z.strictObject({ name, samples: createListSchema(sampleSchema, "sample") }), "channel"),
  // A blind analysis has none.
  observations: z.array(z.strictObject({ name, data: counts })).default([]),
  measurements: createListSchema(measurementSchema, "measurement"),
  version: z.literal("1.0.0"),
});

export type Workspace = z.output<typeof workspaceSchema>;
export type WorkspaceSample = z.output<typeof sampleSchema>;
export type Modifier = z.output<typeof modifierSchema>;
export type ParameterConfig = z.output<typeof parameterConfigSchema>;
