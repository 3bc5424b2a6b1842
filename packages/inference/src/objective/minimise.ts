import { FitError, type Objective } from "@mixfit/core";
import {
  combineMatrices,
  type Cost,
  createSimplexDomain,
  type Domain,
  type FixedFractions,
  invertOnDomain,
  type Matrix,
  minimise,
  type Minimum,
  type Vector,
} from "@mixfit/numeric";
import { buildDomain, getInitialPoint } from "./parameters.ts";

/** Throws a `FitError` that says how the search ended, unless it converged. */
export function requireConverged(minimum: Minimum): Minimum {
  if (minimum.status === "converged") return minimum;
  const cause = {
    stalled: `no step lowered the cost after ${minimum.iterations} iterations`,
    "iteration-limit": `the cost was still falling after ${minimum.iterations} iterations`,
    "not-finite": "the cost is not finite at the initial values",
  }[minimum.status];
  throw new FitError("no-convergence", `The fit did not reach a minimum: ${cause}. Try fewer bins or parameters.`);
}

/** The minimum of a function of the fractions. The start must have a finite cost. */
export const minimiseOnSimplex = (cost: Cost, start: Vector, fixed?: FixedFractions): Minimum =>
  requireConverged(minimise(cost, createSimplexDomain(start.length, fixed), start));

/** An objective at its minimum: where profiles, tests and posterior chains start. */
export interface FittedObjective {
  readonly cost: Cost;
  readonly domain: Domain;
  readonly minimum: Minimum;
}

export function minimiseObjective(objective: Objective, start: Vector = getInitialPoint(objective)): FittedObjective {
  const [cost, domain] = [objective.evaluate.bind(objective), buildDomain(objective)];
  return { cost, domain, minimum: requireConverged(minimise(cost, domain, start)) };
}

/** Twice the inverse Hessian at the minimum. A parameter at a bound keeps the error that it would have without it. */
export function computeCurvatureCovariance({ cost, domain, minimum }: FittedObjective): Matrix {
  return combineMatrices([invertOnDomain(cost(minimum.point, 2).hessian!, domain).inverse], [2]);
}
