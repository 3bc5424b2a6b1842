import { expect, test } from "vitest";
import { groupRowsByCode, sortRowsByCode } from "../src/data/arrays.ts";

test("rows are sorted by code, and keep their order within one", () => {
  const codes = Uint8Array.of(3, 1, 3, 0, 1);
  expect(sortRowsByCode(codes, 4)).toEqual({ rows: Uint32Array.of(3, 1, 4, 0, 2), ends: Uint32Array.of(1, 3, 3, 5) });
  expect(groupRowsByCode(codes, 4).map((rows) => [...rows])).toEqual([[3], [1, 4], [], [0, 2]]);
});
