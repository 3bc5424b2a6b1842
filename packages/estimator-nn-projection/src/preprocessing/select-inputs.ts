import { type LabelledSample, listIndicatorCodes } from "@mixfit/core";
import { fitQuantileTransform } from "@mixfit/numeric";
import { balanceClasses } from "../balance.ts";
import { encodeColumn, type Input } from "./encoding.ts";
import { computeMoments } from "./moments.ts";

/** The inputs for a feature that is far from normal: its standardised value, its normal score, or both. */
export type NonNormalEncoding = "standard" | "rank" | "both";

// Set by judgement. The accuracy checks of `npm run test:shared` depend on them.
const SUBSAMPLE_EVENTS = 8192;
const MAX_QUANTILE_EVENTS = 150_000;
const MAX_QUANTILE_VALUES = 8e6;
const WINSORISED_PROPORTION = 0.01;
/** A feature is near normal if its two encodings correlate above this, minus 3 / n for sampling noise. */
const MIN_NORMAL_CORRELATION = 0.995;

/** The rows that scales are estimated from, with an equal limit for each class. */
export function selectSubsample(sample: LabelledSample, classRows: readonly Uint32Array[]): Uint32Array {
  return balanceClasses(sample, classRows, { maxEvents: SUBSAMPLE_EVENTS }).rows;
}

/** Fits the encoding of each feature. A constant one gets no input, and one with missing values an indicator too. */
export function selectInputs(
  sample: LabelledSample,
  classRows: readonly Uint32Array[],
  encoding: NonNormalEncoding,
): Input[] {
  const rows = selectSubsample(sample, classRows);
  let quantileRows: Uint32Array | undefined;
  return sample.columns.flatMap((values, column): Input[] => {
    const indicators: Input[] = hasMissingValues(values) ? [{ kind: "missing", column }] : [];
    const categories = listIndicatorCodes(sample, column)?.map(({ code, proportion }): Input => ({
      kind: "category",
      column,
      code,
      centre: proportion,
    }));
    if (categories) return [...categories, ...indicators];
    const sorted = sortPresentValues(values, rows);
    if (sorted[0] === sorted.at(-1)) return indicators;
    const standard: Input = { kind: "standard", column, ...fitWinsorisedScale(sorted) };
    if (encoding === "standard") return [standard, ...indicators];
    const curve = fitQuantileTransform(sorted);
    if (curve.knots.length < 2) return [standard, ...indicators];
    const rank: Input = { kind: "rank", column, curve };
    const correlation = computeCorrelation([standard, rank].map((input) => encodeColumn(input, sample.columns, rows)));
    if (correlation > MIN_NORMAL_CORRELATION - 3 / sorted.length) return [standard, ...indicators];
    // Correlated features differ by little, so a transform that will be used is refitted on more events.
    quantileRows ??= balanceClasses(sample, classRows, {
      maxEvents: Math.min(MAX_QUANTILE_EVENTS, MAX_QUANTILE_VALUES / sample.columns.length),
    }).rows;
    const isRefitted = quantileRows.length > rows.length;
    const refitted = isRefitted
      ? { ...rank, curve: fitQuantileTransform(sortPresentValues(values, quantileRows)) }
      : rank;
    return encoding === "both" ? [standard, refitted, ...indicators] : [refitted, ...indicators];
  });
}

function hasMissingValues(values: Float64Array): boolean {
  for (let row = 0; row < values.length; row++) if (Number.isNaN(values[row])) return true;
  return false;
}

function sortPresentValues(values: Float64Array, rows: Uint32Array): Float64Array {
  const present = new Float64Array(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) if (!Number.isNaN(values[rows[i]])) present[count++] = values[rows[i]];
  return present.subarray(0, count).toSorted();
}

/** The winsorised mean and inverse standard deviation. If only the extremes vary, they are not winsorised. */
function fitWinsorisedScale(sorted: Float64Array): { centre: number; scale: number } {
  const size = sorted.length;
  const tailSize = Math.ceil(WINSORISED_PROPORTION * size);
  const tailIndex = sorted[tailSize] < sorted[size - 1 - tailSize] ? tailSize : 0;
  const [low, high] = [sorted[tailIndex], sorted[size - 1 - tailIndex]];
  // In units of the range, so that no square overflows.
  const range = high - low;
  let [total, squares] = [0, 0];
  for (let i = 0; i < size; i++) {
    const position = (Math.min(high, Math.max(low, sorted[i])) - low) / range;
    total += position;
    squares += position * position;
  }
  const mean = total / size;
  return { centre: low + mean * range, scale: 1 / (range * Math.sqrt(squares / size - mean * mean)) };
}

function computeCorrelation(pair: readonly Float32Array[]): number {
  const [[firstVariance], [covariance, secondVariance]] = computeMoments(pair).covariance;
  return covariance / Math.sqrt(firstVariance * secondVariance);
}
