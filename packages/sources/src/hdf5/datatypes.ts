import type { Metadata } from "h5wasm/node";
import { createField, createScalarType, type ElementType, type Field } from "../arrays/fields.ts";
import { flattenLists, type ListPage } from "../binary/lists.ts";
import { isScalar } from "../binary/scalars.ts";

/** The values of `H5T_class_t`. PyTables stores a boolean as a bit field. */
const [INTEGER, FLOAT, STRING, BITFIELD] = [0, 1, 3, 4];

/** Variable-length values are pointers into the memory of the library, whose heap is the buffer of their `block`. */
const getHeap = (block: Buffer): Buffer => Buffer.from(block.buffer);

function decodeCString(bytes: Buffer): string {
  const end = bytes.indexOf(0);
  return bytes.toString("utf8", 0, end < 0 ? bytes.length : end);
}

function createStringType({ size, vlen }: Metadata): ElementType {
  return {
    type: "text",
    size,
    decode(block, count, stride): string[] {
      const heap = getHeap(block);
      return Array.from({ length: count }, (_, row) => {
        if (!vlen) return decodeCString(block.subarray(row * stride, row * stride + size));
        const pointer = block.readUInt32LE(row * stride);
        return pointer === 0 ? "" : decodeCString(heap.subarray(pointer));
      });
    },
  };
}

/** Each value is an `hvl_t`: a 32-bit length and a pointer. */
function createJaggedType(size: number, element: ElementType): ElementType {
  if (element.type !== "number") return { type: "other", size };
  return {
    type: "other",
    isList: true,
    size,
    decode(block, count, stride): ListPage {
      const heap = getHeap(block);
      const lists = Array.from({ length: count }, (_, row) =>
        element.decode!(
          heap.subarray(block.readUInt32LE(row * stride + 4)),
          block.readUInt32LE(row * stride),
          element.size,
        ),
      );
      return flattenLists(lists);
    },
  };
}

/** h5py stores a boolean as an enumeration of FALSE and TRUE. Any other enumeration gives its names. */
function createEnumType(members: Readonly<Record<string, number>>, base: ElementType): ElementType {
  if (Object.keys(members).toSorted().join() === "FALSE,TRUE") return base;
  const names = new Map(Object.entries(members).map(([name, value]) => [value, name]));
  return {
    type: "text",
    size: base.size,
    decode: (block, count, stride) =>
      Array.from(base.decode!(block, count, stride), (value) => names.get(Number(value)) ?? value),
  };
}

function createElementType(datatype: Metadata, isSwapped: boolean): ElementType {
  const { type, size, signed, littleEndian, enum_type, vlen_type } = datatype;
  if (type === STRING) return createStringType(datatype);
  if (vlen_type) return createJaggedType(size, createElementType(vlen_type, isSwapped));
  const scalar = `${type === FLOAT ? "f" : signed ? "i" : "u"}${size}`;
  if (!isScalar(scalar) || !(enum_type || [INTEGER, FLOAT, BITFIELD].includes(type))) return { type: "other", size };
  const element = createScalarType(scalar, isSwapped || littleEndian);
  return enum_type ? createEnumType(enum_type.members, element) : element;
}

function listLeafTypes(datatype: Metadata): Metadata[] {
  const base = datatype.array_type ?? datatype.vlen_type;
  return (base ? [base] : datatype.compound_type?.members)?.flatMap(listLeafTypes) ?? [datatype];
}

/** The type of each element of a dataset or, for a compound type, its fields. Nested members are `parent.member`. */
export function describeDatatype(datatype: Metadata): ElementType | Field[] {
  // h5wasm converts a type that is all big-endian, and leaves one of mixed byte order as it is.
  const isSwapped = !listLeafTypes(datatype).some(({ littleEndian }) => littleEndian);
  function listFields(member: Metadata, path: readonly string[], offset: number): Field[] {
    const { compound_type, array_type } = member;
    if (compound_type)
      return compound_type.members.flatMap((child) => listFields(child, [...path, child.name], offset + child.offset));
    return [
      createField(path.join("."), offset, createElementType(array_type ?? member, isSwapped), array_type?.shape ?? []),
    ];
  }
  const fields = listFields(datatype, [], 0);
  return datatype.compound_type ? fields : fields[0];
}

/** Whether reading allocates memory that must be reclaimed. */
export const hasVariableLength = ({ vlen, vlen_type, array_type, compound_type }: Metadata): boolean =>
  vlen ||
  vlen_type !== undefined ||
  (compound_type?.members ?? (array_type ? [array_type] : [])).some(hasVariableLength);
