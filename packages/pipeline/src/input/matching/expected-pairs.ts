import type { RowSet } from "./alignment.ts";
import { computeDistance, computeMedian, createPoints, fitScaling } from "./points.ts";

// These constants are set by judgement. test/matching.test.ts checks the recall and the false matches.
const MIN_PAIR_COUNT = 8;
const MAX_DISCORDANT_FRACTION = 0.1;
/** A match is at most this many times as distant as the median confident pair. */
const MAX_DISTANCE_FACTOR = 6;
const DISTANCE_TOLERANCE = 1e-6;

/** The largest distance of a match, from the distances of pairs that are known to be matches. */
export function computeMaxMatchDistance(confidentDistances: ArrayLike<number>): number {
  return MAX_DISTANCE_FACTOR * computeMedian(confidentDistances) + DISTANCE_TOLERANCE;
}

/**
 * The indices `i` at which row `i` of `varied` is the same event as row `i` of `nominal`. There are none unless nearly
 * every row is nearer to its own partner than to the next row's, which two unrelated files would not be even if sorted.
 */
export function confirmPairs(varied: RowSet, nominal: RowSet): number[] {
  const { length } = varied.rows;
  if (length < MIN_PAIR_COUNT) return [];
  // Scaling each sample by itself removes a common shift or factor.
  const [variedPoints, nominalPoints] = [varied, nominal].map(({ columns, rows }) =>
    createPoints(columns, rows, fitScaling(columns, rows)),
  );
  const distances = new Float64Array(length).map((_, index) =>
    computeDistance(variedPoints, index, nominalPoints, index),
  );
  let discordantCount = 0;
  for (let index = 0; index < length; index++)
    if (distances[index] > computeDistance(variedPoints, index, nominalPoints, (index + 1) % length)) discordantCount++;
  if (discordantCount > MAX_DISCORDANT_FRACTION * length) return [];
  const maxDistance = computeMaxMatchDistance(distances);
  return Array.from(distances.keys()).filter((index) => distances[index] <= maxDistance);
}
