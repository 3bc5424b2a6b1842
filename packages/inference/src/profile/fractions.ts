import type { Fit, Interval, Objective, ProfileCorrection } from "@mixfit/core";
import {
  computeCriticalValue,
  computeQuadraticForm,
  createUnitVector,
  dot,
  type FixedFractions,
  type Matrix,
  type Quantity,
  type Vector,
} from "@mixfit/numeric";
import { type FittedObjective, minimiseObjective } from "../objective/minimise.ts";
import { createLinearQuantity, FRACTIONS, indexParameters, scatterValues } from "../objective/parameters.ts";
import { computeProfileInterval } from "./interval.ts";

/** Gives the interval of Σ coefficients_k α_k at a number of standard errors. */
export type IntervalCalculator = NonNullable<Fit["intervalAlong"]>;

/** The class fractions as a function of an objective's point. */
export interface FractionProfile {
  readonly fitted: FittedObjective;
  readonly createQuantity: (coefficients: Vector) => Quantity;
  readonly getCorrection?: Objective["getCorrection"];
}

/**
 * A reported estimate keeps at least this proportion of the distance from the objective's minimum to each end. A
 * judgement; it acts only where the two differ by most of a standard error.
 */
const MIN_MARGIN = 0.25;

/** The least and the greatest value of a combination on the simplex. */
export function getCombinationRange(coefficients: Vector, fixed: FixedFractions = []): Interval {
  let [base, freeFractionTotal, min, max] = [0, 1, Infinity, -Infinity];
  for (const [classIndex, coefficient] of coefficients.entries()) {
    base += coefficient * (fixed[classIndex] ?? 0);
    freeFractionTotal -= fixed[classIndex] ?? 0;
    if (fixed[classIndex] === undefined) [min, max] = [Math.min(min, coefficient), Math.max(max, coefficient)];
  }
  return min > max ? [base, base] : [base + freeFractionTotal * min, base + freeFractionTotal * max];
}

/** Minimises an objective that has the block `fractions`. */
export function profileFractions(objective: Objective): FractionProfile {
  const fitted = minimiseObjective(objective);
  const indices = indexParameters(objective.parameters).get(FRACTIONS)!;
  return {
    fitted,
    createQuantity: (coefficients) =>
      createLinearQuantity(scatterValues(coefficients, indices, fitted.minimum.point.length)),
    getCorrection: objective.getCorrection?.bind(objective),
  };
}

/**
 * Profile intervals of combinations of the fractions. `estimate` is the fit as reported, which a fitter whose cost is
 * not the objective itself may put a little off the objective's minimum.
 */
export function createIntervalCalculator(
  { fitted, createQuantity, getCorrection }: FractionProfile,
  estimate: { readonly fractions: Vector; readonly covariance: Matrix },
  fixed: FixedFractions,
): IntervalCalculator {
  return (coefficients, sigmas) => {
    const range = getCombinationRange(coefficients, fixed);
    const span = range[1] - range[0];
    if (span === 0) return range;
    const quantity = createQuantity(coefficients);
    const scale = Math.min(
      span / 2,
      Math.max(1e-9 * span, Math.sqrt(computeQuadraticForm(estimate.covariance, coefficients))),
    );
    const request = {
      quantity,
      range,
      scale,
      getCorrection: (side: 1 | -1): ProfileCorrection | undefined => getCorrection?.(coefficients, side, sigmas),
    };
    const [low, high] = computeProfileInterval(fitted, request, sigmas);
    const [reported, best] = [dot(estimate.fractions, coefficients), quantity(fitted.minimum.point).value];
    const margin = (end: number): number => MIN_MARGIN * (Math.abs(end - best) || high - low);
    return [
      Math.max(range[0], Math.min(low, reported - margin(low))),
      Math.min(range[1], Math.max(high, reported + margin(high))),
    ];
  };
}

/** Each class's own interval. */
export const computeClassIntervals = (
  intervalAlong: IntervalCalculator,
  classCount: number,
  level: number,
): Interval[] => {
  const sigmas = criticalValues.getOrInsertComputed(level, computeCriticalValue);
  return Array.from({ length: classCount }, (_, classIndex) =>
    intervalAlong(createUnitVector(classCount, classIndex), sigmas),
  );
};

const criticalValues = new Map<number, number>();
