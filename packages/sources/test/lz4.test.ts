import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { decompressLz4Block, decompressLz4Frames, decompressParquetLz4 } from "../src/binary/lz4.ts";
import { getFixturePath, readTable } from "./helpers.ts";

const CONTENT = Buffer.from([...Array.from({ length: 2 ** 17 }, (_, index) => index % 251), ...Array(23).keys()]);
const FILE = readFileSync(getFixturePath("frames.lz4"));
// Written by the reference library, with every combination of linked blocks, both checksums and the content size.
const FRAMES = [];
for (let offset = 0; offset < FILE.length;) {
  const length = FILE.readUInt32LE(offset + 8);
  FRAMES.push(FILE.subarray(offset + 12, (offset += 12 + length)));
}

test("frames with every combination of flags", () => {
  expect(new Set(FRAMES.map((frame) => frame[4])).size).toBe(16);
  for (const frame of FRAMES) expect(CONTENT.equals(decompressLz4Frames(frame, CONTENT.length))).toBe(true);
});

test("concatenated and skippable frames", () => {
  const expected = Buffer.concat(FRAMES.map(() => CONTENT));
  expect(expected.equals(decompressLz4Frames(FILE, expected.length))).toBe(true);
});

test.each([
  ["block", 16],
  ["content", 4],
])("a frame with a %s checksum is refused if a literal changes", (_, flag) => {
  const frame = FRAMES.find((candidate) => (candidate[4] & 20) === flag);
  expect(() => decompressLz4Frames(frame.with(100, frame[100] ^ 1), CONTENT.length)).toThrow("checksum");
});

test("a truncated frame, or one of another length, is refused", () => {
  const [frame] = FRAMES;
  for (let length = 0; length < frame.length; length += 37)
    expect(() => decompressLz4Frames(frame.subarray(0, length), CONTENT.length)).toThrow("LZ4");
  for (const difference of [-1, 1])
    expect(() => decompressLz4Frames(frame, CONTENT.length + difference)).toThrow(Error);
});

test("Parquet's LZ4 may be a block, Hadoop's blocks or a frame", () => {
  const block = [0x22, 1, 2, 2, 0, 0x10, 9];
  const expected = [1, 2, 1, 2, 1, 2, 1, 2, 9];
  const hadoop = [0, 0, 0, 9, 0, 0, 0, block.length, ...block];
  expect([...decompressParquetLz4(Uint8Array.from(block), 9)]).toEqual(expected);
  expect([...decompressParquetLz4(Uint8Array.from([...hadoop, ...hadoop]), 18)]).toEqual([...expected, ...expected]);
  expect(CONTENT.equals(decompressParquetLz4(FRAMES[0], CONTENT.length))).toBe(true);
  expect(() => decompressLz4Block(Uint8Array.from(block).with(3, 3), 9)).toThrow("out of range");
});

test("Arrow with LZ4 block checksums, as polars writes it, equals its Zstandard copy", async () => {
  const columns = await readTable(getFixturePath("polars-lz4.arrow"));
  expect(columns.x).toHaveLength(2000);
  expect(columns).toEqual(await readTable(getFixturePath("polars-zstd.arrow")));
});

test("ROOT's LZ4 baskets", async () => {
  expect(await readTable(getFixturePath("lz4.root"))).toEqual({
    x: Array.from({ length: 3000 }, (_, row) => (row % 7) * 0.5),
  });
});
