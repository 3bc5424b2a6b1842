import * as fc from "fast-check";
import { expect, test } from "vitest";
import { minimiseLbfgs } from "../src/lbfgs.ts";

test("L-BFGS finds the centre of a quadratic whose curvatures span three decades", async () => {
  const coordinates = fc.array(fc.double({ min: -10, max: 10, noNaN: true }), { minLength: 1, maxLength: 12 });
  const property = fc.asyncProperty(coordinates, async (centre) => {
    const evaluatePoint = (point) => {
      const gradient = centre.map((value, i) => 10 ** ((i % 4) - 2) * (point[i] - value));
      return { gradient, value: gradient.reduce((total, slope, i) => total + (slope * (point[i] - centre[i])) / 2, 0) };
    };
    const minimum = await minimiseLbfgs(centre.length, evaluatePoint, 1e-10);
    for (const [i, value] of centre.entries()) expect(minimum[i]).toBeCloseTo(value, 7);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
