import type { Fit, ProfileScan } from "@mixfit/core";
import { createUnitVector } from "@mixfit/numeric";

/** Each scan has a point on either side at these distances, in standard deviations. */
const SCAN_SIGMAS = [0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3];
const MAX_SCANNED_CLASSES = 12;
/** Locates where a scan meets the boundary to 0.03 standard deviations. */
const BISECTION_STEPS = 4;

/**
 * The test statistic along each fraction, from the fit's intervals: an end of the interval at z standard deviations has
 * the statistic z². So a scan shows the calibrated profile, and crosses each threshold where the intervals end.
 */
export function computeProfileScans({ fractions, intervalAlong }: Fit, classes: readonly string[]): ProfileScan[] {
  if (!intervalAlong || classes.length > MAX_SCANNED_CLASSES) return [];
  return classes.flatMap((name, classIndex) => {
    const coefficients = createUnitVector(classes.length, classIndex);
    const intervals = SCAN_SIGMAS.map((sigmas) => intervalAlong(coefficients, sigmas));
    if (intervals.at(-1)![0] === intervals.at(-1)![1]) return [];
    const [below, above] = [0, 1].map((side) => {
      const isInside = (interval: readonly number[]): boolean => (side === 0 ? interval[0] > 0 : interval[1] < 1);
      const count = intervals.filter(isInside).length;
      const points = intervals.slice(0, count).map((interval, index) => [interval[side], SCAN_SIGMAS[index] ** 2]);
      if (count === intervals.length || fractions[classIndex] === side) return points;
      let [low, high] = [SCAN_SIGMAS[count - 1] ?? 0, SCAN_SIGMAS[count]];
      for (let step = 0; step < BISECTION_STEPS; step++) {
        const middle = (low + high) / 2;
        [low, high] = isInside(intervalAlong(coefficients, middle)) ? [middle, high] : [low, middle];
      }
      return [...points, [side, ((low + high) / 2) ** 2]];
    });
    const points = [...below.toReversed(), [fractions[classIndex], 0], ...above];
    return { name, values: points.map(([value]) => value), statistics: points.map(([, statistic]) => statistic) };
  });
}
