import { DECODE_CHUNK_BYTES, readText, type TextFile } from "./decode.ts";
import { LINE_FEED, RETURN } from "./dialect.ts";

const BLOCK_BYTES = 1 << 20;
/** Carried into the next block: a final return may be half of CRLF, and trailing empty lines belong in the last block. */
const MIN_CARRIED_BYTES = 64;
/** A block overshoots by one decoded chunk at most, and one input byte becomes at most three of UTF-8. */
export const BLOCK_CAPACITY = BLOCK_BYTES + 4 * DECODE_CHUNK_BYTES;

export interface Block {
  readonly bytes: Buffer;
  /** The end offset of its last complete line: its length, or 0 if one line fills it. */
  readonly end: number;
  readonly isLast: boolean;
  /** The fraction of the file that has been read. */
  readonly progress: number;
}

/** A file's text as UTF-8, in blocks that end with a line. */
export class BlockReader implements AsyncDisposable {
  readonly #textChunks: AsyncGenerator<string>;
  #carried: Buffer = Buffer.alloc(0);
  #progress = 0;

  constructor(file: TextFile) {
    this.#textChunks = readText(file, (progress) => void (this.#progress = progress));
  }

  /** Writes the next block into `target`, which holds `BLOCK_CAPACITY` bytes. */
  async readBlock(target: Buffer): Promise<Block> {
    let length = this.#carried.copy(target);
    while (length < BLOCK_BYTES) {
      const textChunk = await this.#textChunks.next();
      if (textChunk.done) {
        if (target[length - 1] !== LINE_FEED) target[length++] = LINE_FEED;
        return { bytes: target.subarray(0, length), end: length, isLast: true, progress: 1 };
      }
      length += target.write(textChunk.value, length);
    }
    const end =
      1 +
      target.subarray(0, length - MIN_CARRIED_BYTES).findLastIndex((byte, index) => endsLine(byte, target[index + 1]));
    this.#carried = Buffer.from(target.subarray(end || length, length));
    return { bytes: target.subarray(0, end || length), end, isLast: false, progress: this.#progress };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#textChunks.return(undefined);
  }
}

const endsLine = (byte: number, readBlock: number): boolean =>
  byte === LINE_FEED || (byte === RETURN && readBlock !== LINE_FEED);
