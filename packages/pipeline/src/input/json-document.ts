import { InputError, type InputRecord, isInputError, type KeyPath } from "@mixfit/core";
import { formatKeyPath, isRecord } from "@mixfit/core/host";

/** Parsed JSON, with what is known of the file that it came from. */
export interface JsonDocument {
  readonly value: unknown;
  readonly file?: Omit<InputRecord, "role" | "events"> & {
    readonly text: string;
    /** The file's name, with the line and column of a key where they can be found. */
    readonly locate: (path: KeyPath) => string;
  };
}

/** Whether parsed JSON is meant as a HistFactory workspace, valid or not. */
export const isWorkspace = (value: unknown): boolean =>
  isRecord(value) &&
  !("templates" in value) &&
  ["channels", "measurements", "observations"].some((key) => key in value);

/** `error` with its file and JSON path in the message, if it is an `InputError` about a key of `file`. */
export function locateJsonError(error: unknown, file: JsonDocument["file"]): unknown {
  if (!file || !isInputError(error) || !error.path) return error;
  return new InputError([file.locate(error.path), formatKeyPath(error.path), error.reason].filter(Boolean).join(": "));
}
