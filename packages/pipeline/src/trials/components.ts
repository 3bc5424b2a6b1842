import {
  type Choice,
  createRandom,
  getErrorMessage,
  InputError,
  type KeyPath,
  type MeasuredTrial,
  normalised,
  type ProtocolData,
  quote,
  type Registry,
  sum,
} from "@mixfit/core";
import { runUnderKey } from "../config/keys.ts";
import { getProtocolOptions, type ProtocolConfig } from "../config/protocol.ts";

/** Summing to 1 within this, fractions are used as they are, so that a grid's stay round numbers. */
const SUM_TOLERANCE = 1e-12;

/** The populations of one repeat's mixtures. */
export interface LoadedProtocol {
  readonly mixtureCount: number;
  readonly getFractions: (
    split: { readonly seed: number; readonly repeat: number },
    index: number,
  ) => readonly number[];
}

/** Loads a protocol for one data set, with its output validated. `path` is its key. */
export async function loadProtocol(
  protocol: ProtocolConfig,
  data: ProtocolData,
  registry: Registry,
  path: KeyPath,
): Promise<LoadedProtocol> {
  const { use, mixtures } = protocol;
  const populations = await runUnderKey(path, () =>
    registry.runWithErrorContext("protocol", use, async () =>
      (await registry.find("protocol", use).part.load()).createPopulations(getProtocolOptions(protocol), data),
    ),
  );
  const createError = (cause: string): InputError =>
    new InputError(`The protocol ${quote(use)} failed: ${cause}`, path);
  const { pointCount = 1 } = populations;
  if (!(Number.isInteger(pointCount) && pointCount > 0))
    throw createError(`"pointCount" must be a positive integer, received ${pointCount}.`);
  return {
    mixtureCount: mixtures * pointCount,
    getFractions({ seed, repeat }, index): readonly number[] {
      let fractions: number[];
      try {
        fractions = Array.from(populations.getFractions(index, createRandom(seed, "population", repeat, index)));
      } catch (error) {
        throw createError(getErrorMessage(error));
      }
      const total = sum(fractions);
      if (
        fractions.length === data.classes.length &&
        total > 0 &&
        fractions.every((value) => value >= 0 && value < Infinity)
      )
        return Math.abs(total - 1) < SUM_TOLERANCE ? fractions : normalised(fractions);
      throw createError(
        `"getFractions" must return ${data.classes.length} non-negative numbers with a positive sum, received [${fractions.join(", ")}].`,
      );
    },
  };
}

export interface LoadedMeasure {
  readonly isHigherBetter: boolean;
  readonly usesErrors: boolean;
  /** NaN where the measure has no finite value. */
  readonly compute: (trial: MeasuredTrial) => number;
}

/** Loads a measure, wrapped so that its errors carry its name. `path` is its key. */
export async function loadMeasure({ use, options }: Choice, registry: Registry, path: KeyPath): Promise<LoadedMeasure> {
  const { part } = registry.find("measure", use);
  const measure = await registry.runWithErrorContext("measure", use, () => part.load());
  return {
    isHigherBetter: part.isHigherBetter === true,
    usesErrors: part.usesErrors === true,
    compute(trial): number {
      try {
        const value = measure.compute(trial, options) ?? Number.NaN;
        if (typeof value === "number") return Number.isFinite(value) ? value : Number.NaN;
        throw new Error(`"compute" must return a number or undefined, received a value of type ${typeof value}.`);
      } catch (error) {
        throw new InputError(`The measure ${quote(use)} failed: ${getErrorMessage(error)}`, path);
      }
    },
  };
}
