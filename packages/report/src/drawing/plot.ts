import { line } from "d3-shape";
import { type AxisSpec, computeMinorTicks, computeTicks, createScale, measureWidestTick, type Tick } from "./axes.ts";
import { createRectangle, type Point } from "./geometry.ts";
import { markup, type Markup } from "./markup.ts";
import {
  FOREGROUND,
  GUIDE_STROKE,
  renderHatching,
  renderMarkers,
  renderStroke,
  type SeriesStyle,
  type Stroke,
} from "./style.ts";
import { estimateTextWidth, renderText, truncateText } from "./text.ts";

export interface Panel {
  readonly width: number;
  readonly height: number;
  readonly body: Markup;
}

/** A panel's whole width, and the height of its frame. Small ones go three in a row, and all but wide ones fit a phone. */
export const PANEL_SIZES = {
  small: { width: 300, height: 170 },
  single: { width: 420, height: 250 },
  wide: { width: 720, height: 150 },
} as const;

export interface PlotSpec {
  readonly title?: string;
  /** Small text above the right end of the frame. */
  readonly note?: string;
  readonly x: AxisSpec;
  readonly y: AxisSpec;
  readonly width: number;
  /** Square when absent. */
  readonly height?: number;
  /** The margin, where two frames must line up. */
  readonly left?: number;
}

const RIGHT_MARGIN = 14;
const NOTE_HEIGHT = 8;
/** With fewer pixels per category, long names are rotated instead of truncated. */
const MIN_HORIZONTAL_NAME_WIDTH = 90;

/** A frame with two axes, and marks in the units of the data. */
export class Plot {
  readonly left: number;
  readonly #spec: PlotSpec;
  readonly #width: number;
  readonly #height: number;
  readonly #yTicks: Tick[];
  readonly #marks: Markup[] = [];
  readonly #toPixel: (point: Point) => [number, number];

  constructor(spec: PlotSpec) {
    this.#spec = spec;
    this.#yTicks = computeTicks(spec.y, spec.height ?? spec.width - 90, () => 26);
    this.left =
      spec.left ?? Math.max(spec.y.names ? 0 : 32, measureWidestTick(this.#yTicks)) + (spec.y.title ? 28 : 12);
    this.#width = spec.width - this.left - RIGHT_MARGIN;
    this.#height = spec.height ?? this.#width;
    const [x, y] = [createScale(spec.x, [0, this.#width]), createScale(spec.y, [this.#height, 0])];
    this.#toPixel = (point): [number, number] => [x(point[0]), y(point[1])];
  }

  #formatPath(polylines: readonly (readonly Point[])[], end: string = ""): string {
    const formatLine = line().digits(1);
    return polylines.map((points) => formatLine(points.map(this.#toPixel))?.concat(end)).join("");
  }

  drawLines(polylines: readonly (readonly Point[])[], stroke: Stroke = {}): void {
    if (polylines.length > 0)
      this.#marks.push(markup`<path d="${this.#formatPath(polylines)}" ${renderStroke(stroke)}/>`);
  }

  drawAreas(polygons: readonly (readonly Point[])[], colour: string, attributes?: Markup): void {
    this.#marks.push(markup`<path d="${this.#formatPath(polygons, "Z")}" fill="${colour}" ${attributes}/>`);
  }

  /** Hatches each bin of a histogram between two heights. */
  drawBand(edges: readonly number[], lows: readonly number[], highs: readonly number[]): void {
    const [floor] = this.#spec.y.domain;
    const boxes = lows.map((low, bin) => createRectangle(edges[bin], edges[bin + 1], Math.max(low, floor), highs[bin]));
    this.#marks.push(renderHatching(boxes.map((corners) => corners.map(this.#toPixel))));
  }

  drawMarkers(points: readonly Point[], style: SeriesStyle = {}): void {
    this.#marks.push(renderMarkers(points.map(this.#toPixel), style));
  }

  /** Lines across the whole frame, at some values of one axis. */
  drawGuides(axis: "x" | "y", values: readonly number[], stroke: Stroke = GUIDE_STROKE): void {
    const { domain } = this.#spec[axis === "x" ? "y" : "x"];
    this.drawLines(
      values.map((value) => domain.map((end): Point => (axis === "x" ? [value, end] : [end, value]))),
      stroke,
    );
  }

  drawText(text: string, point: Point, attributes?: Markup): void {
    this.#marks.push(renderText(text, ...this.#toPixel(point), { attributes }));
  }

  toPanel(): Panel {
    const { title, note, x, y, width } = this.#spec;
    const [frameWidth, height, top] = [
      this.#width,
      this.#height,
      (title === undefined ? 8 : 24) + (note === undefined ? 0 : NOTE_HEIGHT),
    ];
    const slotWidth = frameWidth / (x.names?.length ?? 1) - 4;
    const xTicks = computeTicks(x, frameWidth, (text) => estimateTextWidth(text) + 12).map(({ value, text }) => ({
      value,
      text: slotWidth >= MIN_HORIZONTAL_NAME_WIDTH ? truncateText(text, slotWidth) : text,
    }));
    const isRotated = x.names !== undefined && measureWidestTick(xTicks) + 3 > frameWidth / xTicks.length;
    const labelHeight = x.hidesLabels ? 0 : isRotated ? measureWidestTick(xTicks) + 10 : 22;
    const bottom = labelHeight + (x.title ? 20 : 0);
    const xMarks = xTicks.map(({ value, text }) => {
      const [position] = this.#toPixel([value, 1]);
      const rotation = { anchor: "end", angle: -90 } as const;
      const labelX = Math.min(position, frameWidth + RIGHT_MARGIN - estimateTextWidth(text) / 2);
      const tickLabel = isRotated
        ? renderText(text, position, height + 7, rotation)
        : renderText(text, labelX, height + 13);
      return [markup`<path d="M${position} ${height}v4" stroke="${FOREGROUND}"/>`, !x.hidesLabels && tickLabel];
    });
    const yMarks = this.#yTicks.map(({ value, text }) => {
      const [, position] = this.#toPixel([1, value]);
      return [
        markup`<path d="M0 ${position}h-4" stroke="${FOREGROUND}"/>`,
        !y.hidesLabels && renderText(text, -7, position, { anchor: "end" }),
      ];
    });
    const minor = [
      ...computeMinorTicks(x).map((value) => markup`M${this.#toPixel([value, 1])[0]} ${height}v2.5`),
      ...computeMinorTicks(y).map((value) => markup`M0 ${this.#toPixel([1, value])[1]}h-2.5`),
    ];
    const minorMarks = minor.length > 0 && markup`<path d="${minor}" stroke="${FOREGROUND}" stroke-width="0.7"/>`;
    const renderCentred = (text: string, position: number, attributes?: Markup): Markup => {
      const truncated = truncateText(text, width - 24);
      return renderText(
        truncated,
        Math.min(frameWidth / 2, frameWidth + RIGHT_MARGIN - 0.54 * estimateTextWidth(truncated)),
        position,
        { attributes },
      );
    };
    const bold = markup`font-weight="bold"`;
    // A phone shows only the start of a wide panel.
    const renderTitle = (text: string): Markup =>
      width > PANEL_SIZES.single.width
        ? renderText(truncateText(text, 0.9 * frameWidth), 0, 12 - top, { anchor: "start", attributes: bold })
        : renderCentred(text, 12 - top, bold);
    const titles = [
      title !== undefined && renderTitle(title),
      note && renderText(note, frameWidth - 4, -7, { anchor: "end", attributes: markup`font-size="10"` }),
      x.title && renderCentred(x.title, height + labelHeight + 8),
      y.title &&
        renderText(truncateText(y.title, height + 2 * Math.min(top, bottom)), 10 - this.left, height / 2, {
          angle: -90,
        }),
    ];
    // An inner svg element clips the marks with no need for an id, which would have to be unique in the page.
    const marks = markup`<svg width="${frameWidth}" height="${height}">${this.#marks}</svg>`;
    const frame = markup`<rect width="${frameWidth}" height="${height}" fill="none" stroke="${FOREGROUND}"/>`;
    const body = markup`<g transform="translate(${this.left} ${top})">${[marks, frame, xMarks, yMarks, minorMarks, titles]}</g>`;
    return { width, height: top + height + bottom + 2, body };
  }
}
