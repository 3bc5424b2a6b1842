import { isDeepStrictEqual } from "node:util";
import { gather, groupRowsByCode, type Sample, type ScoreDirection } from "@mixfit/core";
import {
  Cholesky,
  combineRows,
  createUnitVector,
  createVector,
  dot,
  type Matrix,
  OuterProductSum,
  replaceElement,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { type Basis, buildBasis, buildScreeningBasis, createBasisEvaluator } from "./basis.ts";

// The score t = ∂ ln p / ∂θ satisfies Cov(φ, t) = ∂E[φ] / ∂θ for any function φ of the features. So its least-squares
// expansion in a basis φ is t = wᵀ (φ − E[φ]) with w = Cov(φ)⁻¹ ∂E[φ] / ∂θ, which needs only the varied samples' means
// (Godambe's optimal estimating function, Ann. Math. Statist. 31 (1960) 1208). Unlike a classifier of varied against
// nominal events, it loses nothing where the variation is small.

/** Events of one class, each with the regression fold that it is held out in. */
export interface FoldedEvents extends Sample {
  readonly folds: Uint8Array;
}

/** A class at two values of a parameter. */
export interface Contrast {
  readonly direction: ScoreDirection;
  readonly lower: FoldedEvents;
  readonly upper: FoldedEvents;
  readonly distance: number;
}

/** It is plain data. */
export interface ScoreModel {
  readonly basis: Basis;
  readonly directions: readonly ScoreDirection[];
  /** For each direction and fold: a constant, and then the weights of the first terms. The mean over folds comes last. */
  readonly coefficients: readonly (readonly Float64Array[])[];
}

export const REGRESSION_FOLDS = 5;
const BLOCK_SIZE = 512;
const WINDOW_SIZE = 4096;
/** Enough events for the covariance of 150 terms, and for a ranking of the features. */
export const COVARIANCE_EVENTS = 12_000;
const SCREENING_EVENTS = 4000;
/** The shortest expansion is taken whose held-out information is within this proportion of the best. */
const INFORMATION_TOLERANCE = 0.005;
/** Information counts at this many standard errors below its held-out estimate. A direction with none would only add noise. */
const ERROR_MARGIN = 1;
const RIDGE = 1e-6;

/** The first `size` rows in blocks, each of one fold. Events without folds have the index of the folds' mean. */
function* listBlocks({ folds }: Partial<FoldedEvents>, size: number): Generator<[fold: number, rows: Uint32Array]> {
  // Rows are sorted within a window that fits the cache.
  for (let start = 0; start < size; start += WINDOW_SIZE) {
    const length = Math.min(WINDOW_SIZE, size - start);
    const codes = folds?.subarray(start, start + length) ?? new Uint8Array(length).fill(REGRESSION_FOLDS);
    for (const [fold, rows] of groupRowsByCode(codes, REGRESSION_FOLDS + 1).entries()) {
      for (let index = 0; index < rows.length; index++) rows[index] += start;
      for (let first = 0; first < rows.length; first += BLOCK_SIZE)
        yield [fold, rows.subarray(first, first + BLOCK_SIZE)];
    }
  }
}

/** Four running sums, so that no addition waits for the one before. */
function sumProducts(left: Float64Array, right: Float64Array, size: number): number {
  let [first, second, third, fourth, row] = [0, 0, 0, 0, 0];
  for (; row + 3 < size; row += 4) {
    first += left[row] * right[row];
    second += left[row + 1] * right[row + 1];
    third += left[row + 2] * right[row + 2];
    fourth += left[row + 3] * right[row + 3];
  }
  for (; row < size; row++) first += left[row] * right[row];
  return first + second + (third + fourth);
}

/** Evenly spaced events, `maxEvents` at most. */
function thinEvents(events: FoldedEvents, maxEvents: number): FoldedEvents {
  const stride = Math.ceil(events.size / maxEvents);
  if (stride <= 1) return events;
  const rows = new Uint32Array(Math.ceil(events.size / stride)).map((_, index) => index * stride);
  const select = (column: Float64Array): Float64Array => gather(column, rows, new Float64Array(rows.length));
  return {
    size: rows.length,
    features: events.features,
    columns: events.columns.map(select),
    weights: events.weights && select(events.weights),
    folds: gather(events.folds, rows, new Uint8Array(rows.length)),
  };
}

/** For each fold, the sum of weights and then each term's weighted sum. */
function sumTerms(basis: Basis, events: FoldedEvents): Matrix {
  const evaluate = createBasisEvaluator(basis, BLOCK_SIZE);
  const sums = Array.from({ length: REGRESSION_FOLDS }, () => createVector(basis.terms.length + 1));
  const [ones, weights] = [new Float64Array(BLOCK_SIZE).fill(1), new Float64Array(BLOCK_SIZE).fill(1)];
  for (const [fold, rows] of listBlocks(events, events.size)) {
    if (events.weights) gather(events.weights, rows, weights);
    for (const [term, values] of [ones, ...evaluate(events, rows)].entries()) {
      sums[fold][term] += sumProducts(weights, values, rows.length);
    }
  }
  return sums;
}

/** The slope of each term's mean, from the folds that have a factor of 1. */
function computeSlopes([lower, upper]: readonly Matrix[], distance: number, foldFactors: Vector): number[] {
  const [[lowerTotal, ...lowerSums], [upperTotal, ...upperSums]] = [
    combineRows(lower, foldFactors),
    combineRows(upper, foldFactors),
  ];
  return upperSums.map((value, term) => (value / upperTotal - lowerSums[term] / lowerTotal) / distance || 0);
}

/** The features in the order of how much the variations change them. */
function rankAxes(sample: Sample, contrasts: readonly Contrast[]): Basis["axes"] {
  const basis = buildScreeningBasis(sample);
  const changes = createVector(basis.axes.length);
  for (const { lower, upper, distance } of contrasts) {
    const sums = [lower, upper].map((events) =>
      sumTerms(basis, thinEvents(events, lower.folds === upper.folds ? SCREENING_EVENTS : Infinity)),
    );
    const squares = computeSlopes(sums, distance, createVector(REGRESSION_FOLDS, 1)).map((slope) => slope * slope);
    const total = sum(squares) || 1;
    for (const [term, { axis }] of basis.terms.entries()) changes[axis] += squares[term] / total;
  }
  return [...changes.keys()].toSorted((left, right) => changes[right] - changes[left]).map((axis) => basis.axes[axis]);
}

/** The terms' means and the factor of their covariance, without each fold in turn. */
function factorCovariances(
  basis: Basis,
  events: FoldedEvents,
): { mean: number[]; factor: Cholesky; eventCount: number }[] {
  const evaluate = createBasisEvaluator(basis, BLOCK_SIZE);
  const width = basis.terms.length + 1;
  const products = Array.from({ length: REGRESSION_FOLDS }, () => new OuterProductSum(width));
  const vector = new Float64Array(width).fill(1);
  for (const [fold, rows] of listBlocks(events, events.size)) {
    const values = evaluate(events, rows);
    for (let row = 0; row < rows.length; row++) {
      for (let term = 1; term < width; term++) vector[term] = values[term - 1][row];
      products[fold].add(vector, Math.abs(events.weights?.[rows[row]] ?? 1));
    }
  }
  const triangles = products.map((product) => Array.from(product.getLowerTriangle()));
  return triangles.map((_, fold) => {
    const sums = combineRows(triangles, replaceElement(createVector(REGRESSION_FOLDS, 1), fold, 0));
    const getMoment = (row: number, column: number): number => sums[(row * (row + 1)) / 2 + column] / sums[0];
    const mean = basis.terms.map((_term, index) => getMoment(index + 1, 0));
    const covariance = mean.map((termMean, i) =>
      mean.slice(0, i + 1).map((other, j) => getMoment(i + 1, j + 1) - termMean * other + (i === j ? RIDGE : 0)),
    );
    return { mean, factor: new Cholesky(covariance), eventCount: events.size * (1 - 1 / REGRESSION_FOLDS) };
  });
}

/** The coefficients of one direction for each fold, or undefined where the variation shows no significant score. */
function fitDirection(
  basis: Basis,
  { lower, upper, distance }: Contrast,
  folds: ReturnType<typeof factorCovariances>,
): Float64Array[] | undefined {
  // The same events with the same weights have hardly any noise in their differences.
  const isTransform = lower.folds === upper.folds && isDeepStrictEqual(lower.weights, upper.weights);
  const sums = [lower, upper].map((events) =>
    sumTerms(basis, thinEvents(events, isTransform ? COVARIANCE_EVENTS : Infinity)),
  );
  const expansions = folds.map(({ factor, eventCount }, fold) => {
    const heldOutFactors = createUnitVector(REGRESSION_FOLDS, fold);
    const [inSample, heldOut] = [heldOutFactors.map((value) => 1 - value), heldOutFactors].map((factors) =>
      factor.solveLower(computeSlopes(sums, distance, factors)),
    );
    // In the orthonormal basis, each term adds 2 w w′ − w² to the information that held-out events confirm.
    // The inverse of a covariance of p terms from n events is too large by 1 / (1 − p / n), which is taken out.
    let information = 0;
    return {
      inSample,
      informations: inSample.map(
        (weight, term) =>
          (information += weight * (2 * heldOut[term] - weight)) * Math.max(0, 1 - (term + 1) / eventCount),
      ),
    };
  });
  const lowerBounds = basis.terms.map((_, term) => {
    const informations = expansions.map((expansion) => expansion.informations[term]);
    const mean = sum(informations) / REGRESSION_FOLDS;
    const error =
      Math.hypot(...informations.map((value) => value - mean)) / Math.sqrt(REGRESSION_FOLDS * (REGRESSION_FOLDS - 1));
    return mean - ERROR_MARGIN * error;
  });
  const best = Math.max(...lowerBounds);
  if (!(best > 0)) return undefined;
  const termCount = lowerBounds.findIndex((information) => information >= (1 - INFORMATION_TOLERANCE) * best) + 1;
  const coefficients = expansions.map(({ inSample }, fold) => {
    const weights = folds[fold].factor
      .solveUpper(inSample.map((weight, term) => (term < termCount ? weight : 0)))
      .slice(0, termCount);
    return [-dot(weights, folds[fold].mean), ...weights];
  });
  return [...coefficients, combineRows(coefficients, createVector(REGRESSION_FOLDS, 1 / REGRESSION_FOLDS))].map(
    (weights) => Float64Array.from(weights),
  );
}

/** Learns the score of each contrast. `getClassEvents` gives up to `COVARIANCE_EVENTS` nominal events of a class. */
export function fitScoreModel(
  sample: Sample,
  contrasts: readonly Contrast[],
  getClassEvents: (classIndex: number) => FoldedEvents,
): ScoreModel {
  const basis = buildBasis(sample, rankAxes(sample, contrasts));
  const covariances = new Map<number, ReturnType<typeof factorCovariances>>();
  const fitted = contrasts.flatMap((contrast) => {
    const { classIndex } = contrast.direction;
    const coefficients = fitDirection(
      basis,
      contrast,
      covariances.getOrInsertComputed(classIndex, () => factorCovariances(basis, getClassEvents(classIndex))),
    );
    return coefficients ? { direction: contrast.direction, coefficients } : [];
  });
  const termCount = Math.max(0, ...fitted.map(({ coefficients }) => coefficients[0].length - 1));
  return {
    basis: { ...basis, terms: basis.terms.slice(0, termCount) },
    directions: fitted.map(({ direction }) => direction),
    coefficients: fitted.map(({ coefficients }) => coefficients),
  };
}

/**
 * Writes each event's scores to `target`, at `row * stride + offset`. A training event takes the coefficients of its
 * fold. A mixture event has no fold and takes their mean, which is the mean of the folds' scores.
 */
export function writeScores(
  { basis, coefficients }: ScoreModel,
  events: Sample & Partial<FoldedEvents>,
  target: Float32Array,
  offset: number,
): Float32Array {
  if (coefficients.length === 0) return target;
  const evaluate = createBasisEvaluator(basis, BLOCK_SIZE);
  const stride = offset + coefficients.length;
  const scores = new Float64Array(BLOCK_SIZE);
  for (const [fold, rows] of listBlocks(events, events.size)) {
    const values = evaluate(events, rows);
    for (const [direction, byFold] of coefficients.entries()) {
      combineTerms(byFold[fold], values, scores, rows.length);
      for (let row = 0; row < rows.length; row++) target[rows[row] * stride + offset + direction] = scores[row];
    }
  }
  return target;
}

/** `scores` = weights[0] + Σ weights[i + 1] values[i]. Four terms share each pass over the scores. */
function combineTerms(
  weights: Float64Array,
  values: readonly Float64Array[],
  scores: Float64Array,
  size: number,
): void {
  scores.fill(weights[0]);
  const getValues = (term: number): Float64Array => values[Math.min(term, weights.length - 2)];
  for (let term = 0; term < weights.length - 1; term += 4) {
    const [a, b, c, d] = [weights[term + 1], weights[term + 2] ?? 0, weights[term + 3] ?? 0, weights[term + 4] ?? 0];
    const [first, second, third, fourth] = [
      getValues(term),
      getValues(term + 1),
      getValues(term + 2),
      getValues(term + 3),
    ];
    for (let row = 0; row < size; row++)
      scores[row] += a * first[row] + b * second[row] + (c * third[row] + d * fourth[row]);
  }
}
