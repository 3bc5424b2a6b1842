import { brotliDecompressSync, crc32, gunzipSync, zstdDecompressSync } from "node:zlib";
import type { SourceFile } from "@mixfit/core";
import type { Compressors, DecodedArray } from "hyparquet";
import { readPage } from "hyparquet/src/column.js";
import { convert, DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { decompressPage } from "hyparquet/src/datapage.js";
import { isFlatColumn } from "hyparquet/src/schema.js";
import { snappyUncompressor } from "hysnappy";
import { decompressLz4Block, decompressParquetLz4 } from "../binary/lz4.ts";
import { runWithTimeout } from "../binary/timeout.ts";
import { formatTimestamp } from "../binary/timestamps.ts";
import { createDataView, FileBytes, validateBufferLength } from "../bytes.ts";
import { decodeNumberPage, type NumberColumn, hasPlainNumbers, hasUsualEncoding, lookUpNumbers } from "./numbers.ts";
import { countValues, type Header, type PageBatch, type PageLocation } from "./headers.ts";
import type { LevelledPage } from "./lists.ts";

type Decoder = Parameters<typeof readPage>[2];

export interface DecodeJob {
  readonly file: SourceFile;
  readonly batch: PageBatch;
  readonly column: Pick<Decoder, "codec" | "element" | "pathInSchema" | "schemaPath" | "type">;
  readonly dictionary?: DecodedArray;
  /** For a column of numbers: memory for the batch's values, which a worker thread returns without a copy. */
  readonly output?: Float64Array;
}

/** hyparquet's own parsers truncate timestamps to milliseconds. */
const PARSERS: Decoder["parsers"] = {
  ...DEFAULT_PARSERS,
  timestampFromMicroseconds: (microseconds) => formatTimestamp(microseconds * 1000n),
  timestampFromNanoseconds: formatTimestamp,
};

function createCodecs(): Compressors {
  const createZlibOptions = (length: number): object => ({ maxOutputLength: length || 1, chunkSize: length + 64 });
  return {
    LZ4: decompressParquetLz4,
    LZ4_RAW: decompressLz4Block,
    SNAPPY: snappyUncompressor(),
    GZIP: (input, length) => gunzipSync(input, createZlibOptions(length)),
    ZSTD: (input, length) => zstdDecompressSync(input, createZlibOptions(length)),
    BROTLI: (input, length) => brotliDecompressSync(input, createZlibOptions(length)),
  };
}

let codecs: Compressors | undefined;

export const isDictionaryEncoded = ({ data_page_header, data_page_header_v2 }: Header): boolean =>
  (data_page_header ?? data_page_header_v2)?.encoding.endsWith("_DICTIONARY") === true;

/** Whether each row of the column has at most one number, and each page of the batch the usual encoding. */
function isNumberBatch({ column: { element, schemaPath }, batch, dictionary }: DecodeJob): boolean {
  return (
    hasPlainNumbers(element) &&
    isFlatColumn(schemaPath) &&
    (!dictionary || dictionary instanceof Float64Array) &&
    batch.pages.every(({ header }) => hasUsualEncoding(header))
  );
}

/** The task that decodes a batch of pages. */
export function decodeBatch(job: DecodeJob): LevelledPage[] {
  const { file, batch, column, dictionary } = job;
  const compressors = (codecs ??= createCodecs());
  using bytes = new FileBytes(file);
  const readBuffered = bytes.createBufferedReader();
  const readBody = ({ header, start }: PageLocation): Buffer => {
    // Decoded values are views of the body unless it is decompressed into new memory.
    const isCompressed = column.codec !== "UNCOMPRESSED" && header.data_page_header_v2?.is_compressed !== false;
    const size = header.compressed_page_size;
    const body = isCompressed ? readBuffered(start, size) : bytes.read(start, size);
    if (header.crc !== undefined && crc32(body) !== header.crc >>> 0) throw new Error("a page fails its checksum");
    if (isDictionaryEncoded(header) && !dictionary) throw new Error("a dictionary is missing");
    return body;
  };

  if (isNumberBatch(job)) {
    const data = job.output ?? new Float64Array(validateBufferLength(8 * batch.valueCount) / 8);
    const numberColumn: NumberColumn = {
      type: column.type,
      isOptional: column.element.repetition_type !== "REQUIRED",
      decompress: (body, length) => decompressPage(body, length, column.codec, compressors),
    };
    let end = 0;
    const isExact = batch.pages.every((page) => {
      const numbers = isDictionaryEncoded(page.header) ? (dictionary as Float64Array) : undefined;
      const target = data.subarray(end, (end += countValues(page.header)));
      return decodeNumberPage(page.header, readBody(page), numberColumn, numbers, target);
    });
    if (isExact) return [{ data, count: data.length }];
  }

  const decoder = { ...column, compressors, parsers: PARSERS, utf8: false };
  return runWithTimeout(Math.min(batch.byteCount, bytes.size), () =>
    batch.pages.map((page) => {
      const reader = { view: createDataView(readBody(page)), offset: 0 };
      const floats =
        isDictionaryEncoded(page.header) && !isFlatColumn(column.schemaPath) && dictionary instanceof Float64Array
          ? dictionary
          : undefined;
      const {
        data: stored = [],
        definitionLevels,
        repetitionLevels,
      } = readPage(reader, page.header, decoder, floats ? undefined : dictionary, 0);
      if (page.header.type === "DICTIONARY_PAGE") {
        const values = convert(stored, decoder);
        return { data: values instanceof Float32Array ? new Float64Array(values) : values, count: 0 };
      }
      const data = floats
        ? lookUpNumbers(new Uint32Array(stored as number[]), floats, new Float64Array(stored.length))
        : stored;
      const count = repetitionLevels?.length || definitionLevels?.length || data.length;
      return { data, count, definitionLevels, repetitionLevels };
    }),
  );
}

export const DECODE_TASK = { module: import.meta.url, run: decodeBatch };
