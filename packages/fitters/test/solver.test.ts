import { normalised, sum } from "@mixfit/core";
import { createBinnedCost, deviance, findFeasibleStart, minimiseOnSimplex, pearson } from "@mixfit/inference";
import { addScaled, combineRows, dot, solveSimplexLeastSquares } from "@mixfit/numeric";
import { expect, test } from "vitest";
import * as fc from "fast-check";

const problem = fc.tuple(fc.integer({ min: 2, max: 8 }), fc.integer({ min: 1, max: 10 })).chain(([classes, bins]) => {
  const row = fc.array(fc.oneof(fc.constant(0), fc.nat(5), fc.nat(100_000)), { minLength: bins, maxLength: bins });
  const filled = row.filter((counts) => sum(counts) > 0);
  const everywhere = row.map((counts) => counts.map((count) => count + 1));
  return fc.record({
    data: filled,
    first: everywhere,
    others: fc.array(filled, { minLength: classes - 1, maxLength: classes - 1 }),
  });
});

test("least squares meets the conditions for a minimum on the simplex", async () => {
  const property = fc.property(problem, ({ data, first, others }) => {
    const [shapes, target] = [[first, ...others].map(normalised), normalised(data)];
    const { fractions } = solveSimplexLeastSquares(shapes, target);
    const residual = addScaled(combineRows(shapes, fractions), target, -1);
    const slopes = shapes.map((shape) => dot(shape, residual));
    expect(Math.min(...fractions)).toBeGreaterThanOrEqual(0);
    expect(dot(slopes, fractions) - Math.min(...slopes)).toBeLessThan(1e-9);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.for([deviance, pearson])("no move between two classes improves on Newton's minimum (%#)", async (bin) => {
  const property = fc.property(problem, ({ data, first, others }) => {
    const shapes = [first, ...others].map(normalised);
    const cost = createBinnedCost(bin, data, shapes, sum(data));
    const { point: fractions, value } = minimiseOnSimplex(cost, findFeasibleStart(shapes));
    const moved = fractions.flatMap((own, from) =>
      fractions.flatMap((_, to) =>
        [1e-5, 1e-2, 1].map(
          (share) =>
            cost(
              fractions.map((fraction, k) => fraction + share * own * (Number(k === to) - Number(k === from))),
              0,
            ).value,
        ),
      ),
    );
    expect(Math.min(...moved)).toBeGreaterThan(value - 1e-4 - 1e-10 * value);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a held fraction stays, and the others share the rest", () => {
  const shapes = [
    [0.6, 0.3, 0.1],
    [0.2, 0.3, 0.5],
    [0.1, 0.8, 0.1],
  ];
  const cost = createBinnedCost(deviance, combineRows(shapes, [500, 300, 200]), shapes, 1000);
  expect(minimiseOnSimplex(cost, [0.5, 0.05, 0.45], [0.5]).point).toEqual([
    0.5,
    expect.closeTo(0.3, 8),
    expect.closeTo(0.2, 8),
  ]);
});
