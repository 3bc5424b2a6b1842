import { type KeyPath, type Options, type ProtocolPart, type Registry, z } from "@mixfit/core";
import { validate, validateOptions } from "@mixfit/core/host";

/** The keys that every protocol has beside its own options. */
export const samplingSchema = z.object({
  mixtures: z.int().positive().default(200).describe("How many mixtures each repeat has, or each point of a grid."),
  events: z
    .union([z.int().positive(), z.literal("test")])
    .default(1000)
    .describe("The size of each mixture. `test` means that of the test sample."),
  replacement: z.boolean().default(false).describe("Whether a mixture may hold an event more than once."),
  counts: z
    .enum(["multinomial", "exact"])
    .default("multinomial")
    .describe("Whether the class counts fluctuate about the fractions, or are the fractions rounded."),
  drawNuisances: z
    .boolean()
    .optional()
    .describe("In a study with `nuisances`: with false, every mixture has them at 0, and not drawn from their priors."),
});

export type Sampling = z.output<typeof samplingSchema>;

/** A protocol's name, its sampling keys and its own options, with their defaults filled in. */
export type ProtocolConfig = Options & Sampling & { readonly use: string };

const SAMPLING_KEYS = Object.keys(samplingSchema.shape);
const choiceSchema = z.union([z.string().transform((use) => ({ use })), z.looseObject({ use: z.string().optional() })]);

/** `samplingSchema` with the protocol's own default of `mixtures`, where it has one. */
export const createSamplingSchema = ({ defaultMixtures }: ProtocolPart): typeof samplingSchema =>
  defaultMixtures === undefined
    ? samplingSchema
    : samplingSchema.extend({
        mixtures: z.int().positive().default(defaultMixtures).describe(samplingSchema.shape.mixtures.description!),
      });

/** Validates a `protocol` key. `defaults` replace those of `samplingSchema`. */
export function resolveProtocol(
  registry: Registry,
  input: unknown,
  path: KeyPath,
  defaults: Partial<Sampling> = {},
): ProtocolConfig {
  const { use = "uniform", ...keys } = validate(choiceSchema, input, path);
  const { part } = registry.find("protocol", use, [...path, "use"]);
  const options = validateOptions(part.options, keys, ["use", ...SAMPLING_KEYS], path);
  return { use, ...options, ...validate(createSamplingSchema(part), { ...defaults, ...keys }, path) };
}

/** The options of `protocol` that its component defines. */
export const getProtocolOptions = ({ use: _use, ...keys }: ProtocolConfig): Options =>
  Object.fromEntries(Object.entries(keys).filter(([key]) => !SAMPLING_KEYS.includes(key)));
