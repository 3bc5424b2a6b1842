import type { Estimate } from "@mixfit/core";
import { computePaddedDomain } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createRectangle, createUniformEdges, type Point } from "../../drawing/geometry.ts";
import { createLineLegendEntry, createMarkerLegendEntry } from "../../drawing/legend.ts";
import { PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { DASHES, GREY, LIGHT_GREY } from "../../drawing/style.ts";
import { hasFailedVariation, selectTotals } from "../../tables/uncertainty.ts";
import { formatSeriesName } from "./readings.ts";
import type { RunView } from "./run-view.ts";

const MAX_PAIRS = 6;
/** The coverage of the contours at Δχ² = 1, 2.30 and 6.18. */
const PROBABILITIES = [0.39347, 0.68269, 0.954499];
const TRUTH_STROKE = { colour: GREY, width: 0.8 };

type Pair = readonly [number, number];
interface Outline {
  readonly probability: number;
  readonly points: readonly Point[];
}

/**
 * The Gaussian confidence ellipse of the fractions of classes i and j, at Δχ² = −2 ln(1 − `probability`), the quantile
 * for two degrees of freedom. The estimate must have `errors` and `correlation`.
 */
export function computeEllipse(
  { fractions, errors, correlation }: Estimate,
  [i, j]: Pair,
  probability: number,
): Point[] {
  const radius = Math.sqrt(-2 * Math.log1p(-probability));
  const phase = Math.acos(correlation![i][j]);
  return createUniformEdges(0, 2 * Math.PI, 72).map((angle) => [
    fractions[i] + radius * errors![i] * Math.cos(angle),
    fractions[j] + radius * errors![j] * Math.cos(angle - phase),
  ]);
}

function selectCorrelatedPairs({ correlation }: Estimate): Pair[] {
  const pairs = correlation!.flatMap((row, i) => [...row.keys()].slice(i + 1).map((j): Pair => [i, j]));
  const getMagnitude = ([i, j]: Pair): number => Math.abs(correlation![i][j]);
  const strongest = new Set(pairs.toSorted((a, b) => getMagnitude(b) - getMagnitude(a)).slice(0, MAX_PAIRS));
  return pairs.filter((pair) => strongest.has(pair));
}

/** The contours that the pipeline asked for or, failing those, ellipses from the covariance. */
export function createContoursFigure(run: RunView, nominal: readonly Estimate[]): Figure | undefined {
  const { classes, classLabels, getStyle } = run;
  const withContours = nominal.filter(({ contours }) => contours?.length);
  const estimates = (
    withContours.length > 0
      ? withContours
      : nominal.filter((estimate) => estimate.correlation && !hasFailedVariation(estimate))
  ).map(selectTotals);
  if (estimates.length === 0 || (classes.length < 3 && withContours.length === 0)) return undefined;
  const toPair = (names: readonly string[]): Pair => [classes.indexOf(names[0]), classes.indexOf(names[1])];
  const contours = withContours[0]?.contours?.map((contour) => ({ ...contour, pair: toPair(contour.classes) }));
  const pairs = contours
    ? [...new Map(contours.map(({ pair }) => [pair.join(), pair])).values()]
    : selectCorrelatedPairs(estimates[0]);
  // Three contours for each of several estimators would be unreadable.
  const probabilities = contours
    ? [...new Set(contours.map(({ probability }) => probability))]
    : estimates.length > 2
      ? [PROBABILITIES[1]]
      : PROBABILITIES.slice(estimates.length - 1);
  const getDash = (probability: number): string => DASHES[probabilities.indexOf(probability) % DASHES.length];
  const getOutlines = (estimate: Estimate, pair: Pair): Outline[] =>
    contours
      ? estimate.contours!.filter((entry) => toPair(entry.classes).join() === pair.join())
      : probabilities.map((probability) => ({ probability, points: computeEllipse(estimate, pair, probability) }));

  const { truth } = estimates[0];
  const panels = pairs.map((pair) => {
    const outlines = estimates.map((estimate) => getOutlines(estimate, pair));
    const corners = outlines.flat().flatMap(({ points }) => points);
    const [x, y] = pair.map((k, axis) => ({
      title: `fraction of ${classLabels[k]}`,
      domain: computePaddedDomain([
        ...corners.map((point) => Math.min(1, Math.max(0, point[axis]))),
        truth?.[k] ?? Number.NaN,
      ]),
    }));
    const plot = new Plot({ width: PANEL_SIZES.small.width, height: 220, x, y });
    if (truth)
      for (const [axis, k] of pair.entries()) plot.drawGuides(axis === 0 ? "x" : "y", [truth[k]], TRUTH_STROKE);
    for (const [index, estimate] of estimates.entries()) {
      for (const { probability, points } of outlines[index]) {
        plot.drawLines([[...points, points[0]]], { ...getStyle(estimate), dash: getDash(probability) });
        // Markers on the contours distinguish estimators in greyscale.
        const stride = Math.ceil(points.length / 4);
        const marked = points.filter((_, pointIndex) => pointIndex % stride === (3 * index) % stride);
        if (estimates.length > 1) plot.drawMarkers(marked, { ...getStyle(estimate), size: 22 });
      }
    }
    // The outside of the simplex, out to the edge of the frame.
    const [[left, right], [low, high]] = [x.domain, y.domain];
    const extent = Math.max(right - left, high - low);
    const infeasibleRegions: Point[][] = [
      createRectangle(left, 0, low, high),
      createRectangle(left, right, low, 0),
      [
        [left, 1 - left],
        [right, 1 - right],
        [right + extent, 1 - right + extent],
        [left + extent, 1 - left + extent],
      ],
    ];
    const isVisible = [left < 0, low < 0, right + high > 1];
    for (const polygon of infeasibleRegions.filter((_, side) => isVisible[side])) plot.drawAreas([polygon], LIGHT_GREY);
    for (const entry of estimates)
      plot.drawMarkers([[entry.fractions[pair[0]], entry.fractions[pair[1]]]], getStyle(entry));
    return plot.toPanel();
  });
  const selectionNote = classes.length > 4 ? ` These are the ${pairs.length} pairs that are most correlated.` : "";
  return {
    kind: "contours",
    title: "Joint contours",
    caption:
      "A contour covers both true fractions at once with the stated probability, and the marker inside it is the estimate. " +
      (estimates.some(({ totalCorrelation }) => totalCorrelation) ? "It includes the systematic error. " : "") +
      "Fractions outside the simplex, if in view, are grey. " +
      (contours
        ? ""
        : `These are ellipses from the covariance, which are approximate near its boundary; the pipeline's key "contours" gives ones that allow for the boundary.${selectionNote}`),
    legend: [
      ...estimates.map((estimate) => createMarkerLegendEntry(formatSeriesName(run, estimate), getStyle(estimate))),
      ...probabilities.map((probability) =>
        createLineLegendEntry(`${Number((100 * probability).toFixed(1))}%`, { dash: getDash(probability) }),
      ),
      ...(truth ? [createLineLegendEntry("truth", TRUTH_STROKE)] : []),
    ],
    panels,
  };
}
