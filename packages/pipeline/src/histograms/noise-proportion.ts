import { sum, type Template } from "@mixfit/core";

type Histogram = Pick<Template, "sumw" | "sumw2">;

/** The median of a χ² of one degree of freedom. */
const CHI_SQUARE_MEDIAN = 0.455;

/**
 * The noise in the difference of two templates over that of independent samples, at most 1. It is read from the steps
 * between neighbouring bins, which a real change of shape leaves small.
 */
export function estimateNoiseProportion(base: Histogram, varied: Histogram): number {
  const scale = sum(base.sumw) / sum(varied.sumw);
  const pulls = base.sumw.flatMap((value, bin) =>
    base.sumw2[bin] > 0 && varied.sumw2[bin] > 0
      ? (scale * varied.sumw[bin] - value) / Math.sqrt(base.sumw2[bin] + scale ** 2 * varied.sumw2[bin])
      : [],
  );
  // Second differences, of variance 6, since the pulls of a large change are steep.
  const squares = pulls.slice(2).map((pull, index) => (pull - 2 * pulls[index + 1] + pulls[index]) ** 2 / 6);
  const median = squares.toSorted((left, right) => left - right)[squares.length >> 1] ?? 0;
  return Math.min(1, median / CHI_SQUARE_MEDIAN);
}

/** Samples count as independent where their difference has this proportion of the variance that they would then give it. */
export const MIN_INDEPENDENT_NOISE = 0.5;
