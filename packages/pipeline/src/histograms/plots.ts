import { type Result, sum, type Template } from "@mixfit/core";
import type { PlotOptions } from "../config/plot-options.ts";
import { addCountsStack, selectPlotted } from "../analysis/plots/results.ts";
import type { HistogramPart } from "./load.ts";

export const selectPlottedParts = (parts: readonly HistogramPart[]): Set<HistogramPart> =>
  selectPlotted(parts, ({ counts }) => sum(counts?.data ?? []));

/** Adds the stack of a part's nominal result, along the table's axis and at the fitted nuisance parameters. */
export function addPartStack(
  result: Result,
  { counts, axis, nuisanceTemplates }: HistogramPart,
  plots: PlotOptions = {},
): Result {
  if (!counts) return result;
  const variations = nuisanceTemplates.map(({ templates, ...variation }) => ({
    ...variation,
    histograms: templates.map(({ sumw }: Template) => sumw),
  }));
  return addCountsStack(result, counts, {
    axis,
    plots,
    ...(variations.length > 0 && { variations }),
  });
}
