import { Cholesky } from "./cholesky.ts";
import { type Domain, type EliminatedEquality, eliminateEqualities } from "./domain.ts";
import { EnvelopeMatrix } from "./envelope-matrix.ts";
import {
  addScaled,
  createUnitVector,
  createVector,
  dot,
  getDiagonal,
  type Matrix,
  multiplyMatrixVector,
  type Vector,
} from "./matrix.ts";

/** Above rounding error, so that a flat direction is left alone. */
const RIDGE = 1e-14;
/** Levenberg-Marquardt factors on the diagonal, tried in turn until the Hessian is positive. */
const DAMPINGS = [0, 1e-3, 1e-2, 0.1, 1, 10, 1e3];
/** From this size, sparse rows are sorted to the front of the factor. */
const MIN_SORTED_SIZE = 64;
/** A factorisation costs as much as one update for every so many elements of an average row. */
const UPDATE_COST = 12;

/**
 * A Hessian, factored over the moves that keep a domain's equalities and active bounds. Equalities are eliminated, and
 * the factor over the coordinates off their bounds is updated as they change.
 */
export class ReducedHessian {
  #hessian: Matrix | EnvelopeMatrix;
  #diagonal: Vector = [];
  readonly #computeInformation?: () => EnvelopeMatrix;
  #isInformation = false;
  #equalities: EliminatedEquality[] = [];
  /** For each coordinate, the equalities whose pivots move with it. A pivot has none. */
  #couplings: (EliminatedEquality[] | undefined)[] = [];
  /** The coordinates in the factor, in its order. */
  #free: number[] = [];
  #isFree: boolean[] = [];
  #factor = new Cholesky();
  #damping = 0;
  /** The rows that were appended out of the envelope's order. */
  #appendedCount = 0;

  /** `computeInformation` gives a positive semi-definite matrix to use instead if `hessian` proves indefinite. */
  constructor(
    hessian: Matrix | EnvelopeMatrix,
    domain: Domain,
    point: Vector,
    computeInformation?: () => EnvelopeMatrix,
  ) {
    this.#hessian = hessian;
    this.#computeInformation = computeInformation;
    this.#factorise(domain, point);
  }

  get equalities(): readonly EliminatedEquality[] {
    return this.#equalities;
  }

  /** It rises each time that the Hessian is made more convex, which changes the model. */
  get modificationCount(): number {
    return DAMPINGS.indexOf(this.#damping) + Number(this.#isInformation);
  }

  /** Whether the Hessian was positive definite on the free coordinates, with no damping. */
  get isPositiveDefinite(): boolean {
    return this.#damping === 0 && !this.#isInformation && this.#factor.dependentRows.length === 0;
  }

  /** `H⁻¹ vector`, over the moves that keep the equalities and the active bounds. */
  solve(vector: Vector): number[] {
    const free = this.#free;
    const reduced = this.reduce(vector);
    const selected = createVector(0);
    for (let i = 0; i < free.length; i++) selected.push(reduced[free[i]]);
    const moves = this.#factor.solve(selected);
    const step = createVector(vector.length);
    for (let i = 0; i < free.length; i++) step[free[i]] = moves[i];
    for (const { pivot, coefficients } of this.#equalities) step[pivot] = -dot(coefficients, step);
    return step;
  }

  invert(): Matrix {
    return this.#diagonal.map((_, index) => this.solve(createUnitVector(this.#diagonal.length, index)));
  }

  /** The diagonal of `invert()`, without the rest. */
  computeInverseDiagonal(): number[] {
    const diagonal = createVector(this.#diagonal.length);
    for (const [position, value] of this.#factor.computeInverseDiagonal().entries())
      diagonal[this.#free[position]] = value;
    for (const { pivot } of this.#equalities)
      diagonal[pivot] = this.solve(createUnitVector(diagonal.length, pivot))[pivot];
    return diagonal;
  }

  multiply(step: Vector): number[] {
    const hessian = this.#hessian;
    const product = hessian instanceof EnvelopeMatrix ? hessian.multiply(step) : multiplyMatrixVector(hessian, step);
    if (this.#damping > 0)
      for (const index of this.#free) product[index] += this.#damping * this.#getScale(index) * step[index];
    return product;
  }

  /** A gradient with the pivots following the other coordinates. */
  reduce(gradient: Vector): Vector {
    let reduced = gradient;
    for (const { pivot, coefficients } of this.#equalities) reduced = addScaled(reduced, coefficients, -reduced[pivot]);
    return reduced;
  }

  /** The magnitude of the terms that make a coordinate's reduced curvature. */
  #getScale(index: number): number {
    let scale = Math.abs(this.#diagonal[index]);
    for (const { pivot, coefficients } of this.#couplings[index]!)
      scale += coefficients[index] ** 2 * Math.abs(this.#diagonal[pivot]);
    return scale;
  }

  /** The coordinates that are on a bound, and could leave it. */
  listResting({ lower, upper }: Domain): number[] {
    const resting: number[] = [];
    if (this.#free.length + this.#equalities.length === lower.length) return resting;
    for (let index = 0; index < lower.length; index++)
      if (!this.#isFree[index] && this.#couplings[index] && lower[index] < upper[index]) resting.push(index);
    return resting;
  }

  #getRow(index: number): Vector {
    return this.#hessian instanceof EnvelopeMatrix ? this.#hessian.getRow(index) : this.#hessian[index];
  }

  /** Replaces the Hessian by the information matrix, or damps it more, and factorises. False if it can do neither. */
  convexify(domain: Domain, point: Vector, released?: ReadonlySet<number>): boolean {
    if (this.#computeInformation && !this.#isInformation)
      [this.#hessian, this.#isInformation] = [this.#computeInformation(), true];
    else if (this.#damping === DAMPINGS.at(-1)) return false;
    else this.#damping = DAMPINGS[DAMPINGS.indexOf(this.#damping) + 1];
    this.#factorise(domain, point, released);
    return true;
  }

  /** A Hessian that was positive on one face can be indefinite on a larger one. */
  #activateAll(indices: readonly number[], domain: Domain, point: Vector): void {
    for (const index of indices) this.#activate(index);
    if (this.#factor.isIndefinite) this.convexify(domain, point, new Set(this.#free));
  }

  #activate(index: number): void {
    let row = this.#getRow(index);
    for (const { pivot, coefficients } of this.#couplings[index]!)
      row = addScaled(row, this.#getRow(pivot), -coefficients[index]);
    const reduced = this.reduce(row);
    const values = createVector(0);
    for (const other of this.#free) values.push(reduced[other]);
    values.push(reduced[index]);
    this.#append(index, values, 0);
    this.#appendedCount++;
  }

  /** `#activate` in the time of the row's stored elements. The free coordinates must be in the envelope's order. */
  #activateInOrder(index: number, { envelope, values }: EnvelopeMatrix): void {
    const { order, positions, starts, offsets } = envelope;
    const position = positions[index];
    const row = createVector(0);
    for (let column = starts[position]; column <= position; column++)
      if (column === position || this.#isFree[order[column]]) row.push(values[offsets[position] + column]);
    this.#append(index, row, this.#free.length + 1 - row.length);
  }

  #append(index: number, row: number[], offset: number): void {
    row[row.length - 1] += (RIDGE + this.#damping) * this.#getScale(index);
    this.#factor.append(row, offset);
    this.#free.push(index);
    this.#isFree[index] = true;
  }

  #deactivate(position: number): void {
    this.#isFree[this.#free.splice(position, 1)[0]] = false;
    this.#factor.remove(position);
  }

  /** Whether a new factorisation is cheaper than this many updates. A row appended to a sparse factor is dense. */
  isBatchFaster(changeCount: number): boolean {
    const hessian = this.#hessian;
    if (!(hessian instanceof EnvelopeMatrix) || this.#equalities.length > 0) return false;
    return changeCount > 1 + hessian.values.length / this.#diagonal.length / UPDATE_COST;
  }

  /** By how much a gradient that points into the domain exceeds the rounding. */
  computeGain(index: number, inwardGradient: number): number {
    return inwardGradient - RIDGE * this.#getScale(index);
  }

  /** Takes a coordinate that has reached its bound at `point` out of the factor. */
  hold(index: number, domain: Domain, point: Vector): void {
    if (this.#couplings[index]) this.#deactivate(this.#free.indexOf(index));
    else this.#factorise(domain, point);
  }

  /** Frees the first of the coordinates `indices`, which are on a bound at `point`, or all of them if that is faster. */
  release(indices: readonly number[], domain: Domain, point: Vector): void {
    if (this.isBatchFaster(this.#appendedCount + indices.length)) this.#factorise(domain, point, new Set(indices));
    else this.#activateAll([indices[0]], domain, point);
  }

  /** Makes the free coordinates those that are off their bounds at `point`. */
  synchronise(domain: Domain, point: Vector): void {
    const { lower, upper } = domain;
    const isInside = (index: number): boolean => point[index] > lower[index] && point[index] < upper[index];
    // An equality is left out while its coordinates are all fixed, which they may not be on this domain.
    if (this.#equalities.length < domain.equalities.length || !this.#equalities.every(({ pivot }) => isInside(pivot)))
      return this.#factorise(domain, point);
    const leaving = this.#free.filter((index) => !isInside(index));
    const entering = this.listResting(domain).filter(isInside);
    if (this.isBatchFaster(leaving.length + entering.length)) return this.#factorise(domain, point);
    for (const index of leaving) this.hold(index, domain, point);
    this.#activateAll(entering, domain, point);
  }

  #factorise(domain: Domain, point: Vector, released?: ReadonlySet<number>): void {
    const hessian = this.#hessian;
    const isSparse = hessian instanceof EnvelopeMatrix;
    this.#diagonal = isSparse ? hessian.getDiagonal() : getDiagonal(hessian);
    const equalities = (this.#equalities = eliminateEqualities(domain, point));
    this.#couplings = point.map((_, index) =>
      equalities.length === 0 ? equalities : equalities.filter(({ coefficients }) => coefficients[index] !== 0),
    );
    for (const { pivot } of equalities) this.#couplings[pivot] = undefined;
    const free = (isSparse ? [...hessian.envelope.order] : [...point.keys()]).filter(
      (index) =>
        this.#couplings[index] &&
        ((point[index] > domain.lower[index] && point[index] < domain.upper[index]) || released?.has(index)),
    );
    if (!isSparse && free.length >= MIN_SORTED_SIZE) {
      const counts = hessian.map((row) => row.reduce((count, value) => count + Number(value !== 0), 0));
      free.sort((left, right) => counts[left] - counts[right]);
    }
    [this.#free, this.#factor, this.#appendedCount] = [[], new Cholesky(), 0];
    this.#isFree = point.map(() => false);
    for (const index of free) {
      if (isSparse && equalities.length === 0) this.#activateInOrder(index, hessian);
      else this.#activate(index);
      if (this.#factor.isIndefinite && this.convexify(domain, point, released)) return;
    }
  }
}
