import { InputError, type KeyPath, quote, type Table, type TableChunk, type TextColumn } from "@mixfit/core";
import type { Columns } from "../../config/schema.ts";

type Cells = Columns[string];

const CHUNK_ROWS = 65_536;

const isMissing = (cell: Cells[number]): cell is null | undefined =>
  cell === null || cell === undefined || Number.isNaN(cell);

/** A table over a caller's arrays, which it never changes. */
export function createMemoryTable(data: Columns, path: KeyPath): Table {
  const entries = Object.entries(data);
  const size = entries[0]?.[1]?.length ?? 0;
  for (const [name, cells] of entries) {
    if (!Array.isArray(cells) && !ArrayBuffer.isView(cells))
      throw new InputError("Expected an array.", [...path, name]);
    if (cells.length === size) continue;
    throw new InputError(
      `It has ${cells.length} values, and ${quote(entries[0][0])} has ${size}. Give each column one for every event.`,
      [...path, name],
    );
  }
  return {
    columns: entries.map(([name, cells]) => ({ name, type: isMostlyText(cells) ? "text" : "number" })),
    rows: size,
    async *read({ numbers, texts }, context): AsyncGenerator<TableChunk> {
      for (let start = 0; start < size; start += CHUNK_ROWS) {
        await context.progress(start / size);
        const end = Math.min(size, start + CHUNK_ROWS);
        yield {
          size: end - start,
          numbers: numbers.map((index) => toNumbers(entries[index][1], start, end, [...path, entries[index][0]])),
          texts: texts.map((index) => toTextColumn(entries[index][1], start, end)),
          locate: (row): string => `index ${start + row}`,
        };
      }
    },
  };
}

function isMostlyText(cells: Cells): boolean {
  if (!Array.isArray(cells)) return false;
  const present = cells.filter((cell) => !isMissing(cell));
  return present.filter((cell) => typeof cell === "string").length > present.length / 2;
}

function toNumbers(cells: Cells, start: number, end: number, path: KeyPath): Float64Array {
  const numbers = new Float64Array(end - start);
  for (let row = start; row < end; row++) {
    const cell = cells[row];
    if (typeof cell === "string")
      throw new InputError(`Expected a number, but found the text ${quote(cell)}.`, [...path, row]);
    numbers[row - start] = Number(cell ?? Number.NaN);
  }
  return numbers;
}

/** Dictionary-encodes `cells` from `start` up to `end`. A missing value becomes the empty string. */
export function toTextColumn(cells: Cells, start: number, end: number): TextColumn {
  const dictionary = new Map<string, number>();
  const codes = new Uint32Array(end - start);
  for (let row = start; row < end; row++) {
    const cell = cells[row];
    codes[row - start] = dictionary.getOrInsert(isMissing(cell) ? "" : String(cell), dictionary.size);
  }
  return { codes, values: [...dictionary.keys()] };
}
