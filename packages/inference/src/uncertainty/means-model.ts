import type { Matrix } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  createVector,
  getDiagonal,
  type Moments,
  multiplyElementwise,
  multiplyMatrixVector,
  propagateCovariance,
  propagateVariances,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { InfluenceFunction, MomentModel, Noise } from "./linearise.ts";
import type { CovarianceComponents } from "./components.ts";

/** Keeps the weights finite where the observables are constant. */
const MIN_VARIANCE = 1e-20;

/** The covariance of the mixture's mean that the spread within each class causes. */
export const computeWithinClassCovariance = (classes: readonly Moments[], fractions: Vector, events: number): Matrix =>
  combineMatrices(
    classes.map(({ perEvent }) => perEvent),
    scaleVector(fractions, 1 / events),
  );

/** The same with the chance variation in the number of events of each class. */
export function computeSamplingCovariance(classes: readonly Moments[], fractions: Vector, events: number): Matrix {
  const covariance = computeWithinClassCovariance(classes, fractions, events);
  const centre = combineRows(
    classes.map(({ mean }) => mean),
    fractions,
  );
  for (const [k, { mean }] of classes.entries()) {
    const offset = addScaled(mean, centre, -1);
    addOuterProduct(covariance, offset, offset, fractions[k] / events);
  }
  return covariance;
}

/** The covariance of a mix of the classes' means, where no group spans classes. */
export const computeTemplateCovariance = (classes: readonly Moments[], fractions: Vector): Matrix =>
  combineMatrices(
    classes.map(({ ofMean }) => ofMean),
    multiplyElementwise(fractions, fractions),
  );

/** The factor of a covariance, after adding `ridge` times the mean variance of `scale` to its diagonal. */
export function factorCovariance(covariance: Matrix, ridge: number, scale: Matrix = covariance): Cholesky {
  const added = (ridge * sum(getDiagonal(scale))) / scale.length + MIN_VARIANCE;
  return new Cholesky(covariance.map((row, i) => replaceElement(row, i, row[i] + added)));
}

/** A fit to the means of smooth observables, weighted by the inverse of `metric`. */
export function createMeansModel(
  classes: readonly Moments[],
  observed: Vector,
  fractions: number[],
  metric: Cholesky,
): MomentModel {
  return {
    fractions,
    observed,
    means: classes.map(({ mean }) => mean),
    classSizes: classes.map(({ units }) => units),
    applyWeights: (vector) => metric.solve(vector),
    computeNoises(combinations, classIndices): Noise[] {
      const noises = combinations.map(() => ({
        perEvent: createVector(classes.length),
        ofMean: createVector(classes.length),
      }));
      // Class by class, so that each covariance is read from memory once.
      for (const [k, own] of classes.entries()) {
        const indices = [...combinations.keys()].filter((index) => classIndices?.[index].includes(k) ?? true);
        const selected = indices.map((index) => combinations[index]);
        for (const key of classIndices ? (["ofMean"] as const) : (["perEvent", "ofMean"] as const))
          for (const [position, variance] of propagateVariances(selected, own[key]).entries())
            noises[indices[position]][key][k] = variance;
      }
      return noises;
    },
  };
}

/** The errors of a fit to means, where `training` is the covariance of the mix of the classes' means. */
export function computeMeansCovariances(
  classes: readonly Moments[],
  observed: Moments,
  training: Matrix,
  fractions: Vector,
  influences: readonly InfluenceFunction[],
): CovarianceComponents {
  const { ofMean, events, units, withTotal } = observed;
  const influenceWeights = influences.map((influence) => influence.influenceWeights);
  return {
    expected: propagateCovariance(influenceWeights, computeSamplingCovariance(classes, fractions, events)),
    measured: propagateCovariance(influenceWeights, ofMean),
    training: propagateCovariance(influenceWeights, training),
    events,
    units,
    withTotal: multiplyMatrixVector(influenceWeights, withTotal),
    means: { classes, observed, training },
  };
}
