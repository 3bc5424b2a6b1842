import { formatSuggestion, InputError, type KeyPath, quote } from "@mixfit/core";

/** The index in `classes` of a class that the key `path` names. Throws an `InputError` if there is none. */
export function getClassIndex(name: string, classes: readonly string[], path: KeyPath): number {
  if (classes.includes(name)) return classes.indexOf(name);
  throw new InputError(`Unknown class ${quote(name)}. ${formatSuggestion(name, classes)}`, path);
}
