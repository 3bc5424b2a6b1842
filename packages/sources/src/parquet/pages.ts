// hyparquet's own readers hold a whole row group. With its page reader, memory does not depend on the row group size.
import { type Context, createSharedArray } from "@mixfit/core";
import { Prefetcher } from "../threads/prefetcher.ts";
import type { DecodedArray, FileMetaData, RowGroup, SchemaTree } from "hyparquet";
import { getMaxDefinitionLevel } from "hyparquet/src/schema.js";
import type { Page, Pages } from "../binary/paged.ts";
import { readAhead } from "../threads/read-ahead.ts";
import { type FileBytes, MIN_THREADED_BYTES, validateBufferLength } from "../bytes.ts";
import { DECODE_TASK, decodeBatch, type DecodeJob, isDictionaryEncoded } from "./decode.ts";
import { listPageBatches } from "./headers.ts";
import { assembleLists, isRepeated, type LevelledPage } from "./lists.ts";
import { hasPlainNumbers } from "./numbers.ts";

/** The batches of all columns together that are decoded before they are needed, as a multiple of the threads. */
const PREFETCHED_BATCHES_PER_THREAD = 4;

/** An integer that is stored as a decimal, as databases export ids, with every digit. */
function decodeIntegerDecimal(cell: unknown): unknown {
  return cell instanceof Uint8Array ? BigInt.asIntN(8 * cell.length, BigInt(`0x0${cell.toHex()}`)) : cell;
}

/** A struct's member comes without its missing values. */
function insertNulls(values: Page, levels: ArrayLike<number>, maxDefinitionLevel: number): Page {
  let next = 0;
  return Array.from(levels, (level) => (level === maxDefinitionLevel ? values[next++] : null));
}

/** One column of a file. */
class StoredColumnReader {
  readonly #bytes: FileBytes;
  readonly #rowGroups: readonly RowGroup[];
  readonly #column: Omit<DecodeJob["column"], "codec" | "type">;
  readonly #index: number;
  readonly #isIntegerDecimal: boolean;
  readonly #isList: boolean;

  constructor(bytes: FileBytes, { row_groups }: FileMetaData, schemaPath: SchemaTree[]) {
    const { element: stored, path: pathInSchema } = schemaPath[schemaPath.length - 1];
    this.#isIntegerDecimal = stored.converted_type === "DECIMAL" && !stored.scale;
    const element = this.#isIntegerDecimal ? { ...stored, converted_type: undefined, logical_type: undefined } : stored;
    // Each job is copied to its thread, and would otherwise carry the schema of every column.
    const prunedPath = schemaPath.reduceRight<SchemaTree[]>(
      (below, node) => [{ ...node, children: below.slice(0, 1) }, ...below],
      [],
    );
    const matchesPath = (path: readonly string[] = []): boolean => path.join("\0") === pathInSchema.join("\0");
    this.#bytes = bytes;
    this.#rowGroups = row_groups;
    this.#column = { element, pathInSchema, schemaPath: prunedPath };
    this.#index = row_groups[0]?.columns.findIndex(({ meta_data }) => matchesPath(meta_data?.path_in_schema));
    this.#isList = schemaPath.slice(1).some(isRepeated);
  }

  /** Text and lists would take as long to copy between threads as to decode. */
  get isScalarNumber(): boolean {
    return !this.#isList && hasPlainNumbers(this.#column.element);
  }

  /** A job for each batch of data pages of one row group. */
  *#listJobs({ columns, num_rows }: RowGroup): Generator<DecodeJob, void> {
    const chunk = columns[this.#index]?.meta_data;
    if (!chunk || columns[this.#index].file_path || chunk.type !== this.#column.element.type)
      throw new Error("a row group lacks a column");
    const shared = { file: this.#bytes.file, column: { ...this.#column, codec: chunk.codec, type: chunk.type } };
    let dictionary: DecodedArray | undefined;
    for (const batch of listPageBatches(this.#bytes, chunk, Number(this.#isList ? chunk.num_values : num_rows))) {
      if (batch.pages[0].header.type === "DICTIONARY_PAGE")
        dictionary = decodeBatch({ ...shared, batch })[0].data as DecodedArray;
      else
        yield {
          ...shared,
          batch,
          ...(batch.pages.some(({ header }) => isDictionaryEncoded(header)) && { dictionary }),
        };
    }
  }

  #convertScalars({ data, definitionLevels }: LevelledPage): Page {
    const { schemaPath } = this.#column;
    return definitionLevels?.length ? insertNulls(data, definitionLevels, getMaxDefinitionLevel(schemaPath)) : data;
  }

  *readPages(): Generator<Page, void> {
    for (const rowGroup of this.#rowGroups) {
      const pages = this.#listJobs(rowGroup)
        .flatMap(decodeBatch)
        .map((page) =>
          this.#isIntegerDecimal ? { ...page, data: Array.from(page.data, decodeIntegerDecimal) } : page,
        );
      yield* this.#isList
        ? assembleLists(pages, this.#column.schemaPath)
        : pages.map((page) => this.#convertScalars(page));
    }
  }

  /** For `isScalarNumber`. A page is valid until the next is taken. */
  async *prefetchPages(prefetcher: Prefetcher<DecodeJob, LevelledPage[]>, depth: number): AsyncGenerator<Page, void> {
    const outputs: Float64Array[] = [];
    const startJob = (job: DecodeJob, index: number): (() => Promise<LevelledPage[]>) => {
      const slot = index % (depth + 1);
      const length = validateBufferLength(8 * job.batch.valueCount) / 8;
      if (length > (outputs[slot]?.length ?? 0))
        outputs[slot] = prefetcher.isThreaded ? createSharedArray(Float64Array, length) : new Float64Array(length);
      return prefetcher.startJob({ ...job, output: outputs[slot]?.subarray(0, length) });
    };
    const jobs = this.#rowGroups.values().flatMap((rowGroup) => this.#listJobs(rowGroup));
    // The columns share the prefetcher, and all of them end together.
    using _ = prefetcher;
    for await (const pages of readAhead(jobs.map(startJob), depth))
      for (const page of pages) yield this.#convertScalars(page);
  }
}

/** The pages of each column in `schemaPaths`. In a large file, worker threads decode the numbers. */
export function readColumnPages(
  bytes: FileBytes,
  metadata: FileMetaData,
  schemaPaths: readonly SchemaTree[][],
  context: Context,
): Pages[] {
  const prefetcher = new Prefetcher(DECODE_TASK, context, bytes.size > MIN_THREADED_BYTES);
  const batchCount = prefetcher.isThreaded ? PREFETCHED_BATCHES_PER_THREAD * context.threads : 0;
  return schemaPaths.map((schemaPath) => {
    const reader = new StoredColumnReader(bytes, metadata, schemaPath);
    return reader.isScalarNumber
      ? reader.prefetchPages(prefetcher, Math.ceil(batchCount / schemaPaths.length))
      : reader.readPages();
  });
}
