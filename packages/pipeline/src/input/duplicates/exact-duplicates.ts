// Identical rows are interchangeable, so it does not matter which of them are the duplicates. Cells that chance cannot
// fill twice show how often each class's events were repeated, and every other cell is divided into sets of such sizes.

import { normalised, type Random, sum } from "@mixfit/core";
import { getCellUnits } from "../matching/cells.ts";
import { NO_NEIGHBOUR } from "../matching/kd-tree.ts";
import { type CellGraph, computeRepeatChances } from "./candidates.ts";
import {
  accumulateLevels,
  type Coincidence,
  filterByLevel,
  getChanceLevel,
  hasIndependentClasses,
  LEVEL_COUNT,
  restrictChanceToClass,
  selectLevels,
} from "./threshold.ts";

/** One class's cells. */
interface ClassCells {
  /** Those with several of its units. */
  readonly repeats: Coincidence[];
  /** Those with one or more of its units and several units in all, with the rows of every class. */
  readonly coincidences: Coincidence[];
  // By level: the number of cells, and the sum of their chances.
  readonly cellCounts: Float64Array;
  readonly chanceSums: Float64Array;
}

// These constants are set by judgement. test/duplicates.test.ts checks the recall and the false positives.
/** Fewer rare cells than this say too little about the multiplicities in the other cells. */
const MIN_RARE_CELLS = 30;
const MIN_POINT_MASS_SIZE = 5;
/** A cell with more rows is taken to hold every class. */
const MAX_SCANNED_ROWS = 64;
const MIN_PROBABILITY = 1e-3;

/** Sets of rows that are exact copies of one event. */
export function findExactDuplicates(graph: CellGraph, random: Random): Uint32Array[] {
  const { sample, cells } = graph;
  const { labels, groups } = sample;
  if (cells.count === cells.rows.length) return [];
  const unitCounts = cells.firstRows.map((_, cell) => getCellUnits(cells, cell, groups).length);
  if (unitCounts.every((count) => count === 1)) return [];

  const chances = computeRepeatChances(graph);
  const isPointMass = createPointMassPredicate(graph, unitCounts);
  const byClass = sample.classes.map((): ClassCells => ({
    repeats: [],
    coincidences: [],
    cellCounts: new Float64Array(LEVEL_COUNT),
    chanceSums: new Float64Array(LEVEL_COUNT),
  }));
  const [coincidences, crossClassRepeats]: Coincidence[][] = [[], []];
  const chanceSums = new Float64Array(LEVEL_COUNT);
  for (let cell = 0; cell < cells.count; cell++) {
    const isShared = isPointMass(cell);
    const rows = getCellUnits(cells, cell, groups);
    const coincidence = { cells: [cell], rows, chance: isShared ? 1 : chances[cell] };
    const rowsByClass = Map.groupBy(rows, (row) => labels[row]);
    chanceSums[getChanceLevel(coincidence.chance)] += coincidence.chance;
    if (rows.length > 1) coincidences.push(coincidence);
    if (rowsByClass.size > 1) crossClassRepeats.push(coincidence);
    for (const [label, classRows] of rowsByClass) {
      const chance = isShared ? 1 : restrictChanceToClass(chances[cell], computeClassPresence(graph, cell, label));
      const classCells = byClass[label];
      classCells.cellCounts[getChanceLevel(chance)]++;
      classCells.chanceSums[getChanceLevel(chance)] += chance;
      if (rows.length > 1) classCells.coincidences.push({ ...coincidence, chance });
      if (classRows.length > 1) classCells.repeats.push({ ...coincidence, rows: Uint32Array.from(classRows), chance });
    }
  }

  const levels = selectLevels(
    byClass.map((classCells) => ({
      coincidences: classCells.repeats,
      expectedCounts: accumulateLevels(classCells.chanceSums),
    })),
  );
  const sets = byClass.flatMap((classCells, label) => {
    const { level, strictLevel } = levels[label];
    return level === Infinity ||
      hasIndependentClasses(graph, filterByLevel(classCells.coincidences, strictLevel), label)
      ? []
      : divideCells(classCells, level, random);
  });
  const [{ level, strictLevel }] = selectLevels([
    { coincidences: crossClassRepeats, expectedCounts: accumulateLevels(chanceSums) },
  ]);
  if (hasIndependentClasses(graph, filterByLevel(coincidences, strictLevel))) return sets;
  return [...sets, ...filterByLevel(crossClassRepeats, level).map(({ rows }) => rows)];
}

/** The fraction of a cell's neighbours that hold the class `label`. */
function computeClassPresence({ sample, cells, neighbours }: CellGraph, cell: number, label: number): number {
  const { rank, indices } = neighbours;
  let count = 0;
  for (let entry = cell * rank; entry < (cell + 1) * rank; entry++) {
    const other = indices[entry];
    if (other === NO_NEIGHBOUR) count++;
    else {
      let index = cells.starts[other];
      const end = Math.min(cells.starts[other + 1], index + MAX_SCANNED_ROWS);
      while (index < end && sample.labels[cells.rows[index]] !== label) index++;
      if (index < cells.starts[other + 1]) count++;
    }
  }
  return count / rank;
}

/**
 * A point mass is a row that many independent events share although it has no neighbours, such as one of zeros or of
 * missing values. It is far larger than the other repeats, and several classes have it or no value in it is a measurement.
 */
function createPointMassPredicate({ sample, cells }: CellGraph, unitCounts: Uint32Array): (cell: number) => boolean {
  const { columns, labels, groups } = sample;
  const minSize = MIN_POINT_MASS_SIZE * (unitCounts.toSorted().at(-10) ?? 1);
  const isSentinel = (column: Float64Array, value: number): boolean =>
    Number.isNaN(value) ||
    Number.isInteger(value) ||
    cells.firstRows.every((row) => !(column[row] < value)) ||
    cells.firstRows.every((row) => !(column[row] > value));
  return (cell) => {
    if (unitCounts[cell] < minSize) return false;
    const firstRow = cells.firstRows[cell];
    return (
      getCellUnits(cells, cell, groups).some((row) => labels[row] !== labels[firstRow]) ||
      columns.every((column) => isSentinel(column, column[firstRow]))
    );
  };
}

/** A cell at `rareLevel` or above is one event. The others are divided at random, with the multiplicities of those. */
function divideCells({ repeats, cellCounts }: ClassCells, rareLevel: number, random: Random): Uint32Array[] {
  const byLevel = Map.groupBy(repeats, ({ chance }) => Math.min(rareLevel, getChanceLevel(chance)));
  const rareSets = byLevel.get(rareLevel)!.map(({ rows }) => rows);
  const rareCellCount = accumulateLevels(cellCounts)[rareLevel];
  if (rareCellCount < MIN_RARE_CELLS) return rareSets;

  const countsBySize = new Map([[1, Math.max(MIN_PROBABILITY, rareCellCount - rareSets.length)]]);
  for (const { length } of rareSets) countsBySize.set(length, (countsBySize.get(length) ?? 0) + 1);
  const [sizes, probabilities] = [[...countsBySize.keys()], normalised([...countsBySize.values()])];
  const meanSize = sum(sizes.map((size, index) => size * probabilities[index]));
  byLevel.delete(rareLevel);
  const dividedSets = [...byLevel].flatMap(([level, levelRepeats]) => {
    const unitCount = cellCounts[level] + sum(levelRepeats.map(({ rows }) => rows.length - 1));
    const eventsPerCell = unitCount / meanSize / cellCounts[level];
    const drawSize = createSizeSampler(sizes, probabilities, Math.max(MIN_PROBABILITY, 1 - 1 / eventsPerCell), random);
    return levelRepeats.flatMap(({ rows }) => {
      const sets = [];
      // Rows that are adjacent in the file may be related in other ways, such as their weights, so the order is kept.
      for (let start = 0; start < rows.length;)
        sets.push(rows.subarray(start, (start += drawSize(rows.length - start))));
      return sets.filter(({ length }) => length > 1);
    });
  });
  return [...rareSets, ...dividedSets];
}

/**
 * Draws the multiplicity m of the next event, given that n rows of a cell remain. The number of events in a cell is
 * geometric with the ratio θ, so P(m | n) ∝ q(m) Z(n − m), where Z(0) = 1 and Z(n) = θ Σ q(m) Z(n − m).
 */
function createSizeSampler(
  sizes: readonly number[],
  probabilities: readonly number[],
  ratio: number,
  random: Random,
): (remainingCount: number) => number {
  const logTotals = [0];
  const computeLogTerms = (count: number): number[] =>
    sizes.map((size, index) => (size > count ? -Infinity : Math.log(probabilities[index]) + logTotals[count - size]));
  // Far from the end of a cell, the multiplicities have their own distribution.
  const maxConditionedCount = 2 * Math.max(...sizes);
  for (let count = 1; count <= maxConditionedCount; count++) {
    const logTerms = computeLogTerms(count);
    const largest = Math.max(...logTerms);
    logTotals.push(largest + Math.log(ratio * sum(logTerms.map((term) => Math.exp(term - largest)))));
  }
  return (count) =>
    sizes[
      random.pick(
        count > maxConditionedCount
          ? probabilities
          : computeLogTerms(count).map((term) => ratio * Math.exp(term - logTotals[count])),
      )
    ];
}
