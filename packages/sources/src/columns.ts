import { isUtf8 } from "node:buffer";
import type { TextColumn } from "@mixfit/core";

/** Gives each distinct text a code, in order of first occurrence. */
export class Dictionary {
  readonly values: string[] = [];
  readonly #codes = new Map<string, number>();

  getCode(text: string): number {
    const normalisedText = text.trim().normalize().replaceAll("\u00a0", " ");
    return this.#codes.getOrInsertComputed(normalisedText, () => this.values.push(normalisedText) - 1);
  }
}

/** A decoded value as text. 64-bit integers keep every digit. */
export function formatCell(cell: unknown): string {
  if (typeof cell === "string") return cell;
  if (typeof cell === "number") return Number.isNaN(cell) ? "" : String(cell);
  if (typeof cell === "bigint" || typeof cell === "boolean") return String(cell);
  if (cell instanceof Date) return cell.toISOString();
  if (cell instanceof Uint8Array) return Buffer.from(cell).toString(isUtf8(cell) ? "utf8" : "hex");
  if (cell === null) return "";
  throw new Error("a value cannot be decoded");
}

/** Builds a text column from cells of any type. */
export class TextColumnBuilder {
  readonly column: TextColumn;
  readonly #dictionary = new Dictionary();
  readonly #codesByCell = new Map<unknown, number>();
  #row = 0;

  constructor(size: number) {
    this.column = { codes: new Uint32Array(size), values: this.#dictionary.values };
  }

  appendCells(cells: ArrayLike<unknown>, start: number, end: number): TextColumn {
    const { codes } = this.column;
    for (let index = start; index < end; index++) {
      let code = this.#codesByCell.get(cells[index]);
      if (code === undefined)
        this.#codesByCell.set(cells[index], (code = this.#dictionary.getCode(formatCell(cells[index]))));
      codes[this.#row++] = code;
    }
    return this.column;
  }
}
