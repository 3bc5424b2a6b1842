import type { Estimate } from "@mixfit/core";
import { type AxisSpec, computePaddedDomain, computePaddedLogDomain, createCategoryXAxis } from "../../drawing/axes.ts";
import { drawSeries, listValues } from "../../drawing/charts.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createMarkerLegendEntry } from "../../drawing/legend.ts";
import { type Panel, PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { GUIDE_STROKE } from "../../drawing/style.ts";
import {
  chooseBandKind,
  createDataPoint,
  createUncertaintyLegend,
  describeBars,
  formatSeriesName,
} from "./readings.ts";
import { applyAxisOptions, getLabel, type RunView } from "./run-view.ts";

const LABEL_SEPARATOR = " / ";
const MAX_PANELS = 24;
/** The logarithmic axis reaches this proportion of the largest fraction at most. */
const MIN_RELATIVE_FRACTION = 1e-6;

/** The axis of the last label: numeric if every label is a number. `getExtent` gives the range that a label occupies. */
function createLabelAxis(
  labels: readonly string[],
  title: string,
): { axis: AxisSpec; getExtent: (label: string) => [number, number] } {
  const values = labels.map(Number).toSorted((a, b) => a - b);
  if (!values.every(Number.isFinite))
    return {
      axis: createCategoryXAxis(labels, title),
      getExtent: (label) => [labels.indexOf(label), labels.indexOf(label) + 1],
    };
  const halfWidth = Math.min(...values.slice(1).map((value, index) => value - values[index])) / 2;
  return {
    axis: { title, domain: computePaddedDomain([values[0] - halfWidth, values.at(-1)! + halfWidth], 0.02) },
    getExtent: (label) => [Number(label) - halfWidth, Number(label) + halfWidth],
  };
}

/** With several label columns: the fractions against the last label, in a panel for each value of the others. */
export function createSpectraFigure(run: RunView, estimates: readonly Estimate[]): Figure | undefined {
  const { classes, plots, provenance, getStyle } = run;
  const columns = (provenance.pipeline.training as { label?: unknown } | undefined)?.label;
  if (!Array.isArray(columns) || columns.length < 2) return undefined;
  const parts = classes.map((name) => name.split(LABEL_SEPARATOR));
  const lastLabels = parts.map((labels) => labels.at(-1)!);
  const spectra = Map.groupBy(classes.keys(), (k) => parts[k].slice(0, -1).join(LABEL_SEPARATOR));
  const distinct = [...new Set(lastLabels)];
  if (distinct.length < 3 || spectra.size > MAX_PANELS) return undefined;

  const column = String(columns.at(-1));
  const { axis, getExtent } = createLabelAxis(distinct, getLabel(plots, column));
  const kind = chooseBandKind(estimates);
  const { truth = [] } = estimates[0];
  const listSeries = (members: readonly number[]): Parameters<typeof drawSeries>[2][] =>
    estimates.map((estimate, index) => ({
      style: getStyle(estimate),
      points: members.map((k) => {
        const [low, high] = getExtent(lastLabels[k]);
        const proportion = 0.2 + (0.6 * (index + 1)) / (estimates.length + 1);
        return createDataPoint(estimate, k, low + proportion * (high - low), kind);
      }),
    }));
  const values = [...listValues(listSeries([...classes.keys()])), ...truth];
  const floor = MIN_RELATIVE_FRACTION * Math.max(...values);
  const domain = computePaddedLogDomain(values.filter((value) => value > floor));

  const panels = Array.from(spectra, ([name, members]): Panel => {
    const y = applyAxisOptions(plots, name, { title: "fraction", isLog: true, domain }, values);
    const plot = new Plot({ ...PANEL_SIZES.single, title: getLabel(plots, name), x: axis, y });
    const steps = members.flatMap((k) =>
      truth[k] > 0 ? [getExtent(lastLabels[k]).map((end) => [end, truth[k]] as const)] : [],
    );
    plot.drawLines(steps, GUIDE_STROKE);
    for (const series of listSeries(members)) drawSeries(plot, "y", series);
    return plot.toPanel();
  });
  return {
    kind: "spectra",
    title: `Spectra in ${getLabel(plots, column)}`,
    caption: `${describeBars(estimates)} The errors of neighbouring points are correlated.`.trim(),
    legend: [
      ...estimates.map((estimate) => createMarkerLegendEntry(formatSeriesName(run, estimate), getStyle(estimate))),
      ...createUncertaintyLegend(estimates),
    ],
    panels,
  };
}
