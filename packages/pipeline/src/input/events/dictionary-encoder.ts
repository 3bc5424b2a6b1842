import { formatCount, InputError, type KeyPath, quote, type TextColumn } from "@mixfit/core";

/** Sorts numeric values in numeric order, and other text after them by code unit. */
export function compareTextValues(first: string, second: string): number {
  const toSortKey = (text: string): number => (Number.isNaN(Number(text)) ? Infinity : Number(text));
  return toSortKey(first) - toSortKey(second) || (first < second ? -1 : 1);
}

/** The form in which values are compared: one tool writes 4 where another writes 4.0. */
export const normaliseTextValue = (value: string): string => value.replace(/^(-?\d+)\.0*$/, "$1");

/** Assigns integer codes to the values of a text column across chunks, in order of first appearance. */
export class DictionaryEncoder {
  readonly #codes = new Map<string, number>();
  /** Each code's value, as it was first written. */
  readonly values: string[] = [];
  readonly #limit: number;
  readonly #path: KeyPath;

  constructor(limit: number, path: KeyPath) {
    this.#limit = limit;
    this.#path = path;
  }

  encodeValue(value: string): number {
    const code = this.#codes.getOrInsert(normaliseTextValue(value), this.#codes.size);
    if (code === this.values.length) this.values.push(value);
    if (this.#codes.size <= this.#limit) return code;
    throw new InputError(
      `This column has more than ${formatCount(this.#limit, "value")}, which is the limit. Is it the right one?`,
      this.#path,
    );
  }

  /** As `encodeColumn`, but throws unless the rows of each value are adjacent. */
  encodeRuns(column: TextColumn): Float64Array {
    const last = this.values.length - 1;
    const numbers = new Float64Array(this.encodeColumn(column));
    const outOfOrder = numbers.find((number, row) => number < (numbers[row - 1] ?? last));
    if (outOfOrder === undefined) return numbers;
    throw new InputError(
      `The rows with the value ${quote(this.values[outOfOrder])} are not adjacent. Sort the mixture by this column.`,
      this.#path,
    );
  }

  encodeColumn({ codes, values }: TextColumn): Uint32Array {
    // A source's dictionary may hold values that no row has.
    const translation = new Int32Array(values.length).fill(-1);
    const numbers = new Uint32Array(codes.length);
    for (let row = 0; row < codes.length; row++) {
      const code = codes[row];
      if (translation[code] < 0) translation[code] = this.encodeValue(values[code]);
      numbers[row] = translation[code];
    }
    return numbers;
  }
}
