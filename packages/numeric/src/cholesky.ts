import { createVector, type Matrix, replaceElement, type Vector } from "./matrix.ts";

const MIN_RELATIVE_PIVOT = 1e-12;
const MIN_PIVOT = 1e-30;
/** A pivot below this multiple of its diagonal element is negative by more than rounding. */
const INDEFINITE_TOLERANCE = -1e-8;

/** The dot product of `count` elements of each vector, from the given offsets. */
function dotRanges(left: Vector, leftOffset: number, right: Vector, rightOffset: number, count: number): number {
  // Separate sums, so that one addition need not wait for the last.
  let first = 0;
  let second = 0;
  let i = leftOffset;
  let j = rightOffset;
  const end = leftOffset + count;
  for (; i + 3 < end; i += 4, j += 4) {
    first += left[i] * right[j] + left[i + 1] * right[j + 1];
    second += left[i + 2] * right[j + 2] + left[i + 3] * right[j + 3];
  }
  for (; i < end; i++, j++) first += left[i] * right[j];
  return first + second;
}

/**
 * The Cholesky factor L of a symmetric matrix A = L Lᵀ. It accepts singular matrices, as identical classes give: a
 * pivot that vanishes is raised to a tiny one, and its row is reported. Leading zeros of a row cost no work or memory,
 * so a matrix whose sparse rows come first is cheap to factor.
 */
export class Cholesky {
  /** The rows that are combinations of earlier ones, or that make the matrix indefinite. */
  dependentRows: number[] = [];
  /** Whether a pivot was negative. Its magnitude is used, so that the factor is still that of a positive matrix. */
  isIndefinite = false;
  /** Each row, from its first non-zero column to the diagonal. */
  readonly #lower: Matrix = [];
  readonly #starts: number[] = [];

  /** Reads the lower triangle of `matrix`. */
  constructor(matrix: readonly Vector[] = []) {
    for (const row of matrix) this.append(row);
  }

  /** Adds a last row and column in O(n²). `values` runs from column `offset` to the diagonal. */
  append(values: Vector, offset: number = 0): void {
    const size = this.#lower.length;
    let start = offset;
    while (start < size && values[start - offset] === 0) start++;
    const row = this.#substitute(values, offset, start);
    const diagonal = values[size - offset];
    const pivot = diagonal - dotRanges(row, 0, row, 0, row.length);
    const floor = Math.max(MIN_RELATIVE_PIVOT * Math.abs(diagonal), MIN_PIVOT);
    if (!(pivot > floor)) this.dependentRows.push(size);
    if (pivot < INDEFINITE_TOLERANCE * Math.abs(diagonal)) this.isIndefinite = true;
    row.push(Math.sqrt(Math.max(Math.abs(pivot), floor)));
    this.#lower.push(row);
    this.#starts.push(start);
  }

  /** Deletes a row and its column in O(n²). Givens rotations fold the column into the later ones, with no fill-in. */
  remove(index: number): void {
    const [lower, starts] = [this.#lower, this.#starts];
    lower.splice(index, 1);
    starts.splice(index, 1);
    if (this.dependentRows.length > 0)
      this.dependentRows = this.dependentRows.filter((row) => row !== index).map((row) => row - Number(row > index));
    const [cosines, sines] = [createVector(0), createVector(0)];
    for (let i = index; i < lower.length; i++) {
      const row = lower[i];
      let remainder = 0;
      if (starts[i] > index) starts[i]--;
      else remainder = row.splice(index - starts[i], 1)[0];
      const start = starts[i];
      for (let column = Math.max(start, index); column < i; column++) {
        const sine = sines[column - index];
        if (sine === 0) continue;
        const value = row[column - start];
        row[column - start] = cosines[column - index] * value + sine * remainder;
        remainder = cosines[column - index] * remainder - sine * value;
      }
      const radius = Math.sqrt(row[i - start] ** 2 + remainder ** 2);
      cosines.push(row[i - start] / radius);
      sines.push(remainder / radius);
      row[i - start] = radius;
    }
  }

  /** `L⁻¹ vector`, whose squared length is `vectorᵀ A⁻¹ vector`. Elements before `start` are known to be 0. */
  solveLower(vector: Vector, start: number = 0): number[] {
    const result = this.#substitute(vector, 0, start);
    return start === 0 ? result : createVector(start).concat(result);
  }

  /** `L vector`, which undoes `solveLower`. */
  multiplyLower(vector: Vector): number[] {
    return this.#lower.map((row, i) => dotRanges(row, 0, vector, this.#starts[i], row.length));
  }

  /** `A⁻¹ vector`. */
  solve(vector: Vector): number[] {
    return this.solveUpper(this.#substitute(vector, 0, 0));
  }

  /** Replaces `result` by `L⁻ᵀ result`. */
  solveUpper(result: number[]): number[] {
    for (let i = result.length - 1; i >= 0; i--) {
      const row = this.#lower[i];
      const start = this.#starts[i];
      const value = (result[i] /= row[i - start]);
      for (let k = start; k < i; k++) result[k] -= row[k - start] * value;
    }
    return result;
  }

  invert(): Matrix {
    return this.#lower.map((_, i) => this.solve(replaceElement(createVector(this.#lower.length), i, 1)));
  }

  /** The diagonal of A⁻¹, as |L⁻¹ eᵢ|², in about the time of the factorisation. */
  computeInverseDiagonal(): number[] {
    const [lower, starts] = [this.#lower, this.#starts];
    const columns = lower.map(() => ({ rows: [] as number[], values: createVector(0) }));
    for (const [i, row] of lower.entries()) {
      for (let k = starts[i]; k < i; k++) {
        columns[k].rows.push(i);
        columns[k].values.push(row[k - starts[i]]);
      }
    }
    const remainders = createVector(lower.length);
    const computeSquaredLength = (index: number): number => {
      let total = 0;
      remainders[index] = 1;
      // The non-zero elements lie on a path of the elimination tree, where a column's parent is its first row.
      for (let column = index; ; column = columns[column].rows[0]) {
        const { rows, values } = columns[column];
        const value = remainders[column] / lower[column][column - starts[column]];
        remainders[column] = 0;
        total += value * value;
        if (rows.length === 0) return total;
        for (let k = 0; k < rows.length; k++) remainders[rows[k]] -= values[k] * value;
      }
    };
    return lower.map((_, index) => computeSquaredLength(index));
  }

  /** Forward substitution: the elements of `L⁻¹ vector` from `start`, for a `vector` that begins at column `offset`. */
  #substitute(vector: Vector, offset: number, start: number): number[] {
    const result = createVector(0);
    for (let i = start; i < this.#lower.length; i++) {
      const row = this.#lower[i];
      const rowStart = this.#starts[i];
      const from = Math.max(start, rowStart);
      const known = dotRanges(row, from - rowStart, result, from - start, i - from);
      result.push((vector[i - offset] - known) / row[i - rowStart]);
    }
    return result;
  }
}
