import { formatList, InputError, type Formula } from "@mixfit/core";
import type { ListColumn } from "../binary/lists.ts";

export type Chunk = Parameters<Formula["evaluate"]>[0];
/** Reduces the elements of one list, which are `values` from `start` up to `end`. */
export type Reduction = (values: Float64Array, start: number, end: number) => number;

/** Folds the elements that are not missing. */
function createFold(initial: number, combine: (result: number, value: number) => number): Reduction {
  return (values, start, end) => {
    let result = initial;
    for (let index = start; index < end; index++)
      if (!Number.isNaN(values[index])) result = combine(result, values[index]);
    return result;
  };
}

const sumElements = createFold(0, (total, value) => total + value);
const countPresent = createFold(0, (count) => count + 1);

export const REDUCTIONS: ReadonlyMap<string, Reduction> = new Map<string, Reduction>([
  ["length", (_values, start, end): number => end - start],
  ["sum", sumElements],
  ["mean", (values, start, end): number => sumElements(values, start, end) / countPresent(values, start, end)],
  ["max", createFold(Number.NaN, (maximum, value) => (maximum > value ? maximum : value))],
  ["min", createFold(Number.NaN, (minimum, value) => (minimum < value ? minimum : value))],
]);

/** A negative `index` counts from the end. */
export function createElementSelector(index: number): Reduction {
  return (values, start, end) => {
    const offset = index + (index < 0 ? end : start);
    return offset >= start && offset < end ? values[offset] : Number.NaN;
  };
}

/** Repeats each row's number for every element of its list. */
function broadcastRows(numbers: Float64Array, { lengths, values }: ListColumn): Float64Array {
  const repeated = new Float64Array(values.length);
  for (let row = 0, start = 0; row < lengths.length; row++)
    repeated.fill(numbers[row], start, (start += lengths[row] || 0));
  return repeated;
}

/** Evaluates `term` on the elements of `columns`, which have the given `names`, and reduces each row's results. */
export function reduceLists(
  reduce: Reduction,
  term: (chunk: Chunk) => Float64Array,
  columns: readonly (ListColumn | Float64Array)[],
  names: readonly string[],
): Float64Array {
  const isList = (column: ListColumn | Float64Array): column is ListColumn => "lengths" in column;
  const [first, ...others] = columns.filter(isList);
  if (!first) throw new InputError("Only a list column can be indexed or reduced, and this expression uses none.");
  const { lengths } = first;
  if (others.some((other) => other.lengths.some((length, row) => (length || 0) !== (lengths[row] || 0)))) {
    const listNames = formatList(names.filter((_, index) => isList(columns[index])));
    throw new InputError(`The lists ${listNames} have different lengths in one event. Reduce each separately.`);
  }
  const numbers = columns.map((column) => (isList(column) ? column.values : broadcastRows(column, first)));
  const values = term({ size: first.values.length, numbers, texts: [] });
  let start = 0;
  return lengths.map((length) => (Number.isNaN(length) ? length : reduce(values, start, (start += length))));
}
