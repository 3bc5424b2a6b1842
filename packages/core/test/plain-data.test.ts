import { expect, test } from "vitest";
import { findNonPlainValue } from "../src/data/plain-data.ts";

class Point {
  x = 1;
}

test("plain data may hold typed arrays, maps, sets, objects with no prototype, and cycles", () => {
  const value = {
    values: Float32Array.of(1, NaN),
    collections: [new Map([[{}, new Set([1n])]]), Object.groupBy([1], String), new Date(0)],
    absent: [undefined, null],
  };
  expect(findNonPlainValue(Object.assign(value, { self: value }), "state")).toBeUndefined();
});

test.each([
  [() => 1, "state"],
  [{ layers: [{}, { activate: () => 1 }] }, "state.layers.1.activate"],
  [{ point: new Point() }, "state.point"],
  [new Set([Symbol("tag")]), "state.0"],
  [new Map([[new Point(), 1]]), "state.0.0"],
  [[new Proxy({}, {})], "state.0"],
])("anything else is found by its path: %o", (value, path) => {
  expect(findNonPlainValue(value, "state")).toBe(path);
});
