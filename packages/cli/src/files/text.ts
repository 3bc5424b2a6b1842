import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "@mixfit/core";
import { findFiles } from "@mixfit/pipeline";

/** The absolute path of the one file that `name` matches. Throws if it is larger than `maxMegabytes`. */
export function findFile(name: string, maxMegabytes: number, baseDirectory: string = "."): string {
  const files = findFiles([name], resolve(baseDirectory));
  if (files.length > 1) throw new InputError(`${name} matches ${files.length} files. Name one.`);
  const [{ path }] = files;
  if (statSync(path).size > maxMegabytes * 2 ** 20) {
    throw new InputError(`${name} is larger than the limit of ${maxMegabytes} MB. Is it the right file?`);
  }
  return path;
}

/** A whole file as text, with its absolute path and the bytes that were read. */
export function readText(
  name: string,
  maxMegabytes: number,
  baseDirectory?: string,
): { path: string; bytes: Buffer; text: string } {
  const path = findFile(name, maxMegabytes, baseDirectory);
  const bytes = readFileSync(path);
  return { path, bytes, text: legacyHookDecode(bytes) };
}
