import * as fc from "fast-check";
import { expect, test } from "vitest";
import { SortedIndex } from "../src/baselines/sorted-index.ts";

test("the index counts as a scan does, with ties and values outside [0, 1]", async () => {
  const value = fc.oneof(
    fc.constantFrom(-0.1, 0, 0.25, 1, 1.1),
    fc.double({ min: 0, max: 1, noNaN: true }),
    fc.nat(50).map((count) => count / 50),
  );
  const property = fc.asyncProperty(fc.array(value, { maxLength: 60, size: "max" }), value, async (values, query) => {
    const index = SortedIndex.getOrCreate(Float64Array.from(values).toSorted());
    expect(index.countAtMost(query)).toBe(values.filter((other) => other <= query).length);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
