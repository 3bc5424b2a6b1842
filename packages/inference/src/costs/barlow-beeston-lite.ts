import type { Matrix } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  combineRows,
  computeGram,
  computeLog1p,
  createVector,
  dot,
  type Evaluation,
  multiplyElementwise,
  multiplyMatrixVector,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";

/** Stands in for the effective events of a template that has no noise. */
const MAX_EFFECTIVE_EVENTS = 1e15;
const MAX_ITERATIONS = 60;

/** The total yield that costs least. The effective events do not depend on it. */
function profileTotalYield(data: Vector, shares: Vector, effective: Vector, events: number): number {
  let total = events;
  for (let round = 0; round < MAX_ITERATIONS; round++) {
    let excess = 0;
    let slope = 0;
    for (let bin = 0; bin < data.length; bin++) {
      if (shares[bin] === 0) continue;
      const perPooled = 1 / (total * shares[bin] + effective[bin]);
      const factor = effective[bin] * perPooled;
      excess += (total * shares[bin] - data[bin]) * factor;
      slope += shares[bin] * (effective[bin] + data[bin]) * perPooled * factor;
    }
    const step = Math.min(total / 2, excess / slope);
    total -= step;
    if (Math.abs(step) < 1e-6 * total) break;
  }
  return total;
}

/** Each bin's derivatives with respect to its share and its noise. The second derivatives are empty below order 2. */
type BinDerivatives = Record<"share" | "noise" | "shareShare" | "shareNoise" | "noiseNoise", number[]>;

function createBinDerivatives(binCount: number, order: number): BinDerivatives {
  const secondCount = order === 2 ? binCount : 0;
  return {
    share: createVector(binCount),
    noise: createVector(binCount),
    shareShare: createVector(secondCount),
    shareNoise: createVector(secondCount),
    noiseNoise: createVector(secondCount),
  };
}

function countRawEvents(share: number, noise: number): number {
  const count = share > 0 ? (share * share) / noise : 1;
  return count > MAX_EFFECTIVE_EVENTS ? MAX_EFFECTIVE_EVENTS : count;
}

/** The cost at the total yield `total`. It fills `derivatives`. */
function sumBinCosts(
  data: Vector,
  shares: Vector,
  noises: Vector,
  effective: Vector,
  total: number,
  derivatives: BinDerivatives,
): number {
  const { share: shareSlopes, noise: noiseSlopes, shareShare, shareNoise, noiseNoise } = derivatives;
  let value = 0;
  for (let bin = 0; bin < data.length; bin++) {
    const count = data[bin];
    const share = shares[bin];
    const events = effective[bin];
    const expected = total * share;
    if (expected === 0) {
      shareSlopes[bin] = 2 * total;
      continue;
    }
    const perPooled = 1 / (expected + events);
    const rise = (count - expected) * perPooled;
    const logScale = computeLog1p(rise);
    value +=
      2 * ((count > 0 ? count * (computeLog1p((count - expected) / expected) - logScale) : 0) - events * logScale);
    // Derivatives with respect to ln μ and ln k.
    const isEased = events < 1;
    const stretch = isEased ? countRawEvents(share, noises[bin]) ** 2 : events < MAX_EFFECTIVE_EVENTS ? events : 0;
    const byShare = -2 * events * rise;
    const byEvents = 2 * stretch * (Math.abs(rise) < 1e-5 ? (rise * rise) / 2 : rise - logScale);
    const perShare = 1 / share;
    const perNoise = stretch > 0 ? 1 / noises[bin] : 0;
    shareSlopes[bin] = (byShare + 2 * byEvents) * perShare;
    noiseSlopes[bin] = -byEvents * perNoise;
    if (shareShare.length === 0) continue;
    const logShareCurvature = 2 * expected * (1 + rise) * events * perPooled;
    const crossCurvature = -2 * rise * expected * stretch * perPooled;
    const logEventsCurvature =
      (isEased ? 2 : 1) * byEvents - (2 * rise * rise * stretch * stretch * perPooled) / (1 + rise);
    shareShare[bin] =
      (logShareCurvature - byShare - 2 * byEvents + 4 * (crossCurvature + logEventsCurvature)) * perShare * perShare;
    shareNoise[bin] = -(crossCurvature + 2 * logEventsCurvature) * perShare * perNoise;
    noiseNoise[bin] = (byEvents + logEventsCurvature) * perNoise * perNoise;
  }
  return value;
}

/** A fraction α moves the shares by its shape, and the noises by 2 α times its variances. */
function computeHessian(shapes: Matrix, variances: Matrix, fractions: Vector, derivatives: BinDerivatives): Matrix {
  const { shareShare, shareNoise, noiseNoise } = derivatives;
  const [ofShares, ofNoises]: Matrix[] = [[], []];
  for (let k = 0; k < fractions.length; k++) {
    const [shape, variance, factor] = [shapes[k], variances[k], 2 * fractions[k]];
    const [ofShare, ofNoise] = [createVector(shape.length), createVector(shape.length)];
    for (let bin = 0; bin < shape.length; bin++) {
      const noiseMove = factor * variance[bin];
      ofShare[bin] = shape[bin] * shareShare[bin] + noiseMove * shareNoise[bin];
      ofNoise[bin] = shape[bin] * shareNoise[bin] + noiseMove * noiseNoise[bin];
    }
    ofShares.push(ofShare);
    ofNoises.push(ofNoise);
  }
  // Neither product is symmetric, but their sum is, and each has its lower triangle right.
  const [hessian, throughNoises] = [computeGram(ofShares, shapes), computeGram(ofNoises, variances)];
  for (let i = 0; i < fractions.length; i++)
    for (let j = 0; j <= i; j++) hessian[j][i] = hessian[i][j] += 2 * fractions[j] * throughNoises[i][j];
  return hessian;
}

/**
 * The lite form for weighted templates (Dembinski and Abdelmotteleb, Eur. Phys. J. C 82 (2022) 1043), at its best
 * total yield: each bin's expectation μ has one scale factor, which k = μ² / V effective events measure.
 */
export function evaluateLiteCost(
  data: Vector,
  shapes: Matrix,
  variances: Matrix,
  events: number,
  fractions: Vector,
  order: 0 | 1 | 2 = 2,
): Evaluation {
  const shares = combineRows(shapes, fractions);
  const noises = combineRows(variances, multiplyElementwise(fractions, fractions));
  const effective = shares.slice();
  for (let bin = 0; bin < data.length; bin++) {
    if (!(shares[bin] > 0) && data[bin] > 0) return { value: Infinity };
    const raw = countRawEvents(shares[bin], noises[bin]);
    // Only weights that cancel give under one event. Left so, a bin would cost nothing as its expectation fell to 0.
    effective[bin] = raw < 1 ? (1 + raw * raw) / 2 : raw;
  }
  const total = profileTotalYield(data, shares, effective, events);
  const derivatives = createBinDerivatives(data.length, order);
  const value = sumBinCosts(data, shares, noises, effective, total, derivatives);
  const diagonalTerms = scaleVector(multiplyMatrixVector(variances, derivatives.noise), 2);
  const gradient = addScaled(
    multiplyMatrixVector(shapes, derivatives.share),
    multiplyElementwise(fractions, diagonalTerms),
    1,
  );
  if (order < 2) return { value, gradient };

  const hessian = computeHessian(shapes, variances, fractions, derivatives);
  for (const [k, row] of hessian.entries()) row[k] += diagonalTerms[k];
  // The total follows the fractions, which takes its share out of the curvature.
  const alongTotal = multiplyMatrixVector(hessian, fractions);
  const coupling = addScaled(alongTotal, gradient, 1);
  addOuterProduct(hessian, coupling, scaleVector(coupling, 1 / dot(alongTotal, fractions)), -1);
  return { value, gradient, hessian };
}
