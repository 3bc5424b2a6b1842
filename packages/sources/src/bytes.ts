import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { SourceFile, Table } from "@mixfit/core";
import { createFileError, wrapReadError } from "./errors.ts";

/** A Zstandard file may open with a skippable frame, as pzstd's do. */
const COMPRESSION_MAGIC = { gzip: /^1f8b/, Zstandard: /^(?:28b52ffd|5.2a4d18)/ };
/** Bounds the allocation that a corrupt length field can cause. */
const MAX_BUFFER_BYTES = 2 ** 30;

/** Below this file size, starting threads costs more than it saves. */
export const MIN_THREADED_BYTES = 16 << 20;

export function validateBufferLength(length: number): number {
  if (length >= 0 && length <= MAX_BUFFER_BYTES) return length;
  throw new Error(`a buffer declares ${length} bytes, and the limit is 1 GB`);
}

export const createDataView = (bytes: Uint8Array): DataView =>
  new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** An open file, read by ranges. */
export class FileBytes implements Disposable {
  readonly file: SourceFile;
  readonly size: number;
  readonly #descriptor: number;

  constructor(file: SourceFile) {
    this.file = file;
    this.#descriptor = openSync(file.path, "r");
    this.size = fstatSync(this.#descriptor).size;
  }

  get compression(): keyof typeof COMPRESSION_MAGIC | undefined {
    const magic = this.read(0, Math.min(this.size, 4)).toHex();
    return (["gzip", "Zstandard"] as const).find((name) => COMPRESSION_MAGIC[name].test(magic));
  }

  read(position: number, length: number): Buffer<ArrayBuffer> {
    return this.createBufferedReader()(position, length);
  }

  /** A `read` that reuses one buffer, so that each call invalidates the previous result. */
  createBufferedReader(): FileBytes["read"] {
    let buffer = Buffer.alloc(0);
    return (position, length) => {
      if (!(position >= 0 && length >= 0 && position + length <= this.size)) throw new Error("unexpected end of file");
      if (buffer.length < length) buffer = Buffer.allocUnsafeSlow(validateBufferLength(length));
      if (readSync(this.#descriptor, buffer, { position, length }) < length) throw new Error("unexpected end of file");
      return buffer.subarray(0, length);
    };
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}

/** Opens a binary file for `createTable`, and converts any error that it throws to an `InputError`. */
export async function openBinary(
  file: SourceFile,
  format: string,
  createTable: (bytes: FileBytes) => Table | Promise<Table>,
): Promise<Table> {
  try {
    using bytes = new FileBytes(file);
    if (bytes.size === 0) throw createFileError(file, "the file is empty. Check that it was written in full.");
    if (bytes.compression) {
      throw createFileError(file, `${format} files cannot be read through ${bytes.compression}. Decompress it first.`);
    }
    return await createTable(bytes);
  } catch (error) {
    throw wrapReadError(file, format, error);
  }
}
