import { type Estimate, sum } from "@mixfit/core";
import { createRowChart } from "../../drawing/charts.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createMarkerLegendEntry } from "../../drawing/legend.ts";
import { type Panel, PANEL_SIZES } from "../../drawing/plot.ts";
import { getDerivedMeasurements, type Measurements } from "../../tables/uncertainty.ts";
import {
  chooseBandKind,
  createDataPoint,
  createUncertaintyLegend,
  describeBars,
  formatSeriesName,
} from "./readings.ts";
import { getLabel, type RunView } from "./run-view.ts";

const MAX_CLASS_PANELS = 9;
/** On an axis that all classes share, the marker would hide most of a smaller error. */
const MAX_SMALL_ERROR = 0.02;

/** One mixture's fractions. With several estimates to compare or small errors, each class gets an axis of its own. */
export function createFractionsFigure(run: RunView, results: readonly Estimate[]): Figure {
  const { classLabels: classes, estimators, plots, getStyle } = run;
  const isSummed = ({ variation, alternative }: Estimate): boolean => variation !== undefined && !alternative;
  // An alternative model's row comes next to the nominal one.
  const estimates = results.toSorted(
    (a, b) =>
      estimators.indexOf(a.estimator) - estimators.indexOf(b.estimator) || Number(isSummed(a)) - Number(isSummed(b)),
  );
  const bandKind = chooseBandKind(estimates);
  const { truth } = estimates[0];
  const figure = {
    kind: "fractions",
    title: "Fractions",
    caption: describeBars(estimates),
    legend: createUncertaintyLegend(estimates),
  };
  const hasSmallErrors = estimates[0].errors?.every((error) => error < MAX_SMALL_ERROR);
  if ((estimates.length > 1 || hasSmallErrors) && classes.length <= MAX_CLASS_PANELS) {
    const names = estimates.map((estimate) => formatSeriesName(run, estimate));
    const createPanel = (
      title: string,
      quantity: string,
      trueValue: number | undefined,
      read: (estimate: Estimate) => readonly [Measurements, number],
    ): Panel =>
      createRowChart(
        {
          title,
          names,
          quantity,
          width: PANEL_SIZES.small.width,
          references: trueValue === undefined ? undefined : names.map(() => trueValue),
        },
        estimates.map((estimate, row) => ({
          style: { ...getStyle(estimate), opacity: isSummed(estimate) ? 0.5 : 1 },
          points: [createDataPoint(...read(estimate), row, bandKind)],
        })),
      );
    const panels = [
      ...classes.map((title, k) => createPanel(title, "fraction", truth?.[k], (estimate) => [estimate, k])),
      ...(estimates[0].combinations ?? [])
        .slice(0, MAX_CLASS_PANELS)
        .map(({ name, coefficients }, index) =>
          createPanel(
            getLabel(plots, name),
            "value",
            truth && sum(truth.map((fraction, k) => fraction * coefficients[k])),
            ({ combinations }) => [getDerivedMeasurements([combinations![index]]), 0],
          ),
        ),
    ];
    return { ...figure, panels, caption: `${figure.caption} Each class has its own scale.` };
  }
  const compared = estimates.filter((estimate) => !isSummed(estimate));
  const allSeries = compared.map((estimate) => ({
    style: getStyle(estimate),
    points: classes.map((_, k) => createDataPoint(estimate, k, k, bandKind)),
  }));
  const rows = { names: classes, quantity: "fraction", width: PANEL_SIZES.single.width, references: truth };
  return {
    ...figure,
    legend: [
      ...compared.map((estimate) => createMarkerLegendEntry(formatSeriesName(run, estimate), getStyle(estimate))),
      ...figure.legend,
    ],
    panels: [createRowChart({ ...rows, seriesPerRow: allSeries.length }, allSeries)],
  };
}
