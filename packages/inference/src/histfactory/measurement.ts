import { InputError, type KeyPath, formatList, type Notice, quote, formatSuggestion } from "@mixfit/core";
import type { ParameterSet } from "./modifiers.ts";
import type { ParameterConfig, Workspace } from "./schema.ts";
import { checkUniqueNames } from "./validation.ts";

export interface AppliedMeasurement {
  readonly name: string;
  readonly path: KeyPath;
  readonly sets: readonly ParameterSet[];
  /** Empty if there is no parameter of interest. */
  readonly poi: string;
  readonly warnings: readonly Notice[];
}

const LIST_KEYS = ["inits", "bounds", "auxdata", "sigmas", "factors"] as const;
const LUMI_KEYS = ["inits", "bounds", "auxdata", "sigmas"] as const;

function applyConfig(set: ParameterSet, config: ParameterConfig, path: KeyPath): ParameterSet {
  const subject = `The ${set.type} ${quote(set.name)}`;
  for (const key of LIST_KEYS) {
    const [given, defaults] = [config[key], set[key]];
    if (!given && set.type === "lumi" && key !== "factors")
      throw new InputError(`${subject} has no default ${key}. Add this key.`, [...path, key]);
    if (given && !defaults) throw new InputError(`${subject} does not use ${key}. Remove this key.`, [...path, key]);
    if (given && given.length !== set.inits.length)
      throw new InputError(
        `${subject} needs a list of length ${set.inits.length}, not ${given.length}. Give one entry for each of its parameters.`,
        [...path, key],
      );
  }
  const applied: ParameterSet = {
    ...set,
    ...Object.fromEntries(LIST_KEYS.map((key) => [key, config[key] ?? set[key]])),
    fixed: set.fixed.map((isFixed) => config.fixed ?? isFixed),
  };
  for (const [index, [low, high]] of applied.bounds.entries()) {
    const initial = applied.inits[index];
    if (low > high)
      throw new InputError(`The lower bound ${low} exceeds the upper bound ${high}. Swap them.`, [
        ...path,
        "bounds",
        index,
      ]);
    if (initial < low || initial > high) {
      throw new InputError(
        `${subject} starts at ${initial}, outside its bounds [${low}, ${high}]. Change inits or bounds.`,
        [...path, config.inits ? "inits" : "bounds", index],
      );
    }
    if (applied.factors && applied.auxdata![index] < 0)
      throw new InputError(`Cannot be ${applied.auxdata![index]}. Give a count of 0 or more.`, [
        ...path,
        "auxdata",
        index,
      ]);
  }
  return applied;
}

/** The parameter sets with the settings of the measurement `name`, or of the first one. */
export function applyMeasurement(
  { measurements }: Workspace,
  defaults: readonly ParameterSet[],
  name?: string,
): AppliedMeasurement {
  const names = measurements.map((measurement) => measurement.name);
  const index = name === undefined ? 0 : names.indexOf(name);
  if (index < 0)
    throw new InputError(`No measurement is named ${quote(name!)}. ${formatSuggestion(name!, names)}`, [
      "measurements",
    ]);
  const { poi, parameters } = measurements[index].config;
  const path = ["measurements", index, "config"];
  checkUniqueNames(parameters, "parameter setting", [...path, "parameters"]);

  const unusedIndices = new Map(parameters.map((config, configIndex) => [config.name, configIndex]));
  const sets = defaults.map((set) => {
    const configIndex = unusedIndices.get(set.name);
    unusedIndices.delete(set.name);
    if (configIndex !== undefined)
      return applyConfig(set, parameters[configIndex], [...path, "parameters", configIndex]);
    if (set.type !== "lumi") return set;
    throw new InputError(`The lumi modifier has no defaults. Add an entry named "lumi" with ${LUMI_KEYS.join(", ")}.`, [
      ...path,
      "parameters",
    ]);
  });

  const poiSet = sets.find((set) => set.name === poi);
  if (poi !== "" && !poiSet) {
    const candidates = sets.filter(({ type }) => type === "normfactor").map((set) => set.name);
    throw new InputError(
      `No modifier is named ${quote(poi)}. A background-only workspace needs a signal patch. Otherwise name a normfactor. ${formatSuggestion(poi, candidates)}`,
      [...path, "poi"],
    );
  }
  if (poiSet && poiSet.inits.length > 1)
    throw new InputError(
      `The ${poiSet.type} ${quote(poi)} has ${poiSet.inits.length} parameters. Name a single one, such as a normfactor.`,
      [...path, "poi"],
    );

  const message = `The measurement has settings for ${formatList([...unusedIndices.keys()])}, which no modifier uses. Check the spelling.`;
  return {
    name: names[index],
    path,
    sets,
    poi,
    warnings: unusedIndices.size > 0 ? [{ code: "unused-parameter", message }] : [],
  };
}
