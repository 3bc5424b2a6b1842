import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  combineRows,
  computeGram,
  computeLog1p,
  computeMean,
  createVector,
  multiplyByTranspose,
  multiplyMatrixVector,
  OuterProductSum,
  propagateVariances,
} from "../src/index.ts";

// Small integers, so that every order of summation gives the same result.
const generateVector = (length) => fc.array(fc.integer({ min: -9, max: 9 }), { minLength: length, maxLength: length });
const generateMatrix = (rowCount, columnCount) =>
  fc.array(generateVector(columnCount), { minLength: rowCount, maxLength: rowCount });
const sumProducts = (left, right) => left.reduce((total, value, index) => total + value * right[index], 0);
const multiplyNaively = (left, right) => left.map((row) => right.map((other) => sumProducts(row, other)));
const transpose = (matrix) => matrix[0].map((_, column) => matrix.map((row) => row[column]));
const size = fc.integer({ min: 1, max: 8 });

test("blocked products equal plain sums for every shape", async () => {
  const operands = fc
    .tuple(size, size, size)
    .chain(([leftCount, rightCount, length]) =>
      fc.tuple(generateMatrix(leftCount, length), generateMatrix(rightCount, length), generateVector(leftCount)),
    );
  const property = fc.asyncProperty(operands, async ([left, right, factors]) => {
    expect(multiplyByTranspose(left, right)).toEqual(multiplyNaively(left, right));
    expect(computeGram(left)).toEqual(multiplyNaively(left, left));
    expect(multiplyMatrixVector(left, right[0])).toEqual(multiplyNaively(right, left)[0]);
    expect(combineRows(left, factors)).toEqual(multiplyNaively([factors], transpose(left))[0]);
    const covariance = multiplyNaively(transpose(right), transpose(right));
    expect(propagateVariances(left, covariance)).toEqual(
      multiplyNaively(left, right).map((row) => sumProducts(row, row)),
    );
  });
  await fc.assert(property, { seed: 1 });
});

test("a sum of outer products spans batches, with and without factors", async () => {
  const operands = fc
    .tuple(fc.constantFrom(1, 3, 4, 5, 30), size)
    .chain(([count, width]) => fc.tuple(generateMatrix(count, width), generateVector(count), fc.nat(count)));
  const property = fc.asyncProperty(operands, async ([vectors, weights, unitCount]) => {
    const factors = weights.map((weight, index) => (index < unitCount ? 1 : weight));
    const products = new OuterProductSum(vectors[0].length);
    for (const [index, vector] of vectors.entries()) products.add(Float64Array.from(vector), factors[index]);
    const weighted = vectors.map((vector, index) => vector.map((value) => value * factors[index]));
    const expected = multiplyNaively(transpose(weighted), transpose(vectors));
    expect([...products.getLowerTriangle()]).toEqual(expected.flatMap((row, index) => row.slice(0, index + 1)));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each([0, 5, 4096, 5000])("creates a vector of length %d", (length) => {
  for (const value of [0, 2.5]) expect(createVector(length, value)).toEqual(Array.from({ length }, () => value));
});

test("the mean of equal values is exact", () => {
  expect(computeMean(createVector(7, 0.1))).toBe(0.1);
  expect(computeMean([1, 2, 6])).toBe(3);
});

test("computeLog1p agrees with Math.log1p to rounding", () => {
  const values = Array.from({ length: 3000 }, (_, index) => (index - 999.5) / 1000).concat(1e-300, -1e-17, 1e300);
  const errors = values.map((value) => Math.abs(computeLog1p(value) / Math.log1p(value) - 1));
  expect(Math.max(...errors)).toBeLessThan(3 * Number.EPSILON);
  expect([0, -1, -2, -3, Infinity].map(computeLog1p)).toEqual([0, -Infinity, NaN, NaN, Infinity]);
});
