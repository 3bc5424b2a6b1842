import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import type { Context } from "@mixfit/core";

export type FileHash = Readonly<{ bytes: number; sha256: string }>;

const BLOCK_BYTES = 2 ** 18;

/** A file's size and SHA-256. */
export async function hashFile(path: string, context: Context): Promise<FileHash> {
  const descriptor = openSync(path, "r");
  using _file = { [Symbol.dispose]: (): void => closeSync(descriptor) };
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  const hash = createHash("sha256");
  let bytes = 0;
  for (let length; (length = readSync(descriptor, block)) > 0; bytes += length) {
    hash.update(block.subarray(0, length));
    await context.stage("").progress(0);
  }
  return { bytes, sha256: hash.digest("hex") };
}

/** One task for all the files, since there may be thousands of small ones. */
export function hashFiles(paths: readonly string[], context: Context): Promise<FileHash[]> {
  return Array.fromAsync(paths, (path) => hashFile(path, context));
}

export const HASH_FILES_TASK = { module: import.meta.url, run: hashFiles };
