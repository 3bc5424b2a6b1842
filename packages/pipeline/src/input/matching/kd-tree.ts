import { createRowIndices, selectPoints, type Points } from "./points.ts";

export const NO_NEIGHBOUR = -1;

/** For each query, `rank` neighbours in order of distance. One that is not found is `NO_NEIGHBOUR`, at infinite distance. */
export interface Neighbours {
  readonly rank: number;
  readonly indices: Int32Array;
  readonly distances: Float64Array;
  /** The leaf that contains each query. */
  readonly leaves: Uint32Array;
}

export interface SearchOptions {
  /** Each point's unit. A query gets at most one neighbour from each. By default every point is a unit. */
  readonly units?: Uint32Array;
  /** For each query, a unit to skip. */
  readonly excludedUnits?: Uint32Array;
}

// These limits trade recall for time, and are set by judgement. test/matching.test.ts compares with a full scan.
const MAX_LEAF_SIZE = 16;
const SPLIT_SAMPLE_SIZE = 16;
/** A search ends after this many leaves, or after `MAX_LEAVES` if it still lacks neighbours. */
const TARGET_LEAVES = 4;
const MAX_LEAVES = 32;
const MAX_PENDING_NODES = 256;

/** The L1 distances from one query to `size` consecutive points. Two at a time, since one sum is bound by latency. */
function computeDistances(
  queries: Float64Array,
  queryOffset: number,
  coordinates: Float64Array,
  start: number,
  size: number,
  dimension: number,
  distances: Float64Array,
): void {
  for (let index = 0; index < size; index += 2) {
    const firstOffset = (start + index) * dimension;
    const secondOffset = index + 1 < size ? firstOffset + dimension : firstOffset;
    let first = 0;
    let second = 0;
    for (let axis = 0; axis < dimension; axis++) {
      const value = queries[queryOffset + axis];
      first += Math.abs(value - coordinates[firstOffset + axis]);
      second += Math.abs(value - coordinates[secondOffset + axis]);
    }
    distances[index] = first;
    distances[index + 1] = second;
  }
}

/**
 * Approximate nearest neighbours in the L1 distance, by best-bin-first search (Beis and Lowe, 1997). A query costs
 * O(log n) in any dimension. It can miss an ordinary neighbour, but rarely one that is much nearer than the others.
 */
export class KdTree {
  /** The points, leaf after leaf. */
  readonly order: Uint32Array;
  readonly #points: Points;
  /** The coordinates in `order`, so that a leaf is contiguous. */
  readonly #sortedCoordinates: Float64Array;
  readonly #leafDistances = new Float64Array(MAX_LEAF_SIZE);
  // An inner node's children are `#children[node]` and the next node. A leaf has the axis -1.
  readonly #axes: number[] = [-1];
  readonly #thresholds: number[] = [0];
  readonly #children: number[] = [0];
  readonly #starts: number[] = [0];
  readonly #ends: number[];

  constructor(points: Points) {
    this.#points = points;
    this.order = createRowIndices(points.count);
    this.#ends = [points.count];
    for (let node = 0; node < this.#axes.length; node++) this.#splitNode(node);
    this.#sortedCoordinates = selectPoints(points, this.order).coordinates;
  }

  /** An upper bound on the values of `Neighbours.leaves`. */
  get nodeCount(): number {
    return this.#axes.length;
  }

  findNeighbours(queries: Points, rank: number, options: SearchOptions = {}): Neighbours {
    const neighbours = {
      rank,
      indices: new Int32Array(queries.count * rank).fill(NO_NEIGHBOUR),
      distances: new Float64Array(queries.count * rank).fill(Infinity),
      leaves: new Uint32Array(queries.count),
    };
    const { units, excludedUnits } = options;
    const pending = { nodes: new Uint32Array(MAX_PENDING_NODES), bounds: new Float64Array(MAX_PENDING_NODES) };
    for (let index = 0; index < queries.count; index++) {
      // In leaf order, consecutive queries read the same points.
      const query = queries === this.#points ? this.order[index] : index;
      this.#search(queries.coordinates, query, neighbours, units, excludedUnits ? excludedUnits[query] : -1, pending);
    }
    return neighbours;
  }

  #splitNode(node: number): void {
    const start = this.#starts[node];
    const end = this.#ends[node];
    if (end - start <= MAX_LEAF_SIZE) return;
    if (!this.#chooseSplit(node, Math.floor((end - start) / SPLIT_SAMPLE_SIZE)) && !this.#chooseSplit(node, 1)) return;
    const { order } = this;
    const { coordinates, dimension } = this.#points;
    const axis = this.#axes[node];
    const threshold = this.#thresholds[node];
    let middle = start;
    for (let index = start; index < end; index++) {
      const point = order[index];
      if (coordinates[point * dimension + axis] > threshold) continue;
      order[index] = order[middle];
      order[middle++] = point;
    }
    if (middle === start || middle === end) {
      this.#axes[node] = -1;
      return;
    }
    this.#children[node] = this.#axes.length;
    this.#axes.push(-1, -1);
    this.#thresholds.push(0, 0);
    this.#children.push(0, 0);
    this.#starts.push(start, middle);
    this.#ends.push(middle, end);
  }

  /** Splits at the mean of the axis with the largest spread among every `step`th point. False if those are all equal. */
  #chooseSplit(node: number, step: number): boolean {
    const { order } = this;
    const { coordinates, dimension } = this.#points;
    const start = this.#starts[node];
    const end = this.#ends[node];
    let largestSpread = 0;
    for (let axis = 0; axis < dimension; axis++) {
      let previous = coordinates[order[start] * dimension + axis];
      let total = 0;
      let spread = 0;
      let count = 0;
      for (let index = start; index < end; index += step, count++) {
        const coordinate = coordinates[order[index] * dimension + axis];
        total += coordinate;
        spread += Math.abs(coordinate - previous);
        previous = coordinate;
      }
      if (!(spread > largestSpread)) continue;
      largestSpread = spread;
      this.#axes[node] = axis;
      this.#thresholds[node] = total / count;
    }
    return largestSpread > 0;
  }

  #search(
    queries: Float64Array,
    query: number,
    neighbours: Neighbours,
    units: Uint32Array | undefined,
    excludedUnit: number,
    { nodes, bounds }: { nodes: Uint32Array; bounds: Float64Array },
  ): void {
    const offset = query * this.#points.dimension;
    const last = (query + 1) * neighbours.rank - 1;
    const { distances } = neighbours;
    let node = 0;
    let bound = 0;
    let pendingCount = 0;
    for (let leafCount = 1; ; leafCount++) {
      for (let axis = this.#axes[node]; axis >= 0; axis = this.#axes[node]) {
        const difference = queries[offset + axis] - this.#thresholds[node];
        const side = difference > 0 ? 1 : 0;
        if (pendingCount < MAX_PENDING_NODES) {
          nodes[pendingCount] = this.#children[node] + 1 - side;
          bounds[pendingCount++] = Math.max(bound, Math.abs(difference));
        }
        node = this.#children[node] + side;
      }
      if (leafCount === 1) neighbours.leaves[query] = node;
      this.#scanLeaf(node, queries, query, neighbours, units, excludedUnit);
      if (pendingCount === 0 || leafCount >= (distances[last] < Infinity ? TARGET_LEAVES : MAX_LEAVES)) return;
      let best = 0;
      for (let index = 1; index < pendingCount; index++) if (bounds[index] < bounds[best]) best = index;
      node = nodes[best];
      bound = bounds[best];
      if (bound >= distances[last]) return;
      nodes[best] = nodes[--pendingCount];
      bounds[best] = bounds[pendingCount];
    }
  }

  #scanLeaf(
    node: number,
    queries: Float64Array,
    query: number,
    { rank, indices, distances }: Neighbours,
    units: Uint32Array | undefined,
    excludedUnit: number,
  ): void {
    const { order } = this;
    const { dimension } = this.#points;
    const leafDistances = this.#leafDistances;
    const first = query * rank;
    const last = first + rank - 1;
    const start = this.#starts[node];
    // Only a leaf of coincident points is larger.
    const size = Math.min(this.#ends[node] - start, MAX_LEAF_SIZE);
    computeDistances(queries, query * dimension, this.#sortedCoordinates, start, size, dimension, leafDistances);
    for (let index = 0; index < size; index++) {
      const point = order[start + index];
      const distance = leafDistances[index];
      if (!(distance < distances[last]) || (units ? units[point] : point) === excludedUnit) continue;
      // The point replaces the entry of its own unit, or else the last one.
      let slot = units ? first : last;
      while (slot < last && indices[slot] !== NO_NEIGHBOUR && units![indices[slot]] !== units![point]) slot++;
      if (distance >= distances[slot]) continue;
      for (; slot > first && distances[slot - 1] > distance; slot--) {
        distances[slot] = distances[slot - 1];
        indices[slot] = indices[slot - 1];
      }
      distances[slot] = distance;
      indices[slot] = point;
    }
  }
}
