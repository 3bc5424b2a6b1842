// Equation numbers are those of Cowan, Cranmer, Gross and Vitells, Eur. Phys. J. C 71 (2011) 1554, arXiv:1007.1727.
import { FitError, type Objective } from "@mixfit/core";
import {
  type Cost,
  createUnitVector,
  createVector,
  type Domain,
  fixCoordinate,
  type LinearEquality,
  minimise,
  type Minimum,
  multiplyElementwise,
  QuadraticModel,
  QuasiNewtonHistory,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { requireConverged } from "../objective/minimise.ts";
import { buildDomain, indexParameters } from "../objective/parameters.ts";
import { predictStarts } from "./predictor.ts";

/** The parameter of interest μ. Tests let it run from 0 to infinity, whatever its bounds. */
export interface ParameterOfInterest {
  readonly index: number;
  readonly domain: Domain;
  /** The objective's own bound. */
  readonly upperBound: number;
}

/** The predicted decrease at which a fit stops. */
const FIT_TOLERANCE = 1e-7;
/** A conditional fit that is lower than the free fit by this much shows that the latter is a local minimum. */
const LOCAL_MINIMUM_TOLERANCE = 1e-4;
/** How often a conditional fit whose start is not allowed is approached by a step of half the length. */
const MAX_BISECTIONS = 8;
const FEASIBILITY_TOLERANCE = 1e-6;
/** Stands in for μ = 0, in proportion to μ̂, where the data are impossible without signal. */
const VANISHING_SIGNAL = 1e-6;

export function locateParameter(objective: Objective, name: string): ParameterOfInterest {
  if (!objective.parameters.some((block) => block.kind === "real" && block.name === name))
    throw new Error(`The objective has no real parameter "${name}".`);
  const [index] = indexParameters(objective.parameters).get(name)!;
  const { lower, upper, equalities } = buildDomain(objective);
  const domain = { lower: replaceElement(lower, index, 0), upper: replaceElement(upper, index, Infinity), equalities };
  return { index, domain, upperBound: upper[index] };
}

/** The point nearest to `point` where μ is `value` and the equalities hold, if there is one. */
export function moveParameter(
  { index, domain }: ParameterOfInterest,
  point: Vector,
  value: number,
): number[] | undefined {
  const offset = point[index] - value;
  const isWithinRounding = ({ coefficients }: LinearEquality): boolean =>
    Math.abs(coefficients[index] * offset) <=
    8 * Number.EPSILON * sum(multiplyElementwise(coefficients, point).map(Math.abs));
  if (domain.equalities.every(isWithinRounding)) return replaceElement(point, index, value);
  const metric = point.map((coordinate, i) =>
    scaleVector(createUnitVector(point.length, i), (Math.abs(coordinate) + Math.abs(offset)) ** -2),
  );
  const penalty = {
    direction: createUnitVector(point.length, index),
    offset,
    weight: (FEASIBILITY_TOLERANCE * offset) ** -2,
  };
  const relaxed = { ...domain, lower: replaceElement(domain.lower, index, -Infinity) };
  const moved = new QuadraticModel(metric, relaxed, point).minimise(
    createVector(point.length),
    point,
    relaxed,
    penalty,
  ).point;
  return Math.abs(moved[index] - value) < FEASIBILITY_TOLERANCE * Math.abs(offset)
    ? replaceElement(moved, index, value)
    : undefined;
}

/** `moveParameter`, where there must be such a point. */
export function requireFeasible(poi: ParameterOfInterest, point: Vector, value: number): Vector {
  const moved = moveParameter(poi, point, value);
  if (moved) return moved;
  throw new FitError(
    "infeasible-hypothesis",
    `The constraints do not allow the tested parameter to be ${value}. Remove those that fix it.`,
  );
}

/** The profile likelihood ratios of one data set. Each conditional fit is kept, and starts from its neighbours. */
export class TestStatistics {
  readonly objective: Objective;
  readonly #poi: ParameterOfInterest;
  readonly #cost: Cost;
  /** Without their models, which are large. */
  readonly #fits = new Map<number, Minimum>();
  readonly #history = new QuasiNewtonHistory();
  readonly #tolerance: number;
  #model?: QuadraticModel;
  #best: Minimum;

  /** `start` must lie in the domain. `model` is from a similar fit, and is modified. */
  constructor(
    objective: Objective,
    poi: ParameterOfInterest,
    start: Vector,
    model?: QuadraticModel,
    tolerance: number = FIT_TOLERANCE,
  ) {
    this.#tolerance = tolerance;
    this.objective = objective;
    this.#poi = poi;
    this.#cost = objective.evaluate.bind(objective);
    this.#model = model;
    this.#best = this.#fitFreely(start);
  }

  /** The minimum over μ ≥ 0. */
  get best(): Minimum {
    return this.#best;
  }

  get estimate(): number {
    return this.#best.point[this.#poi.index];
  }

  get model(): QuadraticModel | undefined {
    return this.#model;
  }

  /** q₀ = −2 ln(L(0, θ̂̂) / L(μ̂, θ̂)) for μ̂ ≥ 0, and 0 otherwise (eq. 12). As in pyhf, μ̂ keeps its upper bound. */
  computeDiscoveryStatistic(): number {
    if (this.estimate === 0) return 0;
    const nullValue = this.#fitConditionally(0)?.value ?? Infinity;
    const alternative =
      this.#fitConditionally(Math.min(this.estimate, Math.max(0, this.#poi.upperBound))) ?? this.#best;
    return Math.max(0, nullValue - alternative.value);
  }

  /** q̃_μ = −2 ln(L(μ, θ̂̂) / L(μ̂, θ̂)) with μ̂ kept from 0 up, and 0 for μ̂ > μ (eq. 16). */
  computeExclusionStatistic(value: number): number {
    if (value <= this.estimate) return 0;
    const conditionalValue = this.#fitConditionally(value)?.value ?? Infinity;
    return value <= this.estimate ? 0 : Math.max(0, conditionalValue - this.#best.value);
  }

  /** (μ, θ̂̂(μ)): the point from which data for the hypothesis μ = `value` are generated. */
  getHypothesisPoint(value: number): Vector {
    const fit =
      this.#fitConditionally(value) ??
      (value === 0 ? this.#fitConditionally(VANISHING_SIGNAL * this.estimate) : undefined);
    return requireFeasible(this.#poi, (fit ?? this.#best).point, value);
  }

  #runMinimiser(domain: Domain, start: Vector): Minimum {
    const { model, ...minimum } = minimise(this.#cost, domain, start, {
      model: this.#model,
      history: this.#history,
      tolerance: this.#tolerance,
    });
    this.#model = model;
    return minimum;
  }

  #fitFreely(start: Vector): Minimum {
    const { domain, index, upperBound } = this.#poi;
    let best = this.#runMinimiser(domain, start);
    // Where nuisance parameters can cancel the signal, the likelihood may rise without end in μ. The bound then applies.
    if (best.status === "iteration-limit" && upperBound < Infinity)
      best = this.#runMinimiser(
        { ...domain, upper: replaceElement(domain.upper, index, Math.max(upperBound, start[index])) },
        start,
      );
    requireConverged(best);
    this.#fits.clear();
    this.#fits.set(best.point[this.#poi.index], best);
    return best;
  }

  /** Undefined where the likelihood is 0. */
  #fitConditionally(value: number, bisectionCount: number = 0): Minimum | undefined {
    const known = this.#fits.get(value);
    if (known) return known;
    const points = Array.from(this.#fits.values(), ({ point }) => point);
    const starts = predictStarts(points, this.#poi.index, value, this.#poi.domain);
    for (const candidate of starts) {
      const start = moveParameter(this.#poi, candidate, value);
      const fit = start && this.#runMinimiser(fixCoordinate(this.#poi.domain, this.#poi.index, value), start);
      if (!fit || fit.status === "not-finite") continue;
      if (requireConverged(fit).value < this.#best.value - LOCAL_MINIMUM_TOLERANCE)
        this.#best = this.#fitFreely(fit.point);
      this.#fits.set(value, fit);
      return fit;
    }
    const nearest = starts.at(-1)![this.#poi.index];
    if (bisectionCount >= MAX_BISECTIONS || !this.#fitConditionally((value + nearest) / 2, MAX_BISECTIONS))
      return undefined;
    return this.#fitConditionally(value, bisectionCount + 1);
  }
}
