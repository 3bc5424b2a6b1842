import { escapeControlCharacters } from "../formatting/escape.ts";

/** Text that is HTML or SVG already. Only `markup` makes it, so all other text gets escaped. */
class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type { Markup };
export type Content = Markup | string | number | false | undefined | readonly Content[];

function renderContent(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (typeof content === "number") return String(Math.round(content * 100) / 100);
  if (typeof content === "object") return content.map(renderContent).join("");
  // XML has no way to write U+FFFE and U+FFFF.
  return escapeControlCharacters((content || "").toWellFormed())
    .replaceAll(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replaceAll(/[\uFFFE\uFFFF]/g, "\uFFFD");
}

/** A template whose values are text, coordinates or other markup. */
export function markup(parts: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(parts.reduce((source, part, index) => source + renderContent(values[index - 1]) + part));
}
