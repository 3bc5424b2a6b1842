import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assembleLists } from "../src/parquet/lists.ts";
import { context, getFixturePath, openTable, readColumns, readTable, writeTemporaryFile } from "./helpers.ts";

const createColumn = (getValue) => Array.from({ length: 60 }, (_, row) => getValue(row));
const POSITIONS = { "pos[0]": createColumn(Number), "pos[1]": createColumn((row) => row / 2) };
const GRID = { "grid[0][1]": createColumn((row) => row + 100), "grid[1][0]": createColumn((row) => row + 200) };
const JETS = createColumn((row) => Array.from({ length: row % 4 }, (_, index) => 10 * row + index));
const HDF5 = getFixturePath("events.h5");

function splitLists({ lengths, values }) {
  let offset = 0;
  return Array.from(lengths, (length) =>
    Number.isNaN(length) ? null : [...values.subarray(offset, (offset += length))],
  );
}

async function readLists(table, name) {
  const selection = { numbers: [], texts: [], lists: [table.columns.findIndex((column) => column.name === name)] };
  return (await Array.fromAsync(table.read(selection, context), ({ lists }) => splitLists(lists[0]))).flat();
}

describe.each([
  ["lists.parquet", {}, {}],
  ["lists.feather", {}, {}],
  ["lists.root", { tree: "tree" }, GRID],
  ["lists.root", { tree: "tuple" }, GRID],
  ["events.h5", { dataset: "columns" }, GRID],
])("%s with %j", (name, options, otherColumns) => {
  test("has a column for each element of a fixed-size array, and none for a jagged one", async () => {
    const columns = await readTable(getFixturePath(name), options);
    expect(columns).toMatchObject({ ...POSITIONS, ...otherColumns });
    expect(columns).not.toHaveProperty(["jets[0]"]);
  });

  test("gives the jagged lists that were written", async () => {
    expect(await readLists(await openTable(getFixturePath(name), options), "jets")).toEqual(JETS);
  });
});

test.each(["lists.parquet", "lists.feather"])("%s keeps null lists and null elements apart", async (name) => {
  const table = await openTable(getFixturePath(name));
  expect(await readLists(table, "gappy")).toEqual(createColumn((row) => [null, [1, NaN], [2, 3]][row % 3]));
  expect(await readColumns(table, { numbers: ["gappy[1]"] })).toEqual([createColumn((row) => [NaN, NaN, 3][row % 3])]);
});

test("Parquet lists are the same wherever the pages split them", async () => {
  const schemaPath = ["REQUIRED", "OPTIONAL", "REPEATED", "OPTIONAL"].map((repetition_type) => ({
    element: { repetition_type },
  }));
  const list = fc.option(fc.array(fc.oneof(fc.integer(), fc.constant(NaN)), { maxLength: 8 }));
  const property = fc.property(fc.array(list), fc.integer({ min: 1, max: 9 }), (lists, pageSize) => {
    const entries = lists.flatMap((values) =>
      values?.length
        ? values.map((value, index) => [value, Number.isNaN(value) ? 2 : 3, Number(index > 0)])
        : [[NaN, values ? 1 : 0, 0]],
    );
    const pages = Object.values(Object.groupBy(entries, (_, index) => Math.floor(index / pageSize))).map((page) => ({
      count: page.length,
      data: page.map(([value]) => value).filter((value) => !Number.isNaN(value)),
      definitionLevels: page.map(([, level]) => level),
      repetitionLevels: page.map((entry) => entry[2]),
    }));
    expect([...assembleLists(pages, schemaPath)].flatMap(splitLists)).toEqual(lists);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test.each(["columns", "/other/table"])("the HDF5 object %s gives the events that were written", async (dataset) => {
  expect(await readTable(HDF5, { dataset })).toMatchObject({
    ...POSITIONS,
    x: createColumn((row) => row * 0.25 - 3),
    single: createColumn((row) => row * 0.5),
    count: createColumn((row) => row - 30),
    flag: createColumn((row) => Number(row % 3 === 0)),
    kind: createColumn((row) => (row % 2 === 0 ? "proton" : "Fe é")),
  });
  const [ids] = await readColumns(await openTable(HDF5, { dataset }), { texts: ["id"] });
  expect(ids).toEqual(createColumn((row) => String(2n ** 60n + BigInt(row))));
});

test("an HDF5 matrix has numbered columns", async () => {
  expect(await readTable(HDF5, { dataset: "other/matrix" })).toEqual({ c1: [0, 2, 4], c2: [1, 3, 5] });
});

test.each([
  [{}, /groups "columns", "lzf", "other"/],
  [{ dataset: "column" }, /Did you mean "columns"/],
  [{ dataset: "other" }, /different numbers of rows/],
  [{ dataset: ["columns/x", "columns/edges"] }, /different numbers of rows/],
  [{ dataset: "lzf" }, /plugin filter "lzf"/],
])("HDF5 with %j is refused", async (options, message) => {
  await expect(readTable(HDF5, options)).rejects.toThrow(message);
});

test("a truncated HDF5 file is an input error, after which others can still be read", async () => {
  const truncated = writeTemporaryFile(readFileSync(HDF5).subarray(0, -100), "truncated.h5");
  await expect(openTable(truncated)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringContaining("truncated file"),
  });
  expect(await readTable(HDF5, { dataset: "columns" })).toMatchObject(POSITIONS);
});

test("an npz archive's arrays are columns, whatever their order in memory", async () => {
  expect(await readTable(getFixturePath("events.npz"))).toMatchObject({ ...POSITIONS, ...GRID });
});

test("an npz archive of two tables needs the dataset key", async () => {
  const file = getFixturePath("split.npz");
  await expect(openTable(file)).rejects.toThrow('50 in "X_train", "y_train"; 10 in "X_test", "y_test"');
  expect(Object.keys(await readTable(file, { dataset: ["X_train", "y_train"] }))).toEqual([
    "X_train[0]",
    "X_train[1]",
    "y_train",
  ]);
});
