import type { Covariance, ErrorParts, Fit, FittedParameters, Matrix } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  computeGram,
  createVector,
  getDiagonal,
  propagateCovariance,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import type { InfluenceFunction, MomentModel } from "./linearise.ts";

/** Nothing within [0, 1] varies more. */
const MAX_VARIANCE = 1 / 4;

const createZeroMatrix = (size: number): Matrix => createVector(size).map(() => createVector(size));

export const sumFractions = ({ members }: InfluenceFunction, fractions: Vector): number =>
  sum(members.map((k) => fractions[k]));

/** The covariance from `amounts[i]` of variance in set `i` that goes to any other of the first `free` alike. */
export function computePseudocountCovariance(amounts: Vector, free: number): Matrix {
  const total = sum(amounts.slice(0, free));
  return amounts.map((own, i) =>
    amounts.map((other, j) => {
      if (free < 2 || i >= free || j >= free) return 0;
      return i === j ? own + (total - own) / (free - 1) : -(own + other) / (free - 1);
    }),
  );
}

/** The same total, divided as `parts` divide theirs. Both must leave no free direction without variance. */
export function apportionCovariance(total: Matrix, parts: Covariance): Covariance | undefined {
  const [from, to] = [combineMatrices([parts.mixture, parts.training], [1, 1]), total].map(
    (matrix) => new Cholesky(matrix.slice(0, -1)),
  );
  if (from.dependentRows.length + to.dependentRows.length > 0) return undefined;
  const columns = total
    .slice(1)
    .map((_, k) => to.multiplyLower(from.solveLower(replaceElement(createVector(total.length), k, 1))));
  const rows = columns.map((_, i) => columns.map((column) => column[i]));
  const map = [...rows, combineRows(rows, createVector(rows.length, -1))].map((row) => [...row, 0]);
  return { mixture: propagateCovariance(map, parts.mixture), training: propagateCovariance(map, parts.training) };
}

/** The mean squared error of the fitted split of each set, when any split is as likely as another. */
export function computeSplitCovariance(influences: readonly InfluenceFunction[], fractions: Vector): Matrix {
  const covariance = createZeroMatrix(fractions.length);
  for (const influence of influences) {
    const { members } = influence;
    const even = sumFractions(influence, fractions) / members.length;
    for (const i of members) {
      for (const j of members) {
        const flat = (even ** 2 * ((i === j ? members.length : 0) - 1)) / (members.length + 1);
        covariance[i][j] = flat + (fractions[i] - even) * (fractions[j] - even);
      }
    }
  }
  return covariance;
}

/** From a covariance over sets to one over classes, with the unknown split inside each set. */
export function expandToClasses(
  parts: Covariance,
  influences: readonly InfluenceFunction[],
  { fractions }: MomentModel,
): Covariance {
  // Fixed classes come last among the sets, wherever they stand among the classes.
  if (influences.every(({ members }, index) => members.length === 1 && members[0] === index)) return parts;
  const lift = fractions.map((_, k) => influences.map(({ members }) => (members.includes(k) ? 1 / members.length : 0)));
  const unseen = fractions.map((_, k) => {
    const set = lift[k].findIndex((share) => share > 0);
    return addScaled(
      replaceElement(createVector(fractions.length), k, 1),
      influences[set].classMeanInfluence,
      -lift[k][set],
    );
  });
  const split = propagateCovariance(unseen, computeSplitCovariance(influences, fractions));
  return {
    mixture: propagateCovariance(lift, parts.mixture),
    training: combineMatrices([propagateCovariance(lift, parts.training), split], [1, 1]),
  };
}

/** Keeps each error between what one event would add and what the range of a fraction allows. */
export function clampVariances(
  parts: Covariance,
  { fractions, fixed = [] }: Pick<Fit, "fractions"> & Pick<MomentModel, "fixed">,
  units: number,
): Covariance {
  const [mixture, training] = [parts.mixture, parts.training].map((part) => part.map((row) => [...row]));
  for (let k = 0; k < fractions.length; k++) {
    const missing = (units + 1) ** -2 - mixture[k][k];
    if (missing <= 0 || fixed[k] !== undefined || fractions[k] * (units + 1) >= 0.5) continue;
    const donors = fractions.map((fraction, j) => (j === k || fixed[j] !== undefined ? 0 : fraction));
    if (sum(donors) === 0) continue;
    const oneMore = replaceElement(scaleVector(donors, -1 / sum(donors)), k, 1);
    addOuterProduct(mixture, oneMore, oneMore, missing);
  }
  for (let k = 0; k < fractions.length; k++) {
    const excess = 1 - MAX_VARIANCE / (mixture[k][k] + training[k][k]);
    for (const part of excess > 0 ? [mixture, training] : []) {
      const column = [...part[k]];
      if (column[k] > 0) addOuterProduct(part, column, column, -excess / column[k]);
    }
  }
  return { mixture, training };
}

/** The total of a covariance's components. */
export const sumComponents = ({ mixture, training, nuisances }: Covariance): Matrix =>
  combineMatrices([mixture, training, ...(nuisances ? [nuisances] : [])], [1, 1, 1]);

/** Applies `transform` to each component that a covariance has. */
export const mapComponents = <Value>(
  { mixture, training, nuisances }: Covariance,
  transform: (component: Matrix) => Value,
): ErrorParts<Value> => ({
  mixture: transform(mixture),
  training: transform(training),
  ...(nuisances && { nuisances: transform(nuisances) }),
});

/**
 * Splits a covariance as a profile fit is usually quoted. The nuisance component Cov(α, θ) Cov(θ)⁻¹ Cov(θ, α) is what
 * knowing the parameters would remove, and the remainder is divided between the samples as `parts` are.
 */
export function separateNuisances(
  total: Matrix,
  parts: Covariance,
  { covariance, withFractions }: FittedParameters,
): Covariance {
  const factor = new Cholesky(covariance);
  const explained = computeGram(total.map((_, k) => factor.solveLower(withFractions.map((row) => row[k]))));
  // The bounds on a variance may have left less than the curvature gives.
  const scale = Math.min(1, ...total.map((row, k) => (explained[k][k] > 0 ? row[k] / explained[k][k] : 1)));
  const nuisances = combineMatrices([explained], [scale]);
  return { ...divideCovariance(combineMatrices([total, nuisances], [1, -1]), parts), nuisances };
}

/** `total`, divided as `parts` divide theirs or, where that is undefined, in the proportion of their traces. */
export function divideCovariance(total: Matrix, parts: Covariance): Covariance {
  const proportion = sum(getDiagonal(parts.mixture)) / sum(getDiagonal(sumComponents(parts))) || 0;
  return (
    apportionCovariance(total, parts) ?? {
      mixture: combineMatrices([total], [proportion]),
      training: combineMatrices([total], [1 - proportion]),
    }
  );
}
