// Makes one table of the named arrays of an HDF5 group or an npz archive.
import { formatList, quote, type SourceFile, type Table } from "@mixfit/core";
import type { FileBytes } from "../bytes.ts";
import { createPagedTable, type Page, type Pages, splitBatchesByColumn } from "../binary/paged.ts";
import { checkColumnCount, createFileError } from "../errors.ts";
import { createField, type ElementType, type Field, listMatrixFields } from "./fields.ts";

export interface StoredArray {
  readonly name: string;
  /** The first axis runs over the events. */
  readonly shape: readonly number[];
  /** The type of each element or, for an array of records, their fields. */
  readonly content: ElementType | Field[];
  /** Yields a page of each of `fields` for consecutive ranges of rows. */
  readonly readBatches: (
    fields: readonly Field[],
    bytes: FileBytes,
  ) => Iterator<Page[], void> | AsyncIterator<Page[], void>;
}

export const BATCH_BYTES = 1 << 20;

const isText = ({ content }: StoredArray): boolean =>
  !Array.isArray(content) && content.type !== "number" && !content.isList;

/**
 * The arrays that have a row for each event. The others must plainly be metadata, such as column names or bin edges:
 * with `X_train` beside `X_test`, or `signal` beside `background`, a choice would drop events.
 */
function selectEventArrays(file: SourceFile, arrays: readonly StoredArray[], isListed: boolean): StoredArray[] {
  const rowCount = arrays.reduce((maximum, { shape }) => Math.max(maximum, shape[0]), 0);
  const selected = arrays.filter(({ shape }) => shape[0] === rowCount);
  const others = arrays.filter(({ shape }) => shape[0] !== rowCount);
  const numericCount = others.filter((array) => !isText(array) && array.shape[0] > 1).length;
  const areMetadata = numericCount < selected.length && others.every(({ shape }) => 2 * shape[0] < rowCount);
  if (others.length === 0 || (areMetadata && !isListed)) return selected;
  const groups = Map.groupBy(arrays, ({ shape }) => shape[0])
    .entries()
    .take(4);
  const lengths = groups.map(([length, group]) => `${length} in ${formatList(group.map(({ name }) => name))}`);
  const remedy = "List those of one table with the dataset key.";
  throw createFileError(file, `its arrays have different numbers of rows: ${[...lengths].join("; ")}. ${remedy}`);
}

function listFields({ name, shape: [, ...rowShape], content }: StoredArray, isOnlyArray: boolean): Field[] {
  if (!Array.isArray(content)) return [createField(name, 0, content, rowShape)];
  if (rowShape.some((length) => length !== 1)) return [{ name, type: "other", offset: 0, size: 0 }];
  return isOnlyArray ? content : content.map((field) => ({ ...field, name: `${name}.${field.name}` }));
}

/**
 * A matrix on its own, or an unnamed vector, has the columns `c1`, `c2`, as a text file without a header has.
 * `isListed` means that the user named each of the `stored` arrays.
 */
export function createArrayTable(
  file: SourceFile,
  format: string,
  stored: readonly StoredArray[],
  isListed: boolean = false,
): Table {
  const arrays = selectEventArrays(
    file,
    stored.filter(({ shape }) => shape.length > 0),
    isListed,
  );
  if (arrays.length === 0) throw createFileError(file, "it holds no array. Check that this is the right file.");
  const [{ name, shape, content }] = arrays;
  const headerless = arrays.length === 1 && !Array.isArray(content) && (shape.length === 2 || name === "");
  if (headerless) checkColumnCount(file, shape[1] ?? 1);
  const columns = arrays.flatMap((array) =>
    (headerless ? listMatrixFields(content, shape[1] ?? 1) : listFields(array, arrays.length === 1)).map((field) => ({
      array,
      field,
    })),
  );
  if (columns.length === 1 && !columns[0].field.decode)
    throw createFileError(
      file,
      `the type of ${quote(columns[0].field.name)} is not supported. Save numbers, or text of a fixed size.`,
    );
  const table = createPagedTable(file, {
    format,
    rows: shape[0],
    columns: columns.map(({ field }) => field),
    pages(selected, bytes): Pages[] {
      const streams = new Map<number, Pages>();
      for (const [array, indices] of Map.groupBy(selected, (index) => columns[index].array)) {
        const batches = array.readBatches(
          indices.map((index) => columns[index].field),
          bytes,
        );
        for (const [slot, pages] of splitBatchesByColumn(batches, indices.length).entries())
          streams.set(indices[slot], pages);
      }
      return selected.map((index) => streams.get(index)!);
    },
  });
  return { ...table, headerless };
}
