import { scanArffBlock } from "./arff-scan.ts";
import { Cursor } from "./cursor.ts";
import { LINE_FEED, QUOTE, SPACE } from "./dialect.ts";
import { scanNumber } from "./parse-float.ts";
import { diagnoseComment, diagnoseRow, type ParseError } from "./parse-errors.ts";
import { createSlotLookup, type ScanJob, type ScanResult } from "./scan-job.ts";
import { parseNumber } from "./number-format.ts";
import { TextCellEncoder } from "./text-cells.ts";

class RowScanner {
  readonly cursor: Cursor;
  readonly texts: TextCellEncoder[];
  rows = 0;
  emptyRowsAbove = 0;
  /** The column at which the last row failed. */
  #column = 0;
  readonly #job: ScanJob;
  /** Each column's index in the selection, or -1. */
  readonly #numberSlots: Int32Array;
  readonly #textSlots: Int32Array;

  constructor(job: ScanJob) {
    this.#job = job;
    this.#numberSlots = createSlotLookup(job.selection.numbers, job.grammar.columns.length);
    this.#textSlots = createSlotLookup(job.selection.texts, job.grammar.columns.length);
    this.cursor = new Cursor(job.bytes, job.end, job.grammar);
    this.texts = job.selection.texts.map(() => new TextCellEncoder());
  }

  scanRows(): ParseError | undefined {
    const { cursor } = this;
    const { grammar, output } = this.#job;
    let error: ParseError | undefined;
    const keepsEmptyLines = grammar.emptyLines !== undefined;
    while (!error && (keepsEmptyLines ? cursor.position < cursor.end : cursor.skipBlankLines())) {
      const { position, line } = cursor;
      const isEmptyLine = keepsEmptyLines && cursor.isAtEmptyLine;
      if (cursor.enterComment()) {
        error = diagnoseComment(cursor, grammar);
        cursor.moveTo(position, line);
        cursor.skipLine();
      } else if (this.#scanRow(this.rows)) {
        output.lines[this.rows++] = line;
        if (isEmptyLine) cursor.emptyRows++;
        else this.emptyRowsAbove = cursor.emptyRows;
      } else {
        cursor.moveTo(position, line);
        error = diagnoseRow(cursor, grammar, this.#column);
        cursor.moveTo(position, line);
      }
    }
    return error;
  }

  #scanRow(row: number): boolean {
    const { cursor } = this;
    const { bytes, delimiter } = cursor;
    const { numbers, capacity } = this.#job.output;
    const decimalMark = this.#job.grammar.decimal.charCodeAt(0);
    const numberSlots = this.#numberSlots;
    const textSlots = this.#textSlots;
    const last = numberSlots.length - 1;
    let { position } = cursor;
    for (let column = 0; column <= last; column++) {
      // The usual cell, a bare number that meets its delimiter, is read in one pass.
      if (numberSlots[column] >= 0 && textSlots[column] < 0 && decimalMark !== delimiter) {
        while (bytes[position] === SPACE) position++;
        const end = scanNumber(bytes, position, decimalMark, numbers, numberSlots[column] * capacity + row);
        if (end > position && bytes[end] === (column < last ? delimiter : LINE_FEED)) {
          position = end + 1;
          if (column === last) cursor.line++;
          continue;
        }
      }
      // So is a cell that is not selected, unless it has a quote, a space or a control character.
      if (numberSlots[column] < 0 && textSlots[column] < 0 && column < last && delimiter !== SPACE) {
        let end = position;
        for (let byte; (byte = bytes[end]) !== delimiter && byte > QUOTE;) end++;
        if (bytes[end] === delimiter) {
          position = end + 1;
          continue;
        }
      }
      cursor.position = position;
      this.#column = column;
      if (cursor.readCell() !== (column < last ? "cell" : "line") || !this.#storeCell(column, row, decimalMark))
        return false;
      ({ position } = cursor);
    }
    cursor.position = position;
    return true;
  }

  #storeCell(column: number, row: number, decimalMark: number): boolean {
    const { cursor } = this;
    const { numbers, codes, capacity } = this.#job.output;
    const textSlot = this.#textSlots[column];
    if (textSlot >= 0) {
      const code = this.texts[textSlot].encodeCell(cursor);
      if (code < 0) return false;
      codes[textSlot * capacity + row] = code;
    }
    if (this.#numberSlots[column] < 0) return true;
    const index = this.#numberSlots[column] * capacity + row;
    const { bytes, cellStart, cellEnd } = cursor;
    if (cellStart < cellEnd && scanNumber(bytes, cellStart, decimalMark, numbers, index) === cellEnd) return true;
    const value = cellStart < cellEnd ? parseNumber(cursor.getCellText(), this.#job.grammar) : NaN;
    numbers[index] = value ?? NaN;
    return value !== undefined;
  }
}

/** Reads a block's rows into the job's output, up to the first that is wrong or unfinished. */
export function scanBlock(job: ScanJob): ScanResult {
  if (job.grammar.arffAttributeCount !== undefined) return scanArffBlock(job);
  const scanner = new RowScanner(job);
  const { cursor } = scanner;
  const error = scanner.scanRows();
  const values = scanner.texts.map(({ dictionary }) => dictionary.values);
  const emptyRows = { above: scanner.emptyRowsAbove, all: cursor.emptyRows };
  return { rows: scanner.rows, bytes: cursor.position, lines: cursor.line, emptyRows, values, error };
}

export const SCAN_TASK = { module: import.meta.url, run: scanBlock };
