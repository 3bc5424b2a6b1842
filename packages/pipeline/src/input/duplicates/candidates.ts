import type { LabelledSample } from "@mixfit/core";
import { type Cells, getCellUnits } from "../matching/cells.ts";
import { DisjointSets } from "../matching/disjoint-sets.ts";
import { KdTree, type Neighbours, NO_NEIGHBOUR } from "../matching/kd-tree.ts";
import {
  computeDistance,
  createPoints,
  createRowIndices,
  fitScaling,
  type Points,
  sortIndices,
} from "../matching/points.ts";
import { computeChance, computeTypicalSpacing, Marginal } from "./chance.ts";

/** The distinct rows of a sample, each with its nearest neighbours. */
export interface CellGraph {
  readonly sample: LabelledSample;
  readonly cells: Cells;
  readonly points: Points;
  readonly neighbours: Neighbours;
  readonly leafOrder: Uint32Array;
}

/** Cells that are much nearer to each other than to any other cell. */
export interface Cluster {
  readonly cells: readonly number[];
  readonly radius: number;
  /** The distance to the nearest other cell. */
  readonly outerDistance: number;
  /** The probability that independent events are as close. */
  readonly chance: number;
}

// These constants are set by judgement. test/duplicates.test.ts checks the recall and the false positives.
const NEIGHBOUR_COUNT = 8;
export const MAX_CHANCE = 1 / 4;
/** A cluster's radius is at most this fraction of the distance to the next cell. */
const MAX_DISTANCE_RATIO = 1 / 2;
const MAX_COUNTED_MEMBERS = 4;
/** A cluster with more of the sample's cells is a mode of the distribution. */
const MAX_CLUSTER_FRACTION = 0.1;

/** Finds each cell's nearest neighbours in the standardised features. */
export function buildCellGraph(sample: LabelledSample, cells: Cells): CellGraph {
  const points = createPoints(sample.columns, cells.firstRows, fitScaling(sample.columns, cells.firstRows));
  const tree = new KdTree(points);
  const neighbours = tree.findNeighbours(points, NEIGHBOUR_COUNT, { excludedUnits: createRowIndices(cells.count) });
  return { sample, cells, points, neighbours, leafOrder: tree.order };
}

/**
 * For each cell, the probability that an independent event has exactly its values. Distance here is the mass of two
 * rows' bounding box under the marginal distributions, so that a cell has a size: small if any column is finely
 * measured, and large if all its values are common.
 */
export function computeRepeatChances({ sample, cells, neighbours }: CellGraph): Float64Array {
  const { count, firstRows } = cells;
  const { rank, indices } = neighbours;
  const logCounts = Float64Array.from({ length: count + 1 }, (_, index) => Math.log(index));
  const [logCellMasses, logBoxMasses] = [new Float64Array(count), new Float64Array(count * rank)];
  const [startRanks, endRanks] = [new Uint32Array(count), new Uint32Array(count)];
  for (const column of sample.columns) {
    const marginal = new Marginal(column, firstRows);
    const occupancies = marginal.computeOccupancies();
    for (let cell = 0; cell < count; cell++) {
      startRanks[cell] = marginal.getStartRank(column[firstRows[cell]]);
      endRanks[cell] = marginal.getEndRank(column[firstRows[cell]]);
      logCellMasses[cell] += Math.log(endRanks[cell] - startRanks[cell] - 1 + occupancies[startRanks[cell]]);
    }
    for (let entry = 0; entry < indices.length; entry++) {
      const cell = Math.floor(entry / rank);
      const other = indices[entry];
      logBoxMasses[entry] +=
        other === NO_NEIGHBOUR
          ? Infinity
          : logCounts[Math.max(endRanks[cell], endRanks[other]) - Math.min(startRanks[cell], startRanks[other])];
    }
  }
  const getLogMasses = (cell: number): Float64Array =>
    getFinitePrefix(logBoxMasses.subarray(cell * rank, (cell + 1) * rank).toSorted());
  const typicalSpacing = Math.max(1, computeTypicalSpacing(count, getLogMasses));
  return logCellMasses.map((logCellMass, cell) => {
    const logMasses = getLogMasses(cell);
    return computeChance(logMasses[0] - logCellMass, logMasses, 1, typicalSpacing);
  });
}

function getFinitePrefix(sorted: Float64Array): Float64Array {
  return sorted.at(-1) === Infinity ? sorted.subarray(0, sorted.indexOf(Infinity)) : sorted;
}

/** The nodes of the single-linkage hierarchy that chance explains poorly. Clusters may be nested. */
export function findTightClusters(graph: CellGraph): Cluster[] {
  const { sample, cells, points, neighbours } = graph;
  const { rank, distances } = neighbours;
  const getLogDistances = (cell: number, minDistance: number = Number.MIN_VALUE): Float64Array =>
    distances
      .subarray(cell * rank, (cell + 1) * rank)
      .filter((distance) => distance >= minDistance && distance < Infinity)
      .map(Math.log);
  const typicalSpacing = computeTypicalSpacing(cells.count, getLogDistances);
  const maxSize = Math.max(2, MAX_CLUSTER_FRACTION * cells.count);

  let marginals: Marginal[] | undefined;
  const clusters: Cluster[] = [];
  visitIsolatedComponents(graph, maxSize, (members, boundaryCell, outerDistance) => {
    const radius = members.reduce(
      (largest, cell) => Math.max(largest, computeDistance(points, boundaryCell, points, cell)),
      0,
    );
    if (radius > MAX_DISTANCE_RATIO * outerDistance) return;
    // Each further member makes the gap less likely. Few are counted, since real densities are not uniform.
    const logGap = Math.min(MAX_COUNTED_MEMBERS, members.length - 1) * Math.log(outerDistance / radius);
    const localChance = computeChance(logGap, getLogDistances(boundaryCell, outerDistance), 2, typicalSpacing);
    if (localChance > MAX_CHANCE || isInOneGroup(graph, members)) return;
    // Rows that share their discrete values are isolated too, but as many as the marginal distributions predict.
    marginals ??= sample.columns.map((column) => new Marginal(column, cells.firstRows));
    const expectedCount = cells.count * computeBoxMass(graph, marginals, members);
    const chance = Math.max(localChance, expectedCount / (members.length - 1));
    if (chance <= MAX_CHANCE) clusters.push({ cells: members, radius, outerDistance, chance });
  });
  return clusters;
}

function isInOneGroup({ sample: { groups }, cells }: CellGraph, members: readonly number[]): boolean {
  const group = groups?.[cells.firstRows[members[0]]];
  return (
    groups !== undefined &&
    members.every((cell) => getCellUnits(cells, cell, groups).every((row) => groups[row] === group))
  );
}

/** The fraction of the other cells in the bounding box of `members`, if the columns were independent. */
function computeBoxMass(
  { sample, cells }: CellGraph,
  marginals: readonly Marginal[],
  members: readonly number[],
): number {
  let mass = 1;
  for (const [index, marginal] of marginals.entries()) {
    let [start, end] = [Infinity, 0];
    for (const cell of members) {
      const value = sample.columns[index][cells.firstRows[cell]];
      start = Math.min(start, marginal.getStartRank(value));
      end = Math.max(end, marginal.getEndRank(value));
    }
    mass *= (end - start - members.length) / cells.count;
  }
  return mass;
}

/** Kruskal's algorithm. Visits each component whose longest link is much shorter than the link that ends it. */
function visitIsolatedComponents(
  graph: CellGraph,
  maxSize: number,
  visit: (members: number[], boundaryCell: number, outerDistance: number) => void,
): void {
  const { count } = graph.cells;
  const { order, sources, targets, lengths } = listLinks(graph);
  const sets = new DisjointSets(count);
  const sizes = new Uint32Array(count).fill(1);
  const innerDistances = new Float64Array(count);
  // Each component's members form a cycle.
  const nextMembers = createRowIndices(count);
  const visitIfIsolated = (root: number, boundaryCell: number, length: number): void => {
    if (sizes[root] === 1 || sizes[root] > maxSize || !(innerDistances[root] < MAX_DISTANCE_RATIO * length)) return;
    const members = [root];
    for (let cell = nextMembers[root]; cell !== root; cell = nextMembers[cell]) members.push(cell);
    visit(members, boundaryCell, length);
  };
  for (let index = 0; index < order.length; index++) {
    const link = order[index];
    const first = sets.findRoot(sources[link]);
    const second = sets.findRoot(targets[link]);
    if (first === second) continue;
    visitIfIsolated(first, sources[link], lengths[link]);
    visitIfIsolated(second, targets[link], lengths[link]);
    const root = sets.mergeSets(first, second);
    sizes[root] = sizes[first] + sizes[second];
    innerDistances[root] = lengths[link];
    const next = nextMembers[first];
    nextMembers[first] = nextMembers[second];
    nextMembers[second] = next;
  }
}

interface Links extends Record<"sources" | "targets" | "order", Uint32Array> {
  readonly lengths: Float64Array;
}

/** Links to each cell's neighbours, and to the next cell in leaf order, which connects clusters of any size to the rest. */
function listLinks({ points, neighbours: { rank, indices, distances }, leafOrder }: CellGraph): Links {
  const capacity = indices.length + points.count;
  const [sources, targets, lengths] = [
    new Uint32Array(capacity),
    new Uint32Array(capacity),
    new Float64Array(capacity),
  ];
  let count = 0;
  const addLink = (source: number, target: number, length: number): void => {
    sources[count] = source;
    targets[count] = target;
    lengths[count++] = length;
  };
  for (let entry = 0; entry < indices.length; entry++) {
    const cell = Math.floor(entry / rank);
    const other = indices[entry];
    // A cell with a lower index has nearly always listed a link that is shorter than its last one.
    const isListed = other < cell && distances[entry] < distances[(other + 1) * rank - 1] && entry % rank > 0;
    if (other !== NO_NEIGHBOUR && !isListed) addLink(cell, other, distances[entry]);
  }
  for (let index = 1; index < leafOrder.length; index++)
    addLink(
      leafOrder[index - 1],
      leafOrder[index],
      computeDistance(points, leafOrder[index - 1], points, leafOrder[index]),
    );
  return { sources, targets, lengths, order: sortIndices(lengths.subarray(0, count)) };
}
