import { type Context, FitError, type Objective, type Random } from "@mixfit/core";
import {
  combineMatrices,
  computeMean,
  copyVector,
  createVector,
  type Domain,
  invertOnDomain,
  type Matrix,
  minimise,
  replaceElement,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { buildDomain, getInitialPoint } from "../objective/parameters.ts";
import { computeDrawCovariance, type Convergence, diagnoseConvergence, transposeToColumns } from "./draws.ts";
import { advanceChain, type ChainState, createMetric, drawVelocity, type Dynamics, movePoint } from "./hamiltonian.ts";

/** The density exp(−objective / 2), and the quantities to record of each draw. */
export interface Target {
  readonly objective: Objective;
  /** Each coordinate's rough width without data, or Infinity. It affects only the efficiency. */
  readonly widths: Vector;
  readonly getQuantities: (point: Vector) => Vector;
}

export interface Draws extends Convergence {
  /** For each quantity, its value in every draw, chain after chain. */
  readonly columns: Matrix;
}

export const CHAIN_COUNT = 4;
/** The iterations of each chain after which the metric is estimated again. The last window tunes only the step size. */
const WARM_UP_WINDOWS = [16, 30, 50, 20];
const TARGET_ACCEPTANCE = 0.8;
/** In standard deviations. A quarter of a normal distribution's period, π / 2, gives independent draws. */
const TRAJECTORY_LENGTH = 2;
const MAX_STEP_COUNT = 128;
/** Chains are run again, with twice the thinning, until the draws count for this proportion of their number. */
const MIN_EFFICIENCY = 0.2;
const MAX_THINNING = 8;
/** Trajectories grow with the thinning, since one long trajectory crosses what many short ones only diffuse over. */
const MAX_TRAJECTORY_GROWTH = 4;
/** Correlated coordinates would each make the same correction. */
const DAMPING = 0.7;

/** The covariance of a normal approximation at `point`, where `precisions` stand in for the bounds. */
function approximateCovariance(
  objective: Objective,
  domain: Domain,
  point: Vector,
  precisions: Vector,
): Matrix | undefined {
  const { hessian } = objective.evaluate(point, 2);
  const curvature = hessian?.map((row, i) => replaceElement(scaleVector(row, 0.5), i, row[i] / 2 + precisions[i]));
  return curvature && invertOnDomain(curvature, domain).inverse;
}

/** The same at the objective's minimum, which need not be exact. */
export function approximateTarget({ objective, widths }: Omit<Target, "getQuantities">): {
  mode: number[];
  covariance: Matrix;
} {
  const domain = buildDomain(objective);
  const mode = copyVector(minimise(objective.evaluate.bind(objective), domain, getInitialPoint(objective)).point);
  const covariance = approximateCovariance(
    objective,
    domain,
    mode,
    widths.map((width) => width ** -2),
  );
  if (covariance) return { mode, covariance };
  throw new FitError(
    "not-finite",
    "The posterior is 0 at the fitted values. Check the constraints and the fixed fractions.",
  );
}

/** A start about two standard deviations from the mode along each coordinate, so that R̂ can see chains that disagree. */
function drawStart(dynamics: Dynamics, mode: Vector, random: Random): ChainState {
  for (let duration = 2; ; duration /= 2) {
    const point = mode.slice();
    movePoint(dynamics, point, drawVelocity(dynamics, random), duration);
    const { value, gradient } = dynamics.evaluate(point, 1);
    if (Number.isFinite(value) || duration === 0) return { point, value, gradient: gradient! };
  }
}

/** Chains that share one step size and one metric. */
class Chains {
  dynamics: Dynamics;
  stepSize = 0.5;
  trajectoryLength = TRAJECTORY_LENGTH;
  readonly states: ChainState[];
  readonly #random: Random;

  constructor(dynamics: Dynamics, mode: Vector, random: Random) {
    this.dynamics = dynamics;
    this.#random = random;
    this.states = createVector(CHAIN_COUNT).map(() => drawStart(dynamics, mode, random));
  }

  /** Advances every chain once, and returns the mean probability of acceptance. */
  advance(): number {
    const stepCount = Math.min(MAX_STEP_COUNT, Math.ceil(this.trajectoryLength / this.stepSize));
    let total = 0;
    for (let chain = 0; chain < CHAIN_COUNT; chain++) {
      // A random step size avoids periodic orbits, and lets some trajectories enter narrow regions.
      const stepSize = this.stepSize * (0.4 + 0.8 * this.#random.uniform());
      const { state, acceptance } = advanceChain(this.dynamics, this.states[chain], stepSize, stepCount, this.#random);
      this.states[chain] = state;
      total += acceptance;
    }
    return total / CHAIN_COUNT;
  }
}

/**
 * Tunes the step size by stochastic approximation, and the metric to the draws. With many coordinates the draws give
 * only their variances, and the correlations come from the Hessian.
 */
async function warmUp(target: Target, context: Context): Promise<Chains> {
  const { objective, widths } = target;
  const domain = buildDomain(objective);
  const { mode, covariance: initialCovariance } = approximateTarget(target);
  let covariance = initialCovariance;
  let precisions = widths.map((width) => width ** -2);
  const bounded = { evaluate: objective.evaluate.bind(objective), lower: domain.lower, upper: domain.upper };
  const chains = new Chains({ ...bounded, ...createMetric(covariance) }, mode, context.random("posterior"));
  for (const [window, length] of WARM_UP_WINDOWS.entries()) {
    const points: Vector[] = [];
    for (let iteration = 0; iteration < length; iteration++) {
      const gain = 2 / Math.sqrt(1 + iteration);
      chains.stepSize = Math.min(1, chains.stepSize * Math.exp(gain * (chains.advance() - TARGET_ACCEPTANCE)));
      if (window > 0 || 2 * iteration >= length) points.push(...chains.states.map(({ point }) => point));
      await context.progress(0);
    }
    if (window === WARM_UP_WINDOWS.length - 1) break;
    const columns = transposeToColumns(points);
    const measured = computeDrawCovariance(columns);
    precisions = precisions.map((precision, i) =>
      measured[i][i] > 0
        ? Math.max(0.01 / widths[i] ** 2, precision + DAMPING * (1 / measured[i][i] - 1 / covariance[i][i]))
        : precision,
    );
    covariance = approximateCovariance(objective, domain, columns.map(computeMean), precisions) ?? covariance;
    const weight = points.length / (points.length + mode.length ** 2);
    chains.dynamics = { ...bounded, ...createMetric(combineMatrices([measured, covariance], [weight, 1 - weight])) };
  }
  return chains;
}

/** At least `drawCount` draws, from one random stream on one thread. */
export async function sampleTarget(target: Target, drawCount: number, context: Context): Promise<Draws> {
  const chains = await warmUp(target, context);
  const chainLength = 2 * Math.ceil(drawCount / (2 * CHAIN_COUNT));
  for (let thinning = 1; ; thinning *= 2) {
    chains.trajectoryLength = TRAJECTORY_LENGTH * Math.min(MAX_TRAJECTORY_GROWTH, thinning);
    const byChain = chains.states.map((): Vector[] => []);
    for (let iteration = 1; iteration <= thinning * chainLength; iteration++) {
      chains.advance();
      if (iteration % thinning === 0)
        for (const [chain, { point }] of chains.states.entries()) byChain[chain].push(target.getQuantities(point));
      await context.progress(0);
    }
    const columns = transposeToColumns(byChain.flat());
    const convergence = diagnoseConvergence(columns, CHAIN_COUNT);
    if (convergence.effectiveDraws >= MIN_EFFICIENCY * drawCount || thinning === MAX_THINNING)
      return { columns, ...convergence };
  }
}
