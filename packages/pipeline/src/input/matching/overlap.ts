// Whether some query rows are copies of reference rows. A query is a hit if its nearest reference event is much nearer
// than the second (Lowe's ratio test, 2004). Independent events hit as often as the reference's own events do when each
// is left out in turn, whatever the distribution: for discrete data, that is the Good-Turing estimate.

import { countGroups, type LabelledSample } from "@mixfit/core";
import { type Cells, getCellUnits } from "./cells.ts";
import { KdTree, type Neighbours, NO_NEIGHBOUR } from "./kd-tree.ts";
import { computeMedian, createRowIndices, type Points, selectPoints, thinRows } from "./points.ts";
import { computeRateSignificance } from "./significance.ts";

/** What is known of each distinct reference row besides its coordinates. */
export interface CellTags {
  /** The group, or the row, that the cell's first row belongs to. */
  readonly units: Uint32Array;
  /** The number of independent events in the cell, up to 3. */
  readonly unitCounts: Uint8Array;
  readonly labels: Uint16Array;
}

/** The hits whose two distances have a ratio of at most `maxRatio`. */
export interface HitCount {
  readonly maxRatio: number;
  /** The number of distinct reference events that were hit. */
  readonly observed: number;
  readonly expected: number;
}

export interface ExcessCriteria {
  /** The least ratio of the observed hits to the expected ones. */
  readonly minFactor: number;
  readonly minSignificance: number;
  readonly harmlessCount?: number;
}

// These constants are set by judgement. test/matching.test.ts checks the counts and the false positives.
/** A hit has the level k if its ratio is at most 2^−k. */
const MAX_LEVEL = 12;
const DIMENSION_SAMPLE_SIZE = 128;
const MIN_CONTROL_COUNT = 4096;

/** The unit, the number of units and the label of each cell. */
export function createCellTags({ labels, groups }: LabelledSample, cells: Cells): CellTags {
  const tags = {
    units: new Uint32Array(cells.count),
    unitCounts: new Uint8Array(cells.count),
    labels: new Uint16Array(cells.count),
  };
  for (let cell = 0; cell < cells.count; cell++) {
    const row = cells.firstRows[cell];
    tags.units[cell] = groups ? groups[row] : row;
    tags.labels[cell] = labels[row];
    const isSingle = cells.starts[cell + 1] - cells.starts[cell] === 1;
    tags.unitCounts[cell] = isSingle ? 1 : Math.min(3, getCellUnits(cells, cell, groups).length);
  }
  return tags;
}

export class OverlapTest {
  readonly tree: KdTree;
  readonly #points: Points;
  readonly #tags: CellTags;

  constructor(points: Points, tags: CellTags) {
    [this.tree, this.#points, this.#tags] = [new KdTree(points), points, tags];
  }

  /**
   * The levels at which the hits are significantly more than chance gives, with more than `harmlessCount` to spare.
   * `queries` are distinct rows, and `queryCounts` says how often each occurs.
   */
  findExcesses(
    queries: Points,
    queryCounts: Uint32Array,
    { minFactor, minSignificance, harmlessCount = 0 }: ExcessCriteria,
  ): { excesses: HitCount[]; neighbours: Neighbours } {
    const neighbours = this.tree.findNeighbours(queries, 2, { units: this.#tags.units });
    const cellLevels = new Uint8Array(this.#points.count);
    const leafQueryCounts = new Float64Array(this.tree.nodeCount);
    for (let query = 0; query < queries.count; query++) {
      const cell = neighbours.indices[2 * query];
      if (cell !== NO_NEIGHBOUR) cellLevels[cell] = Math.max(cellLevels[cell], this.#getLevel(neighbours, query));
      leafQueryCounts[neighbours.leaves[query]] += queryCounts[query];
    }
    const observedCounts = new Float64Array(MAX_LEVEL + 1);
    for (let cell = 0; cell < cellLevels.length; cell++) observedCounts[cellLevels[cell]]++;

    const controls = thinRows(createRowIndices(this.#points.count), Math.max(MIN_CONTROL_COUNT, queries.count));
    // Left-out events hit each other in pairs, which halves the number of independent counts.
    const exposure = (2 * queries.count) / controls.length;
    const dimension = this.#estimateIntrinsicDimension(controls);
    const isExcess = (observed: number, expected: number): boolean =>
      observed > minFactor * expected + harmlessCount &&
      computeRateSignificance(observed, expected, exposure) > minSignificance;
    let chanceHits: Float64Array | undefined;
    const excesses = [];
    for (let level = MAX_LEVEL, observed = 0; level > 0; level--) {
      observed += observedCounts[level];
      const maxRatio = 2 ** -level;
      // The points of a regular grid never hit each other, but any query can fall near one.
      const minExpected = (2 * queries.count * maxRatio ** dimension) / (1 + maxRatio);
      // Most samples stop here, which saves a second search.
      if (!isExcess(observed, minExpected)) continue;
      chanceHits ??= this.#estimateChanceHits(controls, leafQueryCounts);
      const expected = Math.max(chanceHits[level], minExpected);
      if (isExcess(observed, expected)) excesses.push({ maxRatio, observed, expected });
    }
    return { excesses, neighbours };
  }

  /** D, where the number of points within a distance r grows as r^D, from the second neighbour to the eighth. */
  #estimateIntrinsicDimension(controls: Uint32Array): number {
    const cells = thinRows(controls, DIMENSION_SAMPLE_SIZE);
    const { distances } = this.tree.findNeighbours(selectPoints(this.#points, cells), 8, { excludedUnits: cells });
    const growth = computeMedian(
      Float64Array.from(cells, (_, index) => distances[8 * index + 7] / distances[8 * index + 1]),
    );
    return Math.min(this.#points.dimension, Math.max(1, Math.log(4) / Math.log(growth) || 1));
  }

  #getLevel({ indices, distances }: Neighbours, query: number): number {
    if (indices[2 * query + 1] === NO_NEIGHBOUR || this.#tags.unitCounts[indices[2 * query]] > 1) return 0;
    return Math.min(MAX_LEVEL, Math.floor(Math.log2(distances[2 * query + 1] / distances[2 * query]))) || 0;
  }

  /**
   * The number of hits at each level or above that independent queries would give. They may be distributed unlike the
   * reference, so this is the larger of two estimates: with each leaf's own rate, and with the highest of any class.
   */
  #estimateChanceHits(controls: Uint32Array, leafQueryCounts: Float64Array): Float64Array {
    const { units, unitCounts, labels } = this.#tags;
    const neighbours = this.tree.findNeighbours(selectPoints(this.#points, controls), 2, {
      units,
      excludedUnits: controls.map((cell) => units[cell]),
    });
    const leafSizes = new Float64Array(leafQueryCounts.length);
    const classSizes = new Float64Array(countGroups(Uint32Array.from(labels)));
    for (let index = 0; index < controls.length; index++) {
      leafSizes[neighbours.leaves[index]] += unitCounts[controls[index]];
      classSizes[labels[controls[index]]] += unitCounts[controls[index]];
    }
    let queryCount = 0;
    for (let leaf = 0; leaf < leafQueryCounts.length; leaf++) queryCount += leafQueryCounts[leaf];

    const leafEstimate = new Float64Array(MAX_LEVEL + 1);
    const classEstimates = Array.from(classSizes, () => new Float64Array(MAX_LEVEL + 1));
    for (let index = 0; index < controls.length; index++) {
      const [cell, leaf] = [controls[index], neighbours.leaves[index]];
      // Either event of a pair would hit the other exactly.
      const count = unitCounts[cell];
      const level = count === 1 ? this.#getLevel(neighbours, index) : count === 2 ? MAX_LEVEL : 0;
      for (let lower = 1; lower <= level; lower++) {
        leafEstimate[lower] += (count * leafQueryCounts[leaf]) / leafSizes[leaf];
        classEstimates[labels[cell]][lower] += (count * queryCount) / classSizes[labels[cell]];
      }
    }
    return leafEstimate.map((count, level) => Math.max(count, ...classEstimates.map((counts) => counts[level])));
  }
}
