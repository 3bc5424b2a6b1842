import { type Awaitable, InputError, isInputError, type KeyPath } from "@mixfit/core";
import { formatKeyPath, isRecord } from "@mixfit/core/host";

/** A copy of the tree `keys` (objects, `Map`s and arrays) with `value` at `path`. Missing parents are created. */
export function setKey(keys: unknown, path: readonly string[], value: unknown, depth: number = 0): unknown {
  if (depth === path.length) return value;
  const key = path[depth];
  const parentPath = path.slice(0, depth);
  if (Array.isArray(keys)) {
    if (/^\d+$/.test(key) && Number(key) < keys.length)
      return keys.with(Number(key), setKey(keys[Number(key)], path, value, depth + 1));
    throw new InputError(
      `Cannot set ${formatKeyPath(path)}: ${formatKeyPath(parentPath)} is a list of ${keys.length}. Give an index from 0, or set the whole list.`,
    );
  }
  const entries = new Map<string, unknown>(
    keys instanceof Map ? keys : isRecord(keys) ? Object.entries(keys) : expandShorthand(keys, parentPath),
  );
  entries.set(key, setKey(entries.get(key), path, value, depth + 1));
  return keys instanceof Map ? entries : Object.fromEntries(entries);
}

/** A bare name is `{ use: name }`, and a bare path is `{ file: path }`. */
function expandShorthand(value: unknown, path: readonly string[]): [string, string][] {
  if (typeof value !== "string") return [];
  const isPath = formatKeyPath(path) === "mixture" || ["classes", "variations"].includes(path.at(-2)!);
  return [[isPath ? "file" : "use", value]];
}

/** Runs a component's code, and prefixes `path` to the key path of any `InputError` that it throws. */
export async function runUnderKey<Value>(path: KeyPath, work: () => Awaitable<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    throw isInputError(error) ? new InputError(error.reason, [...path, ...(error.path ?? [])]) : error;
  }
}
