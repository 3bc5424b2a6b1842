import { WeightedPointSet, createPointSetHeap } from "@mixfit/kernels";
import KNN from "ml-knn";

/** The nearest points up to some rank, ties included, in index order. Distances are squared. */
export interface Neighbours {
  readonly points: ArrayLike<number>;
  readonly distances: ArrayLike<number>;
  readonly radius: number;
}

/** Each result is valid until the next call. */
export type NeighbourSearch = (query: Float64Array, rank: number, leftOut: readonly number[]) => Neighbours;

/** The scan's single precision cannot swap two distances that differ by this factor. */
const MIN_DISTANCE_RATIO = 1 + 1e-5;

/**
 * Whether the k-d tree is faster than the scan. Fitted to the timings in docs/bootstrap-bayes.md; it changes no result.
 */
export const isKdTreeFaster = (size: number, dimension: number, neighbourCount: number): boolean =>
  dimension > 0 && size > 1500 * (neighbourCount + 10) * 2.2 ** (dimension - 1);

/** Scans all `size` rows of `points`, with SIMD. */
export function createLinearSearch(points: Float64Array, size: number, dimension: number): NeighbourSearch {
  const pointSet = new WeightedPointSet(createPointSetHeap(), points, new Float32Array(size), dimension);
  const distances = new Float64Array(size);
  return (query, rank, leftOut) => {
    pointSet.computeDistances(query, [], leftOut);
    const radius = rank > 0 ? pointSet.findNearestDistance(rank) : -1;
    const found = pointSet.findWithin(radius);
    for (let index = 0; index < found.length; index++) distances[index] = pointSet.getDistance(found[index]);
    return { points: found, distances, radius };
  };
}

/** Searches ml-knn's k-d tree. It leaves near ties to `scan`, so that both find the same neighbours. */
export function createKdTreeSearch(
  points: Float64Array,
  size: number,
  dimension: number,
  scan: NeighbourSearch,
): NeighbourSearch {
  const roundToFloat32 = (values: Float64Array): number[] => Array.from(values, Math.fround);
  // The tree splits along as many axes as its first point has, and a split along a label prunes nothing.
  // So it gets no labels, and each later point carries its index past its features.
  const indexed = Array.from({ length: size }, (_, point) => {
    const features = roundToFloat32(points.subarray(point * dimension, (point + 1) * dimension));
    return point > 0 ? [...features, point] : features;
  });
  const { kdTree } = new KNN(indexed, [], {
    distance(from, to): number {
      let total = 0;
      for (let axis = 0; axis < dimension; axis++) total += (from[axis] - to[axis]) ** 2;
      return total;
    },
  });
  return (query, rank, leftOut) => {
    const found = kdTree
      .nearest(roundToFloat32(query), rank + leftOut.length + 1)
      .map(([point, distance]) => ({ point: point[dimension] ?? 0, distance }))
      .filter(({ point }) => !leftOut.includes(point))
      .toSorted((near, far) => near.distance - far.distance);
    const radius = found[rank - 1]?.distance;
    if (!(found[rank]?.distance > radius * MIN_DISTANCE_RATIO)) return scan(query, rank, leftOut);
    const neighbours = found.slice(0, rank).toSorted((first, second) => first.point - second.point);
    const distances = neighbours.map(({ distance }) => distance);
    return { points: neighbours.map(({ point }) => point), distances, radius };
  };
}

/** Uses the faster search for each query. The tree is built when first needed. */
export function createNeighbourSearch(points: Float64Array, size: number, dimension: number): NeighbourSearch {
  const scan = createLinearSearch(points, size, dimension);
  let tree: NeighbourSearch | undefined;
  return (query, rank, leftOut) => {
    if (!isKdTreeFaster(size, dimension, rank + leftOut.length)) return scan(query, rank, leftOut);
    return (tree ??= createKdTreeSearch(points, size, dimension, scan))(query, rank, leftOut);
  };
}
