import type { Domain } from "./domain.ts";
import { addScaled, dot, type Vector } from "./matrix.ts";
import type { LinearisedPenalty, QuadraticModel, QuadraticStep } from "./quadratic-model.ts";

/** A step, the change of the gradient over it, and their dot product. */
interface CorrectionPair {
  readonly step: Vector;
  readonly change: Vector;
  readonly curvature: number;
}

/** A point with the gradient of the cost alone, and the penalty on top of it. */
export interface GradientPoint {
  readonly point: Vector;
  readonly gradient?: Vector;
  readonly penalty?: LinearisedPenalty;
}

const HISTORY_SIZE = 30;

/** `addScaled` in place. */
function accumulate(total: number[], step: Vector, factor: number): void {
  for (let i = 0; i < total.length; i++) total[i] += factor * step[i];
}

const getTotalGradient = ({ gradient, penalty }: GradientPoint): Vector =>
  penalty ? addScaled(gradient!, penalty.direction, penalty.weight * penalty.offset) : gradient!;

/**
 * Limited-memory BFGS corrections (Nocedal and Wright, algorithm 7.4) whose initial matrix is a factored Hessian from
 * another point. They give superlinear convergence without another factorisation.
 */
export class QuasiNewtonHistory {
  #pairs: CorrectionPair[] = [];

  add(previous: GradientPoint, next: GradientPoint): void {
    const step = addScaled(next.point, previous.point, -1);
    const change = addScaled(getTotalGradient(next), getTotalGradient(previous), -1);
    const curvature = dot(step, change);
    if (curvature > 0) this.#pairs = [...this.#pairs.slice(1 - HISTORY_SIZE), { step, change, curvature }];
  }

  clear(): void {
    this.#pairs = [];
  }

  /** The corrected step. It is undefined without a history, and a step that meets a new bound clears the history. */
  computeStep(model: QuadraticModel, current: GradientPoint, domain: Domain): QuadraticStep | undefined {
    const pairs = this.#pairs;
    if (pairs.length === 0) return undefined;
    const total = getTotalGradient(current);
    const gradient = current.gradient!.slice();
    const remainder = total.slice();
    const factors: number[] = [];
    for (let i = pairs.length - 1; i >= 0; i--) {
      factors[i] = dot(pairs[i].step, remainder) / pairs[i].curvature;
      accumulate(remainder, pairs[i].change, -factors[i]);
    }
    for (let i = 0; i < gradient.length; i++) gradient[i] += remainder[i] - total[i];
    const uncorrected = model.minimise(gradient, current.point, domain, current.penalty).point;
    const move = addScaled(uncorrected, current.point, -1);
    for (const [i, { step, change, curvature }] of pairs.entries())
      accumulate(move, step, -factors[i] - dot(change, move) / curvature);

    const point = addScaled(current.point, move, 1);
    const isInside = (value: number, i: number): boolean => value > domain.lower[i] && value < domain.upper[i];
    const isOnFace = point.every((value, i) => (isInside(uncorrected[i], i) ? isInside(value, i) : move[i] === 0));
    const linearDecrease = -dot(total, move);
    if (isOnFace && linearDecrease > 0) return { point, linearDecrease, decrease: linearDecrease / 2 };
    this.clear();
    return undefined;
  }
}
