import { gather, groupRowsByCode } from "@mixfit/core";
import { getCellUnits } from "../matching/cells.ts";
import { type CellGraph, type Cluster, findTightClusters } from "./candidates.ts";
import { findJitterLinks } from "./jitter-links.ts";
import {
  type Coincidence,
  computeNeighbourAgreement,
  filterByLevel,
  hasIndependentClasses,
  LEVEL_COUNT,
  restrictChanceToClass,
  selectLevels,
} from "./threshold.ts";

/** Sets of rows that are one event with rounded or slightly changed values. Sets may overlap. */
export function findNearDuplicates(graph: CellGraph): Uint32Array[] {
  const { sample, cells, points } = graph;
  const { labels, groups, classes } = sample;
  const clusters = findTightClusters(graph).map((cluster) => {
    const rows = Uint32Array.from(cluster.cells.flatMap((cell) => [...getCellUnits(cells, cell, groups)]));
    return { ...cluster, rows, labels: new Set(Array.from(rows, (row) => labels[row])) };
  });
  const cellsByClass = groupRowsByCode(gather(labels, cells.firstRows, new Uint16Array(cells.count)), classes.length);

  // Often only one class was oversampled, so each is tested separately, against the density of its own events.
  const clustersByClass = classes.map((): (Cluster & Coincidence & { isPure: boolean })[] => []);
  for (const cluster of clusters) {
    for (const label of cluster.labels) {
      const agreement = computeNeighbourAgreement(graph, cluster.cells, label);
      const chance = restrictChanceToClass(cluster.chance, agreement);
      clustersByClass[label].push({ ...cluster, chance, isPure: cluster.labels.size === 1 });
    }
  }
  const pureClusters = clustersByClass.map((classClusters) => classClusters.filter(({ isPure }) => isPure));
  const levels = selectLevels(
    pureClusters.map((coincidences, label) => ({
      coincidences,
      expectedCounts: computeExpectedCounts(cellsByClass[label].length, points.dimension),
    })),
  );
  const sets = levels.flatMap(({ level, strictLevel }, label) => {
    if (hasIndependentClasses(graph, filterByLevel(clustersByClass[label], strictLevel), label)) return [];
    const duplicates = filterByLevel(pureClusters[label], level);
    return [...duplicates.map(({ rows }) => rows), ...findJitterLinks(graph, cellsByClass[label], duplicates)];
  });

  const mixedClusters = clusters.filter((cluster) => cluster.labels.size > 1);
  const [{ level, strictLevel }] = selectLevels([
    { coincidences: mixedClusters, expectedCounts: computeExpectedCounts(cells.count, points.dimension) },
  ]);
  const mixedDuplicates = hasIndependentClasses(graph, filterByLevel(clusters, strictLevel))
    ? []
    : filterByLevel(mixedClusters, level);
  return [...sets, ...mixedDuplicates.map(({ rows }) => rows)];
}

/** Each chance is a p-value. There is about one test for two cells, but on a line clusters nest, which doubles that. */
function computeExpectedCounts(cellCount: number, dimension: number): Float64Array {
  const testCount = Math.max(1, cellCount) / Math.min(2, dimension);
  return new Float64Array(LEVEL_COUNT).map((_, level) => testCount * 2 ** -level);
}
