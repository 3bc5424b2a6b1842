import type { Context } from "@mixfit/core";
import { Cholesky, copyVector, dot, OuterProductSum } from "@mixfit/numeric";

/** Held-out events, with balanced weights that sum to about their number. */
export interface ValidationSet {
  readonly classCount: number;
  readonly labels: Uint16Array;
  readonly weights: Float32Array;
  readonly effectiveSize: number;
  /** The number of distinct events in the whole training sample. */
  readonly trainingSize: number;
}

/** The calibrated logit of class k is `biases[k]` plus the sum over members of its factor times its logit. */
export interface Calibration {
  readonly factors: readonly number[];
  readonly biases: readonly number[];
  /** The mean cross-entropy. */
  readonly loss: number;
  /** The rise in `loss` without each member, by the Wald approximation factor² / (2 variance), with the factor's sign. */
  readonly gains: readonly number[];
}

// Set by judgement. The test of calibrated posteriors in test/mlp.test.ts checks them.
const MAX_ITERATIONS = 30;
/** In nats over all events: far below the sampling noise of the loss. */
const COST_TOLERANCE = 0.02;
/** A class this unlikely adds nothing to the Hessian. */
const POSTERIOR_TOLERANCE = 1e-4;
/** An event with more likely classes than this, and than this proportion of all, joins a blocked matrix product. */
const MAX_SPARSE_CLASSES = 12;
const MAX_SPARSE_PROPORTION = 0.15;
/** Added to each event's probability, so that neither an outlier nor a negative weight dominates the fit. */
const PROBABILITY_FLOOR = 1e-4;

/**
 * Minimises −Σ w ln(p + floor) + |θ − θ₀|² / 2 by Newton's method, where p is the softmax of the calibrated logits at
 * the true class, and θ is the factors and then the biases. θ₀ has equal factors that sum to 1, and zero biases. With
 * one member this is temperature scaling with a bias for each class.
 *
 * @param logits Each member's logits for `validationSet`, row-major.
 * @param start The initial θ; by default θ₀.
 */
export async function fitCalibration(
  logits: readonly Float32Array[],
  validationSet: ValidationSet,
  context: Context,
  start?: number[],
): Promise<Calibration> {
  const memberCount = logits.length;
  const priorMean = Array.from({ length: memberCount + validationSet.classCount }, (_, index) =>
    index < memberCount ? 1 / memberCount : 0,
  );
  let point = start ?? priorMean;
  let current = evaluateCost(point, priorMean, logits, validationSet);
  let curvature = new Cholesky(current.hessian.map(copyVector));
  for (let iteration = 0, stepLength = 1; iteration < MAX_ITERATIONS; iteration++) {
    // The number of iterations is unknown, and is usually under five.
    await context.progress(1 - 0.7 ** (iteration + 1));
    const step = curvature.solve(copyVector(current.gradient));
    if (stepLength * dot(step, copyVector(current.gradient)) < 2 * COST_TOLERANCE) break;
    const trialPoint = point.map((value, i) => value - stepLength * step[i]);
    const trial = evaluateCost(trialPoint, priorMean, logits, validationSet);
    stepLength = trial.cost < current.cost ? 1 : stepLength / 4;
    if (stepLength === 1)
      [point, current, curvature] = [trialPoint, trial, new Cholesky(trial.hessian.map(copyVector))];
  }
  await context.progress(1);
  const factors = point.slice(0, memberCount);
  const variances = curvature.computeInverseDiagonal();
  return {
    factors,
    biases: point.slice(memberCount),
    loss: current.cost / validationSet.effectiveSize,
    gains: factors.map((factor, i) => (factor * Math.abs(factor)) / (2 * variances[i] * validationSet.effectiveSize)),
  };
}

interface Cost {
  readonly cost: number;
  readonly gradient: number[];
  readonly hessian: number[][];
}

function hasManyLikelyClasses(posteriors: Float64Array): boolean {
  let count = 0;
  for (let k = 0; k < posteriors.length; k++) count += Number(posteriors[k] >= POSTERIOR_TOLERANCE);
  return count > Math.max(MAX_SPARSE_CLASSES, MAX_SPARSE_PROPORTION * posteriors.length);
}

function evaluateCost(
  point: readonly number[],
  priorMean: readonly number[],
  logits: readonly Float32Array[],
  validationSet: ValidationSet,
): Cost {
  const { classCount, labels, weights } = validationSet;
  const [memberCount, size] = [logits.length, point.length];
  const gradient = point.map((value, i) => value - priorMean[i]);
  let cost = gradient.reduce((total, offset) => total + offset ** 2 / 2, 0);
  const lowerTriangle = new Float64Array(size * size);
  // What each parameter multiplies, averaged over the event's posteriors: for a bias that is the posterior itself.
  const means = new Float64Array(size);
  const posteriors = means.subarray(memberCount);
  const posteriorProducts = new OuterProductSum(classCount);
  for (let event = 0; event < labels.length; event++) {
    const offset = event * classCount;
    let maxLogit = -Infinity;
    let total = 0;
    for (let k = 0; k < classCount; k++) {
      let logit = point[memberCount + k];
      for (let i = 0; i < memberCount; i++) logit += point[i] * logits[i][offset + k];
      maxLogit = Math.max(maxLogit, (means[memberCount + k] = logit));
    }
    for (let k = memberCount; k < size; k++) total += means[k] = Math.exp(means[k] - maxLogit);
    for (let k = memberCount; k < size; k++) means[k] /= total;

    const probability = means[memberCount + labels[event]];
    const weight = (weights[event] * validationSet.effectiveSize) / labels.length;
    const gradientWeight = (weight * probability) / (probability + PROBABILITY_FLOOR);
    // The absolute value keeps the Hessian positive definite with negative weights.
    const hessianWeight = Math.abs(gradientWeight);
    cost -= weight * Math.log(probability + PROBABILITY_FLOOR);
    for (let i = 0; i < memberCount; i++) {
      const member = logits[i];
      let mean = 0;
      for (let k = 0; k < classCount; k++) mean += means[memberCount + k] * member[offset + k];
      means[i] = mean;
      gradient[i] += gradientWeight * (mean - member[offset + labels[event]]);
    }
    gradient[memberCount + labels[event]] -= gradientWeight;
    const isDense = classCount > MAX_SPARSE_CLASSES && hasManyLikelyClasses(posteriors);
    if (isDense) posteriorProducts.add(posteriors, hessianWeight);
    for (let k = 0; k < classCount; k++) {
      const row = memberCount + k;
      gradient[row] += gradientWeight * means[row];
      if (!isDense && means[row] < POSTERIOR_TOLERANCE) continue;
      const classWeight = hessianWeight * means[row];
      lowerTriangle[row * size + row] += classWeight * (1 - means[row]);
      for (let other = memberCount; !isDense && other < row; other++)
        lowerTriangle[row * size + other] -= classWeight * means[other];
      for (let i = 0; i < memberCount; i++) {
        const weightedDeviation = classWeight * (logits[i][offset + k] - means[i]);
        lowerTriangle[row * size + i] += weightedDeviation;
        for (let j = 0; j <= i; j++)
          lowerTriangle[i * size + j] += weightedDeviation * (logits[j][offset + k] - means[j]);
      }
    }
  }
  const products = posteriorProducts.getLowerTriangle();
  for (let k = 0; k < classCount; k++) {
    for (let other = 0; other < k; other++)
      lowerTriangle[(memberCount + k) * size + memberCount + other] -= products[(k * (k + 1)) / 2 + other];
  }
  const hessian = point.map((_, i) =>
    point.map((_value, j) => lowerTriangle[Math.max(i, j) * size + Math.min(i, j)] + Number(i === j)),
  );
  return { cost, gradient, hessian };
}
