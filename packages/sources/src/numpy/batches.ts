import { decodeRows, type ElementType, type Field } from "../arrays/fields.ts";
import { BATCH_BYTES } from "../arrays/table.ts";
import { createFixedListPage, toFloat64Array } from "../binary/lists.ts";
import type { Page } from "../binary/paged.ts";
import type { NpyHeader, ReadRange } from "./header.ts";

async function readColumnMajorField(
  { shape: [rowCount], content, dataOffset }: NpyHeader,
  read: ReadRange,
  field: Field,
  firstRow: number,
  count: number,
): Promise<Page> {
  const { size, decode } = content as ElementType;
  const readColumn = async (offset: number): Promise<Page> =>
    decode!(await read(dataOffset + offset * rowCount + firstRow * size, count * size), count, size);
  if (!field.isList) return await readColumn(field.offset);
  const length = field.size / size;
  const values = new Float64Array(count * length);
  for (let index = 0; index < length; index++) {
    const column = toFloat64Array(await readColumn(index * size));
    for (let row = 0; row < count; row++) values[row * length + index] = column[row];
  }
  return createFixedListPage(values, count, length);
}

/** For a row-major array, `read` is called for consecutive ranges. */
export async function* readNpyBatches(
  header: NpyHeader,
  read: ReadRange,
  fields: readonly Field[],
): AsyncGenerator<Page[], void> {
  const { shape, isColumnMajor, dataOffset, rowBytes } = header;
  const batchRows = Math.ceil(BATCH_BYTES / rowBytes);
  for (let firstRow = 0; firstRow < shape[0]; firstRow += batchRows) {
    const count = Math.min(batchRows, shape[0] - firstRow);
    yield isColumnMajor
      ? await Array.fromAsync(fields, (field) => readColumnMajorField(header, read, field, firstRow, count))
      : decodeRows(await read(dataOffset + firstRow * rowBytes, count * rowBytes), fields, count, rowBytes);
  }
}
