import {
  LIMITS,
  quote,
  type ColumnInfo,
  type Context,
  type Selection,
  type SourceFile,
  type Table,
  type TableChunk,
} from "@mixfit/core";
import { TextColumnBuilder, formatCell } from "../columns.ts";
import { checkColumnCount, createFileError, MAX_COLUMNS, wrapReadError } from "../errors.ts";
import type { NumberFormat } from "../text/dialect.ts";
import { describeInvalidNumber, parseNumber } from "../text/number-format.ts";
import { FileBytes } from "../bytes.ts";
import {
  concatenateNumbers,
  copyElements,
  countElements,
  inferShape,
  listElementNames,
  type ListColumn,
  type ListPage,
} from "./lists.ts";

/** Consecutive decoded values of one column. A missing value is null. A list column has `ListPage`s. */
export type Page = ArrayLike<unknown>;
export type Pages = Iterator<Page, void> | AsyncIterator<Page, void>;

export interface StoredColumn extends ColumnInfo {
  /** For lists of a fixed size, whose elements become columns of their own. */
  readonly shape?: readonly number[];
}

/** A column of the table: a stored one, or one element of its lists. */
interface TableColumn {
  readonly info: ColumnInfo;
  readonly stored: number;
  readonly element?: number;
}

/** What a binary format provides to `createPagedTable`. */
export interface PagedFile {
  readonly format: string;
  readonly rows: number;
  readonly columns: readonly StoredColumn[];
  /** One stream for each of these distinct columns. Their pages need not line up, and each is valid until the next is taken. */
  readonly pages: (columns: readonly number[], bytes: FileBytes, context: Context) => readonly Pages[];
  /** The location of a zero-based row, for a message. */
  readonly locate?: (row: number) => string;
  readonly notation?: NumberFormat;
}

const CHUNK_ROWS = 16_384;
/** Wide arrays get shorter chunks, of about this many elements. */
const CHUNK_ELEMENTS = 1 << 21;
const SHAPE_SAMPLE_ROWS = 1000;
/** Sampling decodes a page of each list column. A file with more of them holds particle collections. */
const MAX_SAMPLED_COLUMNS = 100;

/** Reads one column's pages in ranges of any length. */
class ColumnReader {
  readonly #pages: Pages;
  #page: Page = [];
  #offset = 0;

  constructor(pages: Pages) {
    this.#pages = pages;
  }

  async hasMore(): Promise<boolean> {
    while (this.#offset === this.#page.length) {
      const next = await this.#pages.next();
      if (next.done) return false;
      [this.#page, this.#offset] = [next.value, 0];
    }
    return true;
  }

  /** Passes the next `size` values to `onRange`, as ranges of pages, each with its first row in the chunk. */
  async readValues(
    size: number,
    onRange: (page: Page, start: number, end: number, row: number) => void,
  ): Promise<void> {
    for (let row = 0; row < size;) {
      if (!(await this.hasMore())) throw new Error("a column has fewer values than the table has rows");
      const count = Math.min(size - row, this.#page.length - this.#offset);
      onRange(this.#page, this.#offset, (this.#offset += count), row);
      row += count;
    }
  }

  async readLists(size: number): Promise<ListColumn> {
    const parts: ListColumn[] = [];
    await this.readValues(size, (page, start, end) => void parts.push((page as ListPage).slice(start, end)));
    return {
      lengths: concatenateNumbers(parts.map(({ lengths }) => lengths)),
      values: concatenateNumbers(parts.map(({ values }) => values)),
    };
  }
}

/** Copies a range of cells as numbers. It returns the index of the first non-numeric cell, or -1. */
function copyNumbers(page: Page, start: number, end: number, target: Float64Array, notation: NumberFormat): number {
  if (page instanceof Float64Array || page instanceof Float32Array || page instanceof Int32Array) {
    target.set(page.subarray(start, end));
    return -1;
  }
  for (let index = start; index < end; index++) {
    const cell = page[index];
    if (typeof cell === "number") target[index - start] = cell;
    else if (typeof cell === "bigint" || typeof cell === "boolean") target[index - start] = Number(cell);
    else {
      const value = parseNumber(formatCell(cell).trim(), notation);
      if (value === undefined) return index;
      target[index - start] = value;
    }
  }
  return -1;
}

/** Precedes each fixed-size array with a column for each element, unless there are too many to be features. */
function expandArrays(columns: readonly StoredColumn[]): TableColumn[] {
  let freeColumnCount = MAX_COLUMNS - columns.length;
  return columns.flatMap(({ name, type, isList, shape }, stored) => {
    const column = { info: { name, type, ...(isList && { isList }) }, stored };
    if (!shape || countElements(shape) > Math.min(LIMITS.features, freeColumnCount)) return [column];
    freeColumnCount -= countElements(shape);
    const elements = listElementNames(name, shape).map((elementName, element): TableColumn => ({
      info: { name: elementName, type: "number" },
      stored,
      element,
    }));
    return [...elements, column];
  });
}

/** Gives a shape to each list column whose first rows have one length, as embeddings are often stored. */
export async function inferListShapes(paged: PagedFile, bytes: FileBytes, context: Context): Promise<PagedFile> {
  const columns = [...paged.columns];
  const candidates = [...columns.keys()].filter((index) => columns[index].isList && !columns[index].shape);
  for (const index of candidates.length <= MAX_SAMPLED_COLUMNS ? candidates : []) {
    const [pages] = paged.pages([index], bytes, context);
    const lengths = new Set<number>();
    try {
      await new ColumnReader(pages).readValues(Math.min(paged.rows, SHAPE_SAMPLE_ROWS), (page, start, end) => {
        for (const length of (page as ListPage).slice(start, end).lengths) lengths.add(length);
      });
      columns[index] = { ...columns[index], shape: inferShape(lengths) };
    } catch {
      // A column that cannot be decoded is an error only if it is read.
    }
    await pages.return?.();
  }
  return { ...paged, columns };
}

function describeUnreadableColumn({ name, isList }: ColumnInfo): string {
  const cause = isList
    ? `is jagged or an array. Use "derive" to index or reduce it, as in ${name}[0] or max(${name}).`
    : "is nested or of an unsupported type. Write a flat column from it, or leave it out.";
  return `column ${quote(name)} ${cause}`;
}

export function createPagedTable(file: SourceFile, paged: PagedFile): Table {
  const { format, rows, locate = (row): string => `row ${row + 1}`, notation = { decimal: "." } } = paged;
  checkColumnCount(file, paged.columns.length);
  if (!Number.isSafeInteger(rows) || rows < 0) throw new Error(`it declares ${rows} rows`);
  const tableColumns = expandArrays(paged.columns);
  const columns = tableColumns.map(({ info }) => info);

  async function* readChunks(
    { numbers, texts, lists = [] }: Selection,
    bytes: FileBytes,
    context: Context,
  ): AsyncGenerator<TableChunk> {
    const byStored = Map.groupBy(new Set([...numbers, ...texts, ...lists]), (column) => tableColumns[column].stored);
    const selected = [...byStored.keys()];
    await using cleanup = new AsyncDisposableStack();
    const readers = paged.pages(selected, bytes, context).map(
      (pages) =>
        new ColumnReader(
          cleanup.adopt(pages, async () => {
            await pages.return?.();
          }),
        ),
    );
    const elementCount = selected.reduce(
      (total, stored) => total + countElements(paged.columns[stored].shape ?? [0]),
      0,
    );
    const chunkRows = Math.min(rows, CHUNK_ROWS, Math.ceil(CHUNK_ELEMENTS / elementCount));
    const buffers = new Map(numbers.map((column) => [column, new Float64Array(chunkRows)]));
    for (let first = 0; first < rows; first += chunkRows) {
      const size = Math.min(chunkRows, rows - first);
      const builders = new Map(texts.map((column) => [column, new TextColumnBuilder(size)]));
      const listColumns = new Map<number, ListColumn>();
      for (const [slot, stored] of selected.entries()) {
        const targets = byStored.get(stored)!;
        if (paged.columns[stored].isList) {
          const list = await readers[slot].readLists(size);
          for (const column of targets) {
            const { element } = tableColumns[column];
            if (element === undefined) listColumns.set(column, list);
            else {
              const values = copyElements(list, element, buffers.get(column) ?? new Float64Array(size));
              builders.get(column)?.appendCells(values, 0, size);
            }
          }
          continue;
        }
        const [column] = targets;
        await readers[slot].readValues(size, (page, start, end, row) => {
          builders.get(column)?.appendCells(page, start, end);
          const buffer = buffers.get(column);
          const invalidIndex = buffer ? copyNumbers(page, start, end, buffer.subarray(row), notation) : -1;
          if (invalidIndex < 0) return;
          const location = `${locate(first + row + invalidIndex - start)}, column ${quote(columns[column].name)}`;
          throw createFileError(file, describeInvalidNumber(formatCell(page[invalidIndex])), location);
        });
      }
      yield {
        size,
        numbers: numbers.map((column) => buffers.get(column)!.subarray(0, size)),
        texts: texts.map((column) => builders.get(column)!.column),
        lists: lists.map((column) => listColumns.get(column)!),
        locate: (row): string => locate(first + row),
      };
    }
    for (const reader of readers)
      if (await reader.hasMore()) throw new Error("a column has more values than the table has rows");
  }

  async function* read(selection: Selection, context: Context): AsyncGenerator<TableChunk> {
    const nested = [...selection.numbers, ...selection.texts].find((column) => columns[column].type === "other");
    if (nested !== undefined) throw createFileError(file, describeUnreadableColumn(columns[nested]));
    const throwReadError = (error: unknown): never => {
      throw wrapReadError(file, format, error);
    };
    using bytes = await Promise.try(() => new FileBytes(file)).catch(throwReadError);
    await using source = readChunks(selection, bytes, context);
    // Only read errors are wrapped, so that a cancellation is not reported as a corrupt file.
    for (let done = 0, next; !(next = await source.next().catch(throwReadError)).done;) {
      yield next.value;
      await context.progress((done += next.value.size) / rows);
    }
  }

  return { columns, rows, read };
}

/** A stream for each column, from batches that hold a page of each. */
export function splitBatchesByColumn(
  batches: Iterator<readonly Page[], void> | AsyncIterator<readonly Page[], void>,
  count: number,
): Pages[] {
  const queues = Array.from({ length: count }, (): Page[] => []);
  return queues.map((queue): Pages => ({
    async next(): Promise<IteratorResult<Page, void>> {
      if (queue.length === 0) {
        const batch = await batches.next();
        if (batch.done) return batch;
        for (const [column, page] of batch.value.entries()) queues[column].push(page);
      }
      return { value: queue.shift()! };
    },
    async return(): Promise<IteratorResult<Page, void>> {
      await batches.return?.();
      return { done: true, value: undefined };
    },
  }));
}

/** pandas stores an unnamed index under a generated name. */
export const removeIndexName = (name: string): string => (/^__index_level_\d+__$/.test(name) ? "" : name);
