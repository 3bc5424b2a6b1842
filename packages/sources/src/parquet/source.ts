import { type ColumnInfo, type Context, type Options, type SourceFile, sum, type Table } from "@mixfit/core";
import type { SchemaElement, SchemaTree } from "hyparquet";
import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import { openBinary } from "../bytes.ts";
import {
  createPagedTable,
  inferListShapes,
  type PagedFile,
  type StoredColumn,
  removeIndexName,
} from "../binary/paged.ts";
import { isRepeated } from "./lists.ts";
import { readColumnPages } from "./pages.ts";

const TEXT_LOGICAL_TYPES = /^(?:DATE|TIMESTAMP.*|UUID)$/;
const NESTED_LOGICAL_TYPES = /^(?:LIST|MAP.*|VARIANT|JSON|BSON|INTERVAL|GEOMETRY|GEOGRAPHY)$/;

const getLogicalType = ({ logical_type, converted_type }: SchemaElement): string =>
  logical_type?.type ?? converted_type ?? "";

function getColumnType(element: SchemaElement): ColumnInfo["type"] {
  const logicalType = getLogicalType(element);
  if (!element.type || NESTED_LOGICAL_TYPES.test(logicalType)) return "other";
  if (logicalType === "DECIMAL" || logicalType === "FLOAT16") return "number";
  return TEXT_LOGICAL_TYPES.test(logicalType) || /BYTE_ARRAY|INT96/.test(element.type) ? "text" : "number";
}

/** The schema path of each column. The members of a struct, or of a list of structs, are columns of their own. */
function listColumnPaths(path: SchemaTree[]): SchemaTree[][] {
  const { element, children } = path[path.length - 1];
  const logicalType = getLogicalType(element);
  const isGroup = !element.type && (logicalType === "LIST" || !NESTED_LOGICAL_TYPES.test(logicalType));
  return path.length === 1 || isGroup ? children.flatMap((child) => listColumnPaths([...path, child])) : [path];
}

/** Whether `path[index]` is the `list` or the `element` level of a LIST, which the column's name omits. */
function isListWrapper(path: readonly SchemaTree[], index: number): boolean {
  const isList = (node?: SchemaTree): boolean => node !== undefined && getLogicalType(node.element) === "LIST";
  return isList(path[index - 1]) || (isList(path[index - 2]) && path[index - 1].children.length === 1);
}

function describeColumn([, ...path]: readonly SchemaTree[]): StoredColumn {
  const names = path.filter((_, index) => !isListWrapper(path, index)).map(({ element }) => element.name);
  const name = removeIndexName(names.join("."));
  const type = getColumnType(path[path.length - 1].element);
  const depth = path.filter(isRepeated).length;
  return depth === 0 ? { name, type } : { name, type: "other", isList: depth === 1 && type === "number" };
}

export function open(file: SourceFile, _options: Options, context: Context): Promise<Table> {
  return openBinary(file, "Parquet", async (bytes) => {
    const tail = bytes.read(bytes.size - 8, 8);
    if (tail.toString("latin1", 4) !== "PAR1")
      throw new Error("the trailing magic number is missing, or the file is encrypted");
    const footerLength = tail.readUInt32LE() + tail.length;
    const metadata = parquetMetadata(bytes.read(bytes.size - footerLength, footerLength).buffer);
    const paths = listColumnPaths([parquetSchema(metadata)]);
    const paged: PagedFile = {
      format: "Parquet",
      rows: sum(metadata.row_groups.map((group) => Number(group.num_rows))),
      columns: paths.map(describeColumn),
      pages: (columns, reader, readContext) =>
        readColumnPages(
          reader,
          metadata,
          columns.map((column) => paths[column]),
          readContext,
        ),
    };
    return createPagedTable(file, await inferListShapes(paged, bytes, context));
  });
}
