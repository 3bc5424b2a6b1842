// LZ4's block and frame formats, as doc/lz4_Block_format.md and doc/lz4_Frame_format.md of lz4/lz4 specify them.
import { computeXxHash32 } from "./xxhash32.ts";

const FRAME_MAGIC = 0x18_4d_22_04;
/** The last four bits are free. */
const SKIPPABLE_MAGIC = 0x18_4d_2a_50;
const FLAGS = { dictionaryId: 1, contentChecksum: 4, contentSize: 8, blockChecksum: 16 } as const;
const MIN_MATCH_LENGTH = 4;
/** Shorter ranges are faster to copy in a loop than by a native call. */
const MIN_NATIVE_COPY_BYTES = 48;

/** Decompresses one block into `output` from `start`, and returns the end offset. Matches may reach before `start`. */
function decompressBlock(input: Uint8Array, output: Uint8Array, start: number): number {
  let inputOffset = 0;
  let outputOffset = start;
  while (inputOffset < input.length) {
    const token = input[inputOffset++];
    let literalLength = token >> 4;
    for (let byte = literalLength + 240; byte === 255;) literalLength += byte = input[inputOffset++];
    const literalEnd = inputOffset + literalLength;
    if (!(literalEnd <= input.length && outputOffset + literalLength <= output.length))
      throw new Error("an LZ4 literal is out of range");
    if (literalLength < MIN_NATIVE_COPY_BYTES) {
      while (inputOffset < literalEnd) output[outputOffset++] = input[inputOffset++];
    } else {
      output.set(input.subarray(inputOffset, (inputOffset = literalEnd)), outputOffset);
      outputOffset += literalLength;
    }
    if (inputOffset === input.length) break;

    const distance = input[inputOffset++] + 256 * input[inputOffset++];
    let matchLength = token & 15;
    for (let byte = matchLength + 240; byte === 255;) matchLength += byte = input[inputOffset++];
    const matchEnd = outputOffset + matchLength + MIN_MATCH_LENGTH;
    if (!(distance > 0 && distance <= outputOffset && matchEnd <= output.length))
      throw new Error("an LZ4 match is out of range");
    for (; outputOffset < matchEnd; outputOffset++) output[outputOffset] = output[outputOffset - distance];
  }
  return outputOffset;
}

function fillOutput(length: number, decompress: (output: Uint8Array) => number): Uint8Array {
  const output = new Uint8Array(length);
  const actualLength = decompress(output);
  if (actualLength !== length) throw new Error(`LZ4 data holds ${actualLength} bytes, expected ${length}`);
  return output;
}

/** One block with no framing, as in ROOT and in Parquet's LZ4_RAW. */
export const decompressLz4Block = (input: Uint8Array, length: number): Uint8Array =>
  fillOutput(length, (output) => decompressBlock(input, output, 0));

class ByteReader {
  offset = 0;
  readonly bytes: Buffer;

  constructor(bytes: Uint8Array) {
    this.bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get hasMore(): boolean {
    return this.offset < this.bytes.length;
  }

  readBytes(length: number): Buffer {
    if (this.offset + length > this.bytes.length) throw new Error("LZ4 data ends early");
    return this.bytes.subarray(this.offset, (this.offset += length));
  }
}

/** Decompresses the frame whose magic number has been read, and returns the number of bytes written. */
function decompressFrame(reader: ByteReader, output: Uint8Array): number {
  const verifyChecksum = (bytes: Uint8Array): void => {
    if (reader.readBytes(4).readUInt32LE() !== computeXxHash32(bytes)) throw new Error("an LZ4 checksum fails");
  };
  const flags = reader.bytes[reader.offset];
  if (flags >> 6 !== 1) throw new Error("an LZ4 frame has an unknown version");
  // A frame that does use its dictionary fails at the first match that reaches into it.
  const descriptor = reader.readBytes(2 + (flags & FLAGS.contentSize ? 8 : 0) + (flags & FLAGS.dictionaryId ? 4 : 0));
  if (reader.readBytes(1)[0] !== ((computeXxHash32(descriptor) >> 8) & 255))
    throw new Error("an LZ4 header checksum fails");
  let length = 0;
  for (let blockHeader; (blockHeader = reader.readBytes(4).readInt32LE()) !== 0;) {
    const block = reader.readBytes(blockHeader & 0x7f_ff_ff_ff);
    if (flags & FLAGS.blockChecksum) verifyChecksum(block);
    // The top bit marks an uncompressed block.
    if (blockHeader < 0) output.set(block, length);
    length = blockHeader < 0 ? length + block.length : decompressBlock(block, output, length);
  }
  if (flags & FLAGS.contentChecksum) verifyChecksum(output.subarray(0, length));
  return length;
}

/** One or more frames, as in Arrow. Every checksum is verified. */
export const decompressLz4Frames = (input: Uint8Array, length: number): Uint8Array =>
  fillOutput(length, (output) => {
    let outputOffset = 0;
    for (const reader = new ByteReader(input); reader.hasMore;) {
      const magic = reader.readBytes(4).readUInt32LE();
      if (magic === FRAME_MAGIC) outputOffset += decompressFrame(reader, output.subarray(outputOffset));
      else if ((magic & ~15) === SKIPPABLE_MAGIC) reader.readBytes(reader.readBytes(4).readUInt32LE());
      else throw new Error("an LZ4 frame has an unknown magic number");
    }
    return outputOffset;
  });

/** Hadoop precedes each run of blocks with its decompressed length, and each block with its compressed length. */
const decompressHadoopBlocks = (input: Uint8Array, length: number): Uint8Array =>
  fillOutput(length, (output) => {
    let outputOffset = 0;
    for (const reader = new ByteReader(input); reader.hasMore;) {
      const runEnd = outputOffset + reader.readBytes(4).readUInt32BE();
      do outputOffset = decompressBlock(reader.readBytes(reader.readBytes(4).readUInt32BE()), output, outputOffset);
      while (outputOffset < runEnd);
    }
    return outputOffset;
  });

/** Parquet's deprecated LZ4 codec, which writers have taken to mean Hadoop's framing, a frame or a bare block. */
export function decompressParquetLz4(input: Uint8Array, length: number): Uint8Array {
  if (input.length >= 4 && new ByteReader(input).bytes.readUInt32LE() === FRAME_MAGIC)
    return decompressLz4Frames(input, length);
  try {
    return decompressHadoopBlocks(input, length);
  } catch {
    return decompressLz4Block(input, length);
  }
}
