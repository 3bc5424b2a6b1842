import { escapeControlCharacters } from "../formatting/escape.ts";
import { type Content, markup, type Markup } from "./markup.ts";

export const FONT = markup`font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1a1a1a"`;

const CHARACTER_WIDTHS: readonly (readonly [RegExp, number])[] = [
  [/[ .,:;!|'()[\]ijlftI]/, 3.6],
  [/[mwMW%@…]|[^\0-\u2DFF]/, 12],
  [/[A-Z&]/, 8.7],
];

/** `_{…}` is a subscript and `^{…}` a superscript, as in ROOT's TLatex. */
const SCRIPT = /([_^])\{([^{}]+)\}/g;

const removeScriptMarks = (text: string): string => text.replaceAll(SCRIPT, "$2");

/** Shifts with `dy`, since not every SVG viewer has `baseline-shift`. */
function renderScripts(text: string): Content {
  const [start, ...parts] = text.split(SCRIPT);
  const content: Content[] = [start];
  let offset = 0;
  for (let index = 0; index < parts.length; index += 3) {
    const [mark, script, following] = parts.slice(index, index + 3);
    const shift = mark === "_" ? 3 : -4;
    content.push(
      markup`<tspan dy="${shift - offset}" font-size="75%">${script}</tspan>`,
      following && markup`<tspan dy="${-shift}">${following}</tspan>`,
    );
    offset = following ? 0 : shift;
  }
  return content;
}

/** An upper estimate in pixels, since no font metrics are available. */
export function estimateTextWidth(text: string): number {
  let width = 0;
  for (const character of escapeControlCharacters(removeScriptMarks(text)))
    width += CHARACTER_WIDTHS.find(([characters]) => characters.test(character))?.[1] ?? 6.8;
  return width;
}

/** Elides the middle of `text` to fit `width` pixels, as names that begin alike tend to differ at the end. */
export function truncateText(text: string, width: number): string {
  if (estimateTextWidth(text) <= width) return text;
  const characters = Array.from(removeScriptMarks(text));
  for (let keptCount = Math.min(characters.length, Math.ceil(width / 3)); ; keptCount--) {
    const shortForm = [
      ...characters.slice(0, Math.ceil(keptCount / 2)),
      "…",
      ...characters.slice(characters.length - (keptCount >> 1)),
    ].join("");
    if (keptCount <= 1 || estimateTextWidth(shortForm) <= width) return shortForm;
  }
}

export interface TextOptions {
  readonly anchor?: "start" | "middle" | "end";
  readonly angle?: number;
  readonly attributes?: Markup;
}

/** Text whose height is centred on `y`. */
export function renderText(
  text: string,
  x: number,
  y: number,
  { anchor = "middle", angle, attributes }: TextOptions = {},
): Markup {
  const rotation = angle !== undefined && markup` transform="rotate(${angle} ${x} ${y})"`;
  return markup`<text x="${x}" y="${y + 4}" text-anchor="${anchor}"${rotation} ${attributes}>${renderScripts(text)}</text>`;
}

/** The shortest form of a round number, with a true minus sign and powers of ten. */
export function formatNumber(
  value: number,
  isPower: boolean = value !== 0 && Math.abs(Math.log10(Math.abs(value))) > 4.5,
): string {
  const shortForm = Number(value.toPrecision(12));
  if (!isPower || value === 0) return String(shortForm).replace("-", "−");
  const [digits, power] = shortForm.toExponential().split("e");
  const superscript = Array.from(String(Number(power)), (character) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(character)] ?? "⁻").join("");
  return `${digits === "1" ? "" : `${digits.replace("-", "−")}×`}10${superscript}`;
}
