import { addScaled, createVector, dot, scaleVector, type Vector } from "./matrix.ts";

export interface ValueAndGradient {
  readonly value: number;
  readonly gradient: Vector;
}

interface CorrectionPair {
  /** s, the change of the point in one iteration. */
  readonly step: Vector;
  /** y, the change of the gradient over that step. */
  readonly gradientChange: Vector;
  /** sᵀy. */
  readonly curvature: number;
}

// Set by judgement. The test that logistic regression reaches its optimum checks them.
const HISTORY_SIZE = 30;
const MAX_ITERATIONS = 2000;
const MAX_STEP_HALVINGS = 12;

/** `H gradient`, for the inverse Hessian H that `history` implies, starting from (sᵀy / yᵀy) I of its last pair. */
function applyTwoLoopRecursion(gradient: Vector, history: readonly CorrectionPair[]): Vector {
  const last = history.at(-1);
  if (!last) return gradient;
  let direction = gradient;
  const alphas: number[] = [];
  for (const { step, gradientChange, curvature } of history.toReversed()) {
    alphas.unshift(dot(step, direction) / curvature);
    direction = addScaled(direction, gradientChange, -alphas[0]);
  }
  direction = scaleVector(direction, last.curvature / dot(last.gradientChange, last.gradientChange));
  for (const [index, { step, gradientChange, curvature }] of history.entries()) {
    direction = addScaled(direction, step, alphas[index] - dot(gradientChange, direction) / curvature);
  }
  return direction;
}

/**
 * Minimises a smooth convex function by limited-memory BFGS (Nocedal, Math. Comp. 35 (1980) 773), from the origin,
 * halving each step until the value falls. It stops when no step lowers the value, or after `MAX_ITERATIONS`.
 *
 * @param gradientTolerance It also stops when every element of the gradient is below this in absolute value.
 * @param onProgress Awaited after each evaluation, with a rough proportion of the work done. It may throw to cancel.
 */
export async function minimiseLbfgs(
  parameterCount: number,
  evaluatePoint: (point: Vector) => ValueAndGradient,
  gradientTolerance: number,
  onProgress?: (proportion: number) => unknown,
): Promise<Vector> {
  let point = createVector(parameterCount);
  let current = evaluatePoint(point);
  const history: CorrectionPair[] = [];
  for (let iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    if (current.gradient.every((derivative) => Math.abs(derivative) < gradientTolerance)) break;
    const direction = applyTwoLoopRecursion(current.gradient, history);
    let [trialPoint, trial] = [point, current];
    for (let halvingCount = 0; !(trial.value < current.value); halvingCount++) {
      if (halvingCount > MAX_STEP_HALVINGS) return point;
      trialPoint = addScaled(point, direction, -(0.5 ** halvingCount));
      trial = evaluatePoint(trialPoint);
      await onProgress?.(iteration / (iteration + HISTORY_SIZE));
    }
    const step = addScaled(trialPoint, point, -1);
    const gradientChange = addScaled(trial.gradient, current.gradient, -1);
    const curvature = dot(step, gradientChange);
    if (curvature > 0) history.push({ step, gradientChange, curvature });
    if (history.length > HISTORY_SIZE) history.shift();
    [point, current] = [trialPoint, trial];
  }
  return point;
}
