import { Heap } from "../heap.ts";

/** The exports of assembly/splits. */
interface SplitKernels {
  seedSplits(seed: number): void;
  splitRows(
    rows: number,
    rowCount: number,
    features: number,
    featureCount: number,
    labels: number,
    weights: number,
    maxCandidates: number,
    buffer: number,
    split: number,
  ): number;
}

/** The events that trees are grown on, sorted by class. Only those of positive weight are used. */
export interface TreeTrainingData {
  /** Quantised levels. */
  readonly columns: readonly Int32Array[];
  /**
   * What a split draws from: a column or, for a categorical feature, the column of each event's own indicator, with -1
   * for none. Most indicators are constant in a node, so drawing them uniformly would waste most draws.
   */
  readonly features: readonly (number | Int16Array)[];
  readonly labels: Uint16Array;
  readonly weights: Float32Array;
}

export interface Split {
  readonly column: number;
  readonly threshold: number;
  /** The index of the first event whose level is at least `threshold`. */
  readonly middle: number;
}

const MAX_CANDIDATES = 64;

/** Splits the nodes of one tree after another. A node is a range of an ordering of the events, sorted by class. */
export class Splitter {
  /** The number of events of positive weight. */
  readonly size: number;
  readonly #heap = new Heap<SplitKernels>("splits");
  readonly #candidateCount: number;
  readonly #featureCount: number;
  readonly #columnBytes: number;
  readonly #addresses: Readonly<
    Record<"columns" | "features" | "labels" | "weights" | "buffer" | "rows" | "split", number>
  >;
  /** The kernel takes an event's row as an offset in bytes. */
  readonly #initialRows: Uint32Array;
  readonly #rows: Uint32Array;
  readonly #split: Uint32Array;

  /** Each split is the best of `candidateCount` random ones by the Gini criterion. `seed` is a 32-bit number. */
  constructor({ columns, features, labels, weights }: TreeTrainingData, candidateCount: number, seed: number) {
    const heap = this.#heap;
    const { length } = labels;
    const copyToHeap = (values: ArrayLike<number>): number => {
      const address = heap.allocate(values.length);
      heap.getIntegerView(address, values.length).set(values);
      return address;
    };
    const columnBytes = length * 4;
    const columnsAddress = heap.allocate(columns.length * length);
    for (const [index, levels] of columns.entries())
      heap.getIntegerView(columnsAddress + index * columnBytes, length).set(levels);
    // The kernel takes columns as addresses, with 0 for none. An odd address marks a table of columns.
    const getColumnAddress = (column: number): number => (column < 0 ? 0 : columnsAddress + column * columnBytes);
    const featureAddresses = features.map((feature) =>
      typeof feature === "number"
        ? getColumnAddress(feature)
        : copyToHeap(new Int32Array(feature).map(getColumnAddress)) + 1,
    );
    this.#initialRows = new Uint32Array(length).map((_, row) => row * 4).filter((_, row) => weights[row] > 0);
    this.size = this.#initialRows.length;
    this.#addresses = {
      columns: columnsAddress,
      features: copyToHeap(featureAddresses),
      labels: copyToHeap(labels),
      weights: copyToHeap(new Uint32Array(weights.buffer, weights.byteOffset, length)),
      buffer: heap.allocate(length),
      rows: copyToHeap(this.#initialRows),
      split: heap.allocate(2),
    };
    this.#rows = heap.getIntegerView(this.#addresses.rows, this.size);
    this.#split = heap.getIntegerView(this.#addresses.split, 2);
    this.#candidateCount = features.length > 0 ? Math.min(MAX_CANDIDATES, candidateCount) : 0;
    this.#featureCount = features.length;
    this.#columnBytes = columnBytes;
    heap.kernels.seedSplits(seed);
  }

  /** Restores the order of the events, for a new tree. */
  resetOrder(): void {
    this.#rows.set(this.#initialRows);
  }

  /** The row in the training data of the event at `index` of the ordering. */
  getRow(index: number): number {
    return this.#rows[index] >>> 2;
  }

  /** Partitions the events from `start` up to `end`, with some on both sides. Undefined if no draw splits them. */
  splitNode(start: number, end: number): Split | undefined {
    const { columns, features, labels, weights, buffer, rows, split } = this.#addresses;
    const lowerCount = this.#heap.kernels.splitRows(
      rows + start * 4,
      end - start,
      features,
      this.#featureCount,
      labels,
      weights,
      this.#candidateCount,
      buffer,
      split,
    );
    if (lowerCount === 0) return undefined;
    return {
      column: (this.#split[0] - columns) / this.#columnBytes,
      threshold: this.#split[1] | 0,
      middle: start + lowerCount,
    };
  }
}
