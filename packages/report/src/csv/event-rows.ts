import type { EventRows } from "@mixfit/pipeline";
import { formatCsvCell } from "./cell.ts";

const DECIMALS = 7;
const SCALE = 10 ** DECIMALS;
/** A sign, 16 digits, a point, the decimals and a comma. */
const MAX_NUMBER_BYTES = 19 + DECIMALS;
const [COMMA, MINUS, POINT, NEWLINE, ZERO] = Buffer.from(",-.\n0");

let digitWords: Int32Array | undefined;

/** For each number below 10,000, its four digits as a little-endian word. */
const getDigitWords = (): Int32Array =>
  (digitWords ??= Int32Array.from({ length: 10_000 }, (_, value) =>
    [1, 10, 100, 1000].reduce((word, power) => (word << 8) | (ZERO + (Math.floor(value / power) % 10)), 0),
  ));

/** Rows of the per-event file as CSV, after its header if they are the first. Rows count from 1. */
export function encodeEventRowsCsv({ start, size, texts, numbers }: EventRows): Uint8Array {
  const header = start === 0 ? `${["row", ...Object.keys(texts), ...numbers.keys()].map(formatCsvCell).join()}\n` : "";
  const encoded = new Map<string, Buffer>();
  const encodeCell = (text: string): Buffer => Buffer.from(`,${formatCsvCell(text)}`);
  const cells = Object.values(texts).map((column) =>
    column.map((text) => encoded.get(text) ?? encoded.getOrInsert(text, encodeCell(text))),
  );
  const columns = [...numbers.values()];
  const textBytes = cells.reduce((total, column) => column.reduce((sum, cell) => sum + cell.length, total), 0);

  // Digits go straight into bytes: a string for each number would take most of the time.
  const bytes = Buffer.allocUnsafe(
    Buffer.byteLength(header) + textBytes + size * (columns.length + 1) * MAX_NUMBER_BYTES,
  );
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const words = getDigitWords();
  let end = bytes.write(header);
  for (let row = 0; row < size; row++) {
    end = writeInteger(bytes, end, start + row + 1);
    for (let column = 0; column < cells.length; column++) {
      const cell = cells[column][row];
      for (let index = 0; index < cell.length; index++) bytes[end++] = cell[index];
    }
    for (let column = 0; column < columns.length; column++) {
      const value = columns[column][row];
      bytes[end++] = COMMA;
      if (Number.isNaN(value)) continue;
      const magnitude = Math.abs(value);
      const scaled = Math.floor((magnitude < 1e15 ? magnitude : 1e15) * SCALE + 0.5);
      const integerPart = Math.floor(scaled / SCALE);
      // No branch on the sign, which a processor cannot predict.
      bytes[end] = MINUS;
      end += Number(value < 0) & Number(scaled > 0);
      if (integerPart < 10) bytes[end++] = ZERO + integerPart;
      else end = writeInteger(bytes, end, integerPart);
      // The point replaces the leading zero of eight digits.
      const decimals = Math.max(0, Math.min(SCALE - 1, scaled - integerPart * SCALE)) | 0;
      const high = (decimals / 10_000) | 0;
      view.setInt32(end, words[high] - ZERO + POINT, true);
      view.setInt32(end + 4, words[decimals - 10_000 * high], true);
      end += 1 + DECIMALS;
    }
    bytes[end++] = NEWLINE;
  }
  return bytes.subarray(0, end);
}

function writeInteger(bytes: Buffer, start: number, value: number): number {
  if (value >= 2 ** 31) return start + bytes.write(value.toFixed(0), start);
  let end = start + 1;
  for (let power = 10; power <= value; power *= 10) end++;
  for (let offset = end - 1, remainder = value | 0; offset >= start; offset--) {
    const tens = (remainder / 10) | 0;
    bytes[offset] = ZERO + remainder - 10 * tens;
    remainder = tens;
  }
  return end;
}
