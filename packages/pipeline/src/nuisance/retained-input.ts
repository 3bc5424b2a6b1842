import {
  type ColumnInfo,
  type Formula,
  gather,
  InputError,
  quote,
  type Table,
  type TableChunk,
  type TextColumn,
} from "@mixfit/core";
import type { Origin } from "../config/resolve.ts";
import { findColumn } from "../input/tables/columns.ts";
import type { Input } from "../input/tables/open.ts";

type ListColumn = NonNullable<TableChunk["lists"]>[number];

/** What the first read of an input gave, so that any of its rows can be evaluated again. It is plain data. */
export interface RetainedColumns {
  readonly origin: Origin;
  readonly columns: readonly ColumnInfo[];
  /** By the index of the column. These and `rowCount` are filled by that read. */
  readonly numbers: Map<number, Float64Array>;
  readonly texts: Map<number, TextColumn>;
  /** The elements of row `r` start at `starts[r]`. */
  readonly lists: Map<number, ListColumn & { readonly starts: Float64Array }>;
  rowCount: number;
}

const CHUNK_ROWS = 16_384;

function concatenate<Items extends Float64Array | Uint32Array>(parts: readonly Items[], target: Items): Items {
  let offset = 0;
  for (const part of parts) target.set(part, (offset += part.length) - part.length);
  return target;
}

/** An input that fills `retained` when it is read. The columns that `formulas` name are kept too. */
export function retainInput(input: Input, formulas: readonly Formula[]): { input: Input; retained: RetainedColumns } {
  const findColumns = (kind: "numbers" | "texts"): number[] =>
    formulas.flatMap((formula) => formula[kind].flatMap((name) => findColumn(input, name) ?? []));
  const { keys, path } = input.origin;
  const retained: RetainedColumns = {
    origin: { keys: { weight: keys.weight, cuts: keys.cuts }, pipelineKeys: [], path },
    columns: input.table.columns,
    numbers: new Map(),
    texts: new Map(),
    lists: new Map(),
    rowCount: 0,
  };

  const read: Table["read"] = async function* (selection, context): AsyncGenerator<TableChunk> {
    const formulaNumbers = findColumns("numbers").filter((index) => input.table.columns[index].type === "number");
    const kept = {
      numbers: [...new Set([...selection.numbers, ...formulaNumbers])],
      texts: [...new Set([...selection.texts, ...findColumns("texts")])],
      lists: selection.lists ?? [],
    };
    // Categorical features are read as text. Groups are not needed again, and may have millions of values.
    const { group } = input.origin.keys;
    const groupIndex = group === undefined ? undefined : findColumn(input, group);
    const isNeeded = (index: number): boolean => index !== groupIndex || findColumns("texts").includes(index);
    const dictionaries = kept.texts.filter(isNeeded).map((index) => ({
      index,
      codes: new Map<string, number>(),
      parts: [] as Uint32Array[],
    }));
    const parts = kept.numbers.map((): Float64Array[] => []);
    const listParts = kept.lists.map((): ListColumn[] => []);
    let rowCount = 0;
    for await (const chunk of input.table.read(kept, context)) {
      rowCount += chunk.size;
      for (const [index, column] of chunk.numbers.entries()) parts[index].push(column.slice(0, chunk.size));
      for (const [index, list] of (chunk.lists ?? []).entries())
        listParts[index].push({ lengths: list.lengths.slice(), values: list.values.slice() });
      for (const dictionary of dictionaries) {
        const column = chunk.texts[kept.texts.indexOf(dictionary.index)];
        const renumbered = column.values.map((value) => dictionary.codes.getOrInsert(value, dictionary.codes.size));
        dictionary.parts.push(column.codes.slice(0, chunk.size).map((code) => renumbered[code]));
      }
      yield {
        size: chunk.size,
        locate: (row): string => chunk.locate(row),
        numbers: selection.numbers.map((index) => chunk.numbers[kept.numbers.indexOf(index)]),
        texts: selection.texts.map((index) => chunk.texts[kept.texts.indexOf(index)]),
        lists: chunk.lists,
      };
    }
    retained.rowCount = rowCount;
    for (const [position, index] of kept.lists.entries()) {
      const lengths = concatenate(
        listParts[position].map((part) => part.lengths),
        new Float64Array(rowCount),
      );
      let valueCount = 0;
      const starts = lengths.map((length) => (valueCount += length || 0) - (length || 0));
      const values = concatenate(
        listParts[position].map((part) => part.values),
        new Float64Array(valueCount),
      );
      retained.lists.set(index, { lengths, starts, values });
    }
    for (const [position, index] of kept.numbers.entries())
      retained.numbers.set(index, concatenate(parts[position].splice(0), new Float64Array(rowCount)));
    for (const dictionary of dictionaries) {
      const codes = concatenate(dictionary.parts, new Uint32Array(rowCount));
      retained.texts.set(dictionary.index, { codes, values: [...dictionary.codes.keys()] });
    }
  };
  return { input: { ...input, table: { ...input.table, read } }, retained };
}

/** An input of some retained rows, which must rise. */
export function openRetainedRows(
  { origin, columns, numbers, texts, lists }: RetainedColumns,
  rows: Uint32Array,
): Input {
  const getNumbers = (index: number): Float64Array => {
    if (numbers.has(index)) return numbers.get(index)!;
    throw new InputError(`The training column ${quote(columns[index].name)} is not numeric.`, ["nuisances"]);
  };
  const gatherLists = (index: number, chunkRows: Uint32Array): ListColumn => {
    const list = lists.get(index);
    if (!list)
      throw new InputError(`The list ${quote(columns[index].name)} must also be used in "derive" or "cuts".`, [
        "nuisances",
      ]);
    const parts = Array.from(chunkRows, (row) =>
      list.values.subarray(list.starts[row], list.starts[row] + (list.lengths[row] || 0)),
    );
    return {
      lengths: gather(list.lengths, chunkRows, new Float64Array(chunkRows.length)),
      values: concatenate(parts, new Float64Array(parts.reduce((total, { length }) => total + length, 0))),
    };
  };
  const read: Table["read"] = async function* (selection): AsyncGenerator<TableChunk> {
    for (let start = 0; start < rows.length; start += CHUNK_ROWS) {
      const chunkRows = rows.subarray(start, start + CHUNK_ROWS);
      const size = chunkRows.length;
      const isContiguous = chunkRows[size - 1] - chunkRows[0] === size - 1;
      const selectNumbers = (values: Float64Array): Float64Array =>
        isContiguous
          ? values.subarray(chunkRows[0], chunkRows[0] + size)
          : gather(values, chunkRows, new Float64Array(size));
      yield {
        size,
        locate: (row): string => `event ${chunkRows[row] + 1}`,
        numbers: selection.numbers.map((index) => selectNumbers(getNumbers(index))),
        texts: selection.texts.map((index) => ({
          ...texts.get(index)!,
          codes: gather(texts.get(index)!.codes, chunkRows, new Uint32Array(size)),
        })),
        lists: selection.lists?.map((index) => gatherLists(index, chunkRows)),
      };
    }
  };
  return { origin, name: "The training sample", table: { columns, read } };
}
