import { type Spool, StoredChunks } from "@mixfit/core/host";
import { isKept, type Selected } from "./selection.ts";

/** The slice of a row that the selection rejects. */
export const NO_SLICE = -1;

/** Consecutive rows of a mixture's files. */
export interface RoutedRows {
  /** An index into `RowRoutes.groupNames`, or 0 without those. */
  readonly groups: Int32Array;
  readonly slices: Int32Array;
}

/** Which mixture each row went to, in the order of the files, so that per-event output need not read them again. */
export class RowRoutes {
  /** The values of `by`, or the file names of `byFile`. */
  readonly groupNames: readonly string[] | undefined;
  readonly #stored: StoredChunks;

  constructor(groupNames: readonly string[] | undefined, spool: Spool) {
    this.groupNames = groupNames;
    this.#stored = new StoredChunks(spool);
  }

  get size(): number {
    return this.#stored.size;
  }

  appendRows({ statuses, slices }: Selected, groups: Uint32Array | undefined): void {
    const size = statuses.length;
    const words = new Int32Array(2 * size);
    if (groups) words.set(groups);
    for (let row = 0; row < size; row++) words[size + row] = isKept(statuses[row]) ? slices[row] : NO_SLICE;
    // A spool copies bytes, so the pairs of words need not be valid doubles.
    this.#stored.append([new Float64Array(words.buffer)], { size });
  }

  *[Symbol.iterator](): Generator<RoutedRows> {
    for (const { size, arrays } of this.#stored) {
      const words = new Int32Array(arrays[0].buffer, arrays[0].byteOffset, 2 * size);
      yield { groups: words.subarray(0, size), slices: words.subarray(size) };
    }
  }
}
