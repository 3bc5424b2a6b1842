import type { Objective, ObjectiveValue, ParameterBlock } from "@mixfit/core";
import {
  addScaled,
  combineMatrices,
  createVector,
  dot,
  type Matrix,
  multiplyMatrixVector,
  propagateCovariance,
  type Quantity,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { getBlockSize, indexParameters, scatterValues } from "./parameters.ts";

/** Later terms keep the first one's block, and may only narrow its bounds or fix its classes. */
function mergeBlocks(first: ParameterBlock, other: ParameterBlock): ParameterBlock {
  if (first.kind === "simplex" && other.kind === "simplex" && first.classes.length === other.classes.length)
    return other.fixed ? { ...first, fixed: other.fixed.map((value, k) => value ?? first.fixed?.[k]) } : first;
  if (first.kind === "real" && other.kind === "real") {
    if (!first.bounds || !other.bounds) return { ...first, bounds: first.bounds ?? other.bounds };
    return {
      ...first,
      bounds: [Math.max(first.bounds[0], other.bounds[0]), Math.min(first.bounds[1], other.bounds[1])],
    };
  }
  throw new Error(`Two terms give the parameter "${first.name}" different kinds or sizes.`);
}

/** The sum of independent terms: channels, constraints and priors. Parameters of one name are shared. */
export function addObjectives(terms: readonly Objective[]): Objective {
  if (terms.length === 1) return terms[0];
  const blocks = Map.groupBy(
    terms.flatMap((term) => term.parameters),
    ({ name }) => name,
  );
  const parameters = [...blocks.values()].map((namesakes) => namesakes.reduce(mergeBlocks));
  const layout = indexParameters(parameters);
  const size = sum(parameters.map(getBlockSize));
  const indices = terms.map((term) => term.parameters.flatMap(({ name }) => layout.get(name)!));
  const select = (point: Vector, term: number): number[] => indices[term].map((index) => point[index]);

  const evaluate: Objective["evaluate"] = (point, order) => {
    let value = 0;
    const gradient = createVector(order > 0 ? size : 0);
    const hessian = order > 1 ? gradient.map(() => createVector(size)) : undefined;
    for (const [term, termIndices] of indices.entries()) {
      const evaluation = terms[term].evaluate(select(point, term), order);
      value += evaluation.value;
      if (!Number.isFinite(value)) return { value: Infinity };
      for (let i = 0; order > 0 && i < termIndices.length; i++) {
        gradient[termIndices[i]] += evaluation.gradient![i];
        for (let j = 0; hessian && j < termIndices.length; j++)
          hessian[termIndices[i]][termIndices[j]] += evaluation.hessian![i][j];
      }
    }
    return { value, gradient, hessian };
  };
  const simulate: Objective["simulate"] = (point, random) =>
    addObjectives(terms.map((term, index) => term.simulate!(select(point, index), random)));
  return {
    parameters,
    equalities: terms.flatMap(({ equalities = [] }, term) =>
      equalities.map(({ coefficients, value }) => ({
        coefficients: scatterValues(coefficients, indices[term], size),
        value,
      })),
    ),
    evaluate,
    ...(terms.every((term) => term.simulate) && { simulate }),
  };
}

/** A measurement of a quantity with a normal error: ((quantity − value) / error)². The Hessian is Gauss-Newton's. */
export function createNormalTerm(
  parameters: readonly ParameterBlock[],
  quantity: Quantity,
  { value, error }: { readonly value: number; readonly error: number },
): Objective {
  return {
    parameters,
    evaluate(point, order): ObjectiveValue {
      const { value: predicted, gradient } = quantity(point);
      const pull = (predicted - value) / error;
      return {
        value: pull * pull,
        gradient: scaleVector(gradient, (2 * pull) / error),
        hessian: order > 1 ? gradient.map((slope) => scaleVector(gradient, (2 * slope) / error ** 2)) : undefined,
      };
    },
    simulate: (point, random) =>
      createNormalTerm(parameters, quantity, { value: quantity(point).value + error * (random?.normal() ?? 0), error }),
  };
}

/** (point − centre)ᵀ precision (point − centre). */
export function createQuadraticTerm(
  parameters: readonly ParameterBlock[],
  centre: Vector,
  precision: Matrix,
): Objective {
  const hessian = combineMatrices([precision], [2]);
  return {
    parameters,
    evaluate(point): ObjectiveValue {
      const offset = addScaled(point, centre, -1);
      const gradient = multiplyMatrixVector(hessian, offset);
      return { value: dot(gradient, offset) / 2, gradient, hessian };
    },
  };
}

/** The objective times a constant. */
export function scaleObjective(objective: Objective, factor: number): Objective {
  return {
    parameters: objective.parameters,
    equalities: objective.equalities,
    evaluate(point, order): ObjectiveValue {
      const { value, gradient, hessian } = objective.evaluate(point, order);
      return {
        value: value * factor,
        gradient: gradient && scaleVector(gradient, factor),
        hessian: hessian && combineMatrices([hessian], [factor]),
      };
    },
  };
}

/** The image of a point under a smooth map. */
export interface MappedPoint {
  readonly values: Vector;
  /** Row `i` has the derivatives of all `values` with respect to coordinate `i`. */
  readonly derivatives: Matrix;
  /** Adds Σ_k weights_k ∇² values_k to `hessian`. Without it the Hessian is Gauss-Newton's. */
  readonly addCurvature?: (hessian: Matrix, weights: Vector) => void;
}

/** `objective` as a function of other parameters, by the chain rule. `map` gives undefined outside its domain. */
export function reparametrise(
  objective: Objective,
  parameters: readonly ParameterBlock[],
  map: (point: Vector) => MappedPoint | undefined,
): Objective {
  const simulate: Objective["simulate"] = (point, random) =>
    reparametrise(objective.simulate!(map(point)!.values, random), parameters, map);
  return {
    parameters,
    evaluate(point, order): ObjectiveValue {
      const mapped = map(point);
      if (!mapped) return { value: Infinity };
      const inner = objective.evaluate(mapped.values, order);
      if (order === 0 || !Number.isFinite(inner.value)) return { value: inner.value };
      const hessian = order > 1 ? propagateCovariance(mapped.derivatives, inner.hessian!) : undefined;
      if (hessian) mapped.addCurvature?.(hessian, inner.gradient!);
      return { value: inner.value, gradient: multiplyMatrixVector(mapped.derivatives, inner.gradient!), hessian };
    },
    ...(objective.simulate && { simulate }),
  };
}
