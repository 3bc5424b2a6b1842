import { type Matrix, type ProjectedTraining, sumClassWeights } from "@mixfit/core";
import { applyFixedFractions, combineRows, type FixedFractions, sum, type Vector } from "@mixfit/numeric";
import type { MedianSweepOptions } from "../options.ts";
import { type Baseline, createBaseline } from "./baseline.ts";
import { computeClassMeans, computeMixtureMean, resampleMeans, type Statistic } from "./event-sums.ts";
import { SortedIndex } from "./sorted-index.ts";

interface SweepState {
  /** For each class's posterior, rising. */
  readonly thresholds: Float64Array[];
  readonly classWeights: number[];
  readonly classMeans: Matrix;
}

/** Forman's least difference between the true and the false positive rate. */
const MIN_RATE_DIFFERENCE = 0.25;
const RATE_TOLERANCE = 1e-9;

/** The distinct values of each posterior in single precision, so that rounding breaks no tie, thinned evenly to `maxCount`. */
function chooseThresholds({ size, classes, posteriors }: ProjectedTraining, maxCount: number): Float64Array[] {
  return classes.map((_, axis) => {
    const sorted = new Float64Array(size)
      .map((_value, row) => Math.fround(posteriors[row * classes.length + axis]))
      .toSorted();
    const distinct = sorted.filter((value, index) => value !== sorted[index - 1]);
    const count = Math.min(maxCount, distinct.length);
    return new Float64Array(count).map(
      (_value, index) => distinct[Math.floor(((index + 0.5) * distinct.length) / count)],
    );
  });
}

const getBinCount = (thresholds: Float64Array[]): number => 1 + Math.max(...thresholds.map(({ length }) => length));

/** For each posterior, the indicator of how many thresholds it reaches. */
function createBinStatistic(thresholds: Float64Array[]): Statistic {
  const binCount = getBinCount(thresholds);
  const indices = thresholds.map((values) => SortedIndex.getOrCreate(values));
  return {
    length: thresholds.length * binCount,
    addEvent(sums, posteriors, offset, weight): void {
      for (let axis = 0; axis < thresholds.length; axis++)
        sums[axis * binCount + indices[axis].countAtMost(Math.fround(posteriors[offset + axis]))] += weight;
    },
  };
}

function computeMedian(values: Vector): number {
  const sorted = Float64Array.from(values).toSorted();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function sweepThresholds(
  { thresholds, classWeights, classMeans }: SweepState,
  observed: Vector,
  fixed: FixedFractions,
): number[] {
  const [binCount, totalWeight] = [getBinCount(thresholds), sum(classWeights)];
  const pooled = combineRows(classMeans, classWeights);
  const medians = thresholds.map(({ length }, k) => {
    const [stable, unstable]: number[][] = [[], []];
    let [truePositive, falsePositive, positive] = [0, 0, 0];
    for (let bin = k * binCount + length; bin > k * binCount; bin--) {
      truePositive += classMeans[k][bin];
      falsePositive += (pooled[bin] - classWeights[k] * classMeans[k][bin]) / (totalWeight - classWeights[k]);
      positive += observed[bin];
      const difference = truePositive - falsePositive;
      if (Math.abs(difference) < RATE_TOLERANCE) continue;
      (difference > MIN_RATE_DIFFERENCE + RATE_TOLERANCE ? stable : unstable).push(
        (positive - falsePositive) / difference,
      );
    }
    return Math.min(1, Math.max(0, computeMedian(stable.length > 0 ? stable : unstable) || 0));
  });
  return applyFixedFractions(medians, fixed);
}

/**
 * Median sweep (Forman, Data Min. Knowl. Discov. 17 (2008) 164, as MS2): the median over thresholds of the adjusted count
 * (q − fpr) / (tpr − fpr), among those with tpr − fpr > ¼ if there are any. Each class is set against all others.
 */
export const medianSweep: Baseline<MedianSweepOptions, SweepState> = createBaseline({
  prepare(training, options) {
    const thresholds = chooseThresholds(training.nominal ?? training, options.thresholds);
    const classMeans = computeClassMeans(createBinStatistic(thresholds), training);
    return { thresholds, classMeans, classWeights: sumClassWeights(training) };
  },
  fit: (state, mixture, _options, { fixed }) => ({
    fractions: sweepThresholds(state, computeMixtureMean(createBinStatistic(state.thresholds), mixture), fixed),
  }),
  errors(prepared, mixture, _fit, _options, context) {
    const solve = (classMeans: Matrix, observed: Vector): Vector =>
      sweepThresholds({ ...prepared.state, classMeans }, observed, context.fixed);
    return resampleMeans(createBinStatistic(prepared.state.thresholds), solve, prepared, mixture, context);
  },
});
