import { expect, test } from "vitest";
import { openTable, writeTemporaryFile } from "./helpers.ts";

/** A stream of one schema message with no fields, as FlatBuffers in 16-bit words. */
function createStream(endianness) {
  const message = [16, 0, /* vtable */ 10, 12, 4, 6, 8, 0, /* table */ 12, 0, 4, 1, 12, 0];
  const schema = [/* vtable */ 6, 8, 4, 0, /* table */ 8, 0, endianness, 0, 0, 0];
  return Uint16Array.of(0xff_ff, 0xff_ff, 2 * (message.length + schema.length), 0, ...message, ...schema);
}

test("a big-endian schema is refused, and its little-endian copy opens", async () => {
  expect((await openTable(writeTemporaryFile(createStream(0), "a.arrows"))).columns).toEqual([]);
  await expect(openTable(writeTemporaryFile(createStream(1), "a.arrows"))).rejects.toThrow("big-endian");
});
