import { computeCriticalValue } from "./distributions.ts";

/** An increasing piecewise-linear map from a feature's values to their normal scores. Models store it. */
export interface QuantileTransform {
  readonly knots: ArrayLike<number>;
  readonly scores: ArrayLike<number>;
}

// Set by judgement. The accuracy checks of `npm run test:shared` depend on them.
const MAX_SEGMENTS = 256;
/** The rank of the outermost knots, from either end: further out, order statistics are too noisy. */
const OUTER_RANK = 3;
/** A value that fills at least 1 / this of the sample is a point mass. */
const POINT_MASS_DIVISOR = 200;

function computeNormalQuantile(probability: number): number {
  return Math.sign(probability - 0.5) * computeCriticalValue(Math.abs(2 * probability - 1));
}

/** The first index at which `isPast` holds, by binary search. */
function findPartitionPoint(sorted: Float64Array, isPast: (value: number) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(sorted[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Fits the rank-based inverse normal transform x ↦ Φ⁻¹((r − ½) / n), where r is the mid-rank of x among n values.
 * It has about √n / 2 segments, so that it follows the distribution and not its noise.
 *
 * @param sorted At least one value, ascending, with no NaN. Constant or very few values give a single knot.
 */
export function fitQuantileTransform(sorted: Float64Array): QuantileTransform {
  const size = sorted.length;
  const segmentCount = Math.min(MAX_SEGMENTS, Math.ceil(Math.sqrt(size) / 2));
  const maxLogit = Math.log(Math.max(1, size / OUTER_RANK));
  const scoreByKnot = new Map<number, number>();
  const addKnot = (knot: number): [start: number, end: number] => {
    const start = findPartitionPoint(sorted, (value) => value >= knot);
    const end = findPartitionPoint(sorted, (value) => value > knot);
    scoreByKnot.set(knot, computeNormalQuantile((start + end) / (2 * size)));
    return [start, end];
  };
  for (let index = 0; index <= segmentCount; index++) {
    // Logistic spacing puts knots far into both tails.
    const position = (2 * index) / segmentCount - 1;
    const probability = 1 / (1 + Math.exp((-maxLogit * position * (2 + position ** 2)) / 3));
    const [start, end] = addKnot(sorted[Math.min(size - 1, Math.floor(probability * size))]);
    // A point mass may be a sentinel far from the other values, so its neighbours are knots too.
    if (end - start < Math.max(2, size / POINT_MASS_DIVISOR)) continue;
    if (start > 0) addKnot(sorted[start - 1]);
    if (end < size) addKnot(sorted[end]);
  }
  const knots = Float64Array.from(scoreByKnot.keys()).toSorted();
  return { knots, scores: knots.map((knot) => scoreByKnot.get(knot)!) };
}

/**
 * Interpolates the score of `value`, which must not be NaN. The transform must have two knots or more.
 *
 * @param limitExcess Maps the distance by which linear extrapolation passes an outer score to the distance to use.
 */
export function applyQuantileTransform(
  { knots, scores }: QuantileTransform,
  value: number,
  limitExcess: (excess: number) => number,
): number {
  let low = 0;
  for (let span = knots.length - 1; span > 1;) {
    const half = span >>> 1;
    // No branch here: it would be mispredicted half the time.
    low += half & -Number(value >= knots[low + half]);
    span -= half;
  }
  const scoreStep = scores[low + 1] - scores[low];
  const position = (value - knots[low]) / (knots[low + 1] - knots[low]);
  if (position < 0) return scores[low] - limitExcess(-position * scoreStep);
  if (position > 1) return scores[low + 1] + limitExcess((position - 1) * scoreStep);
  return scores[low] + position * scoreStep;
}
