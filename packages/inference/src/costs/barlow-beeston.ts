import type { Matrix } from "@mixfit/core";
import {
  computeLog1p,
  computeWeightedGram,
  type Cost,
  createVector,
  multiplyElementwise,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";

const MAX_ITERATIONS = 80;
/** Newton's method doubles its digits, so a relative step this small leaves nothing for another. */
const STEP_TOLERANCE = 1e-4;

interface Bins {
  readonly counts: Float64Array;
  /** The events of each template, bin after bin. */
  readonly templateCounts: Float64Array;
  /** Each bin's t at the point that is being evaluated. */
  readonly multipliers: Float64Array;
}

/**
 * The likelihood of Barlow and Beeston (Comput. Phys. Commun. 77 (1993) 219) for templates of `sizes` unweighted
 * events. With p the mixture events for each template event, a bin of n and of w costs
 * 2 max [n ln(1 - t) + Σ w ln(1 + p t)], over t from -1 / max p to 1. The point has the yields, as shares of `events`.
 */
export function createExactCost(data: Vector, shapes: Matrix, sizes: Vector, events: number): Cost {
  const [binCount, classCount] = [data.length, shapes.length];
  const buffer = new Float64Array((classCount + 2) * binCount);
  const bins = {
    counts: buffer.subarray(0, binCount),
    multipliers: buffer.subarray(binCount, 2 * binCount),
    templateCounts: buffer.subarray(2 * binCount),
  };
  bins.counts.set(data);
  for (let k = 0; k < classCount; k++) {
    const [shape, size] = [shapes[k], sizes[k]];
    for (let bin = 0; bin < binCount; bin++) buffer[2 * binCount + bin * classCount + k] = shape[bin] * size;
  }
  const rates = sizes.map((size) => events / size);
  const strengths = new Float64Array(classCount);
  return (yields, order) => {
    for (let k = 0; k < classCount; k++) strengths[k] = rates[k] * yields[k];
    const strongest = strengths.indexOf(Math.max(...strengths));
    const minMultiplier = -1 / strengths[strongest];
    estimateMultipliers(bins, strengths);
    const boundedBins = refineMultipliers(bins, strengths, minMultiplier);
    const gradient = createVector(classCount);
    let value = sumMixtureTerms(bins);
    for (let k = 0; k < classCount; k++) value += sumTemplateTerms(bins, k, strengths[k], gradient);
    const hessian = order === 2 ? computeInteriorHessian(bins, strengths, minMultiplier) : undefined;
    for (const bin of boundedBins) addBoundedBin(bins, bin, strengths, strongest, gradient, hessian);
    return {
      value: 2 * value,
      gradient: scaleVector(multiplyElementwise(gradient, rates), 2),
      hessian: hessian?.map((row, k) => scaleVector(multiplyElementwise(row, rates), 2 * rates[k])),
    };
  };
}

// Each pass over the bins is short and free of iteration, so that the processor overlaps the divisions of many bins.

/** The t of each bin to second order, from the equation of `solveBinMultiplier`. */
function estimateMultipliers({ counts, templateCounts, multipliers }: Bins, strengths: Float64Array): void {
  for (let bin = 0, offset = 0; bin < counts.length; bin++) {
    let first = 0;
    let second = 0;
    let third = 0;
    for (let k = 0; k < strengths.length; k++) {
      const term = templateCounts[offset++] * strengths[k];
      first += term;
      second += term * strengths[k];
      third += term * strengths[k] * strengths[k];
    }
    const count = counts[bin];
    const scale = 1 / (first * first + count * second);
    const excess = (first - count) * scale;
    multipliers[bin] = first * excess * (1 + excess * count * (first * third - second * second) * scale);
  }
}

/** One Newton step from each estimate, or a whole search where that is not enough. Returns the bins at `minMultiplier`. */
function refineMultipliers(bins: Bins, strengths: Float64Array, minMultiplier: number): number[] {
  const { counts, templateCounts, multipliers } = bins;
  const boundedBins = [];
  for (let bin = 0, offset = 0; bin < counts.length; bin++) {
    const estimate = multipliers[bin];
    let expected = 0;
    let variance = 0;
    for (let k = 0; k < strengths.length; k++) {
      const strength = strengths[k] / (1 + strengths[k] * estimate);
      const term = templateCounts[offset++] * strength;
      expected += term;
      variance += term * strength;
    }
    const step = computeStep(counts[bin], estimate, expected, variance);
    if (counts[bin] === 0) multipliers[bin] = 1;
    else if (isConverged(step, estimate + step, minMultiplier)) multipliers[bin] = estimate + step;
    else {
      multipliers[bin] = solveBinMultiplier(bins, bin, strengths, minMultiplier);
      if (!(multipliers[bin] > minMultiplier)) boundedBins.push(bin);
    }
  }
  return boundedBins;
}

function sumMixtureTerms({ counts, multipliers }: Bins): number {
  let total = 0;
  for (let bin = 0; bin < counts.length; bin++)
    if (counts[bin] > 0) total += counts[bin] * computeLog1p(-multipliers[bin]);
  return total;
}

/** Σ w ln(1 + p t) of one class. It stores the derivative with respect to p in `gradient`. */
function sumTemplateTerms(
  { templateCounts, multipliers }: Bins,
  classIndex: number,
  strength: number,
  gradient: number[],
): number {
  let total = 0;
  let slope = 0;
  for (let bin = 0, offset = classIndex; bin < multipliers.length; bin++, offset += gradient.length) {
    const count = templateCounts[offset];
    if (count === 0) continue;
    const multiplier = multipliers[bin];
    total += count * computeLog1p(strength * multiplier);
    slope += (count * multiplier) / (1 + strength * multiplier);
  }
  gradient[classIndex] = slope;
  return total;
}

/** Half the Hessian with respect to the strengths p, less the terms of `addBoundedBin`. */
function computeInteriorHessian(bins: Bins, strengths: Float64Array, minMultiplier: number): Matrix {
  const { counts, templateCounts, multipliers } = bins;
  const classCount = strengths.length;
  const [diagonal, curvatures] = [createVector(classCount), createVector(counts.length)];
  const crossed = diagonal.map((_, k) => {
    const [row, strength] = [createVector(counts.length), strengths[k]];
    let total = 0;
    for (let bin = 0, offset = k; bin < counts.length; bin++, offset += classCount) {
      if (templateCounts[offset] === 0) continue;
      const multiplier = multipliers[bin];
      const term = templateCounts[offset] / ((1 + strength * multiplier) * (1 + strength * multiplier));
      row[bin] = term;
      total += term * multiplier * multiplier;
      curvatures[bin] += term * strength * strength;
    }
    diagonal[k] = total;
    return row;
  });
  for (let bin = 0; bin < counts.length; bin++) {
    const square = (1 - multipliers[bin]) * (1 - multipliers[bin]);
    const isInterior = counts[bin] > 0 && multipliers[bin] > minMultiplier;
    curvatures[bin] = isInterior ? square / (counts[bin] + square * curvatures[bin]) : 0;
  }
  const hessian = computeWeightedGram(crossed, curvatures);
  for (let k = 0; k < classCount; k++) hessian[k][k] -= diagonal[k];
  return hessian;
}

/** The class `strongest` has no event in `bin`, yet takes up the excess, and its strength sets t. */
function addBoundedBin(
  { counts, templateCounts, multipliers }: Bins,
  bin: number,
  strengths: Float64Array,
  strongest: number,
  gradient: number[],
  hessian?: Matrix,
): void {
  const multiplier = multipliers[bin];
  const square = multiplier * multiplier;
  let slope = -counts[bin] / (1 - multiplier);
  let curvature = -slope / (1 - multiplier);
  for (let k = 0; k < strengths.length; k++) {
    const count = templateCounts[bin * strengths.length + k];
    if (count === 0) continue;
    const factor = 1 / (1 + strengths[k] * multiplier);
    const crossed = count * factor * factor;
    slope += count * factor * strengths[k];
    curvature += crossed * strengths[k] * strengths[k];
    if (hessian) hessian[k][strongest] = hessian[strongest][k] += crossed * square;
  }
  gradient[strongest] += slope * square;
  if (hessian) hessian[strongest][strongest] += (2 * slope - curvature * multiplier) * square * multiplier;
}

const computeStep = (count: number, multiplier: number, expected: number, variance: number): number =>
  (expected * ((1 - multiplier) * expected - count)) / (expected * expected + count * variance);

/** False where `multiplier` is outside its range. */
function isConverged(step: number, multiplier: number, minMultiplier: number): boolean {
  const size = Math.abs(step);
  return (
    size < STEP_TOLERANCE * (multiplier - minMultiplier) &&
    size < STEP_TOLERANCE * (1 - multiplier) &&
    size <= STEP_TOLERANCE * (Math.abs(multiplier) + STEP_TOLERANCE)
  );
}

/** The t of one bin, by Newton's method on 1 / Σ (w p / (1 + p t)) = (1 - t) / n, which is nearly linear. */
function solveBinMultiplier(
  { counts, templateCounts }: Bins,
  bin: number,
  strengths: Float64Array,
  minMultiplier: number,
): number {
  const offset = bin * strengths.length;
  let multiplier = 0;
  for (let round = 0; round < MAX_ITERATIONS; round++) {
    let expected = 0;
    let variance = 0;
    let hasPole = false;
    for (let k = 0; k < strengths.length; k++) {
      const count = templateCounts[offset + k];
      if (count === 0) continue;
      const strength = strengths[k] / (1 + strengths[k] * multiplier);
      expected += count * strength;
      variance += count * strength * strength;
      hasPole ||= count > 0 && 1 + strengths[k] * minMultiplier < 1e-14;
    }
    if (expected === 0) return minMultiplier;
    const step = computeStep(counts[bin], multiplier, expected, variance);
    if (multiplier + step > minMultiplier) {
      multiplier += step;
      if (isConverged(step, multiplier, minMultiplier)) break;
    } else if (multiplier === minMultiplier) break;
    else multiplier = hasPole ? (multiplier + minMultiplier) / 2 : minMultiplier;
  }
  return multiplier;
}
