import { sum } from "@mixfit/core";
import { type AxisSpec, computeZeroBasedDomain, offsetValue, type Range } from "../../drawing/axes.ts";
import { drawSeries } from "../../drawing/charts.ts";
import { layOutPanels } from "../../drawing/figure.ts";
import { createRectangle, createStepOutline } from "../../drawing/geometry.ts";
import { createFillLegendEntry, createMarkerLegendEntry } from "../../drawing/legend.ts";
import { markup } from "../../drawing/markup.ts";
import { type Panel, Plot, type PlotSpec } from "../../drawing/plot.ts";
import { FILL_COLOURS, FOREGROUND, getSeriesStyle, GREY, LIGHT_GREY } from "../../drawing/style.ts";

export const MAX_PULL = 5;
const DATA_STYLE = { size: 16, width: 1 };
/** An empty bin gets no point if the model has fewer events there. Their bars would hide the tails. */
const MIN_EXPECTED_COUNT = 0.5;
/** A logarithmic count axis spans no more than this ratio. */
const MAX_LOG_RANGE = 1e9;

/** Classes that are drawn in one colour. */
export interface Layer {
  readonly name: string;
  readonly colour: string;
  readonly members: readonly number[];
}

export interface DrawnBin {
  readonly extent: Range;
  readonly data: number;
  readonly interval: Range;
  /** The model's events of each class. */
  readonly counts: readonly number[];
  readonly modelError: number;
  readonly pull: number;
}

export interface StackSpec extends Pick<PlotSpec, "title" | "note" | "x" | "width"> {
  readonly height: number;
  /** Adjacent, in increasing order. */
  readonly bins: readonly DrawnBin[];
  readonly isLogCounts?: boolean;
  /** Where vertical lines divide the axis. */
  readonly borders?: readonly number[];
}

/** A layer for each class, in the order of `names`. Where colours run out, those of the least `sizes` share one. */
export function createLayers(names: readonly string[], sizes: readonly number[], noun: string = "classes"): Layer[] {
  const bySize = [...names.keys()].toSorted((a, b) => sizes[b] - sizes[a]);
  const merged = names.length > FILL_COLOURS.length + 1 ? bySize.slice(FILL_COLOURS.length) : [];
  const layers = [...names.keys()]
    .filter((k) => !merged.includes(k))
    .map((k, index) => ({ name: names[k], colour: FILL_COLOURS[index] ?? LIGHT_GREY, members: [k] }));
  return merged.length > 0
    ? [...layers, { name: `${merged.length} other ${noun}`, colour: LIGHT_GREY, members: merged }]
    : layers;
}

/** Garwood's central 68% interval for the mean of a Poisson `count`, in Byar's approximation. */
export function computePoissonInterval(count: number): Range {
  const computeEnd = (n: number, sign: number): number => n * (1 - 1 / (9 * n) + sign / (3 * Math.sqrt(n))) ** 3;
  return [count > 0 ? Math.max(0, computeEnd(count, -1)) : 0, computeEnd(count + 1, 1)];
}

/** The greater of the tops of a bin's data and model. */
export const getBinHeight = ({ interval, counts, modelError }: DrawnBin): number =>
  Math.max(interval[1], sum(counts) + modelError);

/** `bin` with its contents divided by `divisor`. */
export const divideBin = (bin: DrawnBin, divisor: number): DrawnBin => ({
  ...bin,
  data: bin.data / divisor,
  interval: [bin.interval[0] / divisor, bin.interval[1] / divisor],
  counts: bin.counts.map((count) => count / divisor),
  modelError: bin.modelError / divisor,
});

function createCountAxis({ bins, isLogCounts }: StackSpec): AxisSpec {
  const title = "events / bin";
  const [, top] = computeZeroBasedDomain(bins.map(getBinHeight));
  if (!isLogCounts) return { title, domain: [1.1 * Math.min(0, ...bins.map(({ data }) => data)), top] };
  // The model's tails fall without limit, so the data set the floor.
  const least = Math.min(top, ...bins.map(({ data }) => data).filter((data) => data > 0));
  return { title, isLog: true, domain: [Math.max(least / 10, top / MAX_LOG_RANGE), 2 * top] };
}

/** The data over the stacked model, above a panel of pulls. */
export function createStackPanel(spec: StackSpec, layers: readonly Layer[]): Panel {
  const { x, bins, width, borders = [] } = spec;
  const edges = [bins[0].extent[0], ...bins.map(({ extent }) => extent[1])];
  const getCentre = ({ extent }: DrawnBin): number => offsetValue(x, extent[0], extent, 0.5);
  const tops = layers.map((_, index) => {
    const members = layers.slice(0, index + 1).flatMap((layer) => layer.members);
    return bins.map(({ counts }) => sum(members.map((k) => counts[k])));
  });
  const dataStyle = { ...DATA_STYLE, size: Math.min(DATA_STYLE.size, Math.max(5, (1.4 * width) / bins.length)) };

  const upper = new Plot({ ...spec, x: { ...x, title: undefined, hidesLabels: true }, y: createCountAxis(spec) });
  for (const [index, { colour }] of [...layers.entries()].toReversed())
    upper.drawAreas([createStepOutline(edges, tops[index])], colour, markup`stroke="${FOREGROUND}" stroke-width="0.4"`);
  const [below, above] = [-1, 1].map((sign) => tops.at(-1)!.map((model, bin) => model + sign * bins[bin].modelError));
  upper.drawBand(edges, below, above);
  const points = bins
    .filter(({ data, counts }) => data !== 0 || sum(counts) >= MIN_EXPECTED_COUNT)
    .map((bin) => ({ position: getCentre(bin), value: bin.data, interval: bin.interval }));
  // A white outline keeps the points visible on dark layers.
  upper.drawMarkers(
    points.map(({ position, value }) => [position, value]),
    { colour: "#fff", size: 2 * dataStyle.size },
  );
  drawSeries(upper, "y", { style: dataStyle, points });

  const halfWidth = MAX_PULL + 0.6;
  const lower = new Plot({
    width,
    height: 64,
    left: upper.left,
    x,
    y: { title: "pull", domain: [-halfWidth, halfWidth], ticks: [-4, 0, 4] },
  });
  lower.drawAreas([createRectangle(...x.domain, -2, 2)], LIGHT_GREY);
  lower.drawGuides("y", [0], { colour: GREY, width: 0.8 });
  const [inside, outside] = [false, true].map((isOutside) =>
    bins.filter(({ pull }) => Math.abs(pull) > MAX_PULL === isOutside),
  );
  lower.drawMarkers(
    inside.map((bin) => [getCentre(bin), bin.pull]),
    dataStyle,
  );
  lower.drawMarkers(
    outside.map((bin) => [getCentre(bin), Math.sign(bin.pull) * (MAX_PULL - 0.2)]),
    { ...getSeriesStyle(2), colour: FILL_COLOURS[1], size: 26 },
  );
  for (const plot of [upper, lower]) plot.drawGuides("x", borders, { width: 0.6, opacity: 0.5 });
  return layOutPanels([upper.toPanel(), lower.toPanel()], 0);
}

/** The data's marker and each layer's colour. */
export const createStackLegend = (layers: readonly Layer[]): Panel[] => [
  createMarkerLegendEntry("data", DATA_STYLE),
  ...layers.map(({ name, colour }) => createFillLegendEntry(name, colour)),
];
