import type { TableChunk } from "@mixfit/core";

export type ListColumn = NonNullable<TableChunk["lists"]>[number];

/** Numbers, booleans and bigints as doubles. A null is NaN. */
export function toFloat64Array(cells: ArrayLike<unknown>): Float64Array {
  if (cells instanceof Float64Array) return cells;
  const values = new Float64Array(cells.length);
  if (cells instanceof Float32Array || cells instanceof Int32Array) values.set(cells);
  else for (let index = 0; index < values.length; index++) values[index] = Number(cells[index] ?? Number.NaN);
  return values;
}

export function concatenateNumbers(parts: readonly Float64Array[]): Float64Array {
  if (parts.length === 1) return parts[0];
  const values = new Float64Array(parts.reduce((total, { length }) => total + length, 0));
  let offset = 0;
  for (const part of parts) {
    values.set(part, offset);
    offset += part.length;
  }
  return values;
}

/** A page of a list column. It has no cell for each row: `slice` gives its rows. */
export class ListPage implements ListColumn {
  readonly [row: number]: unknown;
  readonly length: number;
  readonly lengths: Float64Array;
  readonly values: Float64Array;
  readonly #offsets: Float64Array;

  constructor(lengths: Float64Array, values: ArrayLike<unknown>) {
    this.length = lengths.length;
    this.lengths = lengths;
    this.values = toFloat64Array(values);
    const offsets = (this.#offsets = new Float64Array(lengths.length + 1));
    for (let row = 0; row < lengths.length; row++) {
      if (lengths[row] < 0 || lengths[row] % 1 > 0) throw new Error(`a list has the length ${lengths[row]}`);
      offsets[row + 1] = offsets[row] + (lengths[row] || 0);
    }
    if (offsets[lengths.length] !== values.length) throw new Error("the list lengths do not match the values");
  }

  slice(start: number, end: number): ListColumn {
    return {
      lengths: this.lengths.subarray(start, end),
      values: this.values.subarray(this.#offsets[start], this.#offsets[end]),
    };
  }
}

export const createFixedListPage = (values: ArrayLike<unknown>, rowCount: number, length: number): ListPage =>
  new ListPage(new Float64Array(rowCount).fill(length), values);

/** A page from one array, or null, for each row. */
export function flattenLists(lists: readonly (ArrayLike<unknown> | null)[]): ListPage {
  const lengths = Float64Array.from(lists, (list) => list?.length ?? Number.NaN);
  const values = new Float64Array(lengths.reduce((total, length) => total + (length || 0), 0));
  let offset = 0;
  for (const list of lists)
    for (let index = 0; list && index < list.length; index++) values[offset++] = Number(list[index] ?? Number.NaN);
  return new ListPage(lengths, values);
}

/** Writes element `index` of each list to `target`, and NaN where a list is too short. */
export function copyElements({ lengths, values }: ListColumn, index: number, target: Float64Array): Float64Array {
  for (let row = 0, offset = 0; row < lengths.length; offset += lengths[row++] || 0)
    target[row] = index < lengths[row] ? values[offset + index] : Number.NaN;
  return target;
}

/** The one length of all lists that are not missing, as a shape, if it is positive. */
export function inferShape(lengths: Iterable<number>): number[] | undefined {
  const distinct = [...new Set(lengths)].filter((length) => !Number.isNaN(length));
  return distinct.length === 1 && distinct[0] > 0 ? distinct : undefined;
}

export const countElements = (shape: readonly number[]): number => shape.reduce((count, length) => count * length, 1);

/** `pos[0]`, `pos[1]`, or `m[0][0]`, `m[0][1]`, in row-major order. */
export const listElementNames = (name: string, shape: readonly number[]): string[] =>
  shape.reduce(
    (names, length) => names.flatMap((prefix) => Array.from({ length }, (_, index) => `${prefix}[${index}]`)),
    [name],
  );
