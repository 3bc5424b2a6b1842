import { createRandom } from "@mixfit/core";
import { createContext, Pool } from "@mixfit/core/host";
import * as fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { decodeNumberPage } from "../src/parquet/numbers.ts";
import { context, openTable, readTable, writeTemporaryFile } from "./helpers.ts";

const SCALES = { FLOAT: 1 / 4, DOUBLE: 1 / 3, INT32: 1001, INT64: 3e9 };

const writeParquetFile = (options) =>
  writeTemporaryFile(new Uint8Array(parquetWriteBuffer(options)), "numbers.parquet");

test("number columns read back as they were written, with any encoding, nulls and page size", async () => {
  const cases = fc.record({
    seed: fc.nat(),
    rowCount: fc.integer({ min: 1, max: 3000 }),
    distinctCount: fc.constantFrom(1, 2, 5, 300, 2000),
    missingProportion: fc.constantFrom(0, 0.01, 0.5, 0.99),
    type: fc.constantFrom("FLOAT", "DOUBLE", "INT32", "INT64"),
    encoding: fc.constantFrom("PLAIN", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT"),
    codec: fc.constantFrom("SNAPPY", "UNCOMPRESSED"),
    pageSize: fc.constantFrom(100, 1e6),
  });
  const property = fc.asyncProperty(
    cases,
    async ({ seed, rowCount, distinctCount, missingProportion, pageSize, ...column }) => {
      const { integer, uniform } = createRandom(seed);
      const data = Array.from({ length: rowCount }, () =>
        uniform() < missingProportion ? null : (integer(distinctCount) - 2) * SCALES[column.type],
      );
      const columnData = [
        {
          name: "x",
          data: column.type === "INT64" ? data.map((value) => (value === null ? null : BigInt(value))) : data,
          nullable: missingProportion > 0,
          ...column,
        },
      ];
      const { x } = await readTable(writeParquetFile({ columnData, pageSize, rowGroupSize: 1100 }));
      expect(x).toEqual(data.map((value) => value ?? Number.NaN));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([1, 7, 17, 25, 31, 32])("dictionary indices of %i bits are unpacked", (bitCount) => {
  const indices = [1, 0, 1, 1, 0, 0, 1, 1].map((bit, row) => (bitCount > 3 ? bit + row : bit));
  const packed = indices.reduce((total, index, row) => total | (BigInt(index) << BigInt(row * bitCount)), 0n);
  const bytes = Array.from({ length: bitCount }, (_, byte) => Number((packed >> BigInt(8 * byte)) & 255n));
  const body = Uint8Array.of(bitCount, 3, ...bytes);
  const column = { type: "DOUBLE", isOptional: false, decompress: (content) => content };
  const [dictionary, target] = [Float64Array.from({ length: 9 }, (_, index) => 10 * index), new Float64Array(8)];
  decodeNumberPage({ type: "DATA_PAGE" }, body, column, dictionary, target);
  expect([...target]).toEqual(indices.map((index) => 10 * index));
  expect(() => decodeNumberPage({ type: "DATA_PAGE" }, body.subarray(0, -1), column, dictionary, target)).toThrow(
    /fewer values/,
  );
});

test("a large file gives the same rows in the same order on threads", async () => {
  const rowCount = 750_000;
  const columnData = [1, 2, 3].map((factor) => ({
    name: `x${factor}`,
    data: new Float64Array(rowCount).map((_, row) => factor * row),
    encoding: "PLAIN",
    codec: "UNCOMPRESSED",
  }));
  const table = await openTable(
    writeParquetFile({ columnData, rowGroupSize: 310_000, pageSize: 300_000, statistics: false }),
  );
  await using pool = new Pool(2);
  const threaded = createContext({ seed: 1, pool });
  // The second read finds the worker threads ready.
  for (const readContext of [context, threaded, threaded]) {
    let [start, wrongCount] = [0, 0];
    for await (const { size, numbers } of table.read({ numbers: [0, 1, 2], texts: [] }, readContext)) {
      for (const [column, values] of numbers.entries())
        for (let row = 0; row < size; row++) wrongCount += Number(values[row] !== (column + 1) * (start + row));
      start += size;
    }
    expect([start, wrongCount]).toEqual([rowCount, 0]);
  }
});
