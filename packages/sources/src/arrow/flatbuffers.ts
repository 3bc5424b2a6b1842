/** The offset of a field of a FlatBuffers table, or 0 if the field is absent. */
export function findFieldOffset(buffer: Buffer, table: number, field: number): number {
  const vtable = table - buffer.readInt32LE(table);
  const offset = 4 + 2 * field < buffer.readUInt16LE(vtable) ? buffer.readUInt16LE(vtable + 4 + 2 * field) : 0;
  return offset && table + offset;
}

/** The target of the relative offset that is stored at `position`. */
export const followOffset = (buffer: Buffer, position: number): number => position + buffer.readUInt32LE(position);

export const readUint64 = (buffer: Buffer, position: number): number =>
  position && Number(buffer.readBigUInt64LE(position));

/** The offset of each item of a vector of fixed-size items. The vector's length precedes the first. */
export function listVectorOffsets(buffer: Buffer, table: number, field: number, itemBytes: number): number[] {
  const position = findFieldOffset(buffer, table, field);
  if (position === 0) return [];
  const list = followOffset(buffer, position);
  const length = buffer.readUInt32LE(list);
  if (length * itemBytes > buffer.length) throw new Error("a vector is shorter than its declared length");
  return Array.from({ length }, (_, index) => list + 4 + index * itemBytes);
}
