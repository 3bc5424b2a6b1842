import { FitError, type Matrix } from "@mixfit/core";
import {
  applyFixedFractions,
  combineRows,
  computeLog1p,
  computeWeightedGram,
  type Cost,
  createUniformFractions,
  createVector,
  type FixedFractions,
  multiplyMatrixVector,
  replaceElement,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";

/** One bin's cost for a count above 0, and its derivatives with respect to the expected count. */
export interface BinCost {
  readonly value: (count: number, expected: number) => number;
  readonly computeFirstDerivative: (count: number, expected: number) => number;
  readonly computeSecondDerivative: (count: number, expected: number) => number;
  /** An empty bin costs this much for each expected event. */
  readonly emptyBinSlope: number;
  /** How strongly fluctuations draw the fit towards classes that fill sparse bins. */
  readonly skew: number;
}

/** The Poisson deviance: -2 times eq. 3.5 of Garrido et al., plus a constant. */
export const deviance: BinCost = {
  value(count, expected) {
    const excess = (expected - count) / count;
    return 2 * count * (excess - computeLog1p(excess));
  },
  computeFirstDerivative: (count, expected) => (2 * (expected - count)) / expected,
  computeSecondDerivative: (count, expected) => (2 * count) / (expected * expected),
  emptyBinSlope: 2,
  skew: 0,
};

/** Pearson's χ²: eq. 3.8. */
export const pearson: BinCost = {
  value: (count, expected) => ((count - expected) * (count - expected)) / expected,
  computeFirstDerivative: (count, expected) => ((expected - count) * (expected + count)) / (expected * expected),
  computeSecondDerivative: (count, expected) => (2 * count * count) / (expected * expected * expected),
  emptyBinSlope: 1,
  skew: 0.5,
};

/** Stands in for the count of an empty bin with a negative template, to keep its expectation positive. */
const BARRIER = 1e-3;

export function addBarrierCounts(data: Vector, shapes: Matrix): Vector {
  if (!data.includes(0)) return data;
  return data.map((count, b) => (count === 0 && shapes.some((shape) => shape[b] < 0) ? BARRIER : count));
}

/** The cost of `data` against `events` times a mix of `shapes`. */
export function createBinnedCost(bin: BinCost, data: Vector, shapes: Matrix, events: number): Cost {
  const yields = shapes.map((shape) => scaleVector(shape, events));
  const counts = addBarrierCounts(data, shapes);
  return (fractions, order) => {
    const expected = combineRows(yields, fractions);
    let value = 0;
    for (let b = 0; b < counts.length; b++) {
      if (counts[b] === 0) value += bin.emptyBinSlope * expected[b];
      else if (expected[b] > 0) value += bin.value(counts[b], expected[b]);
      else return { value: Infinity };
    }
    if (order === 0) return { value };
    const derivatives = expected.slice();
    for (let b = 0; b < counts.length; b++)
      derivatives[b] = counts[b] === 0 ? bin.emptyBinSlope : bin.computeFirstDerivative(counts[b], expected[b]);
    const gradient = multiplyMatrixVector(yields, derivatives);
    if (order === 1) return { value, gradient };
    for (let b = 0; b < counts.length; b++)
      derivatives[b] = counts[b] === 0 ? 0 : bin.computeSecondDerivative(counts[b], expected[b]);
    return { value, gradient, hessian: computeWeightedGram(yields, derivatives) };
  };
}

const MAX_FEASIBILITY_STEPS = 2000;

/** Fractions that expect events in every bin. Only negative templates can rule out equal shares. */
export function findFeasibleStart(shapes: Matrix, fixed: FixedFractions = []): number[] {
  let fractions = createUniformFractions(shapes.length, fixed);
  for (let iteration = 0; iteration < MAX_FEASIBILITY_STEPS; iteration++) {
    const nonPositiveBin = combineRows(shapes, fractions).findIndex((share) => !(share > 0));
    if (nonPositiveBin < 0) return fractions;
    const contents = shapes.map((shape, k) => (fixed[k] === undefined ? shape[nonPositiveBin] : -Infinity));
    const vertex = applyFixedFractions(
      replaceElement(createVector(shapes.length), contents.indexOf(Math.max(...contents)), 1),
      fixed,
    );
    const stepLength = 1 / (iteration + 3);
    fractions = combineRows([fractions, vertex], [1 - stepLength, stepLength]);
  }
  throw new FitError(
    "negative-templates",
    `No mix of the templates${fixed.length > 0 ? " with the fixed fractions" : ""} is positive in every bin. ` +
      "Merge the bins that have negative contents.",
  );
}
