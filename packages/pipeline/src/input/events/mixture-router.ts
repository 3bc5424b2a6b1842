import { countGroups } from "@mixfit/core";
import { type Spool, StoredChunks } from "@mixfit/core/host";

// Chunks are cut by row count alone, so that sums come out the same from any file format.
const CHUNK_ROWS = 8192;
const BUFFER_BYTES = 2 ** 24;

type OptionalColumns = Readonly<Record<"weights" | "groups", boolean>>;

/** Buffers rows, and appends them in chunks to the spooled storage of the mixture that each belongs to. */
export class MixtureRouter {
  readonly stored: StoredChunks[] = [];
  readonly #spool: Spool;
  readonly #featureCount: number;
  readonly #has: OptionalColumns;
  readonly #hasSeveralMixtures: boolean;
  readonly #buffer: Float64Array[];
  #spareColumn: Float64Array;
  readonly #mixtureIndices: Uint32Array;
  #rowCount = 0;

  /** A row has the features, then its weight and its group if it `has` them. */
  constructor(spool: Spool, featureCount: number, has: OptionalColumns, hasSeveralMixtures: boolean) {
    const columnCount = featureCount + Number(has.weights) + Number(has.groups);
    this.#has = has;
    this.#hasSeveralMixtures = hasSeveralMixtures;
    const chunkBytes = CHUNK_ROWS * columnCount * Float64Array.BYTES_PER_ELEMENT;
    const chunkCount = hasSeveralMixtures ? Math.ceil(BUFFER_BYTES / chunkBytes) : 1;
    this.#spool = spool;
    this.#featureCount = featureCount;
    this.#buffer = Array.from({ length: columnCount }, () => new Float64Array(chunkCount * CHUNK_ROWS));
    this.#spareColumn = new Float64Array(chunkCount * CHUNK_ROWS);
    this.#mixtureIndices = new Uint32Array(chunkCount * CHUNK_ROWS);
  }

  /** `mixtureIndices` gives the mixture of each row. */
  addRows(arrays: readonly Float64Array[], mixtureIndices: Uint32Array): void {
    const size = mixtureIndices.length;
    for (let start = 0; start < size;) {
      const end = Math.min(size, start + this.#mixtureIndices.length - this.#rowCount);
      for (const [index, array] of arrays.entries())
        this.#buffer[index].set(array.subarray(start, end), this.#rowCount);
      this.#mixtureIndices.set(mixtureIndices.subarray(start, end), this.#rowCount);
      this.#rowCount += end - start;
      start = end;
      if (this.#rowCount === this.#mixtureIndices.length) this.flushBuffer();
    }
  }

  /**
   * A stable counting sort of the buffer by mixture, which returns the end row of each mixture. It moves one column at
   * a time, since gathering one mixture at a time would miss the cache at every value.
   */
  #sortBuffer(): Uint32Array {
    const rowCount = this.#rowCount;
    const mixtureIndices = this.#mixtureIndices.subarray(0, rowCount);
    const offsets = new Uint32Array(countGroups(mixtureIndices));
    for (let row = 0; row < rowCount; row++) offsets[mixtureIndices[row]]++;
    for (let index = 0, start = 0; index < offsets.length; index++)
      [offsets[index], start] = [start, start + offsets[index]];
    const targets = new Uint32Array(rowCount);
    for (let row = 0; row < rowCount; row++) targets[row] = offsets[mixtureIndices[row]]++;
    for (const [index, values] of this.#buffer.entries()) {
      const sorted = this.#spareColumn;
      for (let row = 0; row < rowCount; row++) sorted[targets[row]] = values[row];
      [this.#buffer[index], this.#spareColumn] = [sorted, values];
    }
    return offsets;
  }

  flushBuffer(): void {
    const ends = this.#hasSeveralMixtures ? this.#sortBuffer() : Uint32Array.of(this.#rowCount);
    for (const [mixtureIndex, end] of ends.entries()) {
      for (let start = ends[mixtureIndex - 1] ?? 0; start < end; start += CHUNK_ROWS) {
        const size = Math.min(CHUNK_ROWS, end - start);
        this.#storeChunk(
          mixtureIndex,
          this.#buffer.map((values) => values.subarray(start, start + size)),
          size,
        );
      }
    }
    this.#rowCount = 0;
  }

  #storeChunk(mixtureIndex: number, arrays: readonly Float64Array[], size: number): void {
    (this.stored[mixtureIndex] ??= new StoredChunks(this.#spool)).append(arrays.slice(0, this.#featureCount), {
      size,
      weights: this.#has.weights ? arrays[this.#featureCount] : undefined,
      groups: this.#has.groups ? new Uint32Array(arrays.at(-1)!) : undefined,
    });
  }
}
