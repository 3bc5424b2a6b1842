import { quote, type SourceFile, type Table } from "@mixfit/core";
import { flattenLists, inferShape } from "../binary/lists.ts";
import { createPagedTable, type Page, splitBatchesByColumn, type StoredColumn } from "../binary/paged.ts";
import { checkColumnCount, createFileError } from "../errors.ts";
import type { EncodingOptions } from "../options.ts";
import type { TextFile } from "../text/decode.ts";
import { isMissingNumber, isNumeric } from "../text/number-format.ts";
import { isBlank, isRecord, type JsonRecord, parseRecord, readLines } from "./records.ts";

/** What the values under one key path look like. */
interface KeyStatistics {
  readonly path: readonly string[];
  readonly members: Map<string, KeyStatistics>;
  /** Up to two distinct lengths of its arrays. */
  readonly lengths: Set<number>;
  numberCount: number;
  textCount: number;
  hasNestedArrays: boolean;
}

interface JsonColumn extends StoredColumn {
  readonly path: readonly string[];
}

const MAX_DEPTH = 16;
/** Only so many strings of a key are tested for whether they spell numbers. */
const TYPE_SAMPLE_SIZE = 1000;

const createStatistics = (path: readonly string[]): KeyStatistics => ({
  path,
  members: new Map(),
  lengths: new Set(),
  numberCount: 0,
  textCount: 0,
  hasNestedArrays: false,
});

const isListElement = (value: unknown): boolean =>
  value === null || (typeof value !== "object" && typeof value !== "string");

/** Adds `value` to `statistics`, and returns the number of key paths that are new. */
function recordValue(statistics: KeyStatistics, value: unknown): number {
  const { path, members, lengths } = statistics;
  let newKeyCount = 0;
  if (Array.isArray(value)) {
    if (lengths.size < 2) lengths.add(value.length);
    statistics.hasNestedArrays ||= !value.every(isListElement);
  } else if (isRecord(value) && path.length < MAX_DEPTH) {
    for (const key in value) {
      let member = members.get(key);
      if (!member) {
        members.set(key, (member = createStatistics([...path, key])));
        newKeyCount++;
      }
      newKeyCount += recordValue(member, value[key]);
    }
  } else if (value !== null && statistics.numberCount + statistics.textCount < TYPE_SAMPLE_SIZE) {
    if (isListElement(value) || (typeof value === "string" && isNumeric(value))) statistics.numberCount++;
    else if (typeof value !== "string" || !isMissingNumber(value)) statistics.textCount++;
  }
  return newKeyCount;
}

function listColumns({ path, members, lengths, numberCount, textCount, hasNestedArrays }: KeyStatistics): JsonColumn[] {
  if (members.size > 0) return [...members.values()].flatMap(listColumns);
  const name = path.join(".");
  if (lengths.size === 0) return [{ name, path, type: numberCount >= textCount ? "number" : "text" }];
  return [{ name, path, type: "other", ...(!hasNestedArrays && { isList: true, shape: inferShape(lengths) }) }];
}

function getValue(record: JsonRecord, path: readonly string[]): unknown {
  let value: unknown = record;
  for (const key of path) value = isRecord(value) && Object.hasOwn(value, key) ? value[key] : null;
  return value;
}

async function* readBatches(file: TextFile, columns: readonly JsonColumn[]): AsyncGenerator<Page[], void> {
  for await (const { lines, firstLine } of readLines(file)) {
    const pages = columns.map((): unknown[] => []);
    for (const [index, line] of lines.entries()) {
      if (isBlank(line)) continue;
      const record = parseRecord(file, line, firstLine + index, true);
      for (let slot = 0; slot < columns.length; slot++) {
        const { path, name, isList = false } = columns[slot];
        const value = getValue(record, path);
        if (value !== null && (isList ? !Array.isArray(value) : typeof value === "object")) {
          const cause = `expected ${isList ? "an array" : "a number or a string"} or null, as in the other records.`;
          throw createFileError(file, cause, `line ${firstLine + index}, column ${quote(name)}`);
        }
        pages[slot].push(value);
      }
    }
    yield pages.map((page, slot) => (columns[slot].isList ? flattenLists(page as (unknown[] | null)[]) : page));
  }
}

/** Opening parses every record, since writers omit the keys of null values and a key may first occur anywhere. */
export async function open(source: SourceFile, { encoding }: EncodingOptions): Promise<Table> {
  const file = { ...source, encoding };
  const root = createStatistics([]);
  /** For each blank line, the number of records before it. */
  const blankLineRows: number[] = [];
  let rows = 0;
  let keyCount = 0;
  for await (const { lines, firstLine } of readLines(file)) {
    for (const [index, line] of lines.entries()) {
      if (isBlank(line)) blankLineRows.push(rows);
      else {
        keyCount += recordValue(root, parseRecord(file, line, firstLine + index, false));
        rows++;
      }
    }
    checkColumnCount(file, keyCount);
  }
  if (keyCount === 0) throw createFileError(file, "the file has no rows. Check that it was written in full.");
  if (rows === 1 && root.members.values().every(({ members, lengths }) => members.size + lengths.size > 0))
    throw createFileError(file, "this is one JSON document. Write JSON Lines, with one object for each event.");
  const columns = listColumns(root);
  return createPagedTable(file, {
    format: "JSON Lines",
    rows,
    columns,
    pages: (selected) =>
      splitBatchesByColumn(
        readBatches(
          file,
          selected.map((index) => columns[index]),
        ),
        selected.length,
      ),
    locate: (row) => `line ${row + 1 + blankLineRows.filter((blankRow) => blankRow <= row).length}`,
  });
}
