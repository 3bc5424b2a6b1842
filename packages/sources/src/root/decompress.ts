import { promisify } from "node:util";
import type { Awaitable, Context } from "@mixfit/core";
import { readAhead } from "../threads/read-ahead.ts";
import { inflate, inflateSync, zstdDecompress, zstdDecompressSync } from "node:zlib";
import { validateBufferLength, createDataView } from "../bytes.ts";
import { decompressLz4Block } from "../binary/lz4.ts";
import { jsroot } from "#jsroot";
import { decompressXz } from "./xz.ts";

const HEADER_BYTES = 9;
const LZ4_CHECKSUM_BYTES = 8;

const createZlibOptions = (length: number): object => ({ maxOutputLength: length, chunkSize: length + 64 });

type Decompressor = (input: Buffer, length: number) => Awaitable<Uint8Array>;

/** By a block's two-letter signature. jsroot decompresses the rest. */
const DECOMPRESSORS: Readonly<Partial<Record<string, Decompressor>>> = {
  ZL: (input, length) => inflateSync(input, createZlibOptions(length)),
  ZS: (input, length) => zstdDecompressSync(input, createZlibOptions(length)),
  XZ: decompressXz,
  L4: (input, length) => decompressLz4Block(input.subarray(LZ4_CHECKSUM_BYTES), length),
};

/** These run on Node's own thread pool. */
const THREADED_DECOMPRESSORS: typeof DECOMPRESSORS = {
  ...DECOMPRESSORS,
  ZL: (input, length) => promisify(inflate)(input, createZlibOptions(length)),
  ZS: (input, length) => promisify(zstdDecompress)(input, createZlibOptions(length)),
};

/** A smaller record is decompressed in less time than a hand-over to another thread takes. */
const MIN_THREADED_RECORD_BYTES = 1 << 13;
/** For each column. */
const PREFETCHED_RECORD_COUNT = 2;

// In place of jsroot's own zstd, which is a package of 64 MB.
jsroot.internals._ZstdStream = { decompress: (bytes): Uint8Array => zstdDecompressSync(bytes) };

/** Decompresses ROOT's compressed blocks. Node's zlib is many times faster than jsroot's, and verifies checksums. */
export async function decompressRecord(
  compressed: Buffer,
  length: number,
  isThreaded: boolean = false,
): Promise<Buffer> {
  if (compressed.length === validateBufferLength(length)) return compressed;
  const parts: Buffer[] = [];
  let total = 0;
  for (let start = 0; total < length;) {
    const block = compressed.subarray(start, (start += HEADER_BYTES + compressed.readUIntLE(start + 3, 3)));
    const size = block.readUIntLE(6, 3);
    const decompress = (isThreaded ? THREADED_DECOMPRESSORS : DECOMPRESSORS)[block.toString("latin1", 0, 2)];
    const part = await (decompress?.(block.subarray(HEADER_BYTES), size) ??
      jsroot.unzip(createDataView(block), size, true));
    if (part?.byteLength !== size) throw new Error("a block cannot be decompressed");
    parts.push(Buffer.from(part.buffer, part.byteOffset, size));
    total += size;
  }
  if (total !== length) throw new Error("a block decompresses to the wrong length");
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}

export interface CompressedRecord {
  readonly compressed: Buffer;
  readonly length: number;
}

/** Yields each record with its content, in order. With several threads, the next ones are decompressed meanwhile. */
export function decompressRecords<Item extends CompressedRecord>(
  records: IteratorObject<Item>,
  { threads }: Context,
): AsyncGenerator<[Buffer, Item], void> {
  const jobs = records.map((record) => {
    const { compressed, length } = record;
    const isThreaded = threads > 1 && length >= MIN_THREADED_RECORD_BYTES;
    const started = isThreaded ? decompressRecord(compressed, length, true) : undefined;
    // A rejection is rethrown in its turn, and must not be unhandled if reading stops first.
    started?.catch(() => undefined);
    return async (): Promise<[Buffer, Item]> => [await (started ?? decompressRecord(compressed, length)), record];
  });
  return readAhead(jobs, threads > 1 ? PREFETCHED_RECORD_COUNT : 0);
}
