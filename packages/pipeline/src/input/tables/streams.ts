// An input is read several times and by position, so standard input or a pipe is first copied to a temporary file.
import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { isatty } from "node:tty";
import { isMainThread } from "node:worker_threads";
import { getErrorMessage, InputError, ResourceError, type SourceFile } from "@mixfit/core";
import { removeOnExit } from "../../output/atomic.ts";

/** The path that `-` stands for. It is read through `process.stdin` on every platform. */
export const STANDARD_INPUT = "/dev/stdin";

/** By the stream's path, with the library call that made the copy. */
const copies = new Map<string, { readonly path: Promise<string>; readonly owner: object }>();
let sharesPipeCopies = false;

/** For a command, whose several library calls must all see what a pipe gave the first one. */
export function sharePipeCopies(): void {
  sharesPipeCopies = true;
}

export function isStream(path: string): boolean {
  try {
    return path === STANDARD_INPUT || statSync(path).isFIFO();
  } catch {
    return false;
  }
}

async function copyStream({ name, path }: SourceFile): Promise<string> {
  if (!isMainThread) throw new InputError(`${name} is a pipe, which a worker thread cannot read. Save it to a file.`);
  if (path === STANDARD_INPUT && isatty(0))
    throw new InputError("Standard input is a terminal. Pipe the data into the command, or name a file.");
  const copy = join(tmpdir(), `mixfit-input-${randomUUID()}`);
  removeOnExit(copy);
  try {
    const source = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
    await pipeline(source, createWriteStream(copy, { flags: "wx", mode: 0o600 }));
  } catch (cause) {
    const remedy = "Check the pipe, or set TMPDIR to a directory with enough space.";
    throw new ResourceError(`Cannot copy ${name} to ${tmpdir()} (${getErrorMessage(cause)}). ${remedy}`, { cause });
  }
  return copy;
}

/**
 * The path of a regular file with the content of the stream `file`. `owner` identifies the library call: another call
 * reads a named pipe again, since a new writer may have opened it.
 */
export function getStreamCopy(file: SourceFile, owner: object): Promise<string> {
  const copy = copies.get(file.path);
  if (copy && (copy.owner === owner || sharesPipeCopies || file.path === STANDARD_INPUT)) return copy.path;
  const path = copyStream(file);
  copies.set(file.path, { path, owner });
  return path;
}
