import { createRandom } from "@mixfit/core";
import {
  createNeighbourSearch,
  createLinearSearch,
  isKdTreeFaster,
  createKdTreeSearch,
} from "../src/metric/neighbours.ts";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";

function findNeighboursBySorting(points, query, rank, leftOut) {
  const distances = Array.from({ length: points.length / query.length }, (_, point) =>
    leftOut.includes(point)
      ? Infinity
      : query.reduce((total, value, axis) => total + (value - points[point * query.length + axis]) ** 2, 0),
  );
  const radius = distances.toSorted((a, b) => a - b)[rank - 1];
  return [...distances.keys()].filter((point) => distances[point] <= radius);
}

test("the tree and the scan find the neighbours of a full sort, with ties and points left out", async () => {
  const sizes = [fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 40 })] as const;
  const property = fc.property(fc.nat(), ...sizes, fc.constantFrom(2, 16, 2 ** 20), (seed, dimension, rank, steps) => {
    const random = createRandom(seed, "points");
    const points = Float64Array.from({ length: 300 * dimension }, () => Math.round(steps * random.normal()) / steps);
    const scan = createLinearSearch(points, 300, dimension);
    const fallback = vi.fn(scan);
    const tree = createKdTreeSearch(points, 300, dimension, fallback);
    for (let point = 0; point < 10; point++) {
      const query = points.subarray(point * dimension, (point + 1) * dimension);
      const leftOut = point % 2 ? [point, point + 1, 200] : [];
      const [treeResult, scanResult] = [tree(query, rank, leftOut), scan(query, rank, leftOut)];
      expect(treeResult.points).toHaveLength(scanResult.points.length);
      expect(Array.from(treeResult.points)).toEqual(findNeighboursBySorting(points, query, rank, leftOut));
      expect(Array.from(scanResult.points)).toEqual(Array.from(treeResult.points));
      for (let index = 0; index < rank; index++)
        expect(treeResult.distances[index]).toBeCloseTo(scanResult.distances[index], 4);
    }
    // Only ties may fall back on the scan.
    expect(fallback.mock.calls.length).toBeLessThanOrEqual(steps > 16 ? 1 : 10);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a large sample in few dimensions uses the tree", () => {
  const random = createRandom(1, "line");
  const points = Float64Array.from({ length: 30_000 }, () => Math.fround(random.normal()));
  expect([isKdTreeFaster(30_000, 1, 4), isKdTreeFaster(30_000, 1, 100), isKdTreeFaster(1e6, 10, 4)]).toEqual([
    true,
    false,
    false,
  ]);
  const query = points.subarray(0, 1);
  expect(createNeighbourSearch(points, 30_000, 1)(query, 3, [0]).points).toEqual(
    findNeighboursBySorting(points, query, 3, [0]),
  );
});
