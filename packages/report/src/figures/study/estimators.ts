import type { CellSummary, EstimatorSummary, StudySummary } from "@mixfit/study";
import {
  type AxisSpec,
  computePaddedDomain,
  computePaddedLogDomain,
  computeZeroBasedDomain,
  createCategoryXAxis,
  offsetValue,
} from "../../drawing/axes.ts";
import { createRowChart, type DataPoint, type DataSeries, drawSeries, listValues } from "../../drawing/charts.ts";
import type { Figure } from "../../drawing/figure.ts";
import { createLineLegendEntry, createMarkerLegendEntry } from "../../drawing/legend.ts";
import { type Panel, PANEL_SIZES, Plot } from "../../drawing/plot.ts";
import { getSeriesStyle, GUIDE_STROKE } from "../../drawing/style.ts";
import { formatCellSubject, formatSweepValue } from "../../formatting/labels.ts";
import { formatPercent } from "../../formatting/numbers.ts";
import { getRankingMeasure } from "../../tables/study.ts";

const MEASURES = { absoluteError: "mean absolute error", coverage: "coverage" } as const;
const BAR_CAPTION = "Bars are one standard error, from the variance between repeats.";
type MeasureKind = keyof typeof MEASURES;

const listEstimatorNames = ({ cells }: StudySummary): string[] => [
  ...new Set(cells.flatMap(({ estimators }) => estimators.map(({ name }) => name))),
];
const createLegend = (names: readonly string[]): Panel[] =>
  names.map((name, index) => createMarkerLegendEntry(name, getSeriesStyle(index)));
const choosePanelSize = (panels: number): { width: number; height: number } =>
  panels > 2 ? PANEL_SIZES.small : PANEL_SIZES.single;

function createDataPoints(estimator: EstimatorSummary | undefined, kind: MeasureKind, position: number): DataPoint[] {
  const { mean, error } = estimator?.[kind] ?? {};
  if (mean === undefined) return [];
  return [{ position, value: mean, interval: error === undefined ? undefined : [mean - error, mean + error] }];
}

const findEstimator = ({ estimators }: CellSummary, name: string): EstimatorSummary | undefined =>
  estimators.find((estimator) => estimator.name === name);

/** A logarithmic axis where the values are far apart, so that one bad method does not flatten the rest. */
function createErrorAxis(all: readonly DataSeries[]): AxisSpec {
  const values = listValues(all);
  const [low, high] = computePaddedDomain(values, 0);
  const isLog = low > 0 && high > 8 * low;
  return {
    title: MEASURES.absoluteError,
    isLog,
    domain: isLog ? computePaddedLogDomain(values) : computeZeroBasedDomain(values),
  };
}

/** Each estimator's measure `kind`, with a panel for each cell. */
export function createEstimatorFigure(summary: StudySummary, kind: MeasureKind): Figure {
  const { cells, level } = summary;
  const all = listEstimatorNames(summary);
  const isCoverage = kind === "coverage";
  const panels = cells.flatMap((cell) => {
    const shown = cell.estimators.filter((estimator) => estimator[kind]);
    // The cell's own order may be that of another measure.
    if (!isCoverage && getRankingMeasure(summary) !== kind) shown.sort((a, b) => a[kind]!.mean - b[kind]!.mean);
    if (shown.length === 0) return [];
    const names = shown.map(({ name }) => name);
    const reference = isCoverage ? { references: names.map(() => level) } : { origin: 0 };
    return createRowChart(
      {
        title: formatCellSubject(summary, cell),
        names,
        quantity: MEASURES[kind],
        width: choosePanelSize(cells.length).width,
        ...reference,
      },
      shown.map((entry, row) => ({
        style: getSeriesStyle(all.indexOf(entry.name)),
        points: createDataPoints(entry, kind, row),
      })),
    );
  });
  return isCoverage
    ? {
        kind,
        title: "Coverage",
        caption: `The proportion of intervals that cover the true fraction. Left of the line, they are too narrow. ${BAR_CAPTION}`,
        legend: [createLineLegendEntry(`the nominal ${formatPercent(level)}`, GUIDE_STROKE)],
        panels,
      }
    : { kind: "error", title: "Error by method", caption: `The best is first. ${BAR_CAPTION}`, legend: [], panels };
}

function createSweepAxis(title: string, values: readonly unknown[]): { axis: AxisSpec; positions: readonly number[] } {
  if (!values.every((value) => typeof value === "number"))
    return {
      axis: createCategoryXAxis(values.map(formatSweepValue), title),
      positions: values.map((_, index) => index + 0.5),
    };
  const [low, high] = computePaddedDomain(values, 0);
  const isLog = low > 0 && high >= 10 * low;
  return {
    axis: { title, isLog, domain: isLog ? computePaddedLogDomain(values) : computePaddedDomain(values) },
    positions: values,
  };
}

/** The measure `kind` against the swept `key`, with a panel for each data set and each setting of the other keys. */
export function createSweepFigure(summary: StudySummary, key: string, kind: MeasureKind): Figure {
  const names = listEstimatorNames(summary);
  const lines = Map.groupBy(summary.cells, ({ sweep: { [key]: _swept, ...sweep }, ...cell }) =>
    formatCellSubject(summary, { ...cell, sweep }),
  );
  const panels = [...lines].flatMap(([title, cells]) => {
    const { axis, positions } = createSweepAxis(
      key,
      cells.map(({ sweep }) => sweep[key]),
    );
    const step = Math.min(0.012, 0.1 / names.length);
    const dodgePosition = (centre: number, index: number): number =>
      offsetValue(axis, centre, axis.domain, step * (index - (names.length - 1) / 2));
    const all = names.map((name, index) => ({
      style: getSeriesStyle(index),
      points: cells
        .flatMap((cell, position) =>
          createDataPoints(findEstimator(cell, name), kind, dodgePosition(positions[position], index)),
        )
        .toSorted((a, b) => a.position - b.position),
    }));
    if (listValues(all).length === 0) return [];
    const y =
      kind === "coverage"
        ? { title: kind, domain: computePaddedDomain([...listValues(all), summary.level]) }
        : createErrorAxis(all);
    const plot = new Plot({ ...choosePanelSize(lines.size), title, x: axis, y });
    if (kind === "coverage") plot.drawGuides("y", [summary.level]);
    for (const entry of all) {
      plot.drawLines([entry.points.map(({ position, value }) => [position, value])], { ...entry.style, width: 1 });
      drawSeries(plot, "y", entry);
    }
    return plot.toPanel();
  });
  const [file, title] = kind === "coverage" ? [kind, "Coverage"] : ["error", "Error"];
  const legend = [
    ...createLegend(names),
    ...(kind === "coverage"
      ? [createLineLegendEntry(`the nominal ${formatPercent(summary.level)}`, GUIDE_STROKE)]
      : []),
  ];
  const caption = `${BAR_CAPTION}${names.length > 1 ? " The estimators at one value are drawn a little apart." : ""}`;
  return { kind: `${file}-along`, title: `${title} along the sweep`, subject: key, caption, legend, panels };
}

/** Mean absolute error against run time, with a panel for each cell. */
export function createTimeFigure(summary: StudySummary): Figure {
  const names = listEstimatorNames(summary);
  const panels = summary.cells.flatMap((cell) => {
    const all = names.map((name, index) => {
      const entry = findEstimator(cell, name);
      const seconds = Math.max(1e-6, entry ? entry.seconds.training + entry.seconds.mixture : 0);
      return {
        style: { ...getSeriesStyle(index), size: 50 },
        points: createDataPoints(entry, "absoluteError", seconds),
      };
    });
    const times = all.flatMap(({ points }) => points.map(({ position }) => position));
    if (times.length === 0) return [];
    const x = { title: "seconds to train and to fit one mixture", isLog: true, domain: computePaddedLogDomain(times) };
    const plot = new Plot({
      ...choosePanelSize(summary.cells.length),
      title: formatCellSubject(summary, cell),
      x,
      y: createErrorAxis(all),
    });
    for (const points of all) drawSeries(plot, "y", points);
    return plot.toPanel();
  });
  const caption = `Lower and further left is better. ${BAR_CAPTION}`;
  return { kind: "time", title: "Error against time", caption, legend: createLegend(names), panels };
}
