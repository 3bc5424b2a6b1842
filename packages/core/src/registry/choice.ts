import { z } from "zod";
import type { Choice } from "../contracts/method.ts";
import type { PartKind, Slot } from "../contracts/plugin.ts";
import { InputError, type KeyPath } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { validate, validateOptions } from "../validation/validate.ts";
import type { Registry } from "./registry.ts";

export const SLOTS: readonly Slot[] = ["projector", "fitter"];

// Lazy, since the first schema takes a thread 10 ms to build, and most worker threads need none.
let choiceSchema: z.ZodType<{ use?: string }> | undefined;

const getChoiceSchema = (): NonNullable<typeof choiceSchema> =>
  (choiceSchema ??= z.union([z.string().transform((use) => ({ use })), z.looseObject({ use: z.string().optional() })]));

function createFeaturesSchema(): z.ZodType<string[]> {
  // YAML reads a bare 56 as a number, but it is a valid name for a column.
  const nameSchema = z.union([z.string(), z.number().transform(String)]);
  return z.union([z.array(nameSchema).min(1).max(LIMITS.features), nameSchema.transform((one) => [one])]);
}

/** Validates a component's name and options and fills in the defaults, recursively for the components that it uses. */
export function resolveChoice(
  registry: Registry,
  kind: PartKind,
  input: unknown,
  path: KeyPath,
  defaultName?: string,
): Choice {
  const keys: Readonly<Record<string, unknown>> & { use?: string } = validate(getChoiceSchema(), input, path);
  const use = keys.use ?? defaultName ?? (kind === "estimator" ? registry.getDefault(kind) : undefined);
  if (use === undefined) throw new InputError(`Name the ${kind} with the key "use".`, path);

  const { part } = registry.find(kind, use, typeof input === "string" ? path : [...path, "use"]);
  const uses: Partial<Record<Slot, string>> = ("uses" in part && part.uses) || {};
  const slots = SLOTS.filter((slot) => slot in uses);
  // An estimator that has an option named `features` keeps it.
  const takesFeatures = kind === "estimator" && !("features" in ((part.options as { shape?: object }).shape ?? {}));
  const options = validateOptions(part.options, keys, ["use", ...slots, ...(takesFeatures ? ["features"] : [])], path);
  const own = takesFeatures &&
    keys.features !== undefined && { features: validate(createFeaturesSchema(), keys.features, [...path, "features"]) };
  const nested = slots.map((slot) => [
    slot,
    {
      ...resolveChoice(registry, slot, keys[slot] ?? {}, [...path, slot], uses[slot]),
      ...(slot === "projector" && own),
    },
  ]);
  return { use, options: { ...options, ...Object.fromEntries(nested) }, ...own };
}

/** The component that a resolved estimator uses in `slot`, if any. */
export function getSlotChoice(registry: Registry, estimator: Choice, slot: Slot): Choice | undefined {
  const { uses } = registry.find("estimator", estimator.use).part;
  return uses && slot in uses ? (estimator.options[slot] as Choice) : undefined;
}
