import { markup, type Markup } from "./markup.ts";
import type { Panel } from "./plot.ts";
import { FONT } from "./text.ts";

export interface Figure {
  /** The start of its file's name. */
  readonly kind: string;
  readonly title: string;
  /** Which result or data set it shows, where there are several. */
  readonly subject?: string;
  readonly caption: string;

  readonly legend: readonly Panel[];
  readonly panels: readonly Panel[];
}

const MAX_FILE_WIDTH = 920;

/** Arranges `panels` in rows that are no wider than `width`. A width of 0 stacks them. */
export function layOutPanels(panels: readonly Panel[], width: number): Panel {
  let [x, y, right, bottom] = [0, 0, 0, 0];
  const translated = panels.map((panel) => {
    if (x > 0 && x + panel.width > width) [x, y] = [0, bottom];
    const body = markup`<g transform="translate(${x} ${y})">${panel.body}</g>`;
    x += panel.width;
    [right, bottom] = [Math.max(right, x), Math.max(bottom, y + panel.height)];
    return body;
  });
  return { width: right, height: bottom, body: markup`${translated}` };
}

/** A panel as an `svg` element. */
export const renderSvg = ({ width, height, body }: Panel, attributes?: Markup): Markup =>
  markup`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" ${FONT} ${attributes}>${body}</svg>`;

/** A standalone SVG file: the legend above the panels, and the caption as its description. */
export function renderFigureFile({ title, caption, legend, panels }: Figure): string {
  const grid = layOutPanels(panels, panels.length === 4 ? 2 * panels[0].width + 1 : MAX_FILE_WIDTH);
  const figure = layOutPanels([layOutPanels(legend, grid.width), grid], 0);
  const body = markup`<title>${title}</title><desc>${caption}</desc><rect width="100%" height="100%" fill="#fff"/>${figure.body}`;
  return `${renderSvg({ ...figure, body }).source}\n`;
}
