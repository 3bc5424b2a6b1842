import { InputError, isInputError, quote, formatSuggestion, z, type KeyPath, type Registry } from "@mixfit/core";
import { validate } from "@mixfit/core/host";
import { type EstimatorConfig, type ProtocolConfig, resolveEstimator, resolveProtocol, setKey } from "@mixfit/pipeline";
import { studySchema, type Study } from "./schema.ts";

const MAX_POINTS = 1000;
const MAX_ESTIMATORS = 100;

/** One combination of the swept values, with the protocol and the estimators resolved. */
export interface SweepPoint {
  readonly sweep: Readonly<Record<string, unknown>>;
  readonly protocol: ProtocolConfig;
  readonly holdout: number;
  readonly trainingEvents?: number;
  readonly estimators: readonly (readonly [name: string, choice: EstimatorConfig])[];
}

const SWEEPABLE = ["protocol", "holdout", "trainingEvents", "estimators"];

/** The Cartesian product of the lists in `study.sweep`; one point if there are none. */
export function expandSweep(study: Study, registry: Registry): SweepPoint[] {
  const { protocol, holdout, trainingEvents } = study;
  const base = { protocol, holdout, trainingEvents, estimators: new Map(study.estimators) };
  let combinations: (readonly [key: string, value: unknown])[][] = [[]];
  for (const [key, list] of study.sweep) {
    const path = ["sweep", key];
    const [top, name] = key.split(".");
    if (!SWEEPABLE.includes(top))
      throw new InputError(
        `Cannot sweep this key. Write one such as "protocol.events". ${formatSuggestion(top, SWEEPABLE)}`,
        path,
      );
    if (top === "estimators" && !base.estimators.has(name))
      throw new InputError(
        `Unknown estimator ${quote(name ?? "")}. ${formatSuggestion(name ?? "", [...base.estimators.keys()])}`,
        path,
      );
    const values = validate(z.array(z.unknown()).min(1), list, path);
    combinations = combinations.flatMap((earlier) => values.map((value) => [...earlier, [key, value] as const]));
    if (combinations.length > MAX_POINTS)
      throw new InputError(`The limit is ${MAX_POINTS} combinations. Sweep fewer values.`, path);
  }
  return combinations.map((changes) => {
    try {
      const keys = changes.reduce<unknown>((changed, [key, value]) => setKey(changed, key.split("."), value), base);
      return { sweep: Object.fromEntries(changes), ...resolvePoint(keys, registry) };
    } catch (error) {
      const isUnderKey = (key: string, path: KeyPath): boolean => `${path.join(".")}.`.startsWith(`${key}.`);
      const swept = changes.find(([key]) => isInputError(error) && isUnderKey(key, error.path ?? []));
      throw swept && isInputError(error) ? new InputError(error.reason, ["sweep", swept[0]]) : error;
    }
  });
}

function resolvePoint(keys: unknown, registry: Registry): Omit<SweepPoint, "sweep"> {
  const { protocol, estimators, ...split } = validate(
    studySchema.pick({ protocol: true, holdout: true, trainingEvents: true, estimators: true }),
    keys,
    [],
  );
  if (estimators.length > MAX_ESTIMATORS)
    throw new InputError(`The limit is ${MAX_ESTIMATORS} estimators.`, ["estimators"]);
  return {
    ...split,
    protocol: resolveProtocol(registry, protocol, ["protocol"]),
    estimators: estimators.map(([name, choice]) => [name, resolveEstimator(registry, choice, ["estimators", name])]),
  };
}
