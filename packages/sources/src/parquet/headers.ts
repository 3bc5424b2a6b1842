import type { ColumnMetaData } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { createDataView, type FileBytes, validateBufferLength } from "../bytes.ts";

export type Header = ReturnType<typeof parquetHeader>;

export interface PageLocation {
  readonly header: Header;
  /** The offset of its body in the file. */
  readonly start: number;
}

/** Consecutive data pages that are decoded together, or one dictionary page. */
export interface PageBatch {
  readonly pages: PageLocation[];
  valueCount: number;
  byteCount: number;
}

// Each batch may cost a message or a timeout, which starts a thread, so small pages share one.
const VALUES_PER_BATCH = 1 << 16;
const BYTES_PER_BATCH = 1 << 19;
const INITIAL_HEADER_BYTES = 1 << 10;
const MAX_HEADER_BYTES = 1 << 24;

export const countValues = ({ type, data_page_header, data_page_header_v2, dictionary_page_header }: Header): number =>
  (type === "DICTIONARY_PAGE" ? dictionary_page_header : (data_page_header ?? data_page_header_v2))?.num_values ??
  Number.NaN;

function readPageHeader(
  bytes: FileBytes,
  position: number,
  byteCount: number = INITIAL_HEADER_BYTES,
): [Header, number] {
  try {
    const reader = {
      view: createDataView(bytes.read(position, Math.min(byteCount, bytes.size - position))),
      offset: 0,
    };
    const header = parquetHeader(reader);
    if (reader.offset >= byteCount) throw new Error("a page's header is too long");
    return [header, position + reader.offset];
  } catch (error) {
    // A header's length is known only once it is read.
    if (byteCount >= MAX_HEADER_BYTES) throw error;
    return readPageHeader(bytes, position, 128 * byteCount);
  }
}

/** Reads the page headers of a column chunk that holds `valueCount` values, and divides the pages into batches. */
export function listPageBatches(bytes: FileBytes, chunk: ColumnMetaData, valueCount: number): PageBatch[] {
  const offsets = [chunk.dictionary_page_offset, chunk.data_page_offset].map(Number).filter((offset) => offset > 0);
  const batches: PageBatch[] = [];
  let batch: PageBatch | undefined;
  for (let position = Math.min(...offsets), remainingCount = valueCount; remainingCount > 0;) {
    const [header, start] = readPageHeader(bytes, position);
    position = start + validateBufferLength(header.compressed_page_size);
    const length = validateBufferLength(header.uncompressed_page_size);
    const isDictionary = header.type === "DICTIONARY_PAGE";
    const count = countValues(header);
    if (!(count >= 0 && count <= (isDictionary ? 8 * length : remainingCount)))
      throw new Error("a page declares too many values");

    if (!batch || isDictionary) batches.push((batch = { pages: [], valueCount: 0, byteCount: 0 }));
    batch.pages.push({ header, start });
    batch.byteCount += length;
    batch.valueCount += count;
    if (!isDictionary) remainingCount -= count;
    if (isDictionary || batch.valueCount >= VALUES_PER_BATCH || batch.byteCount >= BYTES_PER_BATCH) batch = undefined;
  }
  return batches;
}
