import type { Chunks, Sample } from "../contracts/sample.ts";
import { type Block, replayBlocks, type Spool } from "./spool.ts";

type ChunkMetadata = Pick<Sample, "size" | "weights" | "groups">;

type ArrayChunk = ChunkMetadata & { readonly arrays: Float64Array[] };

/** One chunk in a spool, as plain data. */
export interface StoredChunk extends Block {
  readonly size: number;
}

const EMPTY_ARRAY = new Float64Array(0);

/** Each chunk is valid until the next is taken. */
export function* readStoredChunks(chunks: readonly StoredChunk[]): Generator<ArrayChunk> {
  let index = 0;
  for (const [weights, groups, ...arrays] of replayBlocks(chunks)) {
    yield {
      size: chunks[index++].size,
      arrays,
      ...(weights.length > 0 && { weights }),
      ...(groups.length > 0 && { groups: Uint32Array.from(groups) }),
    };
  }
}

/** Events in a spool: for each chunk some arrays, with the events' weights and groups. */
export class StoredChunks implements Chunks<ArrayChunk> {
  size = 0;
  readonly chunks: StoredChunk[] = [];
  readonly #spool: Spool;

  constructor(spool: Spool) {
    this.#spool = spool;
  }

  append(arrays: readonly Float64Array[], { size, weights, groups }: ChunkMetadata): void {
    const block = this.#spool.put([
      weights ?? EMPTY_ARRAY,
      groups ? Float64Array.from(groups) : EMPTY_ARRAY,
      ...arrays,
    ]);
    this.chunks.push({ ...block, size });
    this.size += size;
  }

  [Symbol.iterator](): Generator<ArrayChunk> {
    return readStoredChunks(this.chunks);
  }
}
