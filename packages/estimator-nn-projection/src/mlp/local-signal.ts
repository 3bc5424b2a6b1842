import type { LabelledSample } from "@mixfit/core";
import { createPointSetHeap, WeightedPointSet } from "@mixfit/kernels";
import { balanceClasses, type BalancedRows } from "../balance.ts";
import { encodeColumn, type Input } from "../preprocessing/encoding.ts";

// Set by judgement, so that the test takes milliseconds.
const MAX_EVENTS = 5000;
const MAX_QUERIES = 400;
const MAX_VALUES = 100_000;
/** With two classes, this excess is about the information under which `hasLowSignal` holds. */
const MIN_EXCESS_AGREEMENT = 0.1;
const STANDARD_ERROR_COUNT = 3;

/**
 * Whether events share the label of their nearest neighbour far more often than by chance. That shows fine structure,
 * such as a spiral, of which a short training finds nothing. For K balanced classes the agreement estimates
 * E Σ posterior² (Cover and Hart, IEEE Trans. Inf. Theory 13 (1967) 21), and its excess is (agreement − 1/K) / (1 − 1/K).
 * Queries and neighbours come from different folds, so that no event finds its own group.
 */
export function hasLocalSignal(
  sample: LabelledSample,
  classRows: readonly Uint32Array[],
  folds: Uint8Array,
  inputs: readonly Input[],
): boolean {
  const dimension = inputs.length;
  if (dimension === 0) return false;
  const selectEvents = (isQuery: boolean, maxEvents: number): BalancedRows & { points: Float64Array } => {
    const candidates = classRows.map((rows) => rows.filter((row) => (folds[row] === 0) === isQuery));
    const balanced = balanceClasses(sample, candidates, { maxEvents });
    const { rows } = balanced;
    const points = new Float64Array(rows.length * dimension);
    for (const [axis, input] of inputs.entries()) {
      const values = encodeColumn(input, sample.columns, rows);
      for (let index = 0; index < rows.length; index++) points[index * dimension + axis] = values[index];
    }
    return { ...balanced, points };
  };
  const queries = selectEvents(true, MAX_QUERIES);
  const references = selectEvents(false, Math.min(MAX_EVENTS, MAX_VALUES / dimension));
  const pointSet = new WeightedPointSet(createPointSetHeap(), references.points, references.weights, dimension);

  let [agreeingWeight, totalWeight] = [0, 0];
  for (const [query, row] of queries.rows.entries()) {
    pointSet.computeDistances(queries.points.subarray(query * dimension, (query + 1) * dimension), [], []);
    const neighbours = pointSet.findWithin(pointSet.findNearestDistance());
    for (const neighbour of neighbours) {
      const weight = (queries.weights[query] * references.weights[neighbour]) / neighbours.length;
      totalWeight += weight;
      if (sample.labels[references.rows[neighbour]] === sample.labels[row]) agreeingWeight += weight;
    }
  }
  const chance = 1 / classRows.length;
  const standardError = Math.sqrt(chance / (1 - chance) / queries.effectiveSize);
  const excess = (agreeingWeight / totalWeight - chance) / (1 - chance);
  return excess > MIN_EXCESS_AGREEMENT + STANDARD_ERROR_COUNT * standardError;
}
