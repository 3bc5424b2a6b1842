import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { crc32, createInflateRaw } from "node:zlib";
import { formatSuggestion, quote, type SourceFile, type Table } from "@mixfit/core";
import yauzl, { type Entry } from "yauzl";
import type { Field } from "../arrays/fields.ts";
import { createArrayTable, type StoredArray } from "../arrays/table.ts";
import type { Page } from "../binary/paged.ts";
import { openBinary, validateBufferLength } from "../bytes.ts";
import { createFileError } from "../errors.ts";
import type { DatasetOptions } from "../options.ts";
import { readNpyBatches } from "./batches.ts";
import { type NpyHeader, readNpyHeader, type ReadRange } from "./header.ts";

const [STORED, DEFLATED] = [0, 8];
const STREAM_CHUNK_BYTES = 1 << 18;

/** Reads consecutive ranges of one member of the archive, and verifies its checksum with the last. */
class MemberReader implements Disposable {
  readonly #entry: Entry;
  readonly #stream: Readable;
  readonly #chunks: AsyncIterator<Buffer>;
  #chunk: Buffer = Buffer.alloc(0);
  #position = 0;
  #checksum = 0;

  /** yauzl's own streams have small chunks, and share one file descriptor with a lifetime of its own. */
  constructor(file: SourceFile, entry: Entry, start: number) {
    const stored = createReadStream(file.path, {
      start,
      end: start + entry.compressedSize - 1,
      highWaterMark: STREAM_CHUNK_BYTES,
    });
    this.#entry = entry;
    this.#stream =
      entry.compressionMethod === STORED
        ? stored
        : pipeline(stored, createInflateRaw({ chunkSize: STREAM_CHUNK_BYTES }), () => {});
    this.#chunks = this.#stream[Symbol.asyncIterator]();
  }

  async readNext(length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafeSlow(validateBufferLength(length));
    for (let offset = 0; offset < length;) {
      if (this.#chunk.length === 0) {
        const next = await this.#chunks.next();
        if (next.done) throw new Error(`unexpected end of ${this.#entry.fileName}`);
        this.#chunk = next.value;
      }
      const copied = this.#chunk.copy(bytes, offset);
      this.#chunk = this.#chunk.subarray(copied);
      offset += copied;
    }
    this.#checksum = crc32(bytes, this.#checksum);
    if ((this.#position += length) === this.#entry.uncompressedSize && this.#checksum !== this.#entry.crc32)
      throw new Error(`${this.#entry.fileName} fails its checksum`);
    return bytes;
  }

  [Symbol.dispose](): void {
    this.#stream.destroy();
  }
}

async function* readMemberBatches(
  openMember: () => MemberReader,
  header: NpyHeader,
  fields: readonly Field[],
): AsyncGenerator<Page[], void> {
  using member = openMember();
  const { dataOffset, isColumnMajor, shape, rowBytes } = header;
  await member.readNext(dataOffset);
  // A compressed stream cannot seek from column to column.
  const matrix = isColumnMajor ? await member.readNext(shape[0] * rowBytes) : undefined;
  const read: ReadRange = (position, length) =>
    matrix?.subarray(position - dataOffset, position - dataOffset + length) ?? member.readNext(length);
  yield* readNpyBatches(header, read, fields);
}

async function describeMember(file: SourceFile, name: string, entry: Entry, start: number): Promise<StoredArray> {
  if (entry.isEncrypted() || ![STORED, DEFLATED].includes(entry.compressionMethod))
    throw createFileError(file, `${quote(name)} is encrypted or not deflated. Save it with numpy.savez_compressed.`);
  const openMember = (): MemberReader => new MemberReader(file, entry, start);
  using member = openMember();
  const header = await readNpyHeader(file, (_position, length) => member.readNext(length), entry.uncompressedSize);
  return { name, ...header, readBatches: (fields) => readMemberBatches(openMember, header, fields) };
}

export function open(file: SourceFile, { dataset }: DatasetOptions): Promise<Table> {
  return openBinary(file, "npz", async () => {
    using cleanup = new DisposableStack();
    const archive = cleanup.adopt(await yauzl.openPromise(file.path, { autoClose: false }), (zip) => zip.close());
    const entries = new Map<string, Entry>();
    for await (const entry of archive.eachEntry())
      if (entry.fileName.endsWith(".npy")) entries.set(entry.fileName.slice(0, -".npy".length), entry);
    if (entries.has("indptr") && entries.has("format"))
      throw createFileError(file, "it holds a SciPy sparse matrix. Save the result of its toarray() instead.");
    const arrays = await Array.fromAsync(new Set(dataset ? [dataset].flat() : entries.keys()), async (name) => {
      const entry = entries.get(name);
      if (!entry)
        throw createFileError(file, `there is no array ${quote(name)}. ${formatSuggestion(name, [...entries.keys()])}`);
      const { fileDataStart } = await archive.readLocalFileHeaderPromise(entry, { minimal: true });
      return await describeMember(file, name, entry, fileDataStart);
    });
    return createArrayTable(file, "npz", arrays, dataset !== undefined);
  });
}
