import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { isInputError } from "@mixfit/core";
import { createContext } from "@mixfit/core/host";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readColumns, getFixturePath, readTable, openTable, writeTemporaryFile } from "./helpers.ts";

const createColumn = (value) => Array.from({ length: 60 }, (_, row) => value(row));
const EVENTS = {
  x: createColumn((row) => row * 0.25 - 3),
  single: createColumn((row) => row * 0.5),
  count: createColumn((row) => row - 30),
  flag: createColumn((row) => Number(row % 3 === 0)),
  kind: createColumn((row) => (row % 2 === 0 ? "proton" : "Fe é")),
};
const ARROW_WRITTEN = [
  ...["snappy", "zstd", "gzip", "brotli", "lz4"].map((codec) => `${codec}.parquet`),
  ...["lz4", "zstd", "uncompressed"].map((codec) => `${codec}.feather`),
  "stream.arrows",
];
const JAGGED = [...ARROW_WRITTEN, "tree.root", "tuple.root"];

describe.each([...JAGGED, "records.npy", "events.npz"])("%s", (name) => {
  test("gives the events that were written", async () => {
    expect(await readTable(getFixturePath(name))).toMatchObject(EVENTS);
  });

  test("keeps 64-bit ids exact as text, with a column in both lists", async () => {
    const [, ids] = await readColumns(await openTable(getFixturePath(name)), { numbers: ["id"], texts: ["id"] });
    expect(ids).toEqual(createColumn((row) => String(2n ** 60n + BigInt(row))));
  });
});

test.each(ARROW_WRITTEN)("%s reads one column among others", async (name) => {
  expect(await readColumns(await openTable(getFixturePath(name)), { numbers: [""] })).toEqual([createColumn(Number)]);
});

test.each(JAGGED)("%s refuses a jagged column by name", async (name) => {
  await expect(readColumns(await openTable(getFixturePath(name)), { numbers: ["jets"] })).rejects.toThrow(
    /"jets" .* jagged/,
  );
});

test.each(ARROW_WRITTEN)("%s keeps rows with nulls, and leaves pandas' index unnamed", async (name) => {
  expect(await readTable(getFixturePath(name))).toMatchObject({
    gappy: createColumn((row) => (row % 4 ? row : NaN)),
    "": createColumn(Number),
  });
});

test("Parquet's structs and whole decimals", async () => {
  expect(
    await readColumns(await openTable(getFixturePath("nested.parquet")), { numbers: ["hit.e"], texts: ["id"] }),
  ).toEqual([
    [1.5, NaN, NaN],
    ["1152921504606846976", "1152921504606846977", "1152921504606846978"],
  ]);
});

test("text that is asked for as numbers is refused with its place", async () => {
  const reading = readColumns(await openTable(getFixturePath("snappy.parquet")), { numbers: ["kind"] });
  await expect(reading).rejects.toThrow('snappy.parquet, row 1, column "kind": "proton" is not a number');
});

test("a cancellation is not blamed on the file", async () => {
  const cancelled = createContext({ seed: 1, signal: AbortSignal.abort() });
  await expect(readTable(getFixturePath("snappy.parquet"), {}, cancelled)).rejects.toMatchObject({
    name: "AbortError",
  });
});

test("NumPy matrices in either order", async () => {
  for (const name of ["rows.npy", "fortran.npy"])
    expect(await readTable(getFixturePath(name))).toEqual({ c1: [0, 2, 4], c2: [1, 3, 5] });
  expect((await openTable(getFixturePath("rows.npy"))).headerless).toBe(true);
  await expect(openTable(getFixturePath("cube.npy"))).rejects.toThrow("shape (2, 2, 2)");
});

test("ROOT's LZMA baskets", async () => {
  const expected = Array.from({ length: 30_000 }, (_, row) => (row % 7) * 0.5);
  expect(await readTable(getFixturePath("lzma.root"))).toEqual({ x: expected });
});

test("ROOT histograms give a row for each bin", async () => {
  const file = getFixturePath("histograms.root");
  expect(await readTable(file, { histograms: ["data", "iron"] })).toEqual({
    data: [5, 7, 9],
    data_sumw2: [5, 7, 9],
    iron: [1, 2, 3],
    iron_sumw2: [0.5, 1.5, 2.5],
  });
  expect((await readTable(file, { histograms: ["iron"], flow: true })).iron).toEqual([8, 1, 2, 3, 4]);
  expect((await readTable(file, { histograms: ["maps/plane"] }))["maps/plane"]).toEqual([1, 2, 3, 4, 5, 6]);
  await expect(openTable(file)).rejects.toThrow(/"data" and "maps\/plane" have different bins/);
  await expect(openTable(getFixturePath("tree.root"), { tree: "run/event" })).rejects.toThrow(
    'Did you mean "run/events"?',
  );
});

test("a workbook's table is found, or asked for", async () => {
  expect(await readTable(getFixturePath("events.xlsx"))).toEqual({
    x: [1.5, 2.5, NaN, NaN],
    kind: ["p", "Fe", "p", "p"],
  });
  await expect(openTable(getFixturePath("sheets.xlsx"))).rejects.toThrow(/"Events", "Bad" all hold numbers/);
  await expect(readTable(getFixturePath("sheets.xlsx"), { sheet: "Bad" })).rejects.toThrow('row 5, column "x": "oops"');
});

describe.each([
  "snappy.parquet",
  "lz4.feather",
  "tree.root",
  "tuple.root",
  "lzma.root",
  "records.npy",
  "events.npz",
  "events.xlsx",
])("%s", (name) => {
  const content = readFileSync(getFixturePath(name));
  const offsets = fc.noBias(fc.nat(content.length - 1));

  test("is refused when cut short or gzipped", async () => {
    await expect(readTable(writeTemporaryFile(gzipSync(content), `${name}.gz`))).rejects.toThrow("Decompress it");
    const assertRejected = async (length) => {
      await expect(readTable(writeTemporaryFile(content.subarray(0, length), name))).rejects.toMatchObject({
        name: "InputError",
      });
    };
    await fc.assert(fc.asyncProperty(offsets, assertRejected), { seed: 1, numRuns: 20 });
  });

  test("gives nothing worse than an input error when damaged", async () => {
    const assertNoCrash = async (offset) => {
      const damaged = Uint8Array.from(content).with(offset, content[offset] ^ 0x55);
      expect(await readTable(writeTemporaryFile(damaged, name)).then(() => true, isInputError)).toBe(true);
    };
    await fc.assert(fc.asyncProperty(offsets, assertNoCrash), { seed: 1, numRuns: 40 });
  });
});

test("a workbook's empty rows are not dropped on a guess", async () => {
  await expect(readTable(getFixturePath("gaps.xlsx"))).rejects.toThrow("4 empty rows");
  expect((await readTable(getFixturePath("gaps.xlsx"), { emptyRows: "skip" })).y).toEqual([2, 2, 2, 2, 2]);
  expect((await readTable(getFixturePath("gaps.xlsx"), { emptyRows: "keep" })).y).toEqual([
    2,
    NaN,
    2,
    NaN,
    2,
    NaN,
    2,
    NaN,
    2,
  ]);
});
