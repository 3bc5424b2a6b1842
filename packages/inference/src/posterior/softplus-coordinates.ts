import type { Objective, ObjectiveValue, ParameterBlock } from "@mixfit/core";
import { createUnitVector, createVector, propagateCovariance, sum, type Vector } from "@mixfit/numeric";
import { buildDomain, FRACTIONS, getInitialPoint, indexParameters } from "../objective/parameters.ts";
import type { ClassCoordinates } from "./prior.ts";

/** The gamma distribution of the auxiliary total has this shape, and the mean 1. Any shape gives the same posterior. */
const TOTAL_SHAPE = 100;

export interface SoftplusCoordinates {
  /** Includes the Jacobian. */
  readonly objective: Objective;
  /** The point of the original objective. */
  readonly toPoint: (coordinates: Vector) => number[];
}

const softplus = (value: number): number => Math.max(0, value) + Math.log1p(Math.exp(-Math.abs(value)));

/**
 * `objective` with each free class as u = scale × ln(1 + eᶻ), for unbounded z. That is logarithmic near 0, where a prior
 * may be singular, and linear above `scales`, where the likelihood is. Fractions are u / Σu, with Σu as an auxiliary variable.
 */
export function toSoftplusCoordinates(
  objective: Objective,
  { indices, fixed }: ClassCoordinates,
  start: Vector,
  scales: Vector,
): SoftplusCoordinates {
  const { lower, upper } = buildDomain(objective);
  const layout = indexParameters(objective.parameters);
  const isSimplex = layout.has(FRACTIONS);
  const unfixed = indices.filter((_, k) => fixed[k] === undefined);
  const free = unfixed.filter((index) => lower[index] < upper[index]);
  const freeFractionTotal = 1 - sum(fixed.map((value) => value ?? 0));
  // A fixed fraction's yield follows the others.
  const ratios = indices.map((_, k) => (isSimplex ? 0 : (fixed[k] ?? 0) / freeFractionTotal));
  const base = getInitialPoint(objective);

  const createClassBlock = (index: number): ParameterBlock => {
    const block = { kind: "real", name: `class coordinate ${index}` } as const;
    if (!free.includes(index)) return { ...block, initial: base[index], bounds: [base[index], base[index]] };
    const ratio = Math.max(0.5, start[index] / (isSimplex ? freeFractionTotal : 1) / scales[index]);
    return { ...block, initial: ratio + Math.log(-Math.expm1(-ratio)) };
  };
  const parameters = objective.parameters.flatMap((block) => {
    const own = layout.get(block.name)!;
    return indices.includes(own[0]) ? own.map(createClassBlock) : [block];
  });

  const mapCoordinates = (coordinates: Vector): { point: number[]; total: number } => {
    const point = coordinates.slice();
    for (const index of free) point[index] = scales[index] * softplus(coordinates[index]);
    const total = sum(unfixed.map((index) => point[index]));
    if (isSimplex) for (const index of free) point[index] *= freeFractionTotal / total;
    for (let k = 0; k < indices.length; k++) if (ratios[k] > 0) point[indices[k]] = ratios[k] * total;
    return { point, total };
  };

  function evaluate(coordinates: Vector, order: 0 | 1 | 2): ObjectiveValue {
    const { point, total } = mapCoordinates(coordinates);
    const inner = objective.evaluate(point, order === 2 ? 2 : 1);
    if (!Number.isFinite(inner.value)) return { value: Infinity };
    const sigmoids = free.map((index) => 1 / (1 + Math.exp(-coordinates[index])));
    /** The chain rule, with `totalSlope` added to the derivative with respect to Σu. */
    const transformGradient = (gradient: Vector, totalSlope: number): number[] => {
      const shared = isSimplex
        ? totalSlope - sum(free.map((index) => gradient[index] * point[index])) / total
        : sum(indices.map((index, k) => gradient[index] * ratios[k]));
      const result = gradient.slice();
      for (const [i, index] of free.entries())
        result[index] =
          scales[index] * sigmoids[i] * (shared + gradient[index] * (isSimplex ? freeFractionTotal / total : 1));
      return result;
    };

    const totalPower = TOTAL_SHAPE - free.length;
    let value = inner.value + (isSimplex ? 2 * (TOTAL_SHAPE * total - totalPower * Math.log(total)) : 0);
    const gradient = transformGradient(inner.gradient!, 2 * (TOTAL_SHAPE - totalPower / total));
    for (const [i, index] of free.entries()) {
      value += 2 * softplus(-coordinates[index]);
      gradient[index] -= 2 * (1 - sigmoids[i]);
    }
    if (order < 2) return { value, gradient };

    const columns = point.map((_, index) => transformGradient(createUnitVector(point.length, index), 0));
    const hessian = propagateCovariance(
      point.map((_, i) => columns.map((column) => column[i])),
      inner.hessian!,
    );
    const totalSlopes = transformGradient(createVector(point.length), 1 / total);
    for (const [i, index] of free.entries()) {
      hessian[index][index] += 2 * sigmoids[i] * (1 - sigmoids[i]);
      for (const other of free) hessian[index][other] += 2 * TOTAL_SHAPE * totalSlopes[index] * totalSlopes[other];
    }
    return { value, gradient, hessian };
  }
  return { objective: { parameters, evaluate }, toPoint: (coordinates) => mapCoordinates(coordinates).point };
}
