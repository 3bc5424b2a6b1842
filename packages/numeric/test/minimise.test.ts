import { createRandom } from "@mixfit/core";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { addScaled, Cholesky, computeGram, dot, findRoot, minimise, multiplyMatrixVector } from "../src/index.ts";

const drawMatrix = (size, { normal }) =>
  computeGram(Array.from({ length: size }, () => Array.from({ length: size + 2 }, normal)));

test("a factor with a row removed solves the smaller system", async () => {
  const property = fc.property(fc.nat(), fc.integer({ min: 2, max: 9 }), (seed, size) => {
    const random = createRandom(seed, "removal");
    const [matrix, index] = [drawMatrix(size, random), random.integer(size)];
    const factor = new Cholesky(matrix);
    factor.remove(index);
    const smaller = matrix.toSpliced(index, 1).map((row) => row.toSpliced(index, 1));
    const solution = smaller.map(random.normal);
    expect(factor.solve(multiplyMatrixVector(smaller, solution))).toEqual(solution.map((x) => expect.closeTo(x, 7)));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a minimum over a simplex and a box meets the Karush-Kuhn-Tucker conditions", async () => {
  const domain = {
    lower: [0, 0, 0, 0, -1, -Infinity, 2],
    upper: [Infinity, Infinity, Infinity, Infinity, 1, Infinity, 2],
    equalities: [{ coefficients: [1, 1, 1, 1, 0, 0, 0], value: 1 }],
  };
  const property = fc.property(fc.nat(), (seed) => {
    const random = createRandom(seed, "conditions");
    const hessian = drawMatrix(7, random);
    const centre = hessian.map(random.normal);
    const cost = (point) => {
      const offset = addScaled(point, centre, -1);
      const gradient = multiplyMatrixVector(hessian, offset);
      return { value: dot(gradient, offset) / 2, gradient, hessian };
    };
    const { point, value, status } = minimise(cost, domain, [0.25, 0.25, 0.25, 0.25, 0, 0, 2]);
    const { gradient } = cost(point);
    const fractionSlopes = gradient.slice(0, 4);
    expect([status, point[6]]).toEqual(["converged", 2]);
    expect(value).toBeCloseTo(cost(point).value, 8);
    expect(Math.min(...point.slice(0, 4))).toBeGreaterThanOrEqual(0);
    expect(dot(fractionSlopes, point)).toBeCloseTo(Math.min(...fractionSlopes), 8);
    expect(gradient[4] * point[4]).toBeCloseTo(-Math.abs(gradient[4]), 8);
    expect(gradient[5]).toBeCloseTo(0, 8);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

const PLANE = { lower: [-Infinity, -Infinity], upper: [Infinity, Infinity], equalities: [] };

test("Rosenbrock's function is minimised from where its Hessian is indefinite", () => {
  const cost = ([x, y]: readonly number[]) => ({
    value: (1 - x) ** 2 + 100 * (y - x * x) ** 2,
    gradient: [2 * (x - 1) - 400 * x * (y - x * x), 200 * (y - x * x)],
    hessian: [
      [2 - 400 * y + 1200 * x * x, -400 * x],
      [-400 * x, 200],
    ],
  });
  expect(minimise(cost, PLANE, [0, 2]).point).toEqual([expect.closeTo(1, 5), expect.closeTo(1, 5)]);
});

test("the status says how a search failed", () => {
  const hessian = [
    [2, 0],
    [0, 2],
  ];
  expect(minimise(() => ({ value: Infinity }), PLANE, [0, 0]).status).toBe("not-finite");
  expect(minimise(() => ({ value: 1, gradient: [1, 1], hessian }), PLANE, [0, 0]).status).toBe("stalled");
  expect(minimise(([x]) => ({ value: x, gradient: [1, 0], hessian }), PLANE, [0, 0]).status).toBe("iteration-limit");
});

test("a root is found beside an infinite value", () => {
  expect(findRoot((x) => Math.log(x) + 3, 0, 10, 1e-12)).toBeCloseTo(Math.exp(-3), 10);
});
