import { expect, test } from "vitest";
import { getFixturePath, readTable } from "./helpers.ts";

const createExpected = (digitCount) => [
  `1969-12-31T23:59:59.${"9".repeat(digitCount)}Z`,
  "1970-01-01T00:00:00.000Z",
  `1970-01-01T00:00:00.${"1".padStart(digitCount, "0")}Z`,
  "",
  `2023-11-14T22:13:20.${"1".padStart(digitCount, "0")}Z`,
];

test.each(["timestamps.parquet", "int96.parquet", "timestamps.feather"])("%s keeps every digit", async (name) => {
  expect(await readTable(getFixturePath(name))).toEqual({
    s: [
      "1969-12-31T23:59:59.000Z",
      "1970-01-01T00:00:00.000Z",
      "1970-01-01T00:00:01.000Z",
      "",
      "2023-11-14T22:13:21.000Z",
    ],
    ms: createExpected(3),
    us: createExpected(6),
    ns: createExpected(9),
  });
});
