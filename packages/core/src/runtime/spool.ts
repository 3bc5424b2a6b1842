import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getErrorMessage, ResourceError } from "../errors.ts";
import { sum } from "../data/arrays.ts";

/** Where a spool keeps some arrays: end to end in memory, or from an offset of its file. Any thread can read it. */
export interface Block {
  readonly lengths: readonly number[];
  readonly location: Float64Array | { readonly descriptor: number; readonly offset: number };
}

const DEFAULT_MEMORY_BYTES = 2 ** 24;

/** Keeps arrays to be read again: the first in memory, the rest in a temporary file. */
export class Spool implements Disposable {
  #freeMemoryBytes: number;
  #descriptor: number | undefined;
  #fileBytes = 0;

  constructor(memoryBytes: number = DEFAULT_MEMORY_BYTES) {
    this.#freeMemoryBytes = memoryBytes;
  }

  /** Copies the arrays. */
  put(arrays: readonly Float64Array[]): Block {
    const lengths = arrays.map(({ length }) => length);
    const bytes = sum(lengths) * Float64Array.BYTES_PER_ELEMENT;
    if (bytes > this.#freeMemoryBytes) return { lengths, location: this.#writeArrays(arrays) };
    this.#freeMemoryBytes -= bytes;
    const location = new Float64Array(sum(lengths));
    for (const [index, target] of splitByLengths(location, lengths).entries()) target.set(arrays[index]);
    return { lengths, location };
  }

  #writeArrays(arrays: readonly Float64Array[]): Block["location"] {
    const offset = this.#fileBytes;
    try {
      if (this.#descriptor === undefined) {
        const path = join(tmpdir(), `mixfit-${randomUUID()}`);
        this.#descriptor = openSync(path, "wx+", 0o600);
        // With no name, the file goes when the process does, however it ends.
        unlinkSync(path);
      }
      for (const array of arrays) {
        // At an explicit position, since a write that failed earlier has moved the file's own.
        for (let written = 0; written < array.byteLength;)
          written += writeSync(this.#descriptor, array, written, array.byteLength - written, this.#fileBytes + written);
        this.#fileBytes += array.byteLength;
      }
    } catch (cause) {
      const remedy = "Set TMPDIR to a writable directory with free space.";
      throw new ResourceError(`Cannot write a temporary file in ${tmpdir()} (${getErrorMessage(cause)}). ${remedy}`, {
        cause,
      });
    }
    return { descriptor: this.#descriptor, offset };
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

/** Each block's arrays, valid until the next block is taken. Their spool must still be open. */
export function* replayBlocks(blocks: Iterable<Block>): Generator<Float64Array[]> {
  let scratch = new Float64Array(0);
  for (const { lengths, location } of blocks) {
    if (location instanceof Float64Array) {
      yield splitByLengths(location, lengths);
      continue;
    }
    const length = sum(lengths);
    if (scratch.length < length) scratch = new Float64Array(length);
    const bytes = length * Float64Array.BYTES_PER_ELEMENT;
    if (readSync(location.descriptor, scratch, 0, bytes, location.offset) !== bytes)
      throw new Error("A temporary file was truncated.");
    yield splitByLengths(scratch, lengths);
  }
}

function splitByLengths(values: Float64Array, lengths: readonly number[]): Float64Array[] {
  let end = 0;
  return lengths.map((length) => values.subarray(end, (end += length)));
}
