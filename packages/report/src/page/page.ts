import { type Figure, renderFigureFile, renderSvg } from "../drawing/figure.ts";
import { type Content, markup } from "../drawing/markup.ts";
import { type Panel, PANEL_SIZES } from "../drawing/plot.ts";
import { STYLE } from "./style.ts";

export interface Report {
  /** A whole page, with its figures inline. */
  readonly html: string;
  /** Each figure on its own, under a file name that is safe anywhere. */
  readonly figures: readonly { readonly file: string; readonly svg: string }[];
}

const MAX_SLUG_LENGTH = 60;
const MIN_ABBREVIATED_CAPTION_LENGTH = 100;

const isPhoneWidth = ({ width }: Panel): boolean => width <= PANEL_SIZES.single.width + 20;

const toSlug = (text: string): string =>
  text
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, "-")
    .slice(0, MAX_SLUG_LENGTH)
    .replace(/-$/, "");

/** A page under construction. It numbers its figures, and keeps each as a file too. */
export class Page {
  readonly #files = new Map<string, string>();
  /** The number of the first figure of each kind and caption. */
  readonly #captions = new Map<string, number>();

  addFigure(figure: Figure | undefined, subject: string | undefined = figure?.subject): Content {
    if (!figure || figure.panels.length === 0) return undefined;
    const { kind, caption, legend, panels } = figure;
    const title = subject ? `${figure.title}: ${subject}` : figure.title;
    const slug = toSlug(`${kind} ${subject ?? ""}`);
    let file = `${slug}.svg`;
    for (let copy = 2; this.#files.has(file); copy++) file = `${slug}-${copy}.svg`;
    this.#files.set(file, renderFigureFile({ ...figure, title }));

    // Each panel is an image of its own, so that they wrap to fit the screen or the paper.
    const images = panels.map((panel, index) => {
      const name = panels.length > 1 ? `${title}, panel ${index + 1}` : title;
      const image = renderSvg(panel, markup`role="img" aria-label="${name}"`);
      return isPhoneWidth(panel) ? image : markup`<div class="wide" tabindex="0">${image}</div>`;
    });
    const firstNumber = this.#captions.getOrInsert(`${kind} ${caption}`, this.#files.size);
    const captionText =
      firstNumber === this.#files.size || caption.length < MIN_ABBREVIATED_CAPTION_LENGTH
        ? caption
        : `As Figure ${firstNumber}.`;
    const isNarrow = panels.length === 1 && isPhoneWidth(panels[0]);
    return markup`<figure data-file="${file}" class="${isNarrow && "narrow"}">
<div class="keys">${legend.map((entry) => renderSvg(entry))}</div><div class="panels">${images}</div>
<figcaption><b>Figure ${this.#files.size}. ${title}.</b> ${captionText} <small>figures/${file}</small></figcaption></figure>`;
  }

  toReport(title: string, body: Content): Report {
    const html = markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}</style></head>
<body><main><h1>${title}</h1>
${body}</main></body></html>
`;
    return { html: html.source, figures: Array.from(this.#files, ([file, svg]) => ({ file, svg })) };
  }
}
