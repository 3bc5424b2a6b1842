import { z } from "zod";
import { InputError, type KeyPath } from "../errors.ts";
import { formatCount, quote, formatSuggestion } from "../message-formatting.ts";

const TYPE_DESCRIPTIONS: Readonly<Record<string, string>> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  map: "a map of keys and values",
  number: "a number",
  object: "a map of keys and values",
  record: "a map of keys and values",
  string: "text",
  tuple: "a list",
};

export const isRecord = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function describeValue(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (Array.isArray(value)) return "a list";
  return isRecord(value) ? "a map" : "an empty value";
}

/** Explains a value, a list or a text that is outside a bound. */
function describeBound(input: unknown, relation: string, bound: number | bigint): string {
  if (Array.isArray(input) || typeof input === "string") {
    const expected = formatCount(Number(bound), typeof input === "string" ? "character" : "item");
    return `Expected ${relation} ${expected}, but found ${input.length === 0 ? "none" : input.length}.`;
  }
  return `Expected a number that is ${relation} ${bound}, but found ${describeValue(input)}.`;
}

function formatIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys": {
      const validKeys = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return `Unknown key ${quote(issue.keys[0])}. ${formatSuggestion(issue.keys[0], validKeys)}`;
    }
    case "invalid_type": {
      const kind = TYPE_DESCRIPTIONS[issue.expected] ?? issue.expected;
      if (issue.input === undefined) return `This key is missing. Add it, with ${kind} as its value.`;
      if (issue.expected === "number" && typeof issue.input === "number")
        return `Expected a finite number, but found ${issue.input}.`;
      return `Expected ${kind}, but found ${describeValue(issue.input)}.`;
    }
    case "invalid_value":
      return `Cannot be ${describeValue(issue.input)}. ${formatSuggestion(String(issue.input), issue.values.map(String))}`;
    case "too_small":
      return describeBound(
        issue.input,
        issue.exact ? "exactly" : issue.inclusive ? "at least" : "above",
        issue.minimum,
      );
    case "too_big":
      return describeBound(issue.input, issue.exact ? "exactly" : issue.inclusive ? "at most" : "below", issue.maximum);
    case "custom":
    case "invalid_union":
      return `Cannot be ${describeValue(issue.input)}. "mixfit schema" gives the form of each key.`;
    default:
      return undefined;
  }
}

/** The issue to report: a misspelt key first, as it explains a missing one; of a union, its best match. */
function selectIssue(issues: readonly z.core.$ZodIssue[]): { message: string; path: KeyPath } {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  if (issue.code === "unrecognized_keys") return { message: issue.message, path: [...issue.path, issue.keys[0]] };
  if (issue.code !== "invalid_union" || issue.errors.length === 0) return issue;
  const matchingBranch = issue.errors.find(
    ([first]) => first.path.length > 0 || !["invalid_type", "custom"].includes(first.code),
  );
  const inner = selectIssue(
    matchingBranch ?? issue.errors.find(([first]) => first.code !== "custom") ?? issue.errors[0],
  );
  return { message: inner.message, path: [...issue.path, ...inner.path] };
}

/** The parsed `value` with its defaults. Throws an `InputError` whose path is `path` followed by the invalid key. */
export function validate<Output>(schema: z.ZodType<Output>, value: unknown, path: KeyPath): Output {
  const parsed = schema.safeParse(value, { error: formatIssue });
  if (parsed.success) return parsed.data;
  const issue = selectIssue(parsed.error.issues);
  throw new InputError(issue.message, [...path, ...issue.path]);
}

/** Validates a component's options: `keys` without `reservedKeys`, which are validated elsewhere. */
export function validateOptions<Output>(
  schema: z.ZodType<Output>,
  keys: Readonly<Record<string, unknown>>,
  reservedKeys: readonly string[],
  path: KeyPath,
): Output {
  const entries = Object.entries(keys).filter(([key]) => !reservedKeys.includes(key));
  if (schema instanceof z.ZodObject) {
    const validKeys = [...Object.keys(schema.shape), ...reservedKeys];
    const [unknown] = entries.find(([key]) => !validKeys.includes(key)) ?? [];
    if (unknown !== undefined) {
      throw new InputError(`Unknown key ${quote(unknown)}. ${formatSuggestion(unknown, validKeys)}`, [
        ...path,
        unknown,
      ]);
    }
  }
  return validate(schema, Object.fromEntries(entries), path);
}
