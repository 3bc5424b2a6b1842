import type { Domain } from "./domain.ts";
import type { EnvelopeMatrix } from "./envelope-matrix.ts";
import { addScaled, type Matrix, type Vector } from "./matrix.ts";
import { type LinearisedPenalty, QuadraticModel } from "./quadratic-model.ts";
import { QuasiNewtonHistory } from "./quasi-newton.ts";

/** A function's value and, up to the order that was requested, its derivatives. */
export interface Evaluation {
  /** Infinite where the point is not allowed. */
  readonly value: number;
  readonly gradient?: Vector;
  readonly hessian?: Matrix;
}

/** What a cost with many parameters can add at order 2. */
export interface SparseEvaluation extends Evaluation {
  /** The Hessian in sparse storage. Where it is given, the minimiser never reads `hessian`, which may be a getter. */
  readonly sparseHessian?: EnvelopeMatrix;
  /** A positive semi-definite approximation, such as Gauss-Newton's, for where the Hessian is indefinite. */
  readonly computeInformation?: () => EnvelopeMatrix;
}

/** A function on the χ² scale, where one standard deviation costs 1. */
export type Cost = (point: Vector, order: 0 | 1 | 2) => SparseEvaluation;

/** A smooth function of the point, with its gradient. */
export type Quantity = (point: Vector) => { readonly value: number; readonly gradient: Vector };

/** Adds ((quantity − target) / width)² to the cost. */
export interface Penalty {
  readonly quantity: Quantity;
  readonly target: number;
  readonly width: number;
}

export interface MinimiseOptions {
  /** The model of an earlier minimum nearby. It saves Hessians for as long as it gives good steps. */
  readonly model?: QuadraticModel;
  /** Carries quasi-Newton corrections from one search to the next. All must have the same cost and penalty. */
  readonly history?: QuasiNewtonHistory;
  readonly penalty?: Penalty;
  /** The cost's value and gradient at `start`, if they are known. It needs `model`. */
  readonly startEvaluation?: Evaluation;
  /** The predicted decrease at which to stop. The default leaves 10⁻⁴ standard deviations before the last step. */
  readonly tolerance?: number;
}

export interface Minimum {
  readonly point: number[];
  /** With the penalty. */
  readonly value: number;
  /** `stalled`: no step along the Newton direction lowers the cost. `not-finite`: the start is not allowed. */
  readonly status: "converged" | "stalled" | "iteration-limit" | "not-finite";
  readonly iterations: number;
  readonly model?: QuadraticModel;
  /** The last iterate, one short step from `point`, and the cost there without the penalty. It may lack a Hessian. */
  readonly lastIterate?: Evaluation & { readonly point: Vector };
}

const DECREASE_TOLERANCE = 1e-8;
/** A decrease that rounding can hide when the counts are huge. */
const ROUNDING_TOLERANCE = 1e-4;
/** Unidentifiable parameters leave a valley, where steps that predict this little can go on indefinitely. */
const FLAT_VALLEY_TOLERANCE = 1e-2;
const MAX_ITERATIONS = 300;
const MIN_STEP_LENGTH = 1e-14;
/** Armijo's condition: the proportion of the predicted decrease that a step must achieve. */
const SUFFICIENT_DECREASE = 0.1;
/** From this many parameters, a factorisation costs as much as many gradients. */
const MIN_COSTLY_SIZE = 64;
/** An old Hessian is kept while its steps cut the predicted decrease to this proportion, on average. */
const MAX_CONTRACTION = { cheap: 0.05, costly: 0.5 };
/** The steps that quasi-Newton corrections may take before they must show that contraction. */
const WARM_UP_STEPS = 6;

/** The value includes the penalty, and the derivatives do not. */
interface Iterate {
  readonly point: Vector;
  readonly value: number;
  readonly costValue: number;
  readonly gradient?: Vector;
  /** The cost's own result, if it has a Hessian. */
  readonly secondOrder?: SparseEvaluation;
  readonly penalty?: LinearisedPenalty;
}

function addPenalty(evaluation: SparseEvaluation, point: Vector, penalty?: Penalty): Iterate {
  const { value, gradient } = evaluation;
  const secondOrder = evaluation.sparseHessian || evaluation.hessian ? evaluation : undefined;
  if (!penalty || !Number.isFinite(value))
    return { point, value, costValue: value, gradient, secondOrder, penalty: undefined };
  const quantity = penalty.quantity(point);
  const [offset, weight] = [quantity.value - penalty.target, 2 / penalty.width ** 2];
  return {
    point,
    value: value + (weight * offset * offset) / 2,
    costValue: value,
    gradient,
    secondOrder,
    penalty: { direction: quantity.gradient, offset, weight },
  };
}

/** The model of an evaluation of order 2 at `point`. */
export const createQuadraticModel = (evaluation: SparseEvaluation, domain: Domain, point: Vector): QuadraticModel =>
  new QuadraticModel(evaluation.sparseHessian ?? evaluation.hessian!, domain, point, evaluation.computeInformation);

/**
 * Newton's method with bounds and linear equalities: each step minimises the quadratic model on `domain`, and a
 * backtracking line search follows (Nocedal and Wright, chapter 18). It stops on the predicted decrease, which is an
 * optimality condition, and never on the step's size. With many parameters, a factored Hessian serves many steps,
 * with quasi-Newton corrections. `start` must lie in `domain`.
 */
export function minimise(cost: Cost, domain: Domain, start: Vector, options: MinimiseOptions = {}): Minimum {
  const { penalty, tolerance = DECREASE_TOLERANCE } = options;
  const isCostly = start.length >= MIN_COSTLY_SIZE;
  const maxContraction = isCostly ? MAX_CONTRACTION.costly : options.model ? MAX_CONTRACTION.cheap : 0;
  let { model } = options;
  let current = addPenalty(options.startEvaluation ?? cost(start, model ? 1 : 2), start, penalty);
  let [iterations, previousDecrease, isStale] = [0, Infinity, !model];
  const history = isCostly ? (options.history ?? new QuasiNewtonHistory()) : undefined;
  /** The model is stale once the predicted decrease exceeds this. */
  let maxDecrease = Infinity;
  const finish = (status: Minimum["status"], point = current.point, value = current.value): Minimum => ({
    point: point.slice(),
    value,
    status,
    iterations,
    model,
    lastIterate: {
      point: current.point,
      value: current.costValue,
      gradient: current.gradient?.slice(),
      hessian: isCostly || current.secondOrder?.sparseHessian ? undefined : current.secondOrder?.hessian,
    },
  });
  if (!Number.isFinite(current.value)) return finish("not-finite");

  for (; iterations < MAX_ITERATIONS; iterations++) {
    const isFresh = isStale || maxContraction === 0;
    if (isFresh) {
      model = createQuadraticModel(current.secondOrder ?? cost(current.point, 2), domain, current.point);
      history?.clear();
      maxDecrease = Infinity;
    }
    const target =
      history?.computeStep(model!, current, domain) ??
      model!.minimise(current.gradient!, current.point, domain, current.penalty);
    const predicted = target.linearDecrease;
    // A step that goes uphill shows a faulty model, not a minimum.
    if (predicted < -ROUNDING_TOLERANCE) {
      if (isFresh) return finish("stalled");
      isStale = true;
      continue;
    }
    if (predicted < tolerance) return finish("converged", target.point, current.value - target.decrease);
    isStale = !isFresh && predicted > maxDecrease;
    if (isStale) continue;
    maxDecrease = maxContraction * Math.min(maxDecrease, predicted / (isCostly ? maxContraction ** WARM_UP_STEPS : 1));

    const step = addScaled(target.point, current.point, -1);
    let length = 1;
    // A first retreat of a tenth suits a logarithmic barrier that the full step just reaches.
    for (; length > MIN_STEP_LENGTH; length *= length === 1 ? 0.9 : 0.5) {
      const point = length === 1 ? target.point : addScaled(current.point, step, length);
      const trial = addPenalty(cost(point, maxContraction === 0 ? 2 : 1), point, penalty);
      if (trial.value < current.value - SUFFICIENT_DECREASE * length * predicted) {
        history?.add(current, trial);
        current = trial;
        break;
      }
      if ((isStale = !isFresh && length < (isCostly ? 0.1 : 0.5))) break;
    }
    previousDecrease = predicted;
    if (length <= MIN_STEP_LENGTH)
      return finish(predicted < ROUNDING_TOLERANCE * Math.max(1, 1e-6 * current.value) ? "converged" : "stalled");
  }
  return finish(previousDecrease < FLAT_VALLEY_TOLERANCE ? "converged" : "iteration-limit");
}
