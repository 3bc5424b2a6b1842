import { zstdDecompressSync } from "node:zlib";
import type { ColumnInfo, Context, Options, SourceFile, Table } from "@mixfit/core";
import { validateBufferLength, openBinary } from "../bytes.ts";
import { countElements, flattenLists } from "../binary/lists.ts";
import { decompressLz4Frames } from "../binary/lz4.ts";
import {
  inferListShapes,
  type PagedFile,
  type StoredColumn,
  splitBatchesByColumn,
  createPagedTable,
  removeIndexName,
  type Page,
} from "../binary/paged.ts";
import { formatTimestamp } from "../binary/timestamps.ts";
import { runWithTimeout } from "../binary/timeout.ts";
import { createFileError } from "../errors.ts";
import { readBatch } from "./batch.ts";
import { splitIpcData, type IpcData } from "./messages.ts";
import { CompressionType, setCompressionCodec, tableFromIPC, Type, type DataType } from "@uwdata/flechette";

const NUMBER_TYPES: readonly number[] = [Type.Null, Type.Int, Type.Float, Type.Bool, Type.Decimal];
const TEXT_TYPES: readonly number[] = [
  Type.Utf8,
  Type.LargeUtf8,
  Type.Utf8View,
  Type.Binary,
  Type.LargeBinary,
  Type.Date,
  Type.Timestamp,
];

function registerCodec(
  type: Parameters<typeof setCompressionCodec>[0],
  decompress: (bytes: Uint8Array, length: number) => Uint8Array,
): void {
  setCompressionCodec(type, {
    encode: (bytes) => bytes,
    decode(bytes, length) {
      const decompressed = decompress(bytes, validateBufferLength(length));
      if (decompressed.length !== length) throw new Error("a buffer decompresses to the wrong length");
      // Typed arrays must start on a multiple of their size.
      return decompressed.byteOffset % 8 === 0 ? decompressed : new Uint8Array(decompressed);
    },
  });
}

registerCodec(CompressionType.LZ4_FRAME, decompressLz4Frames);
registerCodec(CompressionType.ZSTD, (bytes, length) =>
  zstdDecompressSync(bytes, { maxOutputLength: length || 1, chunkSize: length + 64 }),
);

function getColumnType(type: DataType): ColumnInfo["type"] {
  if (type.typeId === Type.Dictionary) return getColumnType(type.dictionary);
  return NUMBER_TYPES.includes(type.typeId) ? "number" : TEXT_TYPES.includes(type.typeId) ? "text" : "other";
}

const LIST_TYPES: readonly number[] = [Type.List, Type.LargeList, Type.ListView, Type.LargeListView];

const getElementType = (type: DataType): DataType => (type as { children: { type: DataType }[] }).children[0].type;

/** The shape of nested fixed-size lists of numbers. */
function getShape(type: DataType): number[] | undefined {
  if (type.typeId !== Type.FixedSizeList) return getColumnType(type) === "number" ? [] : undefined;
  return getShape(getElementType(type))?.toSpliced(0, 0, type.stride);
}

function describeColumn(name: string, type: DataType): StoredColumn {
  const shape = type.typeId === Type.FixedSizeList ? getShape(type) : undefined;
  const isJagged = LIST_TYPES.includes(type.typeId) && getColumnType(getElementType(type)) === "number";
  return { name: removeIndexName(name), type: getColumnType(type), isList: isJagged || shape !== undefined, shape };
}

type List = ArrayLike<unknown> | null;

/** One row of nested fixed-size lists, in row-major order. */
function flattenCell(cell: List, [length, ...innerShape]: readonly number[]): List {
  if (!cell || innerShape.length === 0) return cell;
  const size = countElements(innerShape);
  const inner = Array.from(cell, (list) => flattenCell(list as List, innerShape));
  return Array.from({ length: length * size }, (_, index) => inner[Math.floor(index / size)]?.[index % size]);
}

/** By Arrow's `TimeUnit`. */
const NANOSECONDS_PER_UNIT = [1_000_000_000n, 1_000_000n, 1000n, 1n];

function convertTimestamps(page: Page, type: DataType): Page {
  if (type.typeId === Type.Dictionary) return convertTimestamps(page, type.dictionary);
  if (type.typeId !== Type.Timestamp) return page;
  const scale = NANOSECONDS_PER_UNIT[type.unit];
  return Array.from(page, (cell) => (typeof cell === "bigint" ? formatTimestamp(cell * scale) : cell));
}

export function open(file: SourceFile, _options: Options, context: Context): Promise<Table> {
  return openBinary(file, "Arrow", async (opened) => {
    const { rows, schema, readBatches: batches, isBigEndian } = splitIpcData(opened);
    if (isBigEndian)
      throw createFileError(
        file,
        "big-endian Arrow is not supported. Read it and write it again with pyarrow, which converts it.",
      );
    const { fields } = runWithTimeout(opened.size, () => tableFromIPC(schema)).schema;
    const types = fields.map(({ type }) => type);
    const storedColumns = fields.map(({ name, type }) => describeColumn(name, type));
    const decodeBatch = (batch: IpcData, columns: readonly number[]): Page[] => {
      const table = runWithTimeout(opened.size, () =>
        tableFromIPC(batch, { useBigInt: true, useBigIntTimestamp: true, useDate: true }),
      );
      return columns.map((index) => {
        const column = table.getChildAt(index);
        if (column.length > rows) throw new Error("a column has more values than the table has rows");
        const { isList, shape = [] } = storedColumns[index];
        if (isList) return flattenLists(Array.from(column.toArray(), (cell) => flattenCell(cell as List, shape)));
        return convertTimestamps(column.toArray(), types[index]);
      });
    };
    const paged: PagedFile = {
      format: "Arrow",
      rows,
      columns: storedColumns,
      pages(columns, bytes) {
        const segments = batches(bytes, (message) => readBatch(bytes, message, types, new Set(columns)));
        return splitBatchesByColumn(
          segments.map((segment) => decodeBatch(segment, columns)),
          columns.length,
        );
      },
    };
    return createPagedTable(file, await inferListShapes(paged, opened, context));
  });
}
