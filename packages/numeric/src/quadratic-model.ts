import { type Domain, restoreEqualities } from "./domain.ts";
import { addScaled, createVector, dot, scaleVector, type Vector } from "./matrix.ts";
import { ReducedHessian } from "./reduced-hessian.ts";

/** Adds `weight (offset + direction · step)² / 2` to the model. */
export interface LinearisedPenalty {
  readonly direction: Vector;
  readonly offset: number;
  readonly weight: number;
}

export interface QuadraticStep {
  readonly point: number[];
  /** The decrease from the start to `point`: of the model, and of its linear part alone. */
  readonly decrease: number;
  readonly linearDecrease: number;
}

const CONVEXITY_TOLERANCE = 1e-6;
/** Of the penalty's curvature to the cost's. Each refinement of a step gains 16 digits. */
const MAX_UNREFINED_RATIO = 1e8;
const MAX_REFINEMENTS = 3;
const MIN_PROJECTED_LENGTH = 1e-3;

function clampStep(point: Vector, step: Vector, length: number, { lower, upper }: Domain): number[] {
  const moved = point.slice();
  for (let i = 0; i < step.length; i++) moved[i] = Math.min(upper[i], Math.max(lower[i], point[i] + length * step[i]));
  return moved;
}

/**
 * A Hessian on a domain, which minimises quadratics by a primal active-set method (Nocedal and Wright, algorithm
 * 16.3), so that many steps, gradients and bounds share one factorisation.
 */
export class QuadraticModel extends ReducedHessian {
  /** The minimum on `domain` of the quadratic with this gradient at `start`. Active bounds come out exactly. */
  minimise(startGradient: Vector, start: Vector, domain: Domain, penalty?: LinearisedPenalty): QuadraticStep {
    const { lower, upper } = domain;
    this.synchronise(domain, start);
    const { modificationCount } = this;
    // Removing the gradient's part along the equalities changes only the rounding.
    const initial = this.reduce(startGradient);
    let point = start.slice();
    const direction = penalty && this.reduce(penalty.direction);
    const addPenalty = (own: Vector, offset: number): Vector =>
      direction ? addScaled(own, direction, penalty.weight * offset) : own;
    let [gradient, offset] = [initial, penalty?.offset ?? 0];
    let total = addPenalty(gradient, offset);
    const initialTotal = total;
    for (let iteration = 0; iteration < 10 * start.length; iteration++) {
      let step = this.#computeStep(gradient, penalty && { ...penalty, offset });
      let [length, blocking, blockedCount] = [1, -1, 0];
      for (let i = 0; i < step.length; i++) {
        const limit = ((step[i] < 0 ? lower[i] : upper[i]) - point[i]) / step[i];
        if (step[i] === 0 || !(limit < 1)) continue;
        blockedCount++;
        if (limit < length) [length, blocking] = [limit, i];
      }
      const projected =
        this.isBatchFaster(blockedCount) && this.#searchProjected(point, step, length, total, domain, penalty);
      if (projected) [step, length] = [addScaled(projected, point, -1), 1];
      point = projected || clampStep(point, step, length, domain);
      const resting = blocking < 0 ? this.listResting(domain) : [];
      if (blocking < 0 && resting.length === 0) {
        total = createVector(step.length);
        break;
      }
      gradient = this.reduce(addScaled(gradient, this.multiply(step), length));
      if (direction) offset += length * dot(direction, step);
      total = this.reduce(addPenalty(gradient, offset));
      if (projected) this.synchronise(domain, point);
      else if (blocking >= 0) {
        point[blocking] = step[blocking] < 0 ? lower[blocking] : upper[blocking];
        this.hold(blocking, domain, point);
      } else {
        // The minimum of this face is the answer unless a coordinate would lower the model by leaving its bound.
        const getGain = (index: number): number =>
          this.computeGain(index, point[index] === lower[index] ? -total[index] : total[index]);
        const released = resting
          .filter((index) => getGain(index) > 0)
          .sort((left, right) => getGain(right) - getGain(left));
        if (released.length === 0) break;
        this.release(released, domain, point);
      }
      if (this.modificationCount > modificationCount) return this.minimise(startGradient, start, domain, penalty);
    }
    restoreEqualities(point, this.equalities, domain);
    const move = addScaled(point, start, -1);
    const linearDecrease = -dot(initialTotal, move);
    const decrease = (linearDecrease - dot(total, move)) / 2;
    // Each face was convex, but the whole move need not be, and a line search needs a descent direction.
    if (decrease > CONVEXITY_TOLERANCE && linearDecrease < decrease / 2 && this.convexify(domain, start))
      return this.minimise(startGradient, start, domain, penalty);
    return { point, linearDecrease, decrease };
  }

  /**
   * A point beyond the first bound, at `minLength`, on the step's projection onto the bounds, which lowers the model.
   * It activates many bounds at once (Moré and Toraldo, SIAM J. Optim. 1 (1991) 93).
   */
  #searchProjected(
    point: Vector,
    step: Vector,
    minLength: number,
    gradient: Vector,
    domain: Domain,
    penalty?: LinearisedPenalty,
  ): number[] | undefined {
    for (let length = 1; length > Math.max(minLength, MIN_PROJECTED_LENGTH); length /= 2) {
      const projected = clampStep(point, step, length, domain);
      const move = addScaled(projected, point, -1);
      const curvature =
        dot(move, this.multiply(move)) + (penalty ? penalty.weight * dot(penalty.direction, move) ** 2 : 0);
      if (dot(gradient, move) + curvature / 2 < 0) return projected;
    }
    return undefined;
  }

  /** The Newton step on the present face, with the penalty by the Sherman-Morrison formula.
   * The penalty's gradient is kept apart from the cost's, or it would cancel against itself along a flat direction. */
  #computeStep(gradient: Vector, penalty?: LinearisedPenalty): number[] {
    const step = scaleVector(this.solve(gradient), -1);
    if (!penalty) return step;
    const { direction, offset, weight } = penalty;
    const response = this.solve(direction);
    const variance = dot(direction, response);
    const multiplier = (offset + dot(direction, step)) / (1 / weight + variance);
    let result = addScaled(step, response, -multiplier);
    // Where the cost is linear, both terms are huge and their difference is rounding. The move along `direction` is known.
    const expectedMove = multiplier / weight - offset;
    for (let pass = 0; pass < MAX_REFINEMENTS && variance * weight > MAX_UNREFINED_RATIO; pass++)
      result = addScaled(result, response, (expectedMove - dot(direction, result)) / variance);
    return result;
  }
}
