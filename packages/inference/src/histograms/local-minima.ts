// Where a shift of the templates can stand in for a change of composition, the likelihood has several minima.
import { type Fit, type FitContext, ignoreFitError, type Notice, type Objective } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  computeQuadraticForm,
  createVector,
  type Matrix,
  type Minimum,
  replaceElement,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { minimiseObjective } from "../objective/minimise.ts";
import { computeClassIntervals, type IntervalCalculator } from "../profile/fractions.ts";

/** Something at a local minimum, whose cost exceeds the least one by `rise`. */
export type AtMinimum<Value> = Value & { readonly rise: number };

/** Each parameter is scanned at these values, in widths of its prior. */
const SCAN_NODES = [-4.5, -3.75, -3, -2.25, -1.5, -0.75, 0, 0.75, 1.5, 2.25, 3, 3.75, 4.5];
/** Two searches that end within this χ² of each other have found one minimum. */
const DISTINCT_CHI_SQUARE = 0.1;
/** A minimum this far above the least one is outside a 5σ interval, and is ignored. */
const MAX_RISE = 25;
/** One within 2σ gets a warning. */
const WARNED_RISE = 4;

/**
 * The minimum that is reached from the objective's initial point, and those from each other valley in a scan of the
 * parameters `scannedIndices`. `computeCost` is cheaper than the objective, and has the same valleys.
 */
export function findLocalMinima(
  objective: Objective,
  computeCost: (values: Vector) => number,
  scannedIndices: readonly number[],
): Minimum[] {
  const minima = [minimiseObjective(objective).minimum];
  for (const index of scannedIndices) {
    const best = minima.reduce((left, right) => (right.value < left.value ? right : left));
    const nodes = [...new Set([...SCAN_NODES, best.point[index]])].toSorted((left, right) => left - right);
    const points = nodes.map((node) => replaceElement(best.point, index, node));
    const costs = points.map(computeCost);
    for (const [node, cost] of costs.entries()) {
      const isValley = cost < (costs[node - 1] ?? Infinity) && cost < (costs[node + 1] ?? Infinity);
      const minimum =
        isValley && nodes[node] !== best.point[index] ? tryMinimising(objective, points[node]) : undefined;
      if (!minimum) continue;
      const curvature = objective.evaluate(minimum.point, 2).hessian!;
      const isNew = minima.every(
        ({ point }) => computeQuadraticForm(curvature, addScaled(point, minimum.point, -1)) / 2 > DISTINCT_CHI_SQUARE,
      );
      if (isNew) minima.push(minimum);
    }
  }
  return minima;
}

function tryMinimising(objective: Objective, start: Vector): Minimum | undefined {
  try {
    return minimiseObjective(objective, start).minimum;
  } catch (error) {
    return ignoreFitError(error);
  }
}

/** Sorts minima by their `cost`, and leaves out those that no interval reaches. */
export function rankMinima<Value extends { readonly cost: number }>(minima: readonly Value[]): AtMinimum<Value>[] {
  const sorted = minima.toSorted((left, right) => left.cost - right.cost);
  return sorted
    .map((minimum) => ({ ...minimum, rise: minimum.cost - sorted[0].cost }))
    .filter(({ rise }) => rise < MAX_RISE);
}

/** Σ_m w_m (x_m − x_0) (x_m − x_0)ᵀ with w_m ∝ exp(−rise_m / 2): what the other minima add to the first one's squared error. */
export function computeSpread(minima: readonly AtMinimum<{ readonly values: Vector }>[]): Matrix {
  const likelihoods = minima.map(({ rise }) => Math.exp(-rise / 2));
  const [{ values: best }] = minima;
  const spread = best.map(() => createVector(best.length));
  for (const [index, { values }] of minima.entries()) {
    const offset = addScaled(values, best, -1);
    addOuterProduct(spread, offset, offset, likelihoods[index] / sum(likelihoods));
  }
  return spread;
}

/**
 * The first fit, with errors that allow for the others. An interval at z standard deviations spans each minimum's own
 * at √(z² − rise), so it holds every value whose profile is within z² of the least cost.
 */
export function combineMinima(fits: readonly AtMinimum<{ readonly fit: Fit }>[], { classes, level }: FitContext): Fit {
  const [{ fit: best }] = fits;
  if (fits.length === 1 || !best.covariance) return best;
  const classCount = classes.length;
  const spread = computeSpread(
    fits.map(({ fit, rise }) => ({ values: [...fit.fractions, ...fit.parameters!.values], rise })),
  );
  const addBlock = (matrix: Matrix, rowOffset: number, columnOffset: number): Matrix =>
    matrix.map((row, i) => row.map((entry, j) => entry + spread[rowOffset + i][columnOffset + j]));
  const intervalAlong: IntervalCalculator = (coefficients, sigmas) => {
    const ends = fits.flatMap(({ fit, rise }) =>
      rise < sigmas ** 2 || fit === best ? fit.intervalAlong!(coefficients, Math.sqrt(sigmas ** 2 - rise)) : [],
    );
    return [Math.min(...ends), Math.max(...ends)];
  };
  const { values, covariance, withFractions } = best.parameters!;
  const rivals = fits.slice(1).filter(({ rise }) => rise < WARNED_RISE);
  return {
    ...best,
    covariance: { ...best.covariance, nuisances: addBlock(best.covariance.nuisances!, 0, 0) },
    parameters: {
      values,
      covariance: addBlock(covariance, classCount, classCount),
      withFractions: addBlock(withFractions, classCount, 0),
    },
    intervalAlong,
    intervals: computeClassIntervals(intervalAlong, classCount, level),
    warnings: [...(best.warnings ?? []), ...rivals.slice(0, 1).map(describeMinimum)],
  };
}

const describeMinimum = ({ fit, rise }: AtMinimum<{ readonly fit: Fit }>): Notice => ({
  code: "several-minima",
  message:
    `Other values of the nuisance parameters fit almost as well (χ² higher by ${rise.toFixed(1)}), with the fractions ` +
    `${fit.fractions.map((fraction) => fraction.toFixed(3)).join(", ")}. The errors allow for both minima.`,
});
