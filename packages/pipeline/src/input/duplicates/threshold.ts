import { sum } from "@mixfit/core";
import { NO_NEIGHBOUR } from "../matching/kd-tree.ts";
import { computeExcessSignificance } from "../matching/significance.ts";
import { type CellGraph, MAX_CHANCE } from "./candidates.ts";

/** Units that coincide, exactly or nearly. */
export interface Coincidence {
  readonly cells: readonly number[];
  /** The first row of each unit. */
  readonly rows: Uint32Array;
  readonly chance: number;
}

/** Level `k` holds the chances from 2^−(k + 1) to 2^−k, and the last level all smaller ones too. */
export const LEVEL_COUNT = 40;
const FIRST_LEVEL = -Math.log2(MAX_CHANCE);

// These constants are set by judgement. test/duplicates.test.ts checks the recall and the false positives.
/** Coincidences are duplicates only where they are this many times as frequent as chance predicts. */
const MIN_EXCESS_FACTOR = 3;
const MIN_CLASS_FRACTION = 0.3;
const MIN_STRICT_GAIN = 3;
const MAX_COUNTED_COPIES = 3;
const MIN_SIGNIFICANCE = -Math.log(1e-4);

/** ⌊−log₂ chance⌋, at most the last level. */
export function getChanceLevel(chance: number): number {
  return Math.min(LEVEL_COUNT - 1, Math.floor(-Math.log2(chance)));
}

/** From counts by level to counts at each level or a higher one. */
export function accumulateLevels(counts: Float64Array): Float64Array {
  const totals = counts.slice();
  for (let level = LEVEL_COUNT - 2; level >= 0; level--) totals[level] += totals[level + 1];
  return totals;
}

/**
 * The chance of a coincidence with one class, which has the fraction `classFraction` of the neighbours. That has a lower
 * limit, since the very nearest neighbours share a class more often than the next ones.
 */
export function restrictChanceToClass(chance: number, classFraction: number): number {
  return chance * (MIN_CLASS_FRACTION + (1 - MIN_CLASS_FRACTION) * classFraction);
}

/** The coincidences whose chance is at `minLevel` or above, that is, at most 2^−minLevel. */
export function filterByLevel<Item extends Coincidence>(coincidences: readonly Item[], minLevel: number): Item[] {
  return coincidences.filter(({ chance }) => getChanceLevel(chance) >= minLevel);
}

/** Coincidences of one kind, such as those within one class, and the number that chance gives at each level or above. */
export interface ExcessTest {
  readonly coincidences: readonly Coincidence[];
  readonly expectedCounts: Float64Array;
}

export interface Levels {
  /** From here up, coincidences are mostly duplicates. Infinity if chance explains them all. */
  readonly level: number;
  /** From here up, few are by chance, so that their classes show where the excess comes from. */
  readonly strictLevel: number;
}

/** Each test's `level` maximises observed − 2 × expected, and so is where duplicates and chance are equally frequent. */
export function selectLevels(tests: readonly ExcessTest[]): Levels[] {
  const levels = Array.from({ length: LEVEL_COUNT - FIRST_LEVEL }, (_, index) => FIRST_LEVEL + index);
  const levelCounts = tests.map(({ coincidences, expectedCounts }) => {
    const [counts, copyCounts] = [new Float64Array(LEVEL_COUNT), new Float64Array(LEVEL_COUNT)];
    for (const { chance, cells, rows } of coincidences) {
      counts[getChanceLevel(chance)]++;
      // A cluster's chance already allows for its size, and a single cell's does not.
      copyCounts[getChanceLevel(chance)] += cells.length > 1 ? 1 : Math.min(MAX_COUNTED_COPIES, rows.length - 1);
    }
    return { observed: accumulateLevels(counts), copies: accumulateLevels(copyCounts), expected: expectedCounts };
  });
  const hasExcess = (pooled: typeof levelCounts): boolean =>
    levels.some((level) => {
      const [observed, copies, expected] = (["observed", "copies", "expected"] as const).map((key) =>
        sum(pooled.map((testCounts) => testCounts[key][level])),
      );
      return observed > MIN_EXCESS_FACTOR * expected && computeExcessSignificance(copies, expected) > MIN_SIGNIFICANCE;
    });
  // Many small classes can be significant together, but one class's excess is no evidence for another.
  const insignificant = levelCounts.filter((testCounts) => !hasExcess([testCounts]));
  const unconfirmed = new Set(hasExcess(insignificant) ? [] : insignificant);
  return levelCounts.map((testCounts) => {
    const findBestLevel = (factor: number, minGain: number): number | undefined => {
      const gains = levels.map((level) => testCounts.observed[level] - factor * testCounts.expected[level]);
      const bestGain = Math.max(...gains);
      return unconfirmed.has(testCounts) || bestGain <= minGain ? undefined : levels[gains.indexOf(bestGain)];
    };
    const level = findBestLevel(2, 0) ?? Infinity;
    return { level, strictLevel: findBestLevel(MIN_EXCESS_FACTOR, MIN_STRICT_GAIN) ?? level };
  });
}

/**
 * Whether the classes of `coincidences` are those of independent events, which coincide both within and across classes,
 * in the proportion that their neighbours show. Oversampling gives only the first kind, and one event that is reused for
 * several classes only the second. Every coincidence has a row of the class `label`, where that is given.
 */
export function hasIndependentClasses(graph: CellGraph, coincidences: readonly Coincidence[], label?: number): boolean {
  const { labels, classes } = graph.sample;
  const [within, across] = [0, 1].map(() => ({ observed: 0, expected: 0 }));
  for (const { cells, rows } of coincidences) {
    const classCount = new Set(Array.from(rows, (row) => labels[row])).size;
    const agreement = computeNeighbourAgreement(graph, cells, label ?? labels[rows[0]]);
    across.observed += Number(classCount > 1);
    across.expected += 1 - agreement ** (rows.length - 1);
    within.observed += Number(classCount < rows.length);
    within.expected += rows.length > classes.length ? 1 : 1 - (1 - agreement) ** (rows.length - 1);
  }
  return [within, across].every(({ observed, expected }) => 2 * observed >= expected + 1);
}

/** The fraction of the cells next to `members` that have `label`, or one half if none of them is known. */
export function computeNeighbourAgreement(
  { sample, cells, neighbours }: CellGraph,
  members: readonly number[],
  label: number,
): number {
  const { rank, indices } = neighbours;
  const isMember = new Set(members);
  let [count, agreeingCount] = [0, 0];
  for (const cell of members) {
    for (const other of indices.subarray(cell * rank, (cell + 1) * rank)) {
      if (other === NO_NEIGHBOUR || isMember.has(other)) continue;
      count++;
      if (sample.labels[cells.firstRows[other]] === label) agreeingCount++;
    }
  }
  return count === 0 ? 1 / 2 : agreeingCount / count;
}
