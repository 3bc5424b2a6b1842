// The columns within the rows of a NumPy array or an HDF5 dataset.
import { createDataView } from "../bytes.ts";
import { countElements, createFixedListPage } from "../binary/lists.ts";
import type { Page, StoredColumn } from "../binary/paged.ts";
import { decodeScalars, gatherBytes, type Scalar } from "../binary/scalars.ts";

/** Decodes `count` values that start `stride` bytes apart. */
export type Decoder = (block: Buffer, count: number, stride: number) => Page;

export interface ElementType extends Pick<StoredColumn, "type" | "isList" | "shape"> {
  /** In bytes. */
  readonly size: number;
  /** Absent for an unsupported type. */
  readonly decode?: Decoder;
}

export interface Field extends StoredColumn, ElementType {
  /** In bytes, from the start of a row. */
  readonly offset: number;
}

export const createScalarType = (scalar: Scalar, isLittleEndian: boolean): ElementType => ({
  type: "number",
  size: Number(scalar[1]),
  decode: (block, count, stride) => decodeScalars(createDataView(block), scalar, isLittleEndian, count, stride),
});

/** A field of `shape` elements in each row. With one element it is a plain column, as labels of shape (n, 1) are. */
export function createField(name: string, offset: number, element: ElementType, shape: readonly number[] = []): Field {
  const length = countElements(shape);
  if (length === 1) return { ...element, name, offset };
  const size = length * element.size;
  if (element.type !== "number") return { name, offset, size, type: "other" };
  const decode: Decoder = (block, count, stride) => {
    const values = element.decode!(gatherBytes(block, 0, size, count, stride), count * length, element.size);
    return createFixedListPage(values, count, length);
  };
  return { name, offset, size, type: "other", isList: true, shape, decode };
}

export const listMatrixFields = (element: ElementType, columnCount: number): Field[] =>
  Array.from({ length: columnCount }, (_, index) => createField(`c${index + 1}`, index * element.size, element));

export const decodeRows = (block: Buffer, fields: readonly Field[], count: number, rowBytes: number): Page[] =>
  fields.map(({ decode, offset }) => decode!(block.subarray(offset), count, rowBytes));
