declare module "ml-knn" {
  type Point = readonly number[];

  export default class KNN {
    constructor(points: readonly Point[], labels: readonly number[], options: { distance(a: Point, b: Point): number });
    /** Gives points with their distances, in no order. */
    readonly kdTree: { nearest(query: Point, count: number): [point: Point, distance: number][] };
  }
}
