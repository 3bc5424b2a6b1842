import type { Awaitable } from "../contracts/context.ts";
import type { Slot } from "../contracts/plugin.ts";
import { InputError } from "../errors.ts";
import { quote } from "../message-formatting.ts";
import type { Registry } from "./registry.ts";

// A state is migrated where core passes it to its component, and not when a model is loaded. That way core need not
// know where in its own state an estimator keeps those of its projector and its fitter.

type StatefulKind = Slot | "estimator";

const FIRST_VERSION = 1;

/** The migrated states of each component definition. */
const migratedStates = new WeakMap<object, WeakMap<object, unknown>>();

export const getStateVersion = (registry: Registry, kind: StatefulKind, name: string): number =>
  registry.find(kind, name).part.stateVersion ?? FIRST_VERSION;

/**
 * A function that converts a state of `storedVersion` to the component's `stateVersion`, once for each state.
 * Undefined if the versions are equal. Throws an `InputError` if the component cannot read `storedVersion`.
 */
export function createStateMigration(
  registry: Registry,
  kind: StatefulKind,
  name: string,
  storedVersion: number = FIRST_VERSION,
): ((state: unknown) => Awaitable<unknown>) | undefined {
  const version = getStateVersion(registry, kind, name);
  if (storedVersion === version) return undefined;
  const { part, plugin } = registry.find(kind, name);
  if (storedVersion > version || !part.migrateState) {
    const remedy =
      storedVersion > version
        ? `Upgrade the plugin ${quote(plugin.name)}, or train again.`
        : 'It has no "migrateState", so train again.';
    throw new InputError(
      `The model has state version ${storedVersion} of the ${kind} ${quote(name)}, which now reads version ${version}. ${remedy}`,
    );
  }
  const migrateState = (state: unknown): Promise<unknown> =>
    registry.runWithErrorContext(kind, name, () => part.migrateState!(state, storedVersion));
  const cache = migratedStates.getOrInsert(part, new WeakMap());
  return (state) =>
    typeof state === "object" && state !== null ? cache.getOrInsertComputed(state, migrateState) : migrateState(state);
}
