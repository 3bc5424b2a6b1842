import type { Estimate } from "@mixfit/core";
import type { Range } from "../../drawing/axes.ts";
import { BAND, type DataPoint } from "../../drawing/charts.ts";
import { createLineLegendEntry } from "../../drawing/legend.ts";
import type { Panel } from "../../drawing/plot.ts";
import { GUIDE_STROKE } from "../../drawing/style.ts";
import { describeInterval, type Measurements } from "../../tables/uncertainty.ts";
import { getLabel, type RunView } from "./run-view.ts";

// How figures of fractions show uncertainty: a bar, and a pale band for one of its components.

/** `total`: with variations. `nuisances`: with parameters only. `systematic`: a stored result that has no totals. */
export type BandKind = "total" | "nuisances" | "systematic" | undefined;

/** What the bands in a figure of `estimates` show. */
export function chooseBandKind(estimates: readonly Estimate[]): BandKind {
  if (estimates.some(({ totalIntervals }) => totalIntervals)) return "total";
  if (estimates.some(({ systematicErrors }) => systematicErrors)) return "systematic";
  return estimates.some(({ errorParts }) => errorParts?.nuisances) ? "nuisances" : undefined;
}

/** One of `measurements`, with its bar and band. */
export function createDataPoint(
  measurements: Measurements,
  index: number,
  position: number,
  kind: BandKind,
): DataPoint {
  const { fractions, intervals, errorParts, systematicErrors, totalIntervals } = measurements;
  const [value, interval] = [fractions[index], intervals?.[index]];
  if (kind === "total" && totalIntervals) return { position, value, interval: totalIntervals[index], band: interval };
  const createBand = (error: number, [low, high]: Range): Range => [
    Math.max(low, value - error),
    Math.min(high, value + error),
  ];
  const band =
    kind === "systematic"
      ? systematicErrors && createBand(systematicErrors[index], [0, 1])
      : kind === "nuisances" && errorParts && interval
        ? createBand(Math.hypot(errorParts.mixture[index], errorParts.training[index]), interval)
        : undefined;
  return { position, value, interval, band };
}

const describeFitInterval = (estimates: readonly Estimate[]): string =>
  estimates.some(({ errorParts }) => errorParts?.nuisances) ? "interval of the fit" : "statistical interval";

/** The entries for the truth, the bars and the bands. */
export function createUncertaintyLegend(estimates: readonly Estimate[]): Panel[] {
  const kind = chooseBandKind(estimates);
  const bandNames = {
    total: describeFitInterval(estimates),
    nuisances: "statistical error",
    systematic: "systematic error",
  };
  return [
    ...(estimates.some(({ truth }) => truth) ? [createLineLegendEntry("truth", GUIDE_STROKE)] : []),
    ...(kind && kind !== "systematic" ? [createLineLegendEntry("total interval", {})] : []),
    ...(kind ? [createLineLegendEntry(bandNames[kind], BAND)] : []),
  ];
}

/** What the bars and bands are, for a caption. */
export function describeBars(estimates: readonly Estimate[]): string {
  const measured = estimates.filter(({ level }) => level);
  if (measured.length === 0) return "";
  const credible = new Set(measured.filter(({ intervalKind }) => intervalKind).map(({ estimator }) => estimator));
  const isMixed = credible.size > 0 && measured.some(({ intervalKind }) => !intervalKind);
  const typical = measured.find(({ totalIntervals }) => totalIntervals) ?? measured[0];
  const bars = `Bars are ${describeInterval({ ...typical, ...(isMixed && { intervalKind: undefined }) })}s`;
  const note = isMixed ? ` Those of ${[...credible].join(", ")} are credible intervals.` : "";
  const kind = chooseBandKind(estimates);
  if (kind === "total")
    return `${bars}, statistical and systematic together. Bands are the ${describeFitInterval(estimates)}, without the variations.${note}`;
  if (kind === "nuisances")
    return `${bars}, which include the nuisance parameters. Bands are one standard error from the sizes of the samples alone.${note}`;
  return `${bars}, from the sizes of the mixture and the training sample.${note}`;
}

/** The estimator and the variation of a series, as far as they distinguish it. */
export function formatSeriesName(
  { estimators, plots }: RunView,
  { estimator, variation, alternative }: Estimate,
): string {
  if (variation === undefined) return getLabel(plots, estimator);
  return `${estimators.length > 1 ? `${getLabel(plots, estimator)}, ` : ""}${getLabel(plots, variation)}${alternative ? " (alternative)" : ""}`;
}
