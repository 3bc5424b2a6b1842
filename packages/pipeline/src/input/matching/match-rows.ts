// Record linkage between two samples that may hold the same events, in any order, with rows lost or added and with
// changed values. As in the iterative closest point method (Besl and McKay, 1992), confident matches give a better model
// of the change, which gives more matches. Each pass costs O(n log n).

import { groupRowsByCode, type LabelledSample } from "@mixfit/core";
import { alignColumns, type Alignment, fitAlignment, proposeAlignments, type RowSet } from "./alignment.ts";
import { type Cells, findCells, getCellSizes } from "./cells.ts";
import { computeMaxMatchDistance, confirmPairs } from "./expected-pairs.ts";
import { NO_NEIGHBOUR } from "./kd-tree.ts";
import { type CellTags, createCellTags, OverlapTest } from "./overlap.ts";
import { createPoints, createRowIndices, type Points, sortIndices, thinRows } from "./points.ts";
import { computeDeficitSignificance } from "./significance.ts";

export const UNMATCHED = -1;

/** The rows of one class that are not yet matched. */
interface Problem {
  readonly varied: RowSet;
  readonly nominal: RowSet;
  readonly cells: Cells;
  readonly tags: CellTags;
}

/** The evidence that an alignment pairs related rows. */
interface Evaluation {
  readonly alignment: Alignment;
  readonly test: OverlapTest;
  /** The estimated fraction of the varied rows that it matches. */
  readonly score: number;
  /** Confident pairs, as a varied row, a nominal row and their distance. */
  readonly pairs: readonly (readonly [number, number, number])[];
  /** A nearest neighbour is a match if its distance over the second's is at most this. */
  readonly maxRatio: number;
}

// These constants are set by judgement. test/matching.test.ts checks the recall and the false matches.
const PILOT_ROW_COUNT = 2048;
const MAX_PASSES = 6;
const MAX_REFINEMENTS = 4;
/** With this score no other proposal is tried, and with the next one no refinement. */
const SUFFICIENT_SCORE = 0.9;
const FINAL_SCORE = 0.998;
/** With more distinct rows than this fraction, counts by cell say little. */
const MAX_DISTINCT_FRACTION = 0.9;
const MIN_SIGNIFICANCE = 4;
const MIN_EXCESS_FACTOR = 2;
const CANDIDATE_COUNT = 4;

/**
 * For each row of `varied`, the row of `nominal` that is the same event, or `UNMATCHED`. Matches are one to one and
 * within a class, and an independent sample gets none. The samples have the same columns and classes.
 *
 * @param expectedMatches A guess in the form of the result, as from the order of the rows. It is kept where the values confirm it.
 */
export function matchRows(varied: LabelledSample, nominal: LabelledSample, expectedMatches?: Int32Array): Int32Array {
  const matches = new Int32Array(varied.size).fill(UNMATCHED);
  const isTaken = new Uint8Array(nominal.size);
  const addMatch = (variedRow: number, nominalRow: number): void => {
    matches[variedRow] = nominalRow;
    isTaken[nominalRow] = 1;
  };
  const [variedRowsByClass, nominalRowsByClass] = [varied, nominal].map(({ labels }) =>
    groupRowsByCode(labels, nominal.classes.length),
  );

  for (const [label, classRows] of variedRowsByClass.entries()) {
    if (expectedMatches) {
      const rows = classRows.filter((row) => expectedMatches[row] !== UNMATCHED);
      const partners = rows.map((row) => expectedMatches[row]);
      for (const index of confirmPairs({ columns: varied.columns, rows }, { columns: nominal.columns, rows: partners }))
        addMatch(rows[index], partners[index]);
    }
    // The remaining rows are sparser in each pass, and may have changed in another way.
    for (let pass = 0; pass < MAX_PASSES; pass++) {
      const variedRows = classRows.filter((row) => matches[row] === UNMATCHED);
      const nominalRows = nominalRowsByClass[label].filter((row) => !isTaken[row]);
      if (variedRows.length === 0 || nominalRows.length === 0) break;
      const cells = findCells(nominal.columns, nominalRows);
      const problem = {
        varied: { columns: varied.columns, rows: variedRows },
        nominal: { columns: nominal.columns, rows: nominalRows },
        cells,
        tags: createCellTags(nominal, cells),
      };
      const evaluation = findAlignment(problem);
      if (!evaluation) break;
      assignRows(problem, evaluation, addMatch);
    }
  }
  return matches;
}

function findAlignment(problem: Problem): Evaluation | undefined {
  let best: Evaluation | undefined;
  // Varied rows in excess of the nominal ones cannot be matched.
  const maxScore = Math.min(1, problem.nominal.rows.length / problem.varied.rows.length);
  for (const proposal of proposeAlignments(problem.varied, problem.nominal)) {
    let evaluation = evaluateAlignment(problem, proposal);
    for (let step = 0; evaluation && evaluation.score < FINAL_SCORE * maxScore && step < MAX_REFINEMENTS; step++) {
      const { pairs } = evaluation;
      const [varied, nominal] = [problem.varied, problem.nominal].map(({ columns }, side) => ({
        columns,
        rows: Uint32Array.from(pairs, (pair) => pair[side]),
      }));
      const refined = evaluateAlignment(problem, fitAlignment(varied, nominal));
      if (!refined || refined.score <= evaluation.score) break;
      evaluation = refined;
    }
    if (evaluation && evaluation.score > (best?.score ?? 0)) best = evaluation;
    if (best && best.score >= SUFFICIENT_SCORE * maxScore) break;
  }
  return best;
}

function createQueries(varied: RowSet, alignment: Alignment): Points {
  return createPoints(alignColumns(varied, alignment), createRowIndices(varied.rows.length), alignment.scaling);
}

/** `undefined` if the rows are no nearer to nominal ones than independent rows would be. */
function evaluateAlignment(problem: Problem, alignment: Alignment): Evaluation | undefined {
  const { nominal, cells, tags } = problem;
  const test = new OverlapTest(createPoints(nominal.columns, cells.firstRows, alignment.scaling), tags);
  const outcome = testCellCounts(problem, alignment, test) ?? testHits(problem, alignment, test);
  return outcome && { alignment, test, ...outcome };
}

type TestOutcome = Omit<Evaluation, "alignment" | "test">;

function testHits({ varied, cells }: Problem, alignment: Alignment, test: OverlapTest): TestOutcome | undefined {
  const rows = thinRows(varied.rows, PILOT_ROW_COUNT);
  const { excesses, neighbours } = test.findExcesses(
    createQueries({ ...varied, rows }, alignment),
    new Uint32Array(rows.length).fill(1),
    { minFactor: MIN_EXCESS_FACTOR, minSignificance: MIN_SIGNIFICANCE },
  );
  const [best] = excesses.toSorted(
    (a, b) => b.observed - MIN_EXCESS_FACTOR * b.expected - (a.observed - MIN_EXCESS_FACTOR * a.expected),
  );
  if (!best) return undefined;
  const { indices, distances } = neighbours;
  const pairs = Array.from(rows.keys())
    .filter(
      (query) =>
        indices[2 * query] !== NO_NEIGHBOUR && distances[2 * query] <= best.maxRatio * distances[2 * query + 1],
    )
    .map((query) => [rows[query], cells.firstRows[indices[2 * query]], distances[2 * query]] as const);
  return { score: (best.observed - best.expected) / rows.length, pairs, maxRatio: best.maxRatio };
}

/**
 * Where rows repeat, no single one identifies its event. But the number of independent rows in each cell would scatter
 * at least as a Poisson count does, and the number of related rows follows the nominal one.
 */
function testCellCounts(
  { varied, nominal, cells }: Problem,
  alignment: Alignment,
  test: OverlapTest,
): TestOutcome | undefined {
  if (cells.count > MAX_DISTINCT_FRACTION * nominal.rows.length) return undefined;
  const { indices, distances } = test.tree.findNeighbours(createQueries(varied, alignment), 1);
  const counts = new Uint32Array(cells.count);
  for (const cell of indices) if (cell !== NO_NEIGHBOUR) counts[cell]++;
  let chiSquare = 0;
  for (const [cell, size] of getCellSizes(cells).entries()) {
    const expected = (size * varied.rows.length) / nominal.rows.length;
    chiSquare += (counts[cell] - expected) ** 2 / expected;
  }
  const meanSquare = chiSquare / (cells.count - 1);
  if (!(computeDeficitSignificance(meanSquare, cells.count - 1) > MIN_SIGNIFICANCE)) return undefined;
  const pairs = Array.from(
    thinRows(createRowIndices(indices.length), PILOT_ROW_COUNT),
    (query) => [varied.rows[query], cells.firstRows[indices[query]], distances[query]] as const,
  );
  return { score: 1 - meanSquare, pairs, maxRatio: 0 };
}

/** Greedy assignment, the nearest pairs first. */
function assignRows(
  { varied, cells }: Problem,
  { alignment, test, pairs, maxRatio }: Evaluation,
  onMatch: (variedRow: number, nominalRow: number) => void,
): void {
  const { indices, distances } = test.tree.findNeighbours(createQueries(varied, alignment), CANDIDATE_COUNT);
  const maxDistance = computeMaxMatchDistance(pairs.map((pair) => pair[2]));
  const candidates = createRowIndices(indices.length).filter(
    (entry) =>
      indices[entry] !== NO_NEIGHBOUR &&
      (distances[entry] <= maxDistance ||
        (entry % CANDIDATE_COUNT === 0 && distances[entry] <= maxRatio * distances[entry + 1])),
  );
  const isMatched = new Uint8Array(varied.rows.length);
  const nextIndices = cells.starts.slice();
  for (const index of sortIndices(
    new Float64Array(candidates.length).map((_, candidate) => distances[candidates[candidate]]),
  )) {
    const query = Math.floor(candidates[index] / CANDIDATE_COUNT);
    const cell = indices[candidates[index]];
    if (isMatched[query] || nextIndices[cell] === cells.starts[cell + 1]) continue;
    isMatched[query] = 1;
    onMatch(varied.rows[query], cells.rows[nextIndices[cell]++]);
  }
}
