import { InputError, isInputError, getErrorMessage, quote, type SourceFile } from "@mixfit/core";

export const MAX_COLUMNS = 20_000;

export function createFileError(file: SourceFile, cause: string, location?: string): InputError {
  return new InputError(`${file.name}${location ? `, ${location}` : ""}: ${cause}`);
}

/** What a library or the system threw while reading a file, as an error for the user. */
export function wrapReadError(file: SourceFile, format: string, error: unknown): InputError {
  if (isInputError(error)) return error;
  const detail = quote(getErrorMessage(error));
  if (Error.isError(error) && "syscall" in error) {
    return createFileError(file, `the file cannot be read (${detail}). Check its path and permissions.`);
  }
  return createFileError(file, `this is not a complete, valid ${format} file (${detail}). Copy or write it again.`);
}

export function checkColumnCount(file: SourceFile, columnCount: number): void {
  if (columnCount <= MAX_COLUMNS) return;
  const [actual, limit] = [columnCount, MAX_COLUMNS].map((count) => count.toLocaleString("en"));
  throw createFileError(file, `it has ${actual} columns, and the limit is ${limit}. Each event must be a row.`);
}
