import { formatCount, InputError, LIMITS, type TextColumn } from "@mixfit/core";
import { DictionaryEncoder } from "./dictionary-encoder.ts";

const PATH = ["training", "label"];

/** Assigns a code to each combination of the label columns' values, in order of first appearance. */
export class ClassEncoder {
  readonly #columnEncoders: DictionaryEncoder[] = [];
  /** For each column after the first: maps a code of the earlier columns and this column's code to a combined one. */
  readonly #pairCodes: Map<number, number>[] = [];

  /** For each code, its value in each label column. */
  getLabels(): string[][] {
    return this.#pairCodes.reduce(
      (prefixes, pairs, index) =>
        Array.from(pairs.keys(), (pair) => [
          ...prefixes[Math.floor(pair / LIMITS.classes)],
          this.#columnEncoders[index + 1].values[pair % LIMITS.classes],
        ]),
      this.#getColumnEncoder(0).values.map((value) => [value]),
    );
  }

  /** The code of a class that has a source of its own, and so no label column. */
  encodeName(name: string): number {
    return this.#getColumnEncoder(0).encodeValue(name);
  }

  encodeColumns([first, ...others]: readonly TextColumn[]): Uint32Array {
    const codes = this.#getColumnEncoder(0).encodeColumn(first);
    for (const [index, column] of others.entries()) {
      const columnCodes = this.#getColumnEncoder(index + 1).encodeColumn(column);
      const pairs = (this.#pairCodes[index] ??= new Map());
      for (let row = 0; row < codes.length; row++)
        codes[row] = pairs.getOrInsert(codes[row] * LIMITS.classes + columnCodes[row], pairs.size);
      if (pairs.size <= LIMITS.classes) continue;
      throw new InputError(
        `These columns have more than ${formatCount(LIMITS.classes, "combination")} of values, which is the limit on classes. Use fewer bins.`,
        PATH,
      );
    }
    return codes;
  }

  #getColumnEncoder(index: number): DictionaryEncoder {
    return (this.#columnEncoders[index] ??= new DictionaryEncoder(LIMITS.classes, PATH));
  }
}
