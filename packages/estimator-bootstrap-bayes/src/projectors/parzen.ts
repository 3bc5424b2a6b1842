import { sum, type Context, type HoldOutProjector } from "@mixfit/core";
import { createPointSetHeap } from "@mixfit/kernels";
import type { ParzenOptions } from "../options.ts";
import { fitMetric, type Metric } from "../metric/mahalanobis.ts";
import type { ReferenceSample } from "../metric/reference.ts";
import { Density } from "./density.ts";
import { createLocalProjector, normalisePosteriors } from "./local.ts";
import { predictBatch, type PredictionBatch, type BatchPredictions } from "./threads.ts";
import type { LocalClassifier } from "./batch-predictor.ts";

export interface ParzenModel extends ReferenceSample {
  readonly metrics: readonly Metric[];
  /** The central bandwidth, in each class's standard deviations. */
  readonly width: number;
}

/**
 * A class that trails by more bootstrap standard deviations is not reweighed. Set by judgement; `npm run bench --
 * bootstrap-coverage` checks it.
 */
const MAX_CONTENDING_DEVIATIONS = 3.5;

function fitModel(reference: ReferenceSample, options: ParzenOptions): ParzenModel {
  const { weights, members, axes } = reference;
  const effectiveSizes = members.map(
    (rows) => rows.length ** 2 / rows.reduce((total, row) => total + weights[row] ** 2, 0),
  );
  // Silverman's rule, (4 / ((d + 2) n))^(1 / (d + 4)), with the mean effective class size as n. All classes share it,
  // since unequal smoothing would shift the boundaries.
  // A categorical feature counts as one dimension.
  const dimension = new Set(axes.map((axis) => (axis.code === undefined ? axis : axis.column))).size;
  const width =
    options.width * (4 / (dimension + 2) / (sum(effectiveSizes) / effectiveSizes.length)) ** (1 / (dimension + 4));
  return { ...reference, width, metrics: members.map((rows) => fitMetric(reference, rows)) };
}

/** One density for each class, on a shared heap. */
export function createDensities(model: ParzenModel): Density[] {
  const heap = createPointSetHeap();
  return model.metrics.map((metric, label) => new Density(heap, model, label, metric, model.width));
}

function createClassifier(model: ParzenModel): LocalClassifier {
  const densities = createDensities(model);
  return {
    leaveOutRows: (rowsByClass) => densities.forEach((density, k) => density.leaveOutRows(rowsByClass[k])),

    computePosteriors(points, row, target): void {
      let maxLogDensity = -Number.MAX_VALUE;
      for (const density of densities) {
        density.evaluateAt(points, row);
        maxLogDensity = Math.max(maxLogDensity, density.logDensity);
      }
      for (let k = 0; k < target.length; k++)
        target[k] = model.priors[k] * Math.exp(densities[k].logDensity - maxLogDensity);
      normalisePosteriors(target, model.priors);
    },

    reweighPosteriors(totals, posteriors, target): boolean {
      const { count } = totals.sets;
      const best = posteriors.indexOf(Math.max(...posteriors));
      const computeVariance = (k: number): number => (posteriors[k] * densities[k].relativeDeviation) ** 2;
      const isContending = densities.map(
        ({ logDensity }, k) =>
          logDensity > -Infinity &&
          (posteriors[best] - posteriors[k]) ** 2 <=
            MAX_CONTENDING_DEVIATIONS ** 2 * (computeVariance(best) + computeVariance(k)),
      );
      if (isContending.every((isCandidate, k) => !isCandidate || k === best)) return false;
      for (const [k, density] of densities.entries()) {
        const classTarget = target.subarray(k * count, (k + 1) * count);
        if (isContending[k]) density.reweighDensity(totals, posteriors[k], classTarget);
        else classTarget.fill(posteriors[k]);
      }
      return true;
    },
  };
}

/** The entry of worker threads. */
export const runBatchTask = (batch: PredictionBatch<ParzenModel>, context: Context): Promise<BatchPredictions> =>
  predictBatch(batch, createClassifier, context);

/** Bayes' rule on each class's Parzen `Density`. */
export const parzen: HoldOutProjector<ParzenOptions, ParzenModel> = createLocalProjector(fitModel, createClassifier, {
  module: import.meta.url,
  run: runBatchTask,
});
