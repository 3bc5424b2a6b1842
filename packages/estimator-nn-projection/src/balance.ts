import { chooseFoldCount, sumClassWeights, InputError, quote, sum, type LabelledSample } from "@mixfit/core";

/** Some rows of a sample, weighted so that all classes have equal totals and the mean weight is about 1. */
export interface BalancedRows {
  readonly rows: Uint32Array;
  readonly weights: Float32Array;
  /** Kish's effective sample size (Σw)² / Σw², where the repeats of an oversampled event count as one event. */
  readonly effectiveSize: number;
  readonly hasNegativeWeights: boolean;
}

export interface BalanceLimits {
  /** Larger classes are subsampled at even intervals to keep within this many events. */
  readonly maxEvents?: number;
  /** Repeats the events of rare classes, so that few batches lack them. */
  readonly shouldOversample?: boolean;
}

/** Oversampling raises a class to this multiple of the mean class size. Set by judgement. */
const MIN_RELATIVE_CLASS_SIZE = 1 / 4;

export const getFoldCount = (sample: LabelledSample, options: { readonly folds?: number }): number =>
  options.folds ?? chooseFoldCount(sample);

/** Each class's mean weight. Throws if a class has events and no positive total. */
function computeMeanWeights(sample: LabelledSample): number[] {
  if (!sample.weights) return sample.classes.map(() => 1);
  const counts = sumClassWeights({ ...sample, weights: undefined });
  return sumClassWeights(sample).map((total, label) => {
    if (counts[label] === 0 || total > 0) return total / counts[label];
    throw new InputError(
      `The training weights of class ${quote(sample.classes[label])} sum to ${total}. ` +
        "A class needs a positive sum: check the weight column, or give it more events.",
    );
  });
}

/** Selects rows from `classRows`, which lists each class's candidates, and weights them for equal class priors. */
export function balanceClasses(
  sample: LabelledSample,
  classRows: readonly Uint32Array[],
  limits: BalanceLimits = {},
): BalancedRows {
  const { maxEvents = Infinity, shouldOversample = false } = limits;
  const meanSize = Math.min(maxEvents, sum(classRows.map((candidates) => candidates.length))) / classRows.length;
  const counts = classRows.map(({ length }) => {
    if (length === 0) return 0;
    const repeats = shouldOversample ? Math.ceil((MIN_RELATIVE_CLASS_SIZE * meanSize) / length) : 1;
    return Math.min(length * repeats, Math.ceil(maxEvents / classRows.length));
  });
  const size = sum(counts);
  const rows = new Uint32Array(size);
  const weights = new Float32Array(size);
  const meanWeights = computeMeanWeights(sample);
  let [offset, squaredWeightSum] = [0, 0];
  for (const [label, candidates] of classRows.entries()) {
    const count = counts[label];
    const scale = size / (classRows.length * count * meanWeights[label]);
    const step = Math.max(1, candidates.length / count);
    const repeats = Math.max(1, count / candidates.length);
    for (let i = 0; i < count; i++, offset++) {
      rows[offset] = candidates[Math.floor(i * step) % candidates.length];
      weights[offset] = sample.weights ? scale * sample.weights[rows[offset]] : scale;
      squaredWeightSum += repeats * weights[offset] * weights[offset];
    }
  }
  const hasNegativeWeights = sample.weights !== undefined && weights.some((weight) => weight < 0);
  return { rows, weights, effectiveSize: squaredWeightSum > 0 ? size ** 2 / squaredWeightSum : 1, hasNegativeWeights };
}
