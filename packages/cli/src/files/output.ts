import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { getErrorMessage, InputError } from "@mixfit/core";

/** Creates the directory of `file` and checks that it is writable, so that a bad path fails before a long run. */
export function prepareOutput(file: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    accessSync(dirname(file), constants.W_OK);
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error("it is not a regular file");
  } catch (error) {
    throw new InputError(`Cannot write ${file} (${getErrorMessage(error)}). Give another path.`);
  }
}

export const formatJson = (value: unknown): string => `${JSON.stringify(value, undefined, 2)}\n`;
