import { types } from "node:util";

function isPlainObject(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The keys and values that `value` holds, or undefined if it is not plain data. */
function listEntries(value: unknown): Iterable<[unknown, unknown]> | undefined {
  if (typeof value !== "object" || types.isProxy(value)) return undefined;
  if (types.isTypedArray(value) || types.isDate(value)) return [];
  if (Array.isArray(value)) return value.entries();
  if (types.isMap(value) || types.isSet(value)) return [...value].entries();
  return isPlainObject(value!) ? Object.entries(value!) : undefined;
}

const isPrimitive = (value: unknown): boolean =>
  value === null || (typeof value !== "object" && typeof value !== "function" && typeof value !== "symbol");

/**
 * The path, starting with `rootName`, of a value in `root` that is not plain data, such as a function or a class
 * instance. Plain data is what crosses threads and is saved without loss: primitives other than symbols, plain objects,
 * arrays, typed arrays, maps, sets and dates, with any sharing and cycles.
 */
export function findNonPlainValue(root: unknown, rootName: string): string | undefined {
  // Breadth first: the iterator of a map visits the entries that are added on the way.
  const paths = new Map(isPrimitive(root) ? [] : [[root, rootName]]);
  for (const [value, path] of paths) {
    const entries = listEntries(value);
    if (!entries) return path;
    for (const [key, child] of entries) if (!isPrimitive(child)) paths.getOrInsert(child, `${path}.${String(key)}`);
  }
  return undefined;
}

export const isPlainData = (value: unknown): boolean => findNonPlainValue(value, "") === undefined;
