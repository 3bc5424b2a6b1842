// What the counts alone say about μ: the nuisance parameters stay at their values, so nothing is fitted.
import type { Objective } from "@mixfit/core";
import { findRoot, invertOnDomain, type Vector } from "@mixfit/numeric";
import { moveParameter, type ParameterOfInterest } from "./statistics.ts";

/** The rise of the objective from `point`, as a function of the step in μ. */
export type RiseFunction = (step: number) => number;

const MIN_SCALE = 1e-30;
const MAX_SCALE = 1e30;
/** The range of signal over background within which their ratio is sought. */
const MAX_LOG_RATIO = 14;

export function createRiseFunction(objective: Objective, poi: ParameterOfInterest, point: Vector): RiseFunction {
  const { value } = objective.evaluate(point, 0);
  return (step) => {
    const moved = moveParameter(poi, point, point[poi.index] + step);
    return moved ? objective.evaluate(moved, 0).value - value : Infinity;
  };
}

/** The step in μ that costs 1, or infinity if none does. No unit is assumed. */
export function findScale(computeRise: RiseFunction): number {
  let high = 1;
  while (!(computeRise(high) >= 1)) if ((high *= 16) > MAX_SCALE) return Infinity;
  while (computeRise(high / 16) >= 1 && high > MIN_SCALE) high /= 16;
  return findRoot((step) => Math.sqrt(Math.max(0, computeRise(step))) - 1, high / 16, high, 1e-4 * high);
}

/** σ = √(2 (H⁻¹)_μμ) at the minimum `point`, for the Wald approximation (eqs. 17 and 28). */
export function computeWaldError(objective: Objective, { index, domain }: ParameterOfInterest, point: Vector): number {
  return Math.sqrt(2 * invertOnDomain(objective.evaluate(point, 2).hessian!, domain).inverse[index][index]);
}

/**
 * The background b of the one-bin counting experiment whose Asimov likelihood has the same shape between 2 and 4 times
 * `scale`, where upper limits lie. For a signal s that is q_A = 2 b g(s / b) with g(x) = x − ln(1 + x), so the ratio of
 * two rises gives s / b, and either rise then gives b. Bins count as far as they drive the test.
 */
export function computeEffectiveCount(computeRise: RiseFunction, scale: number): number {
  if (scale === Infinity) return Infinity;
  const computeShape = (ratio: number): number => ratio - Math.log1p(ratio);
  const [near, far] = [computeRise(2 * scale), computeRise(4 * scale)];
  const computeExcess = (logRatio: number): number =>
    far / near - computeShape(2 * Math.exp(logRatio)) / computeShape(Math.exp(logRatio));
  if (!(computeExcess(-MAX_LOG_RATIO) < 0)) return Infinity;
  if (computeExcess(MAX_LOG_RATIO) <= 0) return 0;
  return near / (2 * computeShape(Math.exp(findRoot(computeExcess, -MAX_LOG_RATIO, MAX_LOG_RATIO, 1e-6))));
}
