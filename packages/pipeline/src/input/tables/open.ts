import { statSync } from "node:fs";
import {
  type ColumnInfo,
  formatCount,
  formatList,
  InputError,
  isInputError,
  type KeyPath,
  quote,
  type Registry,
  type SourceFile,
  type Table,
  z,
} from "@mixfit/core";
import { resolveChoice, startThreads, validateOptions } from "@mixfit/core/host";
import { runUnderKey } from "../../config/keys.ts";
import type { Origin } from "../../config/resolve.ts";
import type { Environment } from "../../config/settings.ts";
import { findInputFiles, openGuardedTable, rejectOverwrite } from "./files.ts";
import { detectFormat, removeCompressionExtension } from "./formats.ts";
import { createMemoryTable } from "./memory-table.ts";
import { addPartitionColumns, assertParquetFile } from "./partitions.ts";
import { getStreamCopy, isStream } from "./streams.ts";
import { wrapTableErrors } from "./table-errors.ts";

/** One open table, with the pipeline's keys for it. */
export interface Input {
  readonly origin: Origin;
  /** For messages: the file as the user wrote it. */
  readonly name: string;
  readonly file?: string;
  readonly table: Table;
  /** Throws if `file` has changed since it was opened. */
  readonly assertUnchanged?: () => void;
}

/** Readers use threads from this file size, so those start while the file is opened. It affects the time only. */
const MIN_THREADED_BYTES = 2 ** 24;

/** Opens an origin's tables. A glob or a list gives several. */
export async function openInputs(origin: Origin, environment: Environment): Promise<Input[]> {
  const { keys, pipelineKeys, path } = origin;
  const sourceKeys = (["file", "generate", "data"] as const).filter((sourceKey) => keys[sourceKey] !== undefined);
  // Without a file, no source validates the remaining keys, so an unknown one is rejected here.
  if (!keys.file) validateOptions(z.object({}), keys, pipelineKeys, path);
  if (sourceKeys.length === 0) throw new InputError('Say where the events come from, with "file" or "generate".', path);
  if (sourceKeys.length > 1)
    throw new InputError(`Keep only one of ${formatList(sourceKeys)}.`, [...path, sourceKeys[1]]);

  const { registry, context, baseDirectory } = environment;
  if (keys.data)
    return [{ origin, name: `the ${path.join(".")} data`, table: createMemoryTable(keys.data, [...path, "data"]) }];
  if (!keys.file) {
    const key = [...path, "generate"];
    const { use, options } = resolveChoice(registry, "generator", keys.generate, key);
    const { part, plugin } = registry.find("generator", use);
    const generatorContext = context.derive("generate", ...(origin.randomStream ?? path).map(String));
    const table = await wrapTableErrors({ kind: "generator", name: use, plugin }, context, () =>
      runUnderKey(key, async () => (await part.load()).generate(options, generatorContext)),
    );
    const resolvedOrigin = { ...origin, keys: { ...keys, generate: { use, ...options } } };
    return [{ origin: resolvedOrigin, name: `the generator ${quote(use)}`, table }];
  }
  const inputs: Input[] = [];
  const matches = findInputFiles(keys.file, baseDirectory, [...path, "file"]);
  const [first] = matches;
  if (!isStream(first.path) && statSync(first.path).size > MIN_THREADED_BYTES) startThreads(context);
  for (const match of matches) {
    rejectOverwrite(match.path, environment.outputs);
    if (match.partitions) assertParquetFile(match, [...path, "file"]);
    // Copies of an environment share its disposer, which therefore identifies the library call.
    const file = {
      name: match.name,
      path: isStream(match.path) ? await getStreamCopy(match, environment[Symbol.asyncDispose]) : match.path,
    };
    const guarded = await openGuardedTable(file, async () =>
      addPartitionColumns(await openFile(file, origin, environment), match),
    );
    const input = { origin: addDefaultWeight(origin, guarded.table), name: file.name, file: file.path, ...guarded };
    inputs.push(keys.columns ? applyColumnsKey(input, keys.columns) : input);
  }
  return inputs;
}

function addDefaultWeight(origin: Origin, { weight }: Table): Origin {
  if (weight === undefined || origin.keys.weight !== undefined) return origin;
  return { ...origin, keys: { ...origin.keys, weight } };
}

/** Whether each of the origin's paths and globs, if it has any, matches a readable file. */
export function hasAllFiles({ keys }: Origin, baseDirectory: string): boolean {
  try {
    findInputFiles(keys.file ?? [], baseDirectory);
    return true;
  } catch (error) {
    if (isInputError(error)) return false;
    throw error;
  }
}

/** The source that claims the file's extension. Where that is none, or the default one, the content decides. */
function chooseSource(file: SourceFile, registry: Registry, path: KeyPath): string {
  // The last one, so that a user's plugin keeps an extension that a built-in source also claims.
  const findSource = (name: string): string | undefined =>
    registry.list("source").findLast(({ part }) => part.extensions.some((extension) => name.endsWith(extension)))?.part
      .name;
  const defaultSource = registry.getDefault("source");
  const byExtension = findSource(removeCompressionExtension(file.name));
  if (byExtension !== undefined && byExtension !== defaultSource) return byExtension;
  const format = detectFormat(file.path, file.name);
  const source = format ? findSource(format.extensions[0] ?? "") : defaultSource;
  if (source !== undefined) return source;
  const remedy = "Extract or convert the table to a supported format such as Parquet or CSV, or add a source plugin.";
  throw new InputError(`${file.name} is ${format?.description}, which no source reads. ${remedy}`, [...path, "file"]);
}

async function openFile(
  file: SourceFile,
  { keys, pipelineKeys, path }: Origin,
  { registry, context }: Environment,
): Promise<Table> {
  const { part, plugin } = registry.find("source", keys.format ?? chooseSource(file, registry, path), [
    ...path,
    "format",
  ]);
  const options = validateOptions(part.options, keys, pipelineKeys, path);
  return wrapTableErrors({ kind: "source", name: part.name, plugin }, context, async () =>
    (await part.load()).open(file, options, context),
  );
}

function applyColumnsKey(input: Input, names: readonly string[]): Input {
  const { columns, headerless } = input.table;
  const path = [...input.origin.path, "columns"];
  if (!headerless) {
    if (names.length === columns.length && names.every((name, index) => name === columns[index].name)) return input;
    throw new InputError(
      `${input.name} names its own columns. Remove this key; to choose among them, use "features".`,
      path,
    );
  }
  if (names.length !== columns.length) {
    throw new InputError(
      `${input.name} has ${formatCount(columns.length, "column")}, but this list has ${formatCount(names.length, "name")}. Name every column.`,
      path,
    );
  }
  return renameColumns(input, names);
}

/** `input` with `names`, one for each column. */
export function renameColumns(input: Input, names: readonly string[]): Input {
  const columns: ColumnInfo[] = input.table.columns.map((column, index) => ({ ...column, name: names[index] }));
  const { table } = input;
  return { ...input, table: { ...table, columns, read: (selection, context) => table.read(selection, context) } };
}
