import { type Matrix, type ProjectedMixture, sum } from "@mixfit/core";
import { clampVariances, minimiseOnSimplex } from "@mixfit/inference";
import {
  combineMatrices,
  computeGram,
  type Cost,
  createSimplexDomain,
  createUniformFractions,
  createVector,
  type Evaluation,
  type FixedFractions,
  invertOnDomain,
  multiplyMatrixVector,
  propagateCovariance,
  replaceElement,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { computeMixtureMoments, type Observables } from "../observables/moments.ts";
import type { Errors } from "./event-sums.ts";

/** Far under any curvature that bounds a fraction. With fewer events than classes, rounding would otherwise set the errors. */
const RIDGE = 0.01;
const DENSITY_FLOOR = 1e-14;

/** -2 Σ w ln Σ a_k f_k, for a mixture whose copies hold each class's density f over its factor. It takes one pass. */
export function evaluateLikelihood(
  mixture: ProjectedMixture,
  factors: Vector,
  fractions: Vector,
): Required<Evaluation> {
  const classCount = factors.length;
  const [ratios, slopes, products] = [classCount, classCount, classCount * classCount].map(
    (length) => new Float64Array(length),
  );
  let [value, squares, total] = [0, 0, 0];
  for (const { size, copies, weights } of mixture) {
    total += weights ? sum(weights) : size;
    squares += weights ? sum(weights.map((weight) => weight * weight)) : size;
    for (const copy of copies) {
      for (let row = 0; row < size; row++) {
        const weight = (weights ? weights[row] : 1) / copies.length;
        let density = 0;
        let any = 0;
        for (let k = 0; k < classCount; k++) {
          any += ratios[k] = factors[k] * copy[row * classCount + k];
          density += fractions[k] * ratios[k];
        }
        if (any === 0 || weight === 0) continue;
        // The floor keeps the cost finite where only a class at 0 explains an event.
        density += DENSITY_FLOOR * any;
        value += weight * Math.log(density);
        for (let i = 0; i < classCount; i++) {
          const left = weight * (ratios[i] /= density);
          slopes[i] += left;
          for (let j = 0; j <= i; j++) products[i * classCount + j] += Math.abs(left) * ratios[j];
        }
      }
    }
  }
  // Scaled to the effective number of events, so that the solver's tolerance does not depend on the weights' unit.
  const scale = (2 * total) / squares;
  return {
    value: -scale * value,
    gradient: Array.from(slopes, (slope) => -scale * slope),
    hessian: createVector(classCount).map((_, i) =>
      factors.map((_factor, j) => scale * products[Math.max(i, j) * classCount + Math.min(i, j)]),
    ),
  };
}

export function maximiseLikelihood(mixture: ProjectedMixture, factors: Vector, fixed: FixedFractions): number[] {
  const cost: Cost = (fractions) => evaluateLikelihood(mixture, factors, fractions);
  return minimiseOnSimplex(cost, createUniformFractions(factors.length, fixed), fixed).point;
}

/** Each class's density over their mix: the terms of the likelihood's slope. */
function createDensityRatios(factors: Vector, fractions: Vector): Observables {
  const width = fractions.length;
  return {
    width,
    addTo(sums, densities, start, end, factor): void {
      for (let row = start; row < end; row++) {
        let density = 0;
        for (let k = 0; k < width; k++) density += fractions[k] * factors[k] * densities[row * width + k];
        const scale = factor / (density || Infinity);
        for (let k = 0; k < width; k++)
          sums[(row - start) * width + k] += scale * factors[k] * densities[row * width + k];
      }
    },
  };
}

/**
 * The sandwich covariance H⁻¹ Cov(s) H⁻¹ of the likelihood's maximum (Huber 1967), for the mean s of the density ratios.
 * `trainingCovariance` is the part of Cov(s) that the training sample causes.
 */
export function computeLikelihoodErrors(
  mixture: ProjectedMixture,
  factors: Vector,
  fractions: Vector,
  fixed: FixedFractions,
  trainingCovariance: Matrix = factors.map(() => createVector(factors.length)),
): Errors {
  const { ofMean, withTotal, units, events } = computeMixtureMoments(createDensityRatios(factors, fractions), mixture);
  const { hessian } = evaluateLikelihood(mixture, factors, fractions);
  const curvature = hessian.map((row, k) => replaceElement(row, k, row[k] + RIDGE));
  const { inverse } = invertOnDomain(curvature, createSimplexDomain(factors.length, fixed));
  const influenceWeights = inverse.map((row) => scaleVector(row, 2 * events));
  const parts = {
    // The second term is wide along any direction in which the likelihood is flat.
    mixture: combineMatrices([propagateCovariance(influenceWeights, ofMean), computeGram(inverse)], [1, 2 * RIDGE]),
    training: propagateCovariance(influenceWeights, trainingCovariance),
  };
  return {
    covariance: clampVariances(parts, { fractions, fixed }, units),
    withTotal: multiplyMatrixVector(influenceWeights, withTotal),
  };
}
