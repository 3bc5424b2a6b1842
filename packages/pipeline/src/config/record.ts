import type { Choice, Options, Plugin } from "@mixfit/core";
import { SLOTS } from "@mixfit/core/host";
import { getInferenceOptions } from "./inference-options.ts";
import { encodeJsonNumber } from "./json-numbers.ts";
import type { EstimatorConfig } from "./model-selection.ts";
import type { NuisanceConfig } from "./nuisances.ts";
import type { Origin, Pipeline } from "./resolve.ts";

// The provenance holds a pipeline as it would be written, so that it can be run again.

/** A resolved component configuration as `{ use, ...options }`, its slots included. One with `select` stays as written. */
export function recordChoice({ use, options, features, select }: EstimatorConfig): Options {
  if (select) return select.written;
  // A projector has its estimator's `features`, which are written once.
  const nested = SLOTS.filter((slot) => isChoice(options[slot])).map(
    (slot) => [slot, recordChoice({ ...(options[slot] as Choice), features: undefined })] as const,
  );
  return { use, ...(features && { features }), ...options, ...Object.fromEntries(nested) };
}

const isChoice = (value: unknown): boolean => typeof value === "object" && value !== null && "use" in value;

/** Each plugin's specifier, or its name if it was passed as an object. */
export const recordPlugins = (plugins: readonly (string | Plugin)[]): string[] =>
  plugins.map((plugin) => (typeof plugin === "string" ? plugin : plugin.name));

/** An origin's keys as JSON. In-memory `data` is reduced to its column names. */
export function recordOrigin({ keys }: Origin): Options {
  return {
    ...keys,
    ...(keys.file?.length === 1 && { file: keys.file[0] }),
    ...(keys.missing && { missing: keys.missing.map(encodeJsonNumber) }),
    ...(keys.data && { data: Object.keys(keys.data) }),
  };
}

function recordTraining(origins: readonly Origin[]): Options {
  if (origins[0].className === undefined) return recordOrigin(origins[0]);
  return { classes: Object.fromEntries(origins.map((origin) => [origin.className!, recordOrigin(origin)] as const)) };
}

const recordNuisance = ({ name, samples, ...keys }: NuisanceConfig): [string, Options] => [
  name,
  {
    ...keys,
    ...Object.fromEntries(samples.map(({ value, origins }) => [value > 0 ? "up" : "down", recordTraining(origins)])),
  },
];

/** The names of the variations that a recorded pipeline marks as alternative models. */
export function getAlternativeNames({ variations = {} }: Options): Set<string> {
  const entries = Object.entries(variations as Readonly<Record<string, Options>>);
  return new Set(entries.filter(([, { alternative }]) => alternative === true).map(([name]) => name));
}

/** `pipeline` as JSON, with its defaults and the chosen `features` filled in. */
export function recordPipeline(pipeline: Pipeline, features: readonly string[]): Options {
  const { plugins, seed, derive, cuts, correctForCuts, slices, variations, nuisances, mixture, closure, estimators } =
    pipeline;
  return {
    plugins: recordPlugins(plugins),
    seed,
    ...(pipeline.classOrder && { classOrder: pipeline.classOrder }),
    ...getInferenceOptions(pipeline),
    ...(features.length > 0 && { features }),
    ...(pipeline.categorical.length > 0 && { categorical: pipeline.categorical }),
    derive: Object.fromEntries(derive),
    cuts,
    correctForCuts,
    ...(slices && { slices: { ...slices, edges: slices.edges.map(encodeJsonNumber) } }),
    training: recordTraining(pipeline.trainingOrigins),
    variations: Object.fromEntries(
      variations.map(([name, origins, alternative]) => [
        name,
        { ...recordTraining(origins), ...(alternative && { alternative }) },
      ]),
    ),
    ...(nuisances.length > 0 && { nuisances: Object.fromEntries(nuisances.map(recordNuisance)) }),
    ...((mixture ?? closure) && { mixture: mixture ? recordOrigin(mixture) : closure }),
    ...(pipeline.plots && { plots: pipeline.plots }),
    estimators: Object.fromEntries(estimators.map(([name, choice]) => [name, recordChoice(choice)])),
  };
}
