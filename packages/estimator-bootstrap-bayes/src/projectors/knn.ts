import { sum, type Context, type HoldOutProjector } from "@mixfit/core";
import type { KnnOptions } from "../options.ts";
import { fitMetric, whitenPoint, whitenRows, type Metric } from "../metric/mahalanobis.ts";
import { createNeighbourSearch, type Neighbours } from "../metric/neighbours.ts";
import type { ReferenceSample } from "../metric/reference.ts";
import { MIN_CLASS_WEIGHT } from "../metric/totals.ts";
import { createLocalProjector, normalisePosteriors } from "./local.ts";
import { predictBatch, type PredictionBatch, type BatchPredictions } from "./threads.ts";
import type { LocalClassifier } from "./batch-predictor.ts";

export interface KnnModel extends ReferenceSample {
  /** The rows that have a weight. */
  readonly rows: Uint32Array;
  /** Of all classes together. */
  readonly metric: Metric;
  readonly neighbours: number;
}

// Set by judgement, as is the default number of neighbours. The test of identical classes checks them.
/** The furthest neighbour's vote is smaller by this proportion, so that a tie goes to the nearer class. */
const TIE_BREAK_TAPER = 1e-3;
/**
 * A class's total ignores a smaller proportion that is left out. Otherwise an event's true class would win every tie.
 */
const MIN_EXCLUDED_PROPORTION = 0.05;

function fitModel(reference: ReferenceSample, options: KnnOptions): KnnModel {
  const { weights } = reference;
  const rows = Uint32Array.from(weights.keys().filter((row) => weights[row] !== 0));
  const neighbours = options.neighbours ?? Math.min(100, Math.ceil(Math.sqrt(rows.length) / 2));
  return { ...reference, rows, neighbours, metric: fitMetric(reference, rows) };
}

function createClassifier({
  points,
  rows,
  metric,
  neighbours,
  weights,
  labels,
  members,
  priors,
  axes,
}: KnnModel): LocalClassifier {
  const findNeighbours = createNeighbourSearch(whitenRows(metric, points, rows), rows.length, axes.length);
  const pointIndices = new Uint32Array(labels.length);
  for (const [point, row] of rows.entries()) pointIndices[row] = point;
  const query = new Float64Array(axes.length);
  let leftOut: number[] = [];
  let totals: number[] = [];
  let voters: Neighbours;
  const getRow = (voter: number): number => rows[voters.points[voter]];
  const computeVote = (voter: number): number =>
    priors[labels[getRow(voter)]] *
    weights[getRow(voter)] *
    (voters.radius > 0 ? 1 - (TIE_BREAK_TAPER * voters.distances[voter]) / voters.radius : 1);

  return {
    leaveOutRows(rowsByClass): void {
      leftOut = rowsByClass.flat().map((row) => pointIndices[row]);
      totals = rowsByClass.map((classRows, k) => {
        const leftOutWeight = sum(classRows.map((row) => weights[row]));
        return members[k].length - (leftOutWeight > MIN_EXCLUDED_PROPORTION * members[k].length ? leftOutWeight : 0);
      });
    },

    computePosteriors(events, row, target): void {
      // With only constant features, every class ties, and the vote that is left out would decide.
      if (axes.length === 0) return target.set(priors);
      voters = findNeighbours(
        whitenPoint(metric, events, row, query),
        Math.min(neighbours, rows.length - leftOut.length),
        leftOut,
      );
      target.fill(0);
      for (let voter = 0; voter < voters.points.length; voter++) target[labels[getRow(voter)]] += computeVote(voter);
      for (let k = 0; k < target.length; k++) target[k] = normaliseVotes(target[k], totals[k]);
      normalisePosteriors(target, priors);
    },

    reweighPosteriors(replicaTotals, posteriors, target): boolean {
      if (axes.length === 0 || posteriors.includes(1)) return false;
      const { count, copies } = replicaTotals.sets;
      target.fill(0);
      for (let voter = 0; voter < voters.points.length; voter++) {
        const [vote, sourceOffset, targetOffset] = [
          computeVote(voter),
          getRow(voter) * count,
          labels[getRow(voter)] * count,
        ];
        for (let replica = 0; replica < count; replica++)
          target[targetOffset + replica] += vote * copies[sourceOffset + replica];
      }
      for (let k = 0; k < posteriors.length; k++) {
        const classTotals = replicaTotals.getClassTotals(k);
        for (let replica = 0; replica < count; replica++)
          target[k * count + replica] = normaliseVotes(target[k * count + replica], classTotals[replica]);
      }
      return true;
    },
  };
}

const normaliseVotes = (votes: number, total: number): number =>
  total < MIN_CLASS_WEIGHT ? 0 : Math.max(0, votes) / total;

/** The entry of worker threads. */
export const runBatchTask = (batch: PredictionBatch<KnnModel>, context: Context): Promise<BatchPredictions> =>
  predictBatch(batch, createClassifier, context);

/**
 * k nearest neighbours in the pooled Mahalanobis metric: a class's posterior is proportional to its prior times its
 * weight among the neighbours, over its total weight.
 */
export const knn: HoldOutProjector<KnnOptions, KnnModel> = createLocalProjector(fitModel, createClassifier, {
  module: import.meta.url,
  run: runBatchTask,
});
