import { createRowIndices } from "./points.ts";

/** Union-find with path halving. The root of a set is its smallest member. */
export class DisjointSets {
  readonly #parents: Uint32Array;

  constructor(count: number) {
    this.#parents = createRowIndices(count);
  }

  findRoot(member: number): number {
    const parents = this.#parents;
    let root = member;
    while (parents[root] !== root) root = parents[root] = parents[parents[root]];
    return root;
  }

  /** Returns the root of the union. */
  mergeSets(first: number, second: number): number {
    const firstRoot = this.findRoot(first);
    const secondRoot = this.findRoot(second);
    return (this.#parents[Math.max(firstRoot, secondRoot)] = Math.min(firstRoot, secondRoot));
  }
}
