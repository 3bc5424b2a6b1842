import { LINE_FEED, RETURN, SPACE } from "./dialect.ts";

const [QUOTE, PERCENT, APOSTROPHE, COMMA, BACKSLASH, CLOSING_BRACE] = [34, 37, 39, 44, 92, 125];
export const OPENING_BRACE = 123;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

/** `braced` is a group such as `{5}`. `unclosed` is a quote or a brace that does not close on its line. */
export type TokenType = "value" | "braced" | "unclosed" | "line-end";

export const isLineEnd = (byte: number): boolean => byte === LINE_FEED || byte === RETURN;

const isSeparator = (byte: number): boolean => byte === COMMA || (byte <= SPACE && byte > 0);

export const unescapeArff = (text: string): string =>
  text.replaceAll(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character);

/** Splits lines of UTF-8 as Weka does: commas and white space separate values, and an unquoted `%` opens a comment. */
export class ArffTokenizer {
  readonly bytes: Buffer;
  position: number;
  /** The last token's range without its quotes or braces, and its opening quote or brace, or 0. */
  cellStart = 0;
  cellEnd = 0;
  quote = 0;

  constructor(bytes: Uint8Array, position: number) {
    this.bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.position = position;
  }

  /** After `line-end`, `position` is the start of the next line. */
  readToken(): TokenType {
    const { bytes } = this;
    let offset = this.position;
    while (isSeparator(bytes[offset]) && !isLineEnd(bytes[offset])) offset++;
    const first = bytes[offset];
    if (first === PERCENT || isLineEnd(first)) {
      this.skipLine();
      return "line-end";
    }
    if (first === QUOTE || first === APOSTROPHE || first === OPENING_BRACE) return this.#readEnclosed(offset);
    this.quote = 0;
    this.cellStart = offset;
    while (!isSeparator(bytes[offset]) && bytes[offset] !== PERCENT && bytes[offset] !== OPENING_BRACE) offset++;
    this.position = this.cellEnd = offset;
    return "value";
  }

  #readEnclosed(start: number): TokenType {
    const { bytes } = this;
    this.quote = bytes[start];
    const closing = this.quote === OPENING_BRACE ? CLOSING_BRACE : this.quote;
    let offset = (this.cellStart = start + 1);
    for (; bytes[offset] !== closing; offset++) {
      if (bytes[offset] === BACKSLASH) offset++;
      if (isLineEnd(bytes[offset])) return "unclosed";
    }
    this.cellEnd = offset;
    this.position = offset + 1;
    return closing === CLOSING_BRACE ? "braced" : "value";
  }

  skipLine(): void {
    const { bytes } = this;
    while (!isLineEnd(bytes[this.position])) this.position++;
    this.position += bytes[this.position] === RETURN && bytes[this.position + 1] === LINE_FEED ? 2 : 1;
  }

  getCellText(): string {
    const text = this.bytes.toString("utf8", this.cellStart, this.cellEnd).trim();
    return this.quote === 0 ? text : unescapeArff(text);
  }
}
