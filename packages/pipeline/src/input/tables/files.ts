import { accessSync, constants, existsSync, globSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { InputError, type KeyPath, quote, type SourceFile, type Table } from "@mixfit/core";
import { findClosestMatch } from "@mixfit/core/host";
import { type InputFile, listPartitionedFiles } from "./partitions.ts";
import { isStream, STANDARD_INPUT } from "./streams.ts";

/** What Spark and pyarrow write beside the parts of a dataset. */
const MARKER_FILES = new Set(["_SUCCESS", "_metadata", "_common_metadata"]);

function matchPattern(pattern: string, baseDirectory: string, path?: KeyPath): SourceFile[] {
  // A file whose name looks like a glob is taken literally.
  const names = existsSync(resolve(baseDirectory, pattern))
    ? [pattern]
    : globSync(pattern, { cwd: baseDirectory })
        .filter((name) => !MARKER_FILES.has(basename(name)))
        .toSorted();
  if (names.length === 0) throw new InputError(describeMissingFile(pattern, baseDirectory), path);
  return names.map((name) => ({ name, path: resolve(baseDirectory, name) }));
}

/** The files that `patterns` (paths or globs) match, a glob's sorted by name. Throws if one is missing or repeated. */
export function findFiles(patterns: readonly string[], baseDirectory: string, path?: KeyPath): SourceFile[] {
  const files = patterns.flatMap((pattern) => matchPattern(pattern, baseDirectory, path));
  return validateFiles(files, isReadableFile, path);
}

/** As `findFiles`, for tables: `-` is standard input, and a match may be a pipe or a directory of Parquet files. */
export function findInputFiles(patterns: readonly string[], baseDirectory: string, path?: KeyPath): InputFile[] {
  const files = patterns.flatMap((pattern) =>
    pattern === "-" || pattern === STANDARD_INPUT
      ? [{ name: "standard input", path: STANDARD_INPUT }]
      : matchPattern(pattern, baseDirectory, path).flatMap((file) =>
          statSync(file.path, { throwIfNoEntry: false })?.isDirectory() ? listPartitionedFiles(file, path) : [file],
        ),
  );
  return validateFiles(files, (file) => isReadableFile(file) || isStream(file), path);
}

function validateFiles<File extends SourceFile>(
  files: File[],
  isReadable: (path: string) => boolean,
  path?: KeyPath,
): File[] {
  const seen = new Set<string>();
  for (const file of files) {
    if (!isReadable(file.path)) {
      throw new InputError(
        `${quote(file.name)} is not a file that can be read. Name a regular file, and check its permissions.`,
        path,
      );
    }
    if (seen.has(file.path)) throw new InputError(`${quote(file.name)} is listed twice. List each file once.`, path);
    seen.add(file.path);
  }
  return files;
}

function isReadableFile(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function describeMissingFile(pattern: string, baseDirectory: string): string {
  const parent = dirname(resolve(baseDirectory, pattern));
  const isDirectory = existsSync(parent) && statSync(parent).isDirectory();
  const closestName = isDirectory ? findClosestMatch(basename(pattern), readdirSync(parent)) : undefined;
  const remedy = closestName === undefined ? "Check the path." : `Did you mean ${quote(closestName)}?`;
  return `No file matches ${JSON.stringify(pattern)} (looked in ${parent}). ${remedy}`;
}

/** A table whose file must stay as it was at opening, so that its hash is that of the bytes that were read. */
export interface GuardedTable {
  readonly table: Table;
  /** Call it once the file is hashed. Each `read` calls it as well. */
  readonly assertUnchanged: () => void;
}

function readFileVersion(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return [stats?.ino, stats?.size, stats?.mtimeNs].join();
}

/** Calls `open`, and wraps the table so that reading throws if the file's inode, size or modification time changes. */
export async function openGuardedTable(file: SourceFile, open: () => Promise<Table>): Promise<GuardedTable> {
  const version = readFileVersion(file.path);
  const assertUnchanged = (): void => {
    if (readFileVersion(file.path) === version) return;
    throw new InputError(`${file.name} changed while it was being read. Run again once it is complete, or on a copy.`);
  };
  // In `finally`, since a change is the real cause of any parse error that comes with it.
  const table = await open().finally(assertUnchanged);
  const read: Table["read"] = async function* (selection, context) {
    try {
      assertUnchanged();
      yield* table.read(selection, context);
    } finally {
      assertUnchanged();
    }
  };
  return { table: { ...table, read }, assertUnchanged };
}

/** Throws if one of `outputs` is the file `input`, also through a symbolic link. */
export function rejectOverwrite(input: string, outputs: readonly string[] = []): void {
  const conflict = outputs.find(
    (output) => existsSync(output) && existsSync(input) && realpathSync(output) === realpathSync(input),
  );
  if (conflict !== undefined)
    throw new InputError(`${conflict} is an input, and would be overwritten. Give the output another name.`);
}
