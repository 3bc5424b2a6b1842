// A directory of Parquet files, as Spark, Hive, pyarrow and DuckDB write a dataset.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { unescape } from "node:querystring";
import { InputError, type KeyPath, quote, type SourceFile, type Table, type TableChunk } from "@mixfit/core";
import { detectFormat } from "./formats.ts";

/** The column that a `name=value` directory gives to the files below it. */
export interface Partition {
  readonly name: string;
  /** Empty for a missing value. */
  readonly value: string;
  readonly type: "number" | "text";
}

export interface InputFile extends SourceFile {
  readonly partitions?: readonly Partition[];
}

const NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__";
const MAX_DEPTH = 16;
/** Beside these, the directory's files are not the table's rows. */
const UNSUPPORTED_ENTRIES: ReadonlyMap<string, string> = new Map([
  ["_delta_log", "is a Delta Lake table, whose files include deleted rows. Export it as plain Parquet."],
  [".hoodie", "is a Hudi table, whose files include deleted rows. Export it as plain Parquet."],
  ["_temporary", "has an unfinished write. Run again once it is complete."],
]);

let collator: Intl.Collator | undefined;
// Created at first use, since it takes 15 ms to load its tables.
const compareNames = (first: string, second: string): number =>
  (collator ??= new Intl.Collator("en", { numeric: true })).compare(first, second);

/** The path segments of each data file. Names such as `_SUCCESS` and `.part.crc` mark metadata. */
function listDataFiles(directory: SourceFile, segments: readonly string[], path?: KeyPath): string[][] {
  const names = readdirSync(join(directory.path, ...segments)).toSorted(compareNames);
  const problem =
    segments.length > MAX_DEPTH
      ? `has more than ${MAX_DEPTH} levels of directories. Check its symbolic links.`
      : names.map((name) => UNSUPPORTED_ENTRIES.get(name)).find((cause) => cause !== undefined);
  if (problem) throw new InputError(`${directory.name} ${problem}`, path);
  return names
    .filter((name) => !/^(?:\.|_[^=]*$)/.test(name))
    .flatMap((name) =>
      statSync(join(directory.path, ...segments, name), { throwIfNoEntry: false })?.isDirectory()
        ? listDataFiles(directory, [...segments, name], path)
        : [[...segments, name]],
    );
}

function parsePartitions(segments: readonly string[]): Omit<Partition, "type">[] {
  return segments.slice(0, -1).flatMap((segment) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(segment) ?? [];
    return name ? [{ name: unescape(name), value: value === NULL_PARTITION ? "" : unescape(value) }] : [];
  });
}

/** The files of a dataset, in the natural order of their names. */
export function listPartitionedFiles(directory: SourceFile, path?: KeyPath): InputFile[] {
  const files = listDataFiles(directory, [], path);
  if (files.length === 0) throw new InputError(`The directory ${directory.name} holds no Parquet files.`, path);
  const partitions = files.map(parsePartitions);
  const textNames = new Set(
    partitions.flat().flatMap(({ name, value }) => (Number.isFinite(Number(value)) ? [] : name)),
  );
  return files.map((segments, index) => ({
    name: join(directory.name, ...segments),
    path: join(directory.path, ...segments),
    partitions: partitions[index].map((partition) => ({
      ...partition,
      type: textNames.has(partition.name) ? "text" : "number",
    })),
  }));
}

/** Throws unless a file of a directory is Parquet, so that unrelated files are never merged. */
export function assertParquetFile(file: SourceFile, path?: KeyPath): void {
  if (detectFormat(file.path)?.extensions[0] === ".parquet") return;
  const remedy = 'A directory must hold only Parquet files. Choose others with a glob, as in "directory/*.csv".';
  throw new InputError(`${file.name} is not a Parquet file. ${remedy}`, path);
}

/** `table` with a constant column for each partition that the file does not store itself. */
export function addPartitionColumns(table: Table, file: InputFile): Table {
  const partitions = file.partitions?.filter(({ name }) => table.columns.every((column) => column.name !== name));
  if (!partitions?.length) return table;
  const storedCount = table.columns.length;
  const isStored = (index: number): boolean => index < storedCount;
  function getNumber({ name, value }: Partition): number {
    if (value === "") return Number.NaN;
    if (Number.isFinite(Number(value))) return Number(value);
    throw new InputError(
      `${file.name}: the partition ${quote(name)} has the value ${quote(value)}, which is not a number.`,
    );
  }
  const read: Table["read"] = async function* (selection, context): AsyncGenerator<TableChunk> {
    const [numbers, texts] = [selection.numbers.filter(isStored), selection.texts.filter(isStored)];
    for await (const chunk of table.read({ ...selection, numbers, texts }, context)) {
      yield {
        ...chunk,
        numbers: selection.numbers.map((index) =>
          isStored(index)
            ? chunk.numbers[numbers.indexOf(index)]
            : new Float64Array(chunk.size).fill(getNumber(partitions[index - storedCount])),
        ),
        texts: selection.texts.map((index) =>
          isStored(index)
            ? chunk.texts[texts.indexOf(index)]
            : { codes: new Uint32Array(chunk.size), values: [partitions[index - storedCount].value] },
        ),
      };
    }
  };
  return { ...table, columns: [...table.columns, ...partitions.map(({ name, type }) => ({ name, type }))], read };
}
