import { addScaled, dot, scaleVector, type Vector } from "./matrix.ts";

/** `coefficients · x = value`. */
export interface LinearEquality {
  readonly coefficients: Vector;
  readonly value: number;
}

/** The points within bounds that meet some equalities. A coordinate whose bounds are equal is fixed. */
export interface Domain {
  readonly lower: Vector;
  readonly upper: Vector;
  readonly equalities: readonly LinearEquality[];
}

/** An equality solved for one coordinate: its coefficient is 1 here, and 0 in the other eliminated equalities. */
export interface EliminatedEquality extends LinearEquality {
  readonly pivot: number;
}

const COEFFICIENT_TOLERANCE = 1e-12;

/** The same domain with one coordinate fixed at `value`. */
export const fixCoordinate = (domain: Domain, index: number, value: number): Domain => ({
  ...domain,
  lower: domain.lower.map((bound, other) => (other === index ? value : bound)),
  upper: domain.upper.map((bound, other) => (other === index ? value : bound)),
});

/**
 * Gauss-Jordan elimination. Each pivot is the coordinate with the most distance to its bounds at `point`, so that it
 * can absorb the moves of the others. An equality that holds no free coordinate is left out.
 */
export function eliminateEqualities({ lower, upper, equalities }: Domain, point: Vector): EliminatedEquality[] {
  const subtract = <Row extends LinearEquality>(row: Row, other: EliminatedEquality): Row => {
    const factor = row.coefficients[other.pivot];
    if (factor === 0) return row;
    const coefficients = addScaled(row.coefficients, other.coefficients, -factor);
    return { ...row, coefficients, value: row.value - factor * other.value };
  };
  let rows: EliminatedEquality[] = [];
  for (const equality of equalities) {
    const { coefficients, value } = rows.reduce(subtract, equality);
    let [pivot, maxDistance] = [-1, -1];
    for (let i = 0; i < coefficients.length; i++) {
      if (lower[i] === upper[i] || Math.abs(coefficients[i]) < COEFFICIENT_TOLERANCE) continue;
      const distance = Math.abs(coefficients[i]) * Math.min(point[i] - lower[i], upper[i] - point[i]);
      if (distance > maxDistance) [pivot, maxDistance] = [i, distance];
    }
    if (pivot < 0) continue;
    const scale = 1 / coefficients[pivot];
    const row = { pivot, coefficients: scaleVector(coefficients, scale), value: value * scale };
    rows = [...rows.map((other) => subtract(other, row)), row];
  }
  return rows;
}

/** Solves each equality for its pivot, in place, which removes the rounding that steps accumulate. */
export function restoreEqualities(point: number[], rows: readonly EliminatedEquality[], domain: Domain): void {
  for (const { pivot, coefficients, value } of rows) {
    point[pivot] = 0;
    point[pivot] = Math.min(domain.upper[pivot], Math.max(domain.lower[pivot], value - dot(coefficients, point)));
  }
}
