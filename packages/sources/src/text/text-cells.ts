import { Dictionary } from "../columns.ts";
import type { Cursor } from "./cursor.ts";
import { isMissingText } from "./number-format.ts";

const SLOTS = 1024;

/** Dictionary-encodes one column's cells in one block. A hash cache of byte ranges avoids creating most strings. */
export class TextCellEncoder {
  readonly dictionary = new Dictionary();
  readonly #starts = new Int32Array(SLOTS);
  readonly #lengths = new Int32Array(SLOTS).fill(-1);
  readonly #codes = new Int32Array(SLOTS);

  readonly #isMissing: (unquotedText: string) => boolean;

  constructor(isMissing: (unquotedText: string) => boolean = isMissingText) {
    this.#isMissing = isMissing;
  }

  /** The code of the cursor's cell, or -1 if it holds a NUL or a replacement character. */
  encodeCell(cursor: Pick<Cursor, "bytes" | "cellStart" | "cellEnd" | "quote" | "getCellText">): number {
    const { bytes, cellStart, cellEnd } = cursor;
    const length = cellEnd - cellStart;
    let hash = 0;
    for (let offset = cellStart; offset < cellEnd; offset++) hash = (Math.imul(hash, 31) + bytes[offset]) | 0;
    // Quoted cells keep to the odd slots, since NA is missing and "NA" is not.
    const slot = ((hash << 1) | Number(cursor.quote !== 0)) & (SLOTS - 1);
    if (this.#lengths[slot] === length) {
      const cachedStart = this.#starts[slot];
      let matchLength = 0;
      while (matchLength < length && bytes[cachedStart + matchLength] === bytes[cellStart + matchLength]) matchLength++;
      if (matchLength === length) return this.#codes[slot];
    }
    const text = cursor.getCellText();
    if (text.includes("\ufffd") || text.includes("\0")) return -1;
    this.#starts[slot] = cellStart;
    this.#lengths[slot] = length;
    return (this.#codes[slot] = this.dictionary.getCode(cursor.quote === 0 && this.#isMissing(text) ? "" : text));
  }
}
