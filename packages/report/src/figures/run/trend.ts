import { type Estimate, sum } from "@mixfit/core";
import { type AxisSpec, computePaddedDomain, offsetValue } from "../../drawing/axes.ts";
import { type DataPoint, drawSeries, listValues } from "../../drawing/charts.ts";
import type { Figure } from "../../drawing/figure.ts";
import type { Point } from "../../drawing/geometry.ts";
import { createLineLegendEntry, createMarkerLegendEntry } from "../../drawing/legend.ts";
import { markup } from "../../drawing/markup.ts";
import { type Panel, PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { GREY, GUIDE_STROKE, type SeriesStyle } from "../../drawing/style.ts";
import { POOR_FIT_P_VALUE } from "../../summary/one-mixture.ts";
import { getSeriesKey } from "../../tables/result-view.ts";
import { getDerivedMeasurements } from "../../tables/uncertainty.ts";
import {
  chooseBandKind,
  createDataPoint,
  createUncertaintyLegend,
  describeBars,
  formatSeriesName,
} from "./readings.ts";
import { applyAxisOptions, getLabel, type RunView } from "./run-view.ts";
import { createTrendAxis, hasSliceEdges, type Split } from "./trend-axis.ts";

/** With more markers in a figure, only evenly spaced groups are drawn. */
const MAX_MARKERS = 10_000;
/** Smaller p-values are drawn at this one. */
const MIN_P_VALUE = 1e-6;

/** What one panel shows. */
interface Quantity {
  readonly title?: string;
  readonly createAxis: (values: readonly number[]) => AxisSpec;
  readonly getPoint: (estimate: Estimate, position: number) => DataPoint | undefined;
  readonly getTruth?: (truth: readonly number[]) => number;
  readonly threshold?: number;
}

function listQuantities({ classes, classLabels, plots }: RunView, estimates: readonly Estimate[]): Quantity[] {
  const kind = chooseBandKind(estimates);
  const createAxis =
    (name: string, title: string) =>
    (values: readonly number[]): AxisSpec =>
      applyAxisOptions(plots, name, { title, domain: computePaddedDomain(values) }, values);
  const fractions = classes.map((name, k): Quantity => ({
    title: classLabels[k],
    createAxis: createAxis(name, "fraction"),
    getPoint: (estimate, position) => createDataPoint(estimate, k, position, kind),
    getTruth: (truth) => truth[k],
  }));
  const combinations = (estimates[0].combinations ?? []).map(({ name, coefficients }, index): Quantity => ({
    title: "",
    createAxis: createAxis(name, getLabel(plots, name)),
    getPoint: (estimate, position) =>
      estimate.combinations &&
      createDataPoint(getDerivedMeasurements([estimate.combinations[index]]), 0, position, kind),
    getTruth: (truth) => sum(truth.map((fraction, k) => fraction * coefficients[k])),
  }));
  const goodnessOfFit: Quantity = {
    title: "goodness of fit",
    createAxis: (values) => ({
      title: "p-value",
      isLog: true,
      domain: [values.reduce((a, b) => Math.min(a, b), POOR_FIT_P_VALUE) / 2.5, 2],
    }),
    getPoint: (estimate, position) =>
      estimate.goodnessOfFit && { position, value: Math.max(MIN_P_VALUE, estimate.goodnessOfFit.pValue) },
    threshold: POOR_FIT_P_VALUE,
  };
  return [
    ...fractions,
    ...combinations,
    ...(estimates.some((estimate) => estimate.goodnessOfFit) ? [goodnessOfFit] : []),
  ];
}

/** Draws a line through the points, over a pale band of their intervals. */
function drawCurve(plot: Plot, points: readonly DataPoint[], style: SeriesStyle): void {
  const trace = (end: number): Point[] =>
    points.map(({ position, value, interval }) => [position, interval?.[end] ?? value]);
  plot.drawAreas([[...trace(0), ...trace(1).toReversed()]], style.colour!, markup`fill-opacity="0.11"`);
  plot.drawLines([points.map(({ position, value }) => [position, value])], style);
}

/** Each class's fraction, each combination and the goodness of fit, against the slice or the group. */
export function createTrendFigure(run: RunView, allEstimates: readonly Estimate[], by: Split): Figure {
  const { classes, getStyle } = run;
  const names = [...new Set(allEstimates.map((estimate) => estimate[by]))];
  const stride = Math.ceil((allEstimates.length * classes.length) / MAX_MARKERS);
  const shown = new Set(names.filter((_, index) => index % stride === 0));
  const estimates = allEstimates.filter((estimate) => shown.has(estimate[by]));
  const { axis, getExtent } = createTrendAxis(run, estimates, by);
  const quantities = listQuantities(run, estimates);
  const bySeries = [...Map.groupBy(estimates, getSeriesKey).values()];
  // A line between named groups would suggest an order that they do not have.
  const isCurve = ([{ alternative }]: readonly Estimate[]): boolean =>
    alternative === true && shown.size > 1 && (by === "slice" || !axis.names);
  const [curves, marked] = [true, false].map((kind) => bySeries.filter((members) => isCurve(members) === kind));
  const isDense = shown.size > 24;
  const size =
    isDense && (classes.length <= 6 || axis.names)
      ? PANEL_SIZES.wide
      : quantities.length > 8
        ? PANEL_SIZES.small
        : { ...PANEL_SIZES.single, height: 170 };
  const markerStyle = isDense
    ? { size: 3 + (2 * size.width) / shown.size, width: 0.8 }
    : shown.size > 10
      ? { size: 18 }
      : {};

  const createPanel = ({ title, createAxis, getPoint, getTruth, threshold }: Quantity): Panel => {
    const listPoints = (members: readonly Estimate[], proportion: number): DataPoint[] =>
      members.flatMap(
        (estimate) =>
          getPoint(estimate, offsetValue(axis, getExtent(estimate)[0], getExtent(estimate), proportion)) ?? [],
      );
    const curveSeries = curves.map((members) => ({ style: getStyle(members[0]), points: listPoints(members, 0.5) }));
    const markedSeries = marked.map((members, index) => ({
      style: { ...getStyle(members[0]), ...markerStyle },
      points: listPoints(members, 0.2 + (0.6 * (index + 1)) / (marked.length + 1)),
    }));
    const truths = estimates.flatMap((estimate) =>
      estimate.truth && getTruth ? [getExtent(estimate).map((end) => [end, getTruth(estimate.truth!)] as const)] : [],
    );
    const y = createAxis([...listValues([...curveSeries, ...markedSeries]), ...truths.map(([[, value]]) => value)]);
    const plot = new Plot({ ...size, title, x: axis, y });
    if (by === "slice" && !isDense && estimates.some(hasSliceEdges))
      plot.drawGuides("x", [...new Set(estimates.flatMap(getExtent))], { width: 0.5, opacity: 0.15 });
    if (threshold) plot.drawGuides("y", [threshold], { colour: GREY, width: 0.8 });
    plot.drawLines(truths, GUIDE_STROKE);
    for (const { points, style } of curveSeries) drawCurve(plot, points, style);
    for (const series of markedSeries) drawSeries(plot, "y", series);
    return plot.toPanel();
  };
  const caption = [
    describeBars(estimates),
    curves.length > 0 && "A curve is the fit with an alternative model, and its shading that fit's interval.",
    by === "group" &&
      run.provenance.inputs.some(({ role }) => role === "training") &&
      "The groups share one training sample, so that component of their errors is correlated.",
    estimates.some(({ goodnessOfFit }) => goodnessOfFit && goodnessOfFit.pValue < MIN_P_VALUE) &&
      "A p-value under 10⁻⁶ is drawn at 10⁻⁶.",
    stride > 1 && `One ${by} in ${stride} is drawn; result.json has them all.`,
  ];
  return {
    kind: `fractions-by-${by}`,
    title: `Fractions against ${run.splitColumns[by]}`,
    caption: caption.filter(Boolean).join(" "),
    legend: [
      ...marked.map(([first]) => createMarkerLegendEntry(formatSeriesName(run, first), getStyle(first))),
      ...createUncertaintyLegend(estimates),
      ...curves.map(([first]) => createLineLegendEntry(formatSeriesName(run, first), getStyle(first))),
    ],
    panels: quantities.map(createPanel),
  };
}
