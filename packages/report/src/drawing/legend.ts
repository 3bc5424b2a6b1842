import { createRectangle } from "./geometry.ts";
import { markup, type Markup } from "./markup.ts";
import type { Panel } from "./plot.ts";
import {
  type ColourMap,
  FOREGROUND,
  renderHatching,
  renderMarkers,
  renderStroke,
  type SeriesStyle,
  type Stroke,
} from "./style.ts";
import { estimateTextWidth, renderText, truncateText } from "./text.ts";
function createLegendEntry(text: string, swatch: Markup): Panel {
  const truncated = truncateText(text, 270);
  return {
    width: 42 + estimateTextWidth(truncated),
    height: 20,
    body: markup`${swatch}${renderText(truncated, 30, 10, { anchor: "start" })}`,
  };
}

/** A line segment and its label. */
export const createLineLegendEntry = (text: string, stroke: Stroke): Panel =>
  createLegendEntry(text, markup`<path d="M2 10h24" ${renderStroke(stroke)}/>`);
/** A marker and its label. */
export const createMarkerLegendEntry = (text: string, style: SeriesStyle): Panel =>
  createLegendEntry(text, renderMarkers([[16, 10]], style));
/** A filled rectangle and its label. */
export const createFillLegendEntry = (text: string, colour: string): Panel =>
  createLegendEntry(
    text,
    markup`<rect x="8" y="4" width="18" height="12" fill="${colour}" stroke="${FOREGROUND}" stroke-width="0.5"/>`,
  );
/** A hatched rectangle and its label. */
export const createHatchLegendEntry = (text: string): Panel =>
  createLegendEntry(text, renderHatching([createRectangle(8, 26, 4, 16)]));

/** A colour bar, with the values at its ends. */
export function createColourBar({ low, getColour }: ColourMap, ends: readonly [string, string], text: string): Panel {
  const start = estimateTextWidth(ends[0]) + 8;
  const shades = Array.from({ length: 17 }, (_, step) => getColour(low + ((1 - low) * step) / 16));
  const bar = shades.map(
    (fill, step) => markup`<rect x="${start + 5 * step}" y="4" width="5.4" height="12" fill="${fill}"/>`,
  );
  const after = `${ends[1]}\u2003${text}`;
  const body = markup`${renderText(ends[0], start - 4, 10, { anchor: "end" })}${bar}<rect x="${start}" y="4" width="85.4" height="12" ${renderStroke({ width: 0.5 })}/>${renderText(after, start + 90, 10, { anchor: "start" })}`;
  return { width: start + 100 + estimateTextWidth(after), height: 20, body };
}
