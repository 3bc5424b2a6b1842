import { distance } from "fastest-levenshtein";

const MAX_QUOTE_LENGTH = 80;
const MAX_LIST_LENGTH = 20;

/** A user's text for a message: in quotes, escaped, and cut to a readable length. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}…` : text);
}

/** `names`, quoted and separated by commas. Past 20, the rest are only counted. */
export function formatList(names: readonly string[]): string {
  const quotedNames = names.slice(0, MAX_LIST_LENGTH).map(quote).join(", ");
  return names.length > MAX_LIST_LENGTH ? `${quotedNames} and ${names.length - MAX_LIST_LENGTH} more` : quotedNames;
}

/** `count` with thousands separators, and `noun` or its `plural`: "1,200 events". */
export function formatCount(count: number, noun: string, plural: string = `${noun}s`): string {
  // Every run prints a count, and `toLocaleString` takes 15 ms to load its tables.
  return `${count.toFixed(0).replaceAll(/\B(?=(?:\d{3})+$)/g, ",")} ${count === 1 ? noun : plural}`;
}

/** The candidate with the smallest Levenshtein distance to `name`, ignoring case, if it is close enough to be a typo. */
export function findClosestMatch(name: string, candidates: readonly string[]): string | undefined {
  const lowerCaseName = name.slice(0, MAX_QUOTE_LENGTH).toLowerCase();
  const distances = candidates.map((candidate) => distance(lowerCaseName, candidate.toLowerCase()));
  const minDistance = distances.reduce((a, b) => Math.min(a, b), Infinity);
  const closest = candidates[distances.indexOf(minDistance)];
  return closest !== undefined && minDistance <= Math.max(2, Math.max(lowerCaseName.length, closest.length) / 2)
    ? closest
    : undefined;
}

/** The remedy for a name that is not among `validNames`: the closest match, and the choices. */
export function formatSuggestion(name: string, validNames: readonly string[]): string {
  if (validNames.length === 0) return "There are none to choose from.";
  const closest = findClosestMatch(name, validNames);
  return `${closest === undefined ? "" : `Did you mean ${quote(closest)}? `}Choose from ${formatList(validNames)}.`;
}
