import { InputError, isInputError, type KeyPath, quote } from "@mixfit/core";
import { formatKeyPath } from "@mixfit/core/host";
import { setKey } from "@mixfit/pipeline";
import { listEntries, toInput } from "./tree.ts";
import { parseYaml, type Tree } from "./yaml.ts";

interface Override {
  readonly path: readonly string[];
  readonly value: Tree;
}

/** Reads `a.b=c`, where `c` is YAML. */
function parseOverride(text: string): Override {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  const path = key?.split(".").map((segment) => segment.trim());
  if (!path || path.includes(""))
    throw new InputError(`--set ${quote(text)}: expected KEY=VALUE, such as seed=2 or mixture.file=other.csv.`);
  // A sweep's keys are paths themselves.
  const keys = path[0] === "sweep" && path.length > 2 ? splitSweepPath(path) : path;
  return { path: keys, value: parseYaml(value, `--set ${key}`).tree };
}

/** A final number is an index into the list of swept values. */
function splitSweepPath([sweep, ...rest]: readonly string[]): string[] {
  const index = /^\d+$/.test(rest.at(-1)!) ? rest.splice(-1) : [];
  return [sweep, rest.join("."), ...index];
}

/** A copy of `tree` with the override applied. An empty value removes its key, or its item of a list. */
function applyOverride(tree: unknown, { path, value }: Override): unknown {
  const changed = setKey(tree, path, value);
  if (value !== null) return changed;
  const [parentPath, key] = [path.slice(0, -1), path.at(-1)!];
  // There is nothing to remove, and no parent may be created.
  if (parentPath.reduce(getChild, tree) === undefined) return tree;
  const parent = parentPath.reduce(getChild, changed);
  const remaining = Array.isArray(parent)
    ? parent.toSpliced(Number(key), 1)
    : new Map(listEntries(parent).filter(([name]) => name !== key));
  return setKey(changed, parentPath, remaining);
}

const getChild = (node: unknown, key: string): unknown => listEntries(node).find(([name]) => name === key)?.[1];

/**
 * Applies `assignments` such as `seed=2` to `tree`, and passes the result to `work`. An `InputError` from `work` gains
 * the location of its key: the `--set` flag, or what `locate` returns.
 */
export async function runWithOverrides<Input, Value>(
  tree: Tree,
  assignments: readonly string[] | undefined,
  work: (input: Input) => Promise<Value>,
  locate?: (path: KeyPath) => string,
): Promise<Value> {
  const overrides = (assignments ?? []).map(parseOverride);
  try {
    return await work(toInput(overrides.reduce<unknown>(applyOverride, tree)) as Input);
  } catch (error) {
    if (!isInputError(error) || !error.path) throw error;
    const { path, reason } = error;
    const isOverridden = overrides.some((override) =>
      override.path.every((key, depth) => (depth < path.length ? key === String(path[depth]) : isAbsent(tree, path))),
    );
    const location = isOverridden ? [`--set ${formatKeyPath(path)}`] : [locate?.(path), formatKeyPath(path)];
    throw new InputError([...location, reason].filter(Boolean).join(": "));
  }
}

const isAbsent = (tree: Tree, path: KeyPath): boolean =>
  path.reduce<unknown>((node, key) => (node instanceof Map ? node.get(String(key)) : undefined), tree) === undefined;
