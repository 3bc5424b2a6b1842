import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { getErrorMessage, type InputError, type SourceFile } from "@mixfit/core";
import { FileBytes } from "../bytes.ts";
import { createFileError, wrapReadError } from "../errors.ts";

export interface TextFile extends SourceFile {
  /** A label of the WHATWG Encoding Standard. A byte-order mark overrides it. Default: UTF-8. */
  readonly encoding?: string;
}

type ProgressCallback = (fraction: number) => void;

// Strings of this size stay in V8's young generation, which halves the cost of decoding.
export const DECODE_CHUNK_BYTES = 1 << 16;
const COMPRESSED_CHUNK_BYTES = 1 << 20;
/** The window of `zstd --long=30`, 1 GB. */
const MAX_ZSTD_WINDOW_LOG = 30;

function skipZeroPadding(bytes: FileBytes, start: number): number {
  for (let offset = start; offset < bytes.size; offset += DECODE_CHUNK_BYTES) {
    const index = bytes.read(offset, Math.min(DECODE_CHUNK_BYTES, bytes.size - offset)).findIndex((byte) => byte !== 0);
    if (index >= 0) return offset + index;
  }
  return bytes.size;
}

/** Decompresses every gzip member or Zstandard frame. zlib stops without an error at zero padding, so it is restarted after it. */
async function* readDecompressed(path: string, bytes: FileBytes, onProgress: ProgressCallback): AsyncGenerator<Buffer> {
  const { constants, createGunzip, createZstdDecompress } = await import("node:zlib");
  for (let start = 0; start < bytes.size;) {
    const decompressor =
      bytes.compression === "gzip"
        ? createGunzip({ chunkSize: COMPRESSED_CHUNK_BYTES })
        : createZstdDecompress({
            chunkSize: COMPRESSED_CHUNK_BYTES,
            params: { [constants.ZSTD_d_windowLogMax]: MAX_ZSTD_WINDOW_LOG },
          });
    const compressed = createReadStream(path, { start, highWaterMark: COMPRESSED_CHUNK_BYTES });
    for await (const chunk of pipeline(compressed, decompressor, () => {})) {
      onProgress((start + compressed.bytesRead) / bytes.size);
      yield chunk as Buffer;
    }
    if (decompressor.bytesWritten === 0) throw new Error("unexpected end of file");
    start = skipZeroPadding(bytes, start + decompressor.bytesWritten);
  }
}

/** A file's bytes, decompressed if necessary. Each chunk is valid until the next is taken. */
async function* readContent(file: SourceFile, onProgress: ProgressCallback): AsyncGenerator<Buffer> {
  let format = "text";
  try {
    using bytes = new FileBytes(file);
    if (bytes.compression) {
      format = bytes.compression;
      yield* readDecompressed(file.path, bytes, onProgress);
      return;
    }
    const read = bytes.createBufferedReader();
    for (let start = 0; start < bytes.size; start += DECODE_CHUNK_BYTES) {
      onProgress(start / bytes.size);
      yield read(start, Math.min(DECODE_CHUNK_BYTES, bytes.size - start));
    }
  } catch (error) {
    // Plain text has no container to be invalid: short of a system error, a read fails only if the file shrinks.
    if (format !== "text" || (Error.isError(error) && "syscall" in error)) throw wrapReadError(file, format, error);
    const remedy = "Run again when no program is writing to it.";
    throw createFileError(
      file,
      `the file was truncated while it was being read (${getErrorMessage(error)}). ${remedy}`,
    );
  }
}

async function* decodeContent(file: TextFile, fatal: boolean, onProgress: ProgressCallback): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const bytes of readContent(file, onProgress)) {
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? file.encoding, { fatal });
    for (let start = 0; start < bytes.length; start += DECODE_CHUNK_BYTES) {
      yield decoder.decode(bytes.subarray(start, start + DECODE_CHUNK_BYTES), { stream: true });
    }
  }
  yield decoder?.decode() ?? "";
}

export function createBinaryFileError(file: SourceFile): InputError {
  const remedy = 'Name its format with the format key or, if it is UTF-16 text, set "encoding: utf-16le".';
  return createFileError(file, `this is a binary file, not a text table. ${remedy}`);
}

/** `TextDecoder` gives no position, so the file is decoded again up to the first replacement character. */
async function createEncodingError(file: TextFile): Promise<InputError> {
  let line = 1;
  let endsWithReturn = false;
  for await (const text of decodeContent(file, false, () => {})) {
    if (text.includes("\0")) return createBinaryFileError(file);
    const [validText] = text.split("\ufffd", 1);
    line += (validText.match(/\r\n?|\n/g)?.length ?? 0) - Number(endsWithReturn && text.startsWith("\n"));
    if (validText.length < text.length) break;
    endsWithReturn = text.endsWith("\r");
  }
  const remedy = `Set the file's "encoding" option, as in "encoding: windows-1252", or save it as UTF-8.`;
  return createFileError(file, `the text is not valid ${file.encoding ?? "UTF-8"}. ${remedy}`, `line ${line}`);
}

/** A file's text, in chunks of at most `DECODE_CHUNK_BYTES` input bytes. Invalid byte sequences are an `InputError`. */
export async function* readText(file: TextFile, onProgress: ProgressCallback = () => {}): AsyncGenerator<string> {
  try {
    yield* decodeContent(file, true, onProgress);
  } catch (error) {
    const isInvalidText = (error as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    throw isInvalidText ? await createEncodingError(file) : error;
  }
}
