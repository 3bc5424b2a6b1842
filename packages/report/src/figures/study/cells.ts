import { sum } from "@mixfit/core";
import type { CellSummary } from "@mixfit/study";
import { computeZeroBasedDomain } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createStepOutline, createUniformEdges, type Point } from "../../drawing/geometry.ts";
import { createFillLegendEntry, createLineLegendEntry, createMarkerLegendEntry } from "../../drawing/legend.ts";
import { PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { FILL_COLOURS, getSeriesStyle, GUIDE_STROKE } from "../../drawing/style.ts";
import { formatNumber } from "../../drawing/text.ts";

const MAX_MARKED_CLASSES = 6;

/** A scatter plot of estimated against true fractions, for each estimator. */
export function createTruthFigure({ classes, estimators }: CellSummary): Figure {
  const shown = estimators.filter(({ examples }) => examples.length > 0);
  // The second of two classes only mirrors the first.
  const drawn = classes.length === 2 ? [0] : [...classes.keys()];
  const isMarked = classes.length <= MAX_MARKED_CLASSES;
  const values = shown.flatMap(({ examples }) =>
    examples.flatMap((example) => drawn.flatMap((k) => [example.truth[k], example.fractions[k]])),
  );
  const [, top] = computeZeroBasedDomain(values);
  const domain = [-0.04 * top, Math.min(1.04, top)] as const;
  const panels = shown.map(({ name, examples }) => {
    const plot = new Plot({
      title: name,
      width: PANEL_SIZES.small.width,
      x: { title: "true fraction", domain },
      y: { title: "estimate", domain },
    });
    for (const k of drawn) {
      const points = examples.map(({ truth, fractions }): Point => [truth[k], fractions[k]]);
      plot.drawMarkers(points, { ...getSeriesStyle(isMarked ? k : 0), size: 12, opacity: 0.6 });
    }
    plot.drawLines([domain.map((end) => [end, end])], GUIDE_STROKE);
    return plot.toPanel();
  });
  return {
    kind: "truth",
    title: "Estimate against truth",
    caption:
      "A sample of the trials, with a point for each class. An unbiased estimator scatters evenly about the diagonal.",
    legend: isMarked
      ? drawn.map((k) => createMarkerLegendEntry(classes[k], getSeriesStyle(k)))
      : [createMarkerLegendEntry("any class", getSeriesStyle(0))],
    panels,
  };
}

/** Each estimator's pull histogram, under a standard normal density. */
export function createPullsFigure({ estimators }: CellSummary): Figure {
  const panels = estimators.flatMap(({ name, pullWidth, pulls: { low, high, counts } }) => {
    if (sum(counts) === 0) return [];
    const peak = (sum(counts) * (high - low)) / counts.length / Math.sqrt(2 * Math.PI);
    const width = pullWidth === undefined ? "" : ` (width ${formatNumber(Number(pullWidth.toFixed(2)))})`;
    const x = { title: `pull${width}`, domain: [low, high] } as const;
    const plot = new Plot({
      ...PANEL_SIZES.small,
      height: 140,
      title: name,
      x,
      y: { title: "estimates", domain: computeZeroBasedDomain([peak, ...counts]) },
    });
    plot.drawAreas([createStepOutline(createUniformEdges(low, high, counts.length), counts)], FILL_COLOURS[0]);
    plot.drawLines([createUniformEdges(low, high, 100).map((pull) => [pull, peak * Math.exp(-(pull ** 2) / 2)])]);
    return plot.toPanel();
  });
  return {
    kind: "pulls",
    title: "Pulls",
    caption:
      "The estimate minus the truth, divided by the standard error, for all classes. A histogram wider than the curve " +
      "means underestimated errors. The end bins hold what lies beyond them.",
    legend: [createFillLegendEntry("pulls", FILL_COLOURS[0]), createLineLegendEntry("standard normal", {})],
    panels,
  };
}
