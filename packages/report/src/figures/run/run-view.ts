import type { Result, ResultDocument } from "@mixfit/core";
import { getAxisOptions, type PlotOptions } from "@mixfit/pipeline";
import type { AxisSpec } from "../../drawing/axes.ts";
import { getSeriesStyle, type SeriesStyle } from "../../drawing/style.ts";
import { createResultView, getSeriesKey, type ResultView, sumFractions } from "../../tables/result-view.ts";
import { createLayers, type Layer } from "./stack-panel.ts";

/** A result document, prepared for drawing. */
export interface RunView extends ResultView {
  readonly plots: PlotOptions;
  /** What figures call each class. */
  readonly classLabels: readonly string[];
  /** The colour of each class, alike in all figures. */
  readonly layers: readonly Layer[];
  readonly getStyle: (result: Result) => SeriesStyle;
}

/** What figures call the column, class, combination, parameter or channel `name`. */
export const getLabel = (plots: PlotOptions, name: string): string => getAxisOptions(plots, name).label ?? name;

/** `axis` with the range and the scale that the pipeline gives for `name`. A scale needs a positive range. */
export function applyAxisOptions(
  plots: PlotOptions,
  name: string,
  axis: AxisSpec,
  values: readonly number[],
): AxisSpec {
  if (axis.names) return axis;
  const { range, log: isLog = axis.isLog } = getAxisOptions(plots, name);
  const [low, high] = range ?? axis.domain;
  if (!isLog || low > 0) return { ...axis, isLog, domain: [low, high] };
  const minimum = values.reduce((least, value) => (value > 0 ? Math.min(least, value) : least), Infinity);
  return minimum < high ? { ...axis, isLog, domain: [minimum / 2, 1.5 * high] } : { ...axis, isLog: false };
}

/** Sorts and groups the results of `document`, and assigns each series a style. */
export function createRunView(document: ResultDocument): RunView {
  const view = createResultView(document);
  const { estimators, alternatives, classes, provenance } = view;
  const plots = (provenance.pipeline.plots ?? {}) as PlotOptions;
  const alternativeKeys = [...new Set(alternatives.map(getSeriesKey))];
  const classLabels = classes.map((name) => getLabel(plots, name));
  return {
    ...view,
    plots,
    classLabels,
    layers: createLayers(classLabels, sumFractions(classes, view.nominal)),
    getStyle: (result) =>
      getSeriesStyle(
        result.alternative
          ? estimators.length + alternativeKeys.indexOf(getSeriesKey(result))
          : estimators.indexOf(result.estimator),
      ),
  };
}
