import { createSharedArray, sum } from "@mixfit/core";
import { type Spool, StoredChunks } from "@mixfit/core/host";
import type { Input } from "../tables/open.ts";

/** A damaged file may declare any number of rows, so preallocation is limited to this many values. */
const MAX_PREALLOCATED_VALUES = 2 ** 27;

/** Concatenates chunks into columns. Growing those would double the memory, so chunks past the capacity are spooled. */
export class ColumnStore {
  readonly #overflow: StoredChunks;
  readonly #capacity: number;
  #columns: Float64Array[];
  #rowCount = 0;

  constructor(columnCount: number, inputs: readonly Input[], spool: Spool) {
    const declared = sum(inputs.map(({ table }) => table.rows ?? Infinity));
    const isPlausible = Number.isInteger(declared) && declared > 0 && declared * columnCount <= MAX_PREALLOCATED_VALUES;
    // Capacity that is never written takes no memory.
    this.#capacity = isPlausible ? declared : 0;
    this.#columns = Array.from({ length: columnCount }, () => createSharedArray(Float64Array, this.#capacity));
    this.#overflow = new StoredChunks(spool);
  }

  appendChunk(arrays: readonly Float64Array[], size: number): void {
    if (this.#overflow.size > 0 || this.#rowCount + size > this.#capacity) this.#overflow.append(arrays, { size });
    else this.#writeRows(arrays, size);
  }

  buildColumns(): Float64Array[] {
    const preallocated = this.#columns.map((column) => column.subarray(0, this.#rowCount));
    if (this.#overflow.size === 0) return preallocated;
    const rowCount = this.#rowCount;
    this.#columns = preallocated.map(() => createSharedArray(Float64Array, rowCount + this.#overflow.size));
    this.#rowCount = 0;
    this.#writeRows(preallocated, rowCount);
    for (const { arrays, size } of this.#overflow) this.#writeRows(arrays, size);
    return this.#columns;
  }

  #writeRows(arrays: readonly Float64Array[], size: number): void {
    for (const [index, values] of arrays.entries()) this.#columns[index].set(values, this.#rowCount);
    this.#rowCount += size;
  }
}
