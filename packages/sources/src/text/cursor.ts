import { LINE_FEED, QUOTE, RETURN, SPACE, type Dialect } from "./dialect.ts";

const TAB = 9;
/** A spreadsheet's error values open with the comment mark, but are cells. */
const SHEET_ERROR = /^#(?:N\/A|DIV\/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)/;

/** What terminates a cell. `absent` means that an aligned row had no further cell. */
export type CellTerminator = "cell" | "line" | "absent" | "unclosed" | "stray";

/** Iterates over the cells of complete lines of UTF-8, and counts the lines from 0. */
export class Cursor {
  readonly bytes: Buffer;
  readonly end: number;
  readonly delimiter: number;
  readonly #comment: number;
  /** What a blank row may hold besides padding. */
  readonly #filler: number;
  position = 0;
  line = 0;
  /** How many rows of nothing but delimiters were skipped. */
  emptyRows = 0;
  /** The last cell's range, without its padding and quotes, and the quote if it had one. */
  cellStart = 0;
  cellEnd = 0;
  quote = 0;

  constructor(bytes: Uint8Array, end: number, { delimiter, comment, keepsEmptyRows }: Dialect) {
    this.bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.end = end;
    this.delimiter = delimiter.charCodeAt(0);
    this.#comment = comment.codePointAt(0) ?? -1;
    this.#filler = keepsEmptyRows ? SPACE : this.delimiter;
  }

  #isPadding(byte: number): boolean {
    return byte === SPACE || (byte === TAB && this.delimiter !== TAB);
  }

  #skipPadding(offset: number): number {
    while (this.#isPadding(this.bytes[offset])) offset++;
    return offset;
  }

  moveTo(position: number, line: number): void {
    this.position = position;
    this.line = line;
  }

  /** Moves to the start of the next line. */
  skipLine(): void {
    const { bytes } = this;
    let offset = this.position;
    while (bytes[offset] !== LINE_FEED && bytes[offset] !== RETURN) offset++;
    this.moveTo(offset + (bytes[offset] === RETURN && bytes[offset + 1] === LINE_FEED ? 2 : 1), this.line + 1);
  }

  /** Skips blank rows, and returns whether any text is left. */
  skipBlankLines(): boolean {
    while (this.position < this.end) {
      let offset = this.position;
      while (this.bytes[offset] === this.#filler || this.#isPadding(this.bytes[offset])) offset++;
      if (this.bytes[offset] !== LINE_FEED && this.bytes[offset] !== RETURN) return true;
      if (this.delimiter !== SPACE && this.bytes.subarray(this.position, offset).includes(this.delimiter))
        this.emptyRows++;
      this.skipLine();
    }
    return false;
  }

  get isAtEmptyLine(): boolean {
    const byte = this.bytes[this.#skipPadding(this.position)];
    return byte === LINE_FEED || byte === RETURN;
  }

  /** Steps over the comment mark, if one comes next. */
  enterComment(): boolean {
    const offset = this.#skipPadding(this.position);
    if (this.bytes[offset] !== this.#comment || SHEET_ERROR.test(this.bytes.toString("latin1", offset, offset + 8)))
      return false;
    this.position = offset + 1;
    return true;
  }

  readCell(): CellTerminator {
    const { bytes, delimiter } = this;
    let offset = this.#skipPadding(this.position);
    const first = bytes[offset];
    if (first === QUOTE) return this.#readQuotedCell(offset);
    const other = delimiter === SPACE ? TAB : delimiter;
    this.quote = 0;
    this.cellStart = offset;
    for (let byte = first; byte !== delimiter && byte !== other && byte !== LINE_FEED && byte !== RETURN;) {
      byte = bytes[++offset];
    }
    this.cellEnd = offset;
    while (this.cellEnd > this.cellStart && this.#isPadding(bytes[this.cellEnd - 1])) this.cellEnd--;
    const terminator = this.#leaveCell(offset);
    return delimiter === SPACE && offset === this.cellStart ? "absent" : terminator;
  }

  #readQuotedCell(first: number): CellTerminator {
    const { bytes } = this;
    this.quote = bytes[first];
    this.cellStart = first + 1;
    for (let offset = first + 1; offset < this.end; offset++) {
      const byte = bytes[offset];
      if (byte === this.quote && bytes[offset + 1] !== byte) {
        this.cellEnd = offset;
        return this.#leaveCell(offset + 1);
      }
      if (byte === this.quote) offset++;
      else if (byte === LINE_FEED || (byte === RETURN && bytes[offset + 1] !== LINE_FEED)) this.line++;
    }
    return "unclosed";
  }

  #leaveCell(from: number): CellTerminator {
    this.position = this.#skipPadding(from);
    const byte = this.bytes[this.position];
    const isAligned = this.delimiter === SPACE;
    const isTrailingComment = isAligned && byte === this.#comment && this.bytes[this.position + 1] === SPACE;
    if (byte === LINE_FEED || byte === RETURN || isTrailingComment) {
      this.skipLine();
      return "line";
    }
    if (isAligned) return this.position > from ? "cell" : "stray";
    this.position++;
    return byte === this.delimiter ? "cell" : "stray";
  }

  getCellText(): string {
    const text = this.bytes.toString("utf8", this.cellStart, this.cellEnd).trim();
    return this.quote === 0 ? text : text.replaceAll('""', '"');
  }

  /** The cells up to the end of the row, or nothing if its quotes are broken. */
  readRemainingCells(): string[] | undefined {
    const cells = [];
    for (;;) {
      const terminator = this.readCell();
      if (terminator === "unclosed" || terminator === "stray") return undefined;
      if (terminator !== "absent") cells.push(this.getCellText());
      if (terminator !== "cell") return cells;
    }
  }
}
