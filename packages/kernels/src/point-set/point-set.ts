import { Heap } from "../heap.ts";

type Kernel<Result = void> = (...parameters: number[]) => Result;

/** The exports of assembly/point-set. */
export type PointSetKernels = Record<"computeDistances" | "addSquaredProjections" | "sumKernels", Kernel> &
  Record<"findMin" | "findKthSmallest" | "findWithin" | "sumResampledKernels", Kernel<number>>;

const BLOCK_SIZE = 16;
const SUM_COUNT = 6;
const KERNEL_BLOCK_SIZE = 512;
/** The squared distance of a point that is left out. */
const EXCLUDED_DISTANCE = 1e30;
const padToBlock = (count: number): number => Math.ceil(count / BLOCK_SIZE) * BLOCK_SIZE;

/** A new instance of the module, which several point sets may share. */
export const createPointSetHeap = (): Heap<PointSetKernels> => new Heap("point-set");

/** Weighted points, and sums over their distances from one query at a time. */
export class WeightedPointSet {
  readonly #heap: Heap<PointSetKernels>;
  readonly #size: number;
  readonly #dimension: number;
  readonly #byteLength: number;
  readonly #addresses: Record<"points" | "weights" | "distances" | "indices" | "scratch" | "query" | "sums", number>;
  #multiplicities = { address: 0, outputAddress: 0, replicaCount: 0 };
  #floats = new Float32Array() as Float32Array;
  #sums = new Float64Array() as Float64Array;

  /** `points` is row-major, with a row for each of `weights`. */
  constructor(heap: Heap<PointSetKernels>, points: ArrayLike<number>, weights: ArrayLike<number>, dimension: number) {
    const capacity = padToBlock(weights.length);
    [this.#heap, this.#size, this.#dimension, this.#byteLength] = [heap, weights.length, dimension, capacity * 4];
    this.#addresses = {
      points: heap.allocate(capacity * dimension),
      weights: heap.allocate(capacity),
      distances: heap.allocate(capacity),
      indices: heap.allocate(capacity),
      scratch: heap.allocate(capacity + KERNEL_BLOCK_SIZE),
      query: heap.allocate(dimension),
      sums: heap.allocate(2 * SUM_COUNT),
    };
    heap.getFloatView(this.#addresses.weights, capacity).set(weights);
    const blocks = heap.getFloatView(this.#addresses.points, capacity * dimension);
    for (let point = 0; point < this.#size; point++) {
      const start = (point - (point % BLOCK_SIZE)) * dimension + (point % BLOCK_SIZE);
      for (let axis = 0; axis < dimension; axis++) blocks[start + axis * BLOCK_SIZE] = points[point * dimension + axis];
    }
  }

  /** All of the heap. A view is detached, and empty, once the heap has grown. */
  get #heapView(): Float32Array {
    if (this.#floats.length === 0) {
      this.#floats = new Float32Array(this.#heap.getFloatView(0, 0).buffer);
      this.#sums = new Float64Array(this.#floats.buffer, this.#addresses.sums, SUM_COUNT);
    }
    return this.#floats;
  }

  /**
   * Computes each point's squared distance |x − query|² + Σ (direction · (x − query))², which the other methods use.
   */
  computeDistances(query: Float64Array, directions: readonly Float64Array[], leftOutPoints: readonly number[]): void {
    const [{ kernels }, heapView] = [this.#heap, this.#heapView];
    const { points, distances, query: queryAddress } = this.#addresses;
    heapView.set(query, queryAddress >>> 2);
    kernels.computeDistances(points, this.#dimension, queryAddress, distances, this.#byteLength);
    for (const direction of directions) {
      heapView.set(direction, queryAddress >>> 2);
      const origin = direction.reduce((total, component, axis) => total + component * query[axis], 0);
      kernels.addSquaredProjections(points, this.#dimension, queryAddress, origin, distances, this.#byteLength);
    }
    const first = distances >>> 2;
    for (let point = this.#size; point < this.#byteLength / 4; point++) heapView[first + point] = EXCLUDED_DISTANCE;
    for (const point of leftOutPoints) heapView[first + point] = EXCLUDED_DISTANCE;
  }

  getDistance(point: number): number {
    return this.#heapView[(this.#addresses.distances >>> 2) + point];
  }

  /** The squared distance of the nearest point, or of the one at this rank. */
  findNearestDistance(rank: number = 1): number {
    const [{ kernels }, { distances, scratch }] = [this.#heap, this.#addresses];
    return rank === 1
      ? kernels.findMin(distances, this.#byteLength)
      : kernels.findKthSmallest(distances, this.#byteLength, rank, scratch);
  }

  /** The points up to a squared distance. Like every array returned here, it is valid until the next call. */
  findWithin(limit: number): Uint32Array {
    const { distances, indices } = this.#addresses;
    const count = this.#heap.kernels.findWithin(distances, this.#byteLength, limit, indices);
    return this.#heap.getIntegerView(indices, count);
  }

  /** Sums `weight * exp(-2^j * rate * (distance - nearest))` for j from 0 to 5. */
  sumKernels(nearest: number, rate: number): Float64Array {
    const { distances, weights, sums, scratch } = this.#addresses;
    this.#heap.kernels.sumKernels(distances, weights, this.#byteLength, nearest, rate, sums, scratch);
    return this.#sums;
  }

  /** Sets how many times each point counts in each replica: `multiplicities[rows[point] * replicaCount + replica]`. */
  setMultiplicities(multiplicities: Uint8Array, rows: Uint32Array, replicaCount: number): void {
    const capacity = padToBlock(replicaCount);
    if (capacity !== this.#multiplicities.replicaCount) {
      const address = this.#heap.allocate((this.#size * capacity) / 4);
      this.#multiplicities = { address, outputAddress: this.#heap.allocate(capacity), replicaCount: capacity };
    }
    const bytes = new Uint8Array(this.#heapView.buffer, this.#multiplicities.address);
    for (let point = 0; point < this.#size; point++) {
      for (let replica = 0; replica < replicaCount; replica++) {
        bytes[point * capacity + (replica & ~15) + 4 * (replica & 3) + ((replica >> 2) & 3)] =
          multiplicities[rows[point] * replicaCount + replica];
      }
    }
  }

  /** The sum for j = 0 over the points up to `limit`, without and with each replica's multiplicities. */
  sumResampledKernels(nearest: number, rate: number, limit: number): { nominal: number; byReplica: Float32Array } {
    const { kernels } = this.#heap;
    const { distances, weights, indices, scratch } = this.#addresses;
    const { address, outputAddress, replicaCount } = this.#multiplicities;
    const count = kernels.findWithin(distances, this.#byteLength, limit, indices);
    const nominal = kernels.sumResampledKernels(
      distances,
      weights,
      indices,
      count,
      nearest,
      rate,
      address,
      replicaCount,
      scratch,
      outputAddress,
    );
    return { nominal, byReplica: this.#heapView.subarray(outputAddress >>> 2, (outputAddress >>> 2) + replicaCount) };
  }
}
