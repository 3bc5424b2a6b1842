import { createVector, type Matrix, type Vector } from "./matrix.ts";

/**
 * The non-zero pattern of a symmetric matrix: after a permutation, each row of the lower triangle is 0 before a start
 * column. A Cholesky factor has the same pattern (George and Liu, chapter 4). It is plain data.
 */
export interface Envelope {
  /** The coordinate at each position of the permutation, and the inverse map. */
  readonly order: Int32Array;
  readonly positions: Int32Array;
  /** By position: each row's first stored column, and the offset that its column 0 would have among the values. */
  readonly starts: Int32Array;
  readonly offsets: Int32Array;
  readonly elementCount: number;
}

export function createEnvelope(order: Vector, starts: Vector): Envelope {
  const [positions, offsets] = [new Int32Array(order.length), new Int32Array(order.length)];
  let elementCount = 0;
  for (let position = 0; position < order.length; position++) {
    positions[order[position]] = position;
    offsets[position] = elementCount - starts[position];
    elementCount += position + 1 - starts[position];
  }
  return { order: Int32Array.from(order), positions, starts: Int32Array.from(starts), offsets, elementCount };
}

/** A symmetric matrix that stores only its envelope. Methods take coordinates, not positions. */
export class EnvelopeMatrix {
  readonly envelope: Envelope;
  readonly values: Float64Array;

  constructor(envelope: Envelope) {
    this.envelope = envelope;
    this.values = new Float64Array(envelope.elementCount);
  }

  /** Adds to an element and its transpose. The element must lie within the envelope. */
  add(rowIndex: number, columnIndex: number, value: number): void {
    const { positions, offsets } = this.envelope;
    const row = positions[rowIndex];
    const column = positions[columnIndex];
    this.values[row > column ? offsets[row] + column : offsets[column] + row] += value;
  }

  getDiagonal(): number[] {
    const { positions, offsets } = this.envelope;
    const diagonal = createVector(0);
    for (const position of positions) diagonal.push(this.values[offsets[position] + position]);
    return diagonal;
  }

  getRow(index: number): number[] {
    const { order, positions, starts, offsets } = this.envelope;
    const [row, position] = [createVector(order.length), positions[index]];
    for (let other = starts[position]; other <= position; other++)
      row[order[other]] = this.values[offsets[position] + other];
    for (let other = position + 1; other < order.length; other++)
      if (starts[other] <= position) row[order[other]] = this.values[offsets[other] + position];
    return row;
  }

  multiply(vector: Vector): number[] {
    const { order, starts, offsets } = this.envelope;
    const { values } = this;
    const [permuted, sums] = [createVector(0), createVector(order.length)];
    for (const index of order) permuted.push(vector[index]);
    for (let row = 0; row < order.length; row++) {
      const offset = offsets[row];
      const factor = permuted[row];
      let total = values[offset + row] * factor;
      for (let column = starts[row]; column < row; column++) {
        total += values[offset + column] * permuted[column];
        sums[column] += values[offset + column] * factor;
      }
      sums[row] = total;
    }
    for (let row = 0; row < order.length; row++) permuted[order[row]] = sums[row];
    return permuted;
  }

  toDense(): Matrix {
    return Array.from(this.envelope.order, (_, index) => this.getRow(index));
  }
}
