// Where events are dense, a copy's distance from its original is not unusual, and no test of one cluster finds it. But
// copies are as frequent and as distant there as where events are sparse, so the isolated clusters give both numbers.

import { sum } from "@mixfit/core";
import { getCellRows } from "../matching/cells.ts";
import { DisjointSets } from "../matching/disjoint-sets.ts";
import { computeMedian, sortIndices } from "../matching/points.ts";
import type { CellGraph, Cluster } from "./candidates.ts";

// These constants are set by judgement. test/duplicates.test.ts checks them on jitter among dense events.
const MIN_CLUSTER_COUNT = 10;
/** The longest link, over the median radius of the isolated clusters. */
const MAX_LINK_FACTOR = 2;
const ISOLATED_FRACTION = 0.3;

/**
 * More sets of near duplicates in one class, given the `clusters` that are known to be such. It links the class's
 * nearest cells until the class has as many cells for each event as its isolated events have.
 */
export function findJitterLinks(
  graph: CellGraph,
  classCells: Uint32Array,
  clusters: readonly Cluster[],
): Uint32Array[] {
  if (clusters.length < MIN_CLUSTER_COUNT) return [];
  const { sample, cells, neighbours } = graph;
  const { rank, indices, distances } = neighbours;
  const isolatedClusters = selectIsolated(clusters);
  const maxLength = MAX_LINK_FACTOR * computeMedian(isolatedClusters.map(({ radius }) => radius));
  const getLabel = (cell: number): number => sample.labels[cells.firstRows[cell]];
  const entries: number[] = [];
  for (const cell of classCells) {
    for (let entry = cell * rank; entry < (cell + 1) * rank && distances[entry] <= maxLength; entry++)
      if (getLabel(indices[entry]) === getLabel(cell)) entries.push(entry);
  }
  const links = Array.from(sortIndices(Float64Array.from(entries, (entry) => distances[entry])), (index) => [
    Math.floor(entries[index] / rank),
    indices[entries[index]],
  ]);

  const [allLinked, linked] = [new DisjointSets(cells.count), new DisjointSets(cells.count)];
  let eventCount = classCells.length;
  const addLink = (first: number, second: number): boolean => {
    if (linked.findRoot(first) === linked.findRoot(second)) return false;
    linked.mergeSets(first, second);
    eventCount--;
    return true;
  };
  for (const [first, second] of links) allLinked.mergeSets(first, second);
  for (const { cells: members } of clusters) {
    for (const cell of members) if (addLink(members[0], cell)) allLinked.mergeSets(members[0], cell);
  }
  const targetCount = classCells.length / computeIsolatedMultiplicity(graph, classCells, allLinked);
  return links
    .filter(([first, second]) => eventCount > targetCount && addLink(first, second))
    .map((pair) => Uint32Array.from(pair.flatMap((cell) => [...getCellRows(cells, cell)])));
}

function selectIsolated<Item extends { readonly outerDistance: number }>(items: readonly Item[]): Item[] {
  return items
    .toSorted((a, b) => b.outerDistance - a.outerDistance || 0)
    .slice(0, Math.ceil(ISOLATED_FRACTION * items.length));
}

/** The mean number of cells in those components that are furthest from any other cell. */
function computeIsolatedMultiplicity({ neighbours }: CellGraph, classCells: Uint32Array, sets: DisjointSets): number {
  const { rank, indices, distances } = neighbours;
  const components = new Map<number, { size: number; outerDistance: number }>();
  for (const cell of classCells) {
    const root = sets.findRoot(cell);
    const component = components.getOrInsert(root, { size: 0, outerDistance: Infinity });
    component.size++;
    for (let entry = cell * rank; entry < (cell + 1) * rank && distances[entry] < component.outerDistance; entry++)
      if (sets.findRoot(indices[entry]) !== root) component.outerDistance = distances[entry];
  }
  const isolated = selectIsolated([...components.values()]);
  return sum(isolated.map(({ size }) => size)) / isolated.length;
}
