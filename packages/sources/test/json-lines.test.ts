import { gzipSync, zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { openTable, readColumns, readTable, writeTemporaryFile } from "./helpers.ts";

const RECORDS = `{"x": 1.5, "kind": "NaN p", "hit": {"e": 2}, "pos": [1, 2], "id": 1152921504606846977}

{"kind": "Fe", "x": NaN, "hit": null, "pos": [3, null], "id": 1152921504606846978}
{"x": -Infinity, "kind": null, "late": true, "id": 3}
`;
const EXPECTED = {
  x: [1.5, NaN, -Infinity],
  kind: ["NaN p", "Fe", ""],
  "hit.e": [2, NaN, NaN],
  "pos[0]": [1, 3, NaN],
  "pos[1]": [2, NaN, NaN],
  late: [NaN, NaN, 1],
};

test.each([
  ["plain", RECORDS],
  ["with CRLF and a byte-order mark", `\ufeff${RECORDS.replaceAll("\n", "\r\n")}`],
  ["without a last line end", RECORDS.trim()],
  ["with gzip", gzipSync(RECORDS)],
  [
    "in two Zstandard frames",
    Buffer.concat([RECORDS.slice(0, 50), RECORDS.slice(50)].map((part) => zstdCompressSync(part))),
  ],
])("JSON Lines %s", async (_, content) => {
  expect(await readTable(writeTemporaryFile(content, "a.jsonl"))).toMatchObject(EXPECTED);
});

test("long ids keep every digit", async () => {
  expect(await readColumns(await openTable(writeTemporaryFile(RECORDS, "a.jsonl")), { texts: ["id"] })).toEqual([
    ["1152921504606846977", "1152921504606846978", "3"],
  ]);
});

test.each([
  [RECORDS.slice(0, -5), /line 4: this is not a JSON Lines record/],
  [`${RECORDS}[1]`, /line 5: .*not an object/],
  [`${RECORDS}{"x": "oops"}`, /line 5, column "x": "oops" is not a number/],
  [`${RECORDS}{"pos": 1}`, /line 5, column "pos": expected an array/],
  ['{"x": {"0": 1, "1": 2}}', /one JSON document/],
  ["\n", /no rows/],
  [zstdCompressSync(RECORDS).subarray(0, -4), /not a complete, valid Zstandard file/],
])("invalid JSON Lines %# is refused", async (content, message) => {
  await expect(readTable(writeTemporaryFile(content, "a.jsonl"))).rejects.toThrow(message);
});

test("delimited text may be compressed with Zstandard", async () => {
  expect(await readTable(writeTemporaryFile(zstdCompressSync("x,y\n1.5,2\n3.5,4\n"), "a.csv.zst"))).toEqual({
    x: [1.5, 3.5],
    y: [2, 4],
  });
});
