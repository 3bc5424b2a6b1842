import { countGroups, createSharedArray, type LabelledSample, type Random } from "@mixfit/core";
import { selectColumns } from "@mixfit/core/host";
import { findCells } from "../matching/cells.ts";
import { DisjointSets } from "../matching/disjoint-sets.ts";
import { createRowIndices, sampleRows } from "../matching/points.ts";
import { buildCellGraph } from "./candidates.ts";
import { findExactDuplicates } from "./exact-duplicates.ts";
import { findNearDuplicates } from "./near-duplicates.ts";

// These constants are set by judgement. test/duplicates.test.ts checks the pilot search and the merging of groups.
/** A larger sample is searched in full only if a random subsample of it has duplicates. */
const MAX_ROWS_WITHOUT_PILOT = 2 ** 14;
const MIN_PILOT_ROWS = 2 ** 13;
/** A random subsample of √(this × n) rows holds this many pairs times the fraction of the n rows that are duplicates. */
const PILOT_PAIR_COUNT = 100;
/** Duplicates merge the user's groups up to this fraction of the sample, or twice the largest group. */
const MAX_MERGED_FRACTION = 0.02;

/**
 * The sample's groups, changed so that the exact and near copies of an event share one; `undefined` if they already do.
 * Taken as independent, copies would leak across folds and shrink the errors.
 */
export function groupDuplicates(sample: LabelledSample, random: Random): Uint32Array | undefined {
  const groups = groupInAllColumns(sample, random);
  const numeric = sample.features.filter((name) => !sample.categories?.has(name));
  if (numeric.length === 0 || numeric.length === sample.features.length) return groups;
  // Copies may differ in a categorical column that tags them, such as the name of an augmentation.
  return groupInAllColumns({ ...selectColumns(sample, numeric), ...(groups && { groups }) }, random) ?? groups;
}

function groupInAllColumns(sample: LabelledSample, random: Random): Uint32Array | undefined {
  const { size } = sample;
  const pilotSize =
    size <= MAX_ROWS_WITHOUT_PILOT ? size : Math.max(MIN_PILOT_ROWS, Math.sqrt(PILOT_PAIR_COUNT * size));
  const pilotRows = sampleRows(size, pilotSize, random);
  const pilotSets = findDuplicates(sample, pilotRows, random);
  if (pilotSets.length === 0) return undefined;
  const sets = pilotRows.length === size ? pilotSets : findDuplicates(sample, createRowIndices(size), random);
  return sets.length === 0 ? undefined : mergeGroups(sample, sets);
}

function findDuplicates(sample: LabelledSample, rows: Uint32Array, random: Random): Uint32Array[] {
  const graph = buildCellGraph(sample, findCells(sample.columns, rows));
  return [...findExactDuplicates(graph, random), ...findNearDuplicates(graph)];
}

function mergeGroups({ size, groups: userGroups }: LabelledSample, sets: readonly Uint32Array[]): Uint32Array {
  const groups = createSharedArray(Uint32Array, size);
  groups.set(userGroups ?? createRowIndices(size));
  const groupSizes = new Uint32Array(countGroups(groups));
  for (let row = 0; row < size; row++) groupSizes[groups[row]]++;
  const maxSize = userGroups
    ? Math.max(MAX_MERGED_FRACTION * size, 2 * groupSizes.reduce((largest, count) => Math.max(largest, count)))
    : Infinity;

  const merged = new DisjointSets(groupSizes.length);
  for (const rows of sets) {
    for (const row of rows) {
      const [target, source] = [merged.findRoot(groups[rows[0]]), merged.findRoot(groups[row])];
      if (target === source) continue;
      const mergedSize = groupSizes[target] + groupSizes[source];
      if (mergedSize <= maxSize) groupSizes[merged.mergeSets(target, source)] = mergedSize;
      // A few duplicates could otherwise chain all groups into one, so the copy alone joins its original's group.
      else groups[row] = target;
    }
  }

  const indices = new Int32Array(groupSizes.length).fill(-1);
  for (let row = 0, count = 0; row < size; row++) {
    const root = merged.findRoot(groups[row]);
    if (indices[root] < 0) indices[root] = count++;
    groups[row] = indices[root];
  }
  return groups;
}
