import { createRandom } from "@mixfit/core";
import { expect, test } from "vitest";
import {
  addScaled,
  Cholesky,
  createEnvelope,
  createUnitVector,
  createVector,
  dot,
  EnvelopeMatrix,
  fixCoordinate,
  getDiagonal,
  minimise,
  multiplyMatrixVector,
  QuadraticModel,
} from "../src/index.ts";

const SEEDS = [1, 2, 3, 4, 5, 6, 7, 8];

/** A diagonally dominant matrix with a random envelope, in a shuffled order. */
function createSparseMatrix(random, size) {
  const order = random.shuffle([...createVector(size).keys()]);
  const starts = order.map((_, row) =>
    random.uniform() < 0.15 ? random.integer(row + 1) : Math.max(0, row - random.integer(3)),
  );
  const matrix = new EnvelopeMatrix(createEnvelope(order, starts));
  for (const [row, index] of order.entries()) {
    matrix.add(index, index, 0.1);
    for (const other of order.slice(starts[row], row)) {
      const value = random.normal();
      matrix.add(index, other, value);
      for (const diagonal of [index, other]) matrix.add(diagonal, diagonal, Math.abs(value));
    }
  }
  return matrix;
}

const drawVector = (random, size) => createVector(size).map(() => random.normal());

const createBox = (size, low, high) => ({
  lower: createVector(size, low),
  upper: createVector(size, high),
  equalities: [],
});

const expectClose = (actual, expected, digits = 8) =>
  expect(actual).toEqual(expected.map((value) => expect.closeTo(value, digits)));

test.each(SEEDS)("a sparse factor solves its matrix after rows are removed (seed %d)", (seed) => {
  const random = createRandom(seed);
  const sparse = createSparseMatrix(random, 40);
  const [dense, order] = [sparse.toDense(), [...sparse.envelope.order]];
  const selectRows = () => order.map((row) => order.map((column) => dense[row][column]));
  const factor = new Cholesky(selectRows());
  while (order.length > 30) {
    const index = random.integer(order.length);
    order.splice(index, 1);
    factor.remove(index);
  }
  const vector = drawVector(random, order.length);
  expectClose(multiplyMatrixVector(selectRows(), factor.solve(vector)), vector);
  expectClose(factor.multiplyLower(factor.solveLower(vector)), vector);
  expectClose(factor.computeInverseDiagonal(), getDiagonal(factor.invert()));
});

test.each(SEEDS)("a sparse model meets the optimality conditions with many active bounds (seed %d)", (seed) => {
  const random = createRandom(seed);
  const [size, sparse] = [120, createSparseMatrix(random, 120)];
  const domain = createBox(size, -0.2, 0.2);
  let start = createVector(size);
  const model = new QuadraticModel(sparse, domain, start);
  for (let round = 0; round < 3; round++) {
    const gradient = drawVector(random, size).map((value) => 3 * value);
    const { point } = model.minimise(gradient, start, domain);
    const residual = addScaled(gradient, multiplyMatrixVector(sparse.toDense(), addScaled(point, start, -1)), 1);
    expectClose(
      point.map((value, i) => Math.min(0.2, Math.max(-0.2, value - residual[i]))),
      point,
    );
    expect(point.filter((value) => Math.abs(value) === 0.2).length).toBeGreaterThan(20);
    start = point;
  }
});

test("quasi-Newton corrections reach the minimum with few Hessians", () => {
  const random = createRandom(1);
  const [size, sparse] = [100, createSparseMatrix(random, 100)];
  const [dense, expected] = [sparse.toDense(), drawVector(random, size)];
  let hessianCount = 0;
  const cost = (point, order) => {
    const offset = addScaled(point, expected, -1);
    const product = sparse.multiply(offset);
    hessianCount += Number(order === 2);
    return {
      value: dot(offset, product) / 2 + offset.reduce((total, value) => total + Math.cosh(value), 0),
      gradient: addScaled(product, offset.map(Math.sinh), 1),
      hessian: order === 2 ? dense.map((row, i) => row.with(i, row[i] + Math.cosh(offset[i]))) : undefined,
    };
  };
  const minimum = minimise(cost, createBox(size, -10, 10), createVector(size));
  expect(minimum.status).toBe("converged");
  expectClose(minimum.point, expected, 3);
  expect(hessianCount).toBe(1);
});

test.each(SEEDS)("a step of an indefinite model from its bounds is a descent direction (seed %d)", (seed) => {
  const random = createRandom(seed);
  for (let trial = 0; trial < 300; trial++) {
    const rows = createVector(5).map(() => drawVector(random, 5));
    const hessian = rows.map((row, i) => row.map((value, j) => (i === j ? 1 : (value + rows[j][i]) / 2)));
    const [domain, start] = [createBox(5, 0, 10), [0, 0, 0, 1, 1]];
    const step = new QuadraticModel(hessian, domain, start).minimise(drawVector(random, 5), start, domain);
    expect(step.linearDecrease).toBeGreaterThan(0);
  }
});

test("a penalty holds a coordinate in which the cost is linear", () => {
  const cost = ([value]) => ({ value: 2 * value, gradient: [2], hessian: [[0]] });
  const penalty = { quantity: ([value]) => ({ value, gradient: [1] }), target: 0.7, width: 0.013 };
  expectClose(minimise(cost, createBox(1, 0, 10), [0], { penalty }).point, [0.7 - 0.013 ** 2]);
});

test("a model keeps an equality whose coordinates were all fixed when it was built", () => {
  const domain = { ...createBox(2, 0, 1), equalities: [{ coefficients: [1, 1], value: 1 }] };
  const identity = [0, 1].map((index) => createUnitVector(2, index));
  const model = new QuadraticModel(identity, fixCoordinate(fixCoordinate(domain, 0, 0.5), 1, 0.5), [0.5, 0.5]);
  expectClose(model.minimise([0.2, 0], [0.5, 0.5], domain).point, [0.4, 0.6]);
});
