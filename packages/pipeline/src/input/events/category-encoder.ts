import type { TextColumn } from "@mixfit/core";
import { normaliseName } from "../tables/columns.ts";
import { normaliseTextValue } from "./dictionary-encoder.ts";

/** Maps a category to its code, or to NaN for the empty string. */
export type CategoryLookup = (value: string) => number;

/** Further distinct values of a training column share one code, which bounds the memory that a column of ids takes. */
export const MAX_COLLECTED_VALUES = 2 ** 16;

const normaliseCategory = (value: string): string => normaliseTextValue(value.trim().normalize());

const lookups = new WeakMap<readonly string[], CategoryLookup>();

/** The lookup for a fixed `dictionary`. A value that it lacks, in any case, gets the code `dictionary.length`. */
export function getCategoryLookup(dictionary: readonly string[]): CategoryLookup {
  return lookups.getOrInsertComputed(dictionary, () => {
    const exact = new Map(dictionary.map((value, code) => [value, code]));
    // Of two spellings the first, which is the more frequent, takes the others.
    const caseless = new Map(dictionary.map((value, code) => [normaliseName(value), code] as const).toReversed());
    return (value) => {
      const key = normaliseCategory(value);
      return key === "" ? Number.NaN : (exact.get(key) ?? caseless.get(normaliseName(key)) ?? dictionary.length);
    };
  });
}

/** Collects the values of a training column, and codes them in order of first appearance. */
export class CategoryCollector {
  readonly #codes = new Map<string, number>();

  readonly lookUp: CategoryLookup = (value) => {
    const key = normaliseCategory(value);
    if (key === "") return Number.NaN;
    if (this.#codes.size < MAX_COLLECTED_VALUES) return this.#codes.getOrInsert(key, this.#codes.size);
    return this.#codes.get(key) ?? MAX_COLLECTED_VALUES;
  };

  listValues(): string[] {
    return [...this.#codes.keys()];
  }
}

/** The code of each row of a text column. */
export function encodeCategories({ codes, values }: TextColumn, size: number, lookUp: CategoryLookup): Float64Array {
  // A source's dictionary may hold values that no row has.
  const translation = new Float64Array(values.length).fill(-1);
  const encoded = new Float64Array(size);
  for (let row = 0; row < size; row++) {
    const code = codes[row];
    if (translation[code] < 0) translation[code] = lookUp(values[code]);
    encoded[row] = translation[code];
  }
  return encoded;
}
