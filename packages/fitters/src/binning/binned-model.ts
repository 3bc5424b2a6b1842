import type { Matrix } from "@mixfit/core";
import type { CovarianceComponents, MomentModel, Noise } from "@mixfit/inference";
import {
  addOuterProduct,
  addScaled,
  combineRows,
  computeWeightedGram,
  createVector,
  findMin,
  multiplyByTranspose,
  multiplyElementwise,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { Observables } from "../observables/moments.ts";
import type { Histograms } from "./histograms.ts";
import { findBin, type Partition } from "./partition.ts";

/**
 * Bounds the weight of a bin in which negative contents cancel. A judgement, checked by
 * `bench/calibration/histograms.ts`.
 */
const MIN_PROPORTION_AFTER_CANCELLATION = 0.05;

/** Each bin's expected share, kept above 0 by half an event of every class. */
export function computeSmoothedProbabilities({ shapes, events }: Histograms, fractions: Vector): number[] {
  const raised = fractions.map((fraction) => Math.max(fraction, 0.5 / events));
  const expected = combineRows(shapes, raised);
  if (!shapes.some((shape) => findMin(shape) < 0)) return expected;
  const sizes = combineRows(
    shapes.map((shape) => shape.map(Math.abs)),
    raised,
  );
  return expected.map((share, b) => Math.max(share, MIN_PROPORTION_AFTER_CANCELLATION * sizes[b]));
}

/** The variances of `values` about their mean `centre`: in one event of a template, and in its mean. */
function computeSpreads(
  values: Vector,
  centre: number,
  shape: Vector,
  variances: Vector,
): [perEvent: number, ofMean: number] {
  let perEvent = 0;
  let ofMean = 0;
  for (let b = 0; b < values.length; b++) {
    const square = (values[b] - centre) * (values[b] - centre);
    perEvent += shape[b] * square;
    ofMean += variances[b] * square;
  }
  return [Math.max(0, perEvent), Math.max(0, ofMean)];
}

function computeInverseProbabilities(histograms: Histograms, fractions: Vector): number[] {
  const values = computeSmoothedProbabilities(histograms, fractions);
  for (let b = 0; b < values.length; b++) values[b] = values[b] > 0 ? 1 / values[b] : 0;
  return values;
}

/** A fit to histograms, in which each bin weighs as the inverse of its expected share unless `weights` differ. */
export function createBinnedModel(histograms: Histograms, fractions: number[], weights?: Vector): MomentModel {
  const { shapes, variances, shares, fixed } = histograms;
  const precisions = weights ?? computeInverseProbabilities(histograms, fractions);
  const computeNoise = (values: Vector): Noise => {
    const [perEvent, ofMean] = [createVector(shapes.length), createVector(shapes.length)];
    for (const [k, centre] of multiplyMatrixVector(shapes, values).entries())
      [perEvent[k], ofMean[k]] = computeSpreads(values, centre, shapes[k], variances[k]);
    return { perEvent, ofMean };
  };
  // A template's noise is in both the weights and the residuals, so it does not average to 0.
  const computeScoreBias = (): number[] => {
    const relative = multiplyElementwise(
      combineRows(variances, multiplyElementwise(fractions, fractions)),
      multiplyElementwise(precisions, precisions),
    );
    const own = multiplyElementwise(fractions, multiplyMatrixVector(variances, precisions));
    return addScaled(multiplyMatrixVector(shapes, relative), own, -1);
  };
  const applyWeights = (vector: Vector): number[] => multiplyElementwise(vector, precisions);
  const classSizes = variances.map((variance) => 1 / sum(variance));
  return {
    fractions,
    observed: shares,
    means: shapes,
    classSizes,
    applyWeights,
    computeNoises: (combinations) => combinations.map(computeNoise),

    fixed,
    scoreBias: weights ? undefined : computeScoreBias(),
  };
}

/** The covariance of `influenceWeights` times a mix of histograms, each with its sum held at 1. */
function computeHistogramCovariance(
  influenceWeights: Matrix,
  shapes: Matrix,
  variances: Matrix,
  factors: Vector,
): Matrix {
  const covariance = computeWeightedGram(influenceWeights, combineRows(variances, factors));
  const products = multiplyByTranspose([...shapes, ...variances], influenceWeights);
  for (const [k, factor] of factors.entries()) {
    const [centre, moment] = [products[k], products[shapes.length + k]];
    addOuterProduct(covariance, centre, moment, -factor);
    addOuterProduct(covariance, moment, centre, -factor);
    addOuterProduct(covariance, centre, centre, factor * sum(variances[k]));
  }
  for (const [k, row] of covariance.entries()) row[k] = Math.max(0, row[k]);
  return covariance;
}

/** What the histograms alone say of the errors. */
export function computeBinnedCovariances(
  histograms: Histograms,
  fractions: Vector,
  influenceWeights: Matrix,
  weighted: boolean,
): CovarianceComponents {
  const { shapes, variances, shares, shareVariances, events } = histograms;
  const expected = combineRows(shapes, fractions);
  for (let b = 0; b < expected.length; b++) if (expected[b] < 0) expected[b] = 0;
  return {
    expected: computeHistogramCovariance(influenceWeights, [expected], [scaleVector(expected, 1 / events)], [1]),
    ...(weighted && {
      measured: computeHistogramCovariance(influenceWeights, [shares], [shareVariances], [1]),
      withTotal: multiplyMatrixVector(influenceWeights, addScaled(shareVariances, shares, -sum(shareVariances))),
    }),
    training: computeHistogramCovariance(
      influenceWeights,
      shapes,
      variances,
      multiplyElementwise(fractions, fractions),
    ),
    events,
    units: events,
  };
}

/** Each event's effect on the estimate: the column of `influenceWeights` for its bin. */
export function createInfluenceObservables(
  partition: Partition,
  targets: Vector,
  influenceWeights: Matrix,
  classes: number,
): Observables {
  const width = influenceWeights.length;
  const table = Float64Array.from(targets.flatMap((target) => influenceWeights.map((row) => row[target])));
  return {
    width,
    addTo(sums, posteriors, start, end, factor): void {
      for (let row = start, at = 0; row < end; row++) {
        const entry = findBin(partition, posteriors, row * classes) * width;
        for (let i = 0; i < width; i++) sums[at++] += factor * table[entry + i];
      }
    },
  };
}
