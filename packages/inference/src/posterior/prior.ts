import type { Objective, ObjectiveValue, ParameterBlock } from "@mixfit/core";
import { createVector, type FixedFractions, sum, type Vector } from "@mixfit/numeric";

/** Where the classes are in an objective's point. Their coordinates are fractions or yields: a prior needs only ratios. */
export interface ClassCoordinates {
  readonly indices: Vector;
  readonly fixed: NonNullable<FixedFractions>;
}

export interface Prior {
  readonly concentration: number;
  readonly smoothness: number | "auto";
}

/** Joins the labels of a class that has several. */
const LABEL_SEPARATOR = " / ";
/** Under `smoothness: auto`, second differences of ln α are not expected to be much smaller than this. */
const MIN_CURVATURE = 0.1;
const SECOND_DIFFERENCE = [1, -2, 1];

/** The coordinates of each three successive classes that differ only in their last label. None is fixed at 0. */
export function findNeighbours(classes: readonly string[], { indices, fixed }: ClassCoordinates): number[][] {
  const sequences = Map.groupBy(classes.keys(), (k) =>
    classes[k].split(LABEL_SEPARATOR).slice(0, -1).join(LABEL_SEPARATOR),
  );
  return [...sequences.values()]
    .flatMap((sequence) => sequence.slice(2).map((_, start) => sequence.slice(start, start + 3)))
    .filter((triple) => triple.every((k) => fixed[k] !== 0))
    .map((triple) => triple.map((k) => indices[k]));
}

/** The second differences of the logarithms. */
export const computeCurvatures = (point: Vector, neighbours: readonly Vector[]): number[] =>
  neighbours.map(([left, middle, right]) => Math.log((point[left] / point[middle]) * (point[right] / point[middle])));

/** The mean of τ given the curvatures, under `smoothness: auto`. */
export const estimateSmoothness = (curvatures: Vector): number =>
  1 / (MIN_CURVATURE ** 2 + sum(curvatures.map((curvature) => curvature ** 2)) / (curvatures.length || 1));

/**
 * −2 ln of the prior Π α_k^(c − 1) × exp(−τ Q / 2), for the sum Q of the m squared curvatures, and flat in the total of
 * any yields. With `auto`, τ is integrated out under the weight τ^(m/2 − 1) exp(−τ m s² / 2), for s = `MIN_CURVATURE`,
 * which turns τ Q into m ln(1 + Q / (m s²)). The Hessian has only the positive semi-definite parts.
 */
export function createPriorTerm(
  parameters: readonly ParameterBlock[],
  { indices, fixed }: ClassCoordinates,
  neighbours: readonly Vector[],
  { concentration, smoothness }: Prior,
): Objective {
  const free = indices.filter((_, k) => fixed[k] === undefined);
  const [classPower, totalPower] = [concentration - 1, 1 - free.length * concentration];
  return {
    parameters,
    evaluate(point, order): ObjectiveValue {
      const total = sum(indices.map((index) => point[index]));
      const gradient = createVector(point.length);
      const hessian = order > 1 ? gradient.map(() => createVector(point.length)) : undefined;
      let value = -2 * totalPower * Math.log(total);
      for (const index of indices) gradient[index] = (-2 * totalPower) / total;
      for (const index of classPower === 0 ? [] : free) {
        value -= 2 * classPower * Math.log(point[index]);
        gradient[index] -= (2 * classPower) / point[index];
        if (hessian && classPower > 0) hessian[index][index] = (2 * classPower) / point[index] ** 2;
      }

      const curvatures = computeCurvatures(point, neighbours);
      const strength = smoothness === "auto" ? estimateSmoothness(curvatures) : smoothness;
      for (const [row, triple] of neighbours.entries()) {
        value += smoothness === "auto" ? -Math.log(strength) : strength * curvatures[row] ** 2;
        for (let i = 0; i < 3; i++) {
          const slope = (2 * strength * SECOND_DIFFERENCE[i]) / point[triple[i]];
          gradient[triple[i]] += slope * curvatures[row];
          for (let j = 0; hessian && j < 3; j++)
            hessian[triple[i]][triple[j]] += (slope * SECOND_DIFFERENCE[j]) / point[triple[j]];
        }
      }
      return Number.isFinite(value) ? { value, gradient, hessian } : { value: Infinity };
    },
  };
}
