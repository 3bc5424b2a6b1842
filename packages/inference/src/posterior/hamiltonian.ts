import type { Objective, Random } from "@mixfit/core";
import {
  Cholesky,
  computeGram,
  copyVector,
  createUnitVector,
  createVector,
  type Domain,
  dot,
  type Matrix,
  type Vector,
} from "@mixfit/numeric";

/** A point of a chain, with the objective there. */
export interface ChainState {
  readonly point: number[];
  readonly value: number;
  readonly gradient: Vector;
}

/** The inverse mass matrix Σ = F Fᵀ. It is singular across the equalities, so every velocity keeps them. */
export interface Metric {
  readonly covariance: Matrix;
  readonly factor: Matrix;
}

export interface Dynamics extends Metric, Pick<Domain, "lower" | "upper"> {
  readonly evaluate: Objective["evaluate"];
}

/** A step that needs more reflections than this for each coordinate is rejected. */
const MAX_REFLECTIONS_PER_COORDINATE = 50;
/** A trajectory whose energy has risen by this much will be rejected, so it is not followed further. */
const MAX_ENERGY_ERROR = 100;

export function createMetric(covariance: Matrix): Metric {
  const cholesky = new Cholesky(covariance);
  const columns = covariance.flatMap((_, index) =>
    cholesky.dependentRows.includes(index) ? [] : [cholesky.multiplyLower(createUnitVector(covariance.length, index))],
  );
  const factor = covariance.map((_, row) => copyVector(columns.map((column) => column[row])));
  return { factor, covariance: computeGram(factor) };
}

export function drawVelocity({ factor }: Metric, random: Random): number[] {
  const [normals, velocity] = [createVector(factor[0].length), createVector(factor.length)];
  for (let i = 0; i < normals.length; i++) normals[i] = random.normal();
  for (let i = 0; i < velocity.length; i++) velocity[i] = dot(factor[i], normals);
  return velocity;
}

/** Moves `point` for the time `duration`, in place, and reflects `velocity` at each bound. False if it does not finish. */
export function movePoint(
  { lower, upper, covariance }: Dynamics,
  point: number[],
  velocity: number[],
  duration: number,
): boolean {
  let remainder = duration;
  for (let reflection = 0; reflection < MAX_REFLECTIONS_PER_COORDINATE * point.length; reflection++) {
    let time = remainder;
    let boundIndex = -1;
    for (let i = 0; i < point.length; i++) {
      const end = point[i] + time * velocity[i];
      if (end >= lower[i] && end <= upper[i]) continue;
      time = Math.max(0, ((velocity[i] < 0 ? lower[i] : upper[i]) - point[i]) / velocity[i]);
      boundIndex = i;
    }
    for (let i = 0; i < point.length; i++) point[i] += time * velocity[i];
    if (boundIndex < 0) return true;
    point[boundIndex] = velocity[boundIndex] < 0 ? lower[boundIndex] : upper[boundIndex];
    const normal = covariance[boundIndex];
    const impulse = (2 * velocity[boundIndex]) / normal[boundIndex];
    for (let i = 0; i < point.length; i++) velocity[i] -= impulse * normal[i];
    remainder -= time;
  }
  return false;
}

/** Applies the force −gradient / 2 for the time `duration`, and returns the change in the kinetic energy. */
function applyForce({ covariance }: Metric, velocity: number[], gradient: Vector, duration: number): number {
  let change = 0;
  for (let i = 0; i < velocity.length; i++) {
    const step = -0.5 * duration * dot(covariance[i], gradient);
    change -= 0.5 * duration * gradient[i] * (velocity[i] + step / 2);
    velocity[i] += step;
  }
  return change;
}

/**
 * One transition of Hamiltonian Monte Carlo on the density exp(−objective / 2): leapfrog steps that reflect at the
 * bounds, then a Metropolis test (Neal, Handbook of Markov Chain Monte Carlo (2011), ch. 5).
 */
export function advanceChain(
  dynamics: Dynamics,
  state: ChainState,
  stepSize: number,
  stepCount: number,
  random: Random,
): { state: ChainState; acceptance: number } {
  const velocity = drawVelocity(dynamics, random);
  const threshold = random.uniform();
  let current = state;
  let kineticChange = applyForce(dynamics, velocity, state.gradient, stepSize / 2);
  for (let step = 1; step <= stepCount; step++) {
    const point = current.point.slice();
    if (!movePoint(dynamics, point, velocity, stepSize)) return { state, acceptance: 0 };
    const { value, gradient } = dynamics.evaluate(point, 1);
    if (!Number.isFinite(value) || kineticChange + (value - state.value) / 2 > MAX_ENERGY_ERROR + point.length)
      return { state, acceptance: 0 };
    current = { point, value, gradient: gradient! };
    kineticChange += applyForce(dynamics, velocity, current.gradient, step < stepCount ? stepSize : stepSize / 2);
  }
  const acceptance = Math.min(1, Math.exp((state.value - current.value) / 2 - kineticChange)) || 0;
  return { state: threshold < acceptance ? current : state, acceptance };
}
