import {
  type Choice,
  createNamedValuesSchema,
  InputError,
  type KeyPath,
  type Options,
  type Registry,
  z,
} from "@mixfit/core";
import { isRecord, resolveChoice, validate } from "@mixfit/core/host";
import { setKey } from "./keys.ts";
import { type ProtocolConfig, resolveProtocol } from "./protocol.ts";

const MAX_CANDIDATES = 1000;

/** The key `select` of an estimator. */
export const modelSelectionSchema = z.strictObject({
  candidates: z
    .array(z.looseObject({}))
    .min(1)
    .optional()
    .describe("Alternatives, each as the keys of the estimator that it replaces."),
  sweep: createNamedValuesSchema(z.array(z.unknown()).min(1))
    .optional()
    .describe("Lists of values for keys such as projector.penalty. Every combination is a candidate."),
  measure: z.unknown().default("absoluteError").describe("The measure whose best mean selects the candidate."),
  protocol: z
    .unknown()
    .default("uniform")
    .describe("How validation mixtures are drawn, as in a study, but by default with replacement."),
  holdout: z.number().gt(0).lt(1).default(0.4).describe("The proportion of the training events that validates."),
  repeats: z.int().min(1).max(100).default(1).describe("How many splits the measure is averaged over."),
});

export interface ModelSelectionConfig {
  /** `options` are the keys that the candidate changes. */
  readonly candidates: readonly { readonly options: Options; readonly choice: Choice }[];
  readonly measure: Choice;
  readonly protocol: ProtocolConfig;
  readonly holdout: number;
  readonly repeats: number;
  /** The estimator's keys as they were written. */
  readonly written: Options;
}

/** An estimator. With `select`, its `use` and `options` are those of the first candidate. */
export interface EstimatorConfig extends Choice {
  readonly select?: ModelSelectionConfig;
}

/** As `resolveChoice` for an estimator, and it expands the key `select` into candidates. */
export function resolveEstimator(registry: Registry, input: unknown, path: KeyPath): EstimatorConfig {
  if (!isRecord(input) || input.select === undefined || hasOwnSelectOption(registry, input))
    return resolveChoice(registry, "estimator", input, path);
  const { select, ...base } = input;
  const selectPath = [...path, "select"];
  const { candidates, sweep = {}, measure, protocol, ...split } = validate(modelSelectionSchema, select, selectPath);
  if (!candidates && Object.keys(sweep).length === 0)
    throw new InputError('Give the options to select among, under "sweep" or "candidates".', selectPath);
  const count = Object.values(sweep).reduce((product, { length }) => product * length, candidates?.length ?? 1);
  if (count > MAX_CANDIDATES)
    throw new InputError(`The limit is ${MAX_CANDIDATES} candidates. Sweep fewer values.`, selectPath);

  const combinations = Object.entries(sweep).reduce<Options[]>(
    (earlier, [key, values]) => earlier.flatMap((options) => values.map((value) => ({ ...options, [key]: value }))),
    candidates ?? [{}],
  );
  const resolved = combinations.map((options) => {
    const keys = Object.entries(options).reduce<unknown>(
      (own, [key, value]) => setKey(own, key.split("."), value),
      base,
    );
    return { options, choice: resolveChoice(registry, "estimator", keys, path) };
  });
  const protocolPath = [...selectPath, "protocol"];
  if (isRecord(protocol) && protocol.drawNuisances)
    throw new InputError("Validation mixtures have the nominal parameters. Remove this key.", [
      ...protocolPath,
      "drawNuisances",
    ]);
  return {
    ...resolved[0].choice,
    select: {
      ...split,
      candidates: resolved,
      measure: resolveChoice(registry, "measure", measure, [...selectPath, "measure"]),
      protocol: resolveProtocol(registry, protocol, protocolPath, { replacement: true }),
      written: input,
    },
  };
}

/** A plugin's estimator may have an option of that name. */
function hasOwnSelectOption(registry: Registry, { use }: Options): boolean {
  const schema = registry.list("estimator").find(({ part }) => part.name === use)?.part.options;
  return schema instanceof z.ZodObject && "select" in schema.shape;
}

/** Every estimator that `estimator` may turn out to be. */
export const listCandidates = (estimator: EstimatorConfig): Choice[] =>
  estimator.select?.candidates.map(({ choice }) => choice) ?? [estimator];

/** Named estimators, with one entry for each candidate. */
export const expandCandidates = (
  estimators: readonly (readonly [string, EstimatorConfig])[],
): (readonly [name: string, choice: Choice])[] =>
  estimators.flatMap(([name, estimator]) => listCandidates(estimator).map((choice) => [name, choice] as const));
