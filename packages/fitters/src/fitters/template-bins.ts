import type { Matrix } from "@mixfit/core";
import {
  type BinCost,
  computeBias,
  createBinnedCost,
  deviance,
  findFeasibleStart,
  lineariseFit,
  minimiseOnSimplex,
  sumFractions,
} from "@mixfit/inference";
import {
  addScaled,
  combineRows,
  type Cost,
  createUniformFractions,
  dot,
  listIndices,
  multiplyElementwise,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { computeSmoothedProbabilities, createBinnedModel } from "../binning/binned-model.ts";
import type { Histograms } from "../binning/histograms.ts";
import { mergeSparseBins, type Quota, rebinHistograms } from "../binning/merge.ts";
import type { BinnedFit } from "./binned.ts";

export interface TemplateFit extends BinnedFit {
  readonly cost: Cost;
  readonly minimum: number;
  /** The bin that each of the original bins is now part of. */
  readonly targets: number[];
  /** The whole covariance, from a cost that allows for template noise. */
  readonly total?: Matrix;
  /** What such a cost adds to it by letting each template's total fluctuate. */
  readonly templateTotals?: Matrix;
}

/**
 * Bins are merged until the predicted bias is under this many standard errors. It keeps the mean pull under the target
 * of 0.2 in `bench/calibration/grid.ts`.
 */
const MAX_RELATIVE_BIAS = 0.16;
/** And until template noise is under this proportion of the information. A judgement, checked likewise. */
const MAX_NOISE_PROPORTION = 0.05;
/** A variation may have this many times as much of either, so that it keeps the nominal bins. A judgement. */
const VARIATION_TOLERANCE_FACTOR = 2;
/** Eq. 3.8 holds from about this many events in a bin. */
const PEARSON_EVENTS = 10;
/** The noise that makes a class unidentifiable cannot be measured. This value only sets how fast bins are merged. */
const UNIDENTIFIABLE_NOISE_PROPORTION = 0.2;

/** Minimises a bin cost on the histograms as they are, and linearises the fit. */
export function solveBins(bin: BinCost, histograms: Histograms): TemplateFit {
  const { shares, shapes, events, fixed } = histograms;
  const cost = createBinnedCost(bin, scaleVector(shares, events), shapes, events);
  const { point: fractions, value } = minimiseOnSimplex(cost, findFeasibleStart(shapes, fixed), fixed);
  const model = createBinnedModel(histograms, fractions);
  return {
    histograms,
    model,
    influences: lineariseFit(model),
    cost,
    minimum: value,
    targets: listIndices(shares.length),
  };
}

/** What each bin must hold for the cost to be finite and, for χ², to follow its distribution. */
export function getCostQuotas(cost: BinCost, histograms: Histograms, getPilot: () => Vector): Quota[] {
  const { shapes, shares, events, fixed } = histograms;
  const quotas: Quota[] = [
    [combineRows(shapes, createUniformFractions(shapes.length, fixed)), 1e-15],
    [shares, 0],
  ];
  if (cost.skew === 0) return quotas;
  // By expected counts, since merging by observed ones would favour upward fluctuations.
  // A class that seems absent keeps its own bins, or nothing would limit it.
  const fractions = getPilot().map((fraction) => Math.max(fraction, 0.5 / shapes.length));
  const minExpected = Math.min(PEARSON_EVENTS, events / (10 * shapes.length));
  return [...quotas, [scaleVector(combineRows(shapes, fractions), events), minExpected]];
}

/** Fits the first `bins` bins, merging those that the cost cannot take, so that no event is dropped. */
function solveMerged(bin: BinCost, fine: Histograms, bins: number): TemplateFit {
  const quotas = getCostQuotas(bin, fine, () => solveMerged(deviance, fine, bins).model.fractions);
  const merging = mergeSparseBins(fine.parents, quotas, bins);
  return { ...solveBins(bin, rebinHistograms(fine, merging)), targets: merging.targets };
}

/** For each class, its mean over the bins of the relative variance of their contents. */
function computeSkewBias(histograms: Histograms, fractions: Vector): number[] {
  const { shapes, variances, events } = histograms;
  const noise = combineRows(variances, multiplyElementwise(fractions, fractions));
  // Below one expected event, a bin's fluctuations no longer grow relative to it.
  const relative = computeSmoothedProbabilities(histograms, fractions);
  const oneEvent = 1 / events;
  for (let bin = 0; bin < relative.length; bin++) {
    const floored = relative[bin] > oneEvent ? relative[bin] : oneEvent;
    relative[bin] = (relative[bin] * oneEvent + noise[bin]) / (floored * floored);
  }
  return multiplyMatrixVector(shapes, relative);
}

/** The largest second-order bias among the fractions, in standard errors. */
function computeRelativeBias({ skew }: BinCost, { histograms, model, influences }: BinnedFit): number {
  const { fractions, scoreBias = [] } = model;
  const { events } = histograms;
  const squares = multiplyElementwise(fractions, fractions);
  const total = skew === 0 ? scoreBias : addScaled(scoreBias, computeSkewBias(histograms, fractions), skew);
  const present = influences.filter((influence) => sumFractions(influence, fractions) > 0);
  return Math.max(
    ...present.map((influence) => {
      const sampling = Math.abs(sum(influence.members.map((k) => influence.inverseInformationRow[k]))) / events;
      return Math.abs(computeBias(influence, total)) / Math.sqrt(sampling + dot(squares, influence.noise.ofMean)) || 0;
    }),
  );
}

/**
 * Takes as many of the tree's bins as keep the bias small, which grows with the bins beyond one for each class.
 * A variation takes as many as the `nominal` histograms do, unless its own templates are much noisier.
 */
export function solveAdaptively(bin: BinCost, fine: Histograms, nominal?: Histograms): TemplateFit {
  const { fit, bins } = reduceBinCount(bin, nominal ?? fine, fine.parents.length, 1);
  return nominal ? reduceBinCount(bin, fine, bins, VARIATION_TOLERANCE_FACTOR).fit : fit;
}

/** The larger of the predicted bias and the templates' share of the information, each over its limit. */
export function computeNoiseExcess(cost: BinCost, fit: BinnedFit): number {
  const noise =
    fit.influences.length < fit.model.fractions.length
      ? UNIDENTIFIABLE_NOISE_PROPORTION
      : Math.max(...fit.influences.map(({ attenuationFactor }) => 1 - attenuationFactor));
  return Math.max(computeRelativeBias(cost, fit) / MAX_RELATIVE_BIAS, noise / MAX_NOISE_PROPORTION);
}

export const getMinBinCount = (classCount: number): number => Math.max(classCount + 2, Math.ceil(1.5 * classCount));

function reduceBinCount(
  bin: BinCost,
  fine: Histograms,
  maxBinCount: number,
  tolerance: number,
): { fit: TemplateFit; bins: number } {
  const classes = fine.shapes.length;
  const minBinCount = getMinBinCount(classes);
  for (let bins = maxBinCount; ;) {
    const fit = solveMerged(bin, fine, bins);
    const excess = computeNoiseExcess(bin, fit);
    if (excess <= tolerance || bins <= minBinCount) return { fit, bins };
    bins = Math.max(minBinCount, classes + Math.floor((bins - classes) * Math.max(0.25, 0.85 / excess)));
  }
}
