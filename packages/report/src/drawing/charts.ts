import { type AxisSpec, computePaddedDomain, createCategoryYAxis, type Range } from "./axes.ts";
import { createRectangle, type Point } from "./geometry.ts";
import { markup } from "./markup.ts";
import { type Panel, Plot, type PlotSpec } from "./plot.ts";
import { GUIDE_STROKE, LIGHT_GREY, type SeriesStyle } from "./style.ts";

/** A value at a `position` on the other axis. */
export interface DataPoint {
  readonly position: number;
  readonly value: number;
  readonly interval?: Range;
  /** Drawn wide and pale, behind the interval. */
  readonly band?: Range;
}

export interface DataSeries {
  readonly style: SeriesStyle;
  readonly points: readonly DataPoint[];
}

export const BAND = { width: 11, opacity: 0.3 };

/** Every value and interval end, from which to compute a domain. */
export const listValues = (allSeries: readonly DataSeries[]): number[] =>
  allSeries.flatMap(({ points }) =>
    points.flatMap(({ value, interval = [], band = [] }) => [value, ...interval, ...band]),
  );

/** Draws markers with their intervals, which lie along `valueAxis`. */
export function drawSeries(plot: Plot, valueAxis: "x" | "y", { style, points }: DataSeries): void {
  const toPoint = (position: number, value: number): Point =>
    valueAxis === "x" ? [value, position] : [position, value];
  const listBars = (kind: "interval" | "band"): Point[][] =>
    points.flatMap((reading) => (reading[kind] ? [reading[kind].map((end) => toPoint(reading.position, end))] : []));
  // Wider than the marker, which would hide a short band. Small markers are for crowded plots.
  plot.drawLines(listBars("band"), {
    colour: style.colour,
    ...BAND,
    ...(style.size && { width: 2 * Math.sqrt(style.size) }),
  });
  plot.drawLines(listBars("interval"), { ...style, dash: "none" });
  plot.drawMarkers(
    points.map(({ position, value }) => toPoint(position, value)),
    style,
  );
}

interface RowChartSpec extends Pick<PlotSpec, "title" | "width"> {
  readonly names: readonly string[];
  readonly quantity: string;
  /** For each row, the value to compare with. */
  readonly references?: readonly number[];
  /** How many series are side by side in a row. By default each row has one point. */
  readonly seriesPerRow?: number;
  /** A value that the axis must show. */
  readonly origin?: number;
}

/** A dot plot with named rows. A point's `position` is the index of its row. */
export function createRowChart(rows: RowChartSpec, allSeries: readonly DataSeries[]): Panel {
  const { names, quantity, references = [], seriesPerRow = 1, origin } = rows;
  const x: AxisSpec = {
    title: quantity,
    domain: computePaddedDomain([...listValues(allSeries), ...references, origin ?? Number.NaN]),
  };
  const rowHeight = Math.max(names.length > 12 ? 17 : 26, 8 * seriesPerRow + 8);
  const plot = new Plot({ ...rows, x, y: createCategoryYAxis(names), height: rowHeight * names.length });
  const stripes = [...names.keys()]
    .filter((row) => row % 2 === 1)
    .map((row) => createRectangle(...x.domain, row, row + 1));
  plot.drawAreas(stripes, LIGHT_GREY, markup`fill-opacity="0.35"`);
  plot.drawLines(
    references.map((value, row) => createRectangle(value, value, row, row + 1).slice(1, 3)),
    GUIDE_STROKE,
  );
  for (const [index, { style, points }] of allSeries.entries()) {
    const offset = ((index % seriesPerRow) + 1) / (seriesPerRow + 1);
    drawSeries(plot, "x", { style, points: points.map((entry) => ({ ...entry, position: entry.position + offset })) });
  }
  return plot.toPanel();
}

/** Fills cells that each have a colour, with one path for each colour. */
export function drawCells(plot: Plot, cells: readonly { readonly corners: Point[]; readonly colour: string }[]): void {
  for (const [colour, entry] of Map.groupBy(cells, (cell) => cell.colour)) {
    if (colour === "rgb(255, 255, 255)") continue;
    plot.drawAreas(
      entry.map(({ corners }) => corners),
      colour,
      markup`shape-rendering="crispEdges"`,
    );
  }
}
