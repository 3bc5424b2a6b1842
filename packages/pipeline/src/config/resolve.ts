import { InputError, type KeyPath, LIMITS, type Registry, type z } from "@mixfit/core";
import { isRecord, loadPlugins, validate } from "@mixfit/core/host";
import { checkEstimatorComponents, checkFlatPriors } from "./check-estimators.ts";
import { type EstimatorConfig, resolveEstimator } from "./model-selection.ts";
import { type NuisanceConfig, resolveNuisances } from "./nuisances.ts";
import { getClassIndex } from "./class-names.ts";
import {
  classSchema,
  closureSchema,
  mixtureSchema,
  pipelineSchema,
  trainingSchema,
  variationSchema,
} from "./schema.ts";

/** One source of events (files, a generator or arrays), with the pipeline's keys for it. */
export interface Origin {
  readonly keys: z.output<typeof classSchema> &
    Pick<Training, "label" | "labelFile"> &
    Pick<z.output<typeof mixtureSchema>, "by" | "byFile">;
  /** The keys that the pipeline schema defines. The others are the source's options. */
  readonly pipelineKeys: readonly string[];
  readonly path: KeyPath;
  /** The key path that seeds a generator, if not `path`. A variation reuses the nominal events through it. */
  readonly randomStream?: KeyPath;
  /** The class of all its events, under `classes`. */
  readonly className?: string;
}

type Closure = z.output<typeof closureSchema>;

/** A checked pipeline, with its plugins loaded and its defaults filled in. */
export interface Pipeline extends Omit<
  z.output<typeof pipelineSchema>,
  "mixture" | "estimators" | "variations" | "nuisances"
> {
  readonly registry: Registry;
  readonly trainingOrigins: readonly Origin[];
  readonly variations: readonly (readonly [name: string, origins: readonly Origin[], isAlternative: boolean])[];
  readonly nuisances: readonly NuisanceConfig[];
  readonly mixture?: Origin;
  readonly closure?: Closure;
  readonly estimators: readonly (readonly [name: string, choice: EstimatorConfig])[];
}

/** Validates `input`, loads its plugins from `baseDirectory` on top of `builtIn`, and fills in the defaults. */
export async function resolvePipeline(input: unknown, builtIn: Registry, baseDirectory: string): Promise<Pipeline> {
  const { mixture, estimators, variations, nuisances, ...rest } = validate(pipelineSchema, input, []);
  const registry = await loadPlugins(builtIn, rest.plugins, baseDirectory);
  const isClosure = isRecord(mixture) && !hasEventSource(mixture) && hasClosureKeys(mixture);
  const nominal = resolveTrainingOrigins(rest.training, ["training"]);
  const observed = mixture === undefined || isClosure ? undefined : resolveMixtureOrigin(mixture);
  // A sentinel that was missing in one sample and a number in the other would bias the fit.
  const missing = rest.missing ?? [...new Set([...nominal, observed].flatMap((origin) => origin?.keys.missing ?? []))];
  const addMissing = (origin: Origin): Origin => addMissingKey(origin, missing);
  const pipeline: Pipeline = {
    ...rest,
    missing,
    registry,
    trainingOrigins: nominal.map(addMissing),
    variations: variations.map(([name, keys]) => {
      const path = ["variations", name];
      const { alternative = false, ...changes } = validate(variationSchema, expandFileShorthand(keys), path);
      return [name, resolveVariationOrigins(rest.training, changes, path).map(addMissing), alternative];
    }),
    nuisances: resolveNuisances(nuisances, (keys, path) =>
      resolveVariationOrigins(rest.training, validate(trainingSchema, expandFileShorthand(keys), path), path).map(
        addMissing,
      ),
    ),
    mixture: observed && addMissing(observed),
    closure: isClosure ? validate(closureSchema, mixture, ["mixture"]) : undefined,
    estimators: estimators.map(([name, choice]) => [name, resolveEstimator(registry, choice, ["estimators", name])]),
  };
  await checkEstimatorComponents(pipeline);
  await checkFlatPriors(pipeline);
  return pipeline;
}

const hasClosureKeys = (mixture: object): boolean => Object.keys(closureSchema.shape).some((key) => key in mixture);

const expandFileShorthand = (value: unknown): unknown =>
  typeof value === "string" || Array.isArray(value) ? { file: value } : value;

/** `origin` with the sentinels `missing`, unless it has its own. */
export const addMissingKey = (origin: Origin, missing: readonly number[]): Origin =>
  origin.keys.missing || missing.length === 0 ? origin : { ...origin, keys: { ...origin.keys, missing: [...missing] } };

/** Validates the `mixture` key: a path, a list of paths, or a map. */
export function resolveMixtureOrigin(input: unknown): Origin {
  const keys = validate(mixtureSchema, expandFileShorthand(input), ["mixture"]);
  if (keys.byFile && !keys.file) throw new InputError('This key needs "file".', ["mixture", "byFile"]);
  return { keys, pipelineKeys: Object.keys(mixtureSchema.shape), path: ["mixture"] };
}

type Training = z.output<typeof trainingSchema>;

function resolveTrainingOrigins({ classes, ...shared }: Training, path: KeyPath): Origin[] {
  if (!classes) return [{ keys: shared, pipelineKeys: Object.keys(trainingSchema.shape), path }];

  const conflict = ["label", "labelFile", "generate", "data"].find((key) => shared[key] !== undefined);
  if (conflict) throw new InputError(`"classes" replaces "${conflict}". Remove one of them.`, [...path, conflict]);
  if (classes.length < 2 || classes.length > LIMITS.classes) {
    throw new InputError(`Expected 2 to ${LIMITS.classes} classes, but found ${classes.length}.`, [...path, "classes"]);
  }
  return classes.map(([className, input]) => {
    const classPath = [...path, "classes", className];
    const own = validate(classSchema, expandFileShorthand(input), classPath);
    const keys = { ...shared, ...own, ...(own.cuts && shared.cuts && { cuts: [...own.cuts, ...shared.cuts] }) };
    return { keys, pipelineKeys: Object.keys(classSchema.shape), path: classPath, className };
  });
}

/** The training sample with some keys changed. Under `classes`, a variation may change some classes alone. */
function resolveVariationOrigins(training: Training, variation: Training, path: KeyPath): Origin[] {
  const { classes: changed, ...changes } = variation;
  const { file: _file, generate: _generate, data: _data, classes, label, labelFile, ...rest } = training;
  const sharesOneFile = classes && training.file && changes.file && changes.label === undefined;
  if (hasEventSource(changes) && !sharesOneFile)
    return resolveTrainingOrigins(
      { ...rest, label, ...(labelFile && { labelFile }), ...changes, classes: changed },
      path,
    );
  if (!classes && changed) return resolveTrainingOrigins({ ...rest, ...changes, classes: changed }, path);
  if (!classes)
    return [{ ...resolveTrainingOrigins({ ...training, ...changes }, path)[0], randomStream: ["training"] }];

  const classNames = classes.map(([name]) => name);
  for (const [name] of changed ?? []) getClassIndex(name, classNames, [...path, "classes", name]);
  return resolveTrainingOrigins(training, ["training"]).map((origin) => {
    const classPath = [...path, "classes", origin.className!];
    const input = changed?.find(([name]) => name === origin.className)?.[1] ?? {};
    const classKeys = validate(classSchema, expandFileShorthand(input), classPath);
    if (!hasEventSource(classKeys)) return { ...origin, keys: { ...origin.keys, ...changes, ...classKeys } };
    const inheritedKeys = { ...origin.keys, file: undefined, generate: undefined, data: undefined };
    return { ...origin, keys: { ...inheritedKeys, ...changes, ...classKeys }, path: classPath };
  });
}

const hasEventSource = (keys: object): boolean => ["file", "generate", "data"].some((key) => key in keys);
