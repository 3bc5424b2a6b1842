import { Type, UnionMode, type DataType } from "@uwdata/flechette";
import type { FileBytes } from "../bytes.ts";
import { findFieldOffset, followOffset, listVectorOffsets, readUint64 } from "./flatbuffers.ts";
import type { Message } from "./messages.ts";

/** How many buffers each type has, apart from its children's, where that is not two. */
const BUFFER_COUNTS: Readonly<Record<number, number>> = {
  [Type.Null]: 0,
  [Type.RunEndEncoded]: 0,
  [Type.Struct]: 1,
  [Type.FixedSizeList]: 1,
  [Type.Utf8]: 3,
  [Type.LargeUtf8]: 3,
  [Type.Binary]: 3,
  [Type.LargeBinary]: 3,
  [Type.ListView]: 3,
  [Type.LargeListView]: 3,
};

/** Each view type consumes its number of additional buffers from `variadicCounts`. */
function countBuffers(type: DataType, variadicCounts: number[]): number {
  let count = type.typeId === Type.Union && type.mode === UnionMode.Sparse ? 1 : (BUFFER_COUNTS[type.typeId] ?? 2);
  if (type.typeId === Type.Utf8View || type.typeId === Type.BinaryView) count += variadicCounts.shift() ?? 0;
  for (const child of "children" in type ? type.children : []) count += countBuffers(child.type, variadicCounts);
  return count;
}

/** A record batch with the buffers of other columns emptied, so that they are neither read nor decompressed. */
export function readBatch(
  bytes: FileBytes,
  message: Message,
  types: readonly DataType[],
  columns: ReadonlySet<number>,
): Buffer {
  const head = bytes.read(message.start, message.bodyStart - message.start);
  const root = followOffset(head, message.prefix);
  const batch = followOffset(head, findFieldOffset(head, root, 2));
  const regions = listVectorOffsets(head, batch, 2, 16);
  const variadicCounts = listVectorOffsets(head, batch, 4, 8).map((offset) => readUint64(head, offset));
  const parts = [head];
  let position = 0;
  for (const [column, type] of types.entries()) {
    for (const region of regions.splice(0, countBuffers(type, variadicCounts))) {
      const length = columns.has(column) ? readUint64(head, region + 8) : 0;
      const padding = Buffer.alloc(-length & 7);
      if (length > 0) parts.push(bytes.read(message.bodyStart + readUint64(head, region), length), padding);
      head.writeBigUInt64LE(BigInt(position), region);
      head.writeBigUInt64LE(BigInt(length), region + 8);
      position += length + padding.length;
    }
  }
  const bodyLength = findFieldOffset(head, root, 3);
  if (bodyLength) head.writeBigUInt64LE(BigInt(position), bodyLength);
  return Buffer.concat(parts);
}
