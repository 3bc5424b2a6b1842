import { sum, type WorkspaceChannel } from "@mixfit/core";
import { getAxisOptions, type PlotOptions } from "@mixfit/pipeline";
import { createCategoryXAxis } from "../../drawing/axes.ts";
import type { Figure } from "../../drawing/figure.ts";
import { type Panel, PANEL_SIZES } from "../../drawing/plot.ts";
import { getLabel } from "./run-view.ts";
import {
  computePoissonInterval,
  createLayers,
  createStackLegend,
  createStackPanel,
  type DrawnBin,
  MAX_PULL,
} from "./stack-panel.ts";

/** Up to this many bins in all, one panel shows every channel. */
const MAX_SUMMARY_BINS = 40;
const MAX_CHANNEL_PANELS = 120;
/** Adjacent bins of a channel are merged down to this many. */
const MAX_CHANNEL_BINS = 60;
/** Counts that span more than this ratio get a logarithmic scale by default. */
const MAX_LINEAR_RANGE = 50;

/** The signed root of the Poisson deviance, 2 (ν − n + n ln(n / ν)). */
export function computePoissonPull(observed: number, expected: number): number {
  const halfDeviance = expected - observed + (observed > 0 ? observed * Math.log(observed / expected) : 0);
  return Math.sign(observed - expected) * Math.sqrt(2 * Math.max(0, halfDeviance)) || 0;
}

/** The bins of `channel`, where its first bin starts at `start` and each has unit width. */
function readBins(
  { observed, expected, samples }: WorkspaceChannel,
  sampleNames: readonly string[],
  start: number,
): DrawnBin[] {
  const stride = Math.ceil(observed.length / MAX_CHANNEL_BINS);
  const countsByName = new Map(samples.map(({ name, expected: counts }) => [name, counts]));
  return Array.from({ length: Math.ceil(observed.length / stride) }, (_, bin) => {
    const [first, end] = [bin * stride, Math.min(observed.length, (bin + 1) * stride)];
    const mergeBins = (values: readonly number[] = []): number => sum(values.slice(first, end));
    const data = mergeBins(observed);
    return {
      extent: [start + first, start + end],
      data,
      interval: computePoissonInterval(data),
      counts: sampleNames.map((name) => mergeBins(countsByName.get(name))),
      modelError: 0,
      pull: computePoissonPull(data, mergeBins(expected)),
    };
  });
}

function spansDecades(bins: readonly DrawnBin[]): boolean {
  const counts = bins.map(({ data }) => data).filter((count) => count > 0);
  return Math.max(...counts) > MAX_LINEAR_RANGE * Math.min(...counts);
}

/** A workspace's observed counts over its samples after the fit. */
export function createChannelsFigure(channels: readonly WorkspaceChannel[], plots: PlotOptions): Figure | undefined {
  if (channels.length === 0) return undefined;
  // A signal is small overall, but large in some channel.
  const sizes = new Map<string, number>();
  const totals = new Map<string, number>();
  for (const { samples, expected } of channels)
    for (const { name, expected: counts } of samples) {
      sizes.set(
        name,
        counts.reduce((most, count, bin) => Math.max(most, count / expected[bin] || 0), sizes.get(name) ?? 0),
      );
      totals.set(name, (totals.get(name) ?? 0) + sum(counts));
    }
  // On a logarithmic scale, only a small sample at the bottom can be seen.
  const names = [...sizes.keys()].toSorted((a, b) => totals.get(a)! - totals.get(b)!);
  const unsorted = createLayers(
    names.map((name) => getLabel(plots, name)),
    names.map((name) => sizes.get(name)!),
    "samples",
  );
  const layers = unsorted.toSorted((a, b) => b.members.length - a.members.length);

  const createChannelPanel = (channel: WorkspaceChannel): Panel => {
    const bins = readBins(channel, names, 0.5);
    const { label = channel.name, logCounts = plots.logCounts } = getAxisOptions(plots, channel.name);
    const x = { title: "bin", domain: [0.5, channel.observed.length + 0.5] as const, isDiscrete: true };
    const size = channels.length > 4 ? { ...PANEL_SIZES.small, height: 130 } : PANEL_SIZES.single;
    return createStackPanel({ ...size, title: label, x, bins, isLogCounts: logCounts ?? spansDecades(bins) }, layers);
  };
  const createSummaryPanel = (): Panel => {
    const starts = channels.map((_, index) => sum(channels.slice(0, index).map(({ observed }) => observed.length)));
    const bins = channels.flatMap((channel, index) => readBins(channel, names, starts[index]));
    const binNames = channels.flatMap(({ name, observed }) =>
      observed.map((_, bin) => getLabel(plots, name) + (observed.length > 1 ? ` [${bin + 1}]` : "")),
    );
    const x = { ...createCategoryXAxis(binNames), maxNameWidth: 200 };
    const size = bins.length > 8 ? { ...PANEL_SIZES.wide, height: 260 } : PANEL_SIZES.single;
    return createStackPanel(
      { ...size, x, bins, borders: starts.slice(1), isLogCounts: plots.logCounts ?? spansDecades(bins) },
      layers,
    );
  };
  const isSummary = channels.length > 1 && sum(channels.map(({ observed }) => observed.length)) <= MAX_SUMMARY_BINS;
  const selectionNote =
    channels.length > MAX_CHANNEL_PANELS
      ? ` These are the first ${MAX_CHANNEL_PANELS} of ${channels.length} channels.`
      : "";
  return {
    kind: "channels",
    title: "The data and the fitted model",
    caption:
      "The samples after the fit, stacked from below in the legend's order. Bars are 68% Poisson intervals. A pull is the " +
      `signed root of a bin's Poisson deviance, and a triangle marks one beyond ±${MAX_PULL}.${selectionNote}`,
    legend: createStackLegend(layers),
    panels: isSummary ? [createSummaryPanel()] : channels.slice(0, MAX_CHANNEL_PANELS).map(createChannelPanel),
  };
}
