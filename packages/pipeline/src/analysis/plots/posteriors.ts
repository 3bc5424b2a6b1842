import {
  type Axis,
  type PlotDetails,
  type Posteriors,
  type ProjectedMixture,
  type ProjectedTraining,
  sum,
} from "@mixfit/core";
import { covariance, EigenvalueDecomposition } from "ml-matrix";
import type { AxisOptions } from "../../config/plot-options.ts";
import { createAxis, createBinFinder, subsampleRows } from "./axes.ts";
import { fillTemplates, Histogram, type Templates } from "./histograms.ts";
import type { TemplateVariation } from "./morphing.ts";
import { buildPlane, type Coordinate, MAX_PLANE_CLASSES } from "./plane.ts";

const BIN_COUNT = 30;
/** Added to a posterior before its logarithm is taken. */
const POSTERIOR_FLOOR = 1e-6;

interface Binning {
  readonly axis: Axis;
  readonly findBin: (posteriors: Posteriors, event: number) => number;
}

export interface PosteriorTemplates extends Binning, Templates {
  /** With profiled nuisance parameters. */
  readonly variations?: readonly TemplateVariation[];
  readonly trainingPlots: Pick<PlotDetails, "plane" | "confusion">;
}

/** A one-dimensional binning of the held-out posteriors, its templates, and the confusion matrix. */
export function buildPosteriorTemplates(training: ProjectedTraining, options: AxisOptions): PosteriorTemplates {
  const { classes, posteriors, priors } = training;
  const { axis, findBin } =
    classes.length === 2 ? createLogOddsBinning(training, options) : createPredictedClassBinning(training, options);
  const hasPlane = classes.length > 2 && classes.length <= MAX_PLANE_CLASSES;
  const [x, y] = hasPlane ? createCoordinates(training) : [];
  return {
    axis,
    findBin,
    ...fillTemplates(training, axis.bins, (row) => findBin(posteriors, row)),
    variations: binVariations(training, { axis, findBin }),
    trainingPlots: {
      ...(hasPlane && { plane: buildPlane(training, x, y) }),
      confusion: fillTemplates(training, classes.length, (row) => predictClass(posteriors, row, priors)).shapes,
    },
  };
}

function binVariations(
  { classes, nuisances }: ProjectedTraining,
  { axis, findBin }: Binning,
): TemplateVariation[] | undefined {
  const posteriors = new Float64Array(classes.length);
  return nuisances?.variations.map(({ parameterIndex, classIndex, nodes, samples }) => {
    const stride = classes.length + nuisances.directions.length;
    const histograms = samples.map(({ size, rows, weights }) => {
      const sumw = new Float64Array(axis.bins);
      for (let event = 0; event < size; event++) {
        for (let k = 0; k < classes.length; k++) posteriors[k] = rows[event * stride + k];
        sumw[findBin(posteriors, 0)] += weights?.[event] ?? 1;
      }
      return sumw;
    });
    return { parameterIndex, classIndex, nodes, histograms };
  });
}

/** Histograms `mixture`. Its events cycle through the folds' models, so that counts stay integers. */
export function binPosteriors({ axis, findBin }: Binning, mixture: ProjectedMixture): Histogram {
  const histogram = new Histogram(axis.bins);
  let eventIndex = 0;
  for (const { size, copies, weights, groups } of mixture) {
    for (let event = 0; event < size; event++)
      histogram.addEvent(findBin(copies[eventIndex++ % copies.length], event), weights?.[event], groups?.[event]);
  }
  return histogram;
}

/** The class of maximum likelihood, posterior / prior. */
function predictClass(posteriors: Posteriors, event: number, priors: readonly number[]): number {
  const start = event * priors.length;
  let best = 0;
  for (let k = 1; k < priors.length; k++)
    if (posteriors[start + k] * priors[best] > posteriors[start + best] * priors[k]) best = k;
  return best;
}

function createLogOddsBinning(
  { size, classes, posteriors: heldOut }: ProjectedTraining,
  options: AxisOptions,
): Binning {
  const computeLogOdds = (posteriors: Posteriors, event: number): number =>
    Math.log((posteriors[2 * event] + POSTERIOR_FLOOR) / (posteriors[2 * event + 1] + POSTERIOR_FLOOR));
  const subsample = subsampleRows(size).map((row) => computeLogOdds(heldOut, row));
  const axis = createAxis(`log odds of ${classes[0]} against ${classes[1]}`, subsample, BIN_COUNT, options);
  const findAxisBin = createBinFinder(axis);
  return { axis, findBin: (posteriors, event) => findAxisBin(computeLogOdds(posteriors, event)) };
}

/** Each class's bins hold equal numbers of the training events that are classified as it. */
function createPredictedClassBinning(
  { size, classes, priors, posteriors: heldOut }: ProjectedTraining,
  options: AxisOptions,
): Binning {
  const maxBins = typeof options.bins === "number" ? options.bins : BIN_COUNT;
  const binsPerClass = Math.max(2, Math.floor(maxBins / classes.length));
  const rowsByClass = Map.groupBy(subsampleRows(size), (row) => predictClass(heldOut, row, priors));
  const edges = classes.map((_, k) => {
    const sorted = Float64Array.from(rowsByClass.get(k) ?? [], (row) => heldOut[row * classes.length + k]).sort();
    return Array.from(
      { length: binsPerClass - 1 },
      (__, step) => sorted[Math.floor(((step + 1) * sorted.length) / binsPerClass)],
    );
  });
  const bins = binsPerClass * classes.length;
  return {
    axis: { title: "predicted class, then its posterior", low: 0, high: classes.length, bins, isByClass: true },
    findBin(posteriors, event): number {
      const k = predictClass(posteriors, event, priors);
      let step = 0;
      while (step < binsPerClass - 1 && posteriors[event * classes.length + k] > edges[k][step]) step++;
      return k * binsPerClass + step;
    },
  };
}

/** For three classes, two posteriors. For more, the first two principal components of the centred log posteriors. */
function createCoordinates({ size, classes, posteriors }: ProjectedTraining): Coordinate[] {
  const classCount = classes.length;
  if (classCount === 3)
    return [0, 1].map((k) => ({ title: `posterior of ${classes[k]}`, getValue: (row) => posteriors[3 * row + k] }));
  const getLogPosterior = (row: number, k: number): number =>
    Math.log(posteriors[row * classCount + k] + POSTERIOR_FLOOR);
  const centred = subsampleRows(size).map((row) => {
    const logs = classes.map((_, k) => getLogPosterior(row, k));
    const mean = sum(logs) / classCount;
    return logs.map((value) => value - mean);
  });
  const { eigenvectorMatrix } = new EigenvalueDecomposition(covariance(centred), { assumeSymmetric: true });
  return [1, 2].map((rank) => {
    const direction = eigenvectorMatrix.getColumn(classCount - rank);
    return {
      title: `component ${rank} of log posteriors`,
      getValue: (row) => direction.reduce((total, loading, k) => total + loading * getLogPosterior(row, k), 0),
    };
  });
}
