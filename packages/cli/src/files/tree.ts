import { isRecord } from "@mixfit/core/host";
import type { Tree } from "./yaml.ts";

/** The maps whose written order counts, and which an object would sort if their keys are numbers. */
const ORDERED_MAP_PATH = /^(estimators|derive|variations|sweep|(training|data|data\.(?!generate\.)[^.]+)\.classes)$/;

/** A YAML tree as the library takes it. A key whose value is null is dropped. */
export function toInput(tree: unknown, path: readonly string[] = []): unknown {
  if (Array.isArray(tree)) return tree.map((item) => toInput(item, [...path, ""]));
  if (!isRecord(tree)) return tree;
  const entries = listEntries(tree).map(([key, value]) => [key, toInput(value, [...path, key])] as const);
  return ORDERED_MAP_PATH.test(path.join("."))
    ? new Map(entries)
    : Object.fromEntries(entries.filter(([, value]) => value !== null));
}

/** The inverse of `toInput`: objects become `Map`s, and `undefined` becomes null. */
export function toTree(value: unknown): Tree {
  if (Array.isArray(value)) return value.map(toTree);
  if (!isRecord(value)) return (value ?? null) as Tree;
  return new Map(listEntries(value).map(([key, child]) => [key, toTree(child)]));
}

/** The entries of a `Map`, an object or an array. A scalar has none. */
export function listEntries(node: unknown): [string, unknown][] {
  if (node instanceof Map) return [...(node as Map<string, unknown>)];
  return Array.isArray(node) || isRecord(node) ? Object.entries(node) : [];
}
