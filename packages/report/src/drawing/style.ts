import { scaleLinear } from "d3-scale";
import type { Point } from "./geometry.ts";
import { markup, type Markup } from "./markup.ts";
import * as shape from "d3-shape";

export const FOREGROUND = "#1a1a1a";
export const GREY = "#8a8a8a";
export const LIGHT_GREY = "#d9d9d9";

// Okabe and Ito's colours for colour-blind readers. Fills are dark and light in turn, so that they differ in greyscale too.
const STROKE_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", FOREGROUND, "#e69f00", "#56b4e9"];
export const FILL_COLOURS = ["#56b4e9", "#d55e00", "#f0e442", "#0072b2", "#e69f00", "#009e73", "#cc79a7"];
const SHAPES = [
  shape.symbolCircle,
  shape.symbolSquare,
  shape.symbolTriangle,
  shape.symbolDiamond,
  shape.symbolCross,
  shape.symbolStar,
];
export const DASHES = ["none", "6 3", "2 2", "8 3 2 3"];

export interface Stroke {
  readonly colour?: string;
  readonly width?: number;
  readonly dash?: string;
  readonly opacity?: number;
}

/** A series differs from the next in its marker and its dashes, as well as in colour. */
export interface SeriesStyle extends Stroke {
  readonly marker?: shape.SymbolType;
  /** The marker's area. */
  readonly size?: number;
}

/** The style of series `index`. The lists of colours, markers and dashes repeat. */
export const getSeriesStyle = (index: number): SeriesStyle => ({
  colour: STROKE_COLOURS[index % STROKE_COLOURS.length],
  marker: SHAPES[index % SHAPES.length],
  dash: DASHES[index % DASHES.length],
});

export const GUIDE_STROKE: Stroke = { colour: FOREGROUND, width: 1, dash: "4 3" };

/** The SVG attributes of a stroke. */
export const renderStroke = ({ colour = FOREGROUND, width = 1.4, dash = "none", opacity = 1 }: Stroke): Markup =>
  markup`fill="none" stroke="${colour}" stroke-width="${width}" stroke-dasharray="${dash}" stroke-opacity="${opacity}"`;

/** Markers at pixel positions. */
export function renderMarkers(points: readonly Point[], style: SeriesStyle): Markup {
  const { colour = FOREGROUND, marker = shape.symbolCircle, size = 34, opacity = 1 } = style;
  const outline = shape.symbol(marker, size).digits(1)()!;
  return markup`<g fill="${colour}" fill-opacity="${opacity}">${points.map(
    ([x, y]) => markup`<path transform="translate(${x} ${y})" d="${outline}"/>`,
  )}</g>`;
}

const HATCH_GAP = 4;

/** Hatches boxes, each given by its corners in pixels. A pattern would need an id that is unique in the page. */
export function renderHatching(boxes: readonly (readonly Point[])[]): Markup {
  const strokes = boxes.flatMap(([[x1, y1], , [x2, y2]]) => {
    const [left, right, top, bottom] = [Math.min(x1, x2), Math.max(x1, x2), Math.min(y1, y2), Math.max(y1, y2)];
    const segments: Markup[] = [];
    // Along each stroke x + y is a multiple of the gap, so those of neighbouring boxes join up.
    for (let line = HATCH_GAP * Math.ceil((left + top) / HATCH_GAP); line < right + bottom; line += HATCH_GAP) {
      const [from, to] = [Math.max(left, line - bottom), Math.min(right, line - top)];
      if (to > from) segments.push(markup`M${from} ${line - from}L${to} ${line - to}`);
    }
    return segments;
  });
  return markup`<path d="${strokes}" ${renderStroke({ width: 0.7, opacity: 0.7 })}/>`;
}

/** Colours for values from `low` to 1, in steps. */
export interface ColourMap {
  readonly low: number;
  readonly getColour: (value: number) => string;
}

function createColourMap(domain: number[], colours: string[]): ColourMap {
  const scale = scaleLinear(domain, colours).clamp(true);
  return { low: domain[0], getColour: (value) => scale(Math.round(value * 16) / 16) };
}

export const DIVERGING_MAP = createColourMap(
  [-1, -0.4, 0, 0.4, 1],
  ["#8c3b00", "#f0a860", "#ffffff", "#7fb8dc", "#08457e"],
);
/** The square root keeps small values visible beside a peak. */
export const DIVERGING_SQRT_MAP: ColourMap = {
  low: -1,
  getColour: (value) => DIVERGING_MAP.getColour(Math.sign(value) * Math.sqrt(Math.abs(value))),
};
export const SEQUENTIAL_MAP = createColourMap([0, 0.4, 1], ["#ffffff", "#7fb8dc", "#08457e"]);
