import { getErrorMessage, type SourceFile } from "@mixfit/core";
import { createFileError } from "../errors.ts";
import { BLOCK_CAPACITY, BlockReader } from "../text/blocks.ts";
import type { TextFile } from "../text/decode.ts";
import { createLongLineError } from "../text/read.ts";

export type JsonRecord = Readonly<Record<string, unknown>>;

/** An integer that a double may not hold exactly. */
const LONG_INTEGER = /[:\s]-?\d{16,}\s*[,}]/;
/** Python's json module writes these tokens by default. Strings are matched so that their content is left alone. */
const NON_FINITE_TOKEN = /"(?:[^"\\]|\\.)*"|NaN|Infinity/g;
const NON_FINITE_REPLACEMENTS: Readonly<Record<string, string>> = { NaN: "null", Infinity: "1e999" };

export const isRecord = (value: unknown): value is JsonRecord =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const isBlank = (line: string): boolean => line[0] !== "{" && line.trim() === "";

const reviveLongInteger = (_key: string, value: unknown, { source = "" }: { source?: string } = {}): unknown =>
  /^-?\d{16,}$/.test(source) ? BigInt(source) : value;

/** `keepsDigits` gives a bigint for each long integer, which is slow. */
export function parseRecord(file: SourceFile, line: string, lineNumber: number, keepsDigits: boolean): JsonRecord {
  const text =
    line.includes("NaN") || line.includes("Infinity")
      ? line.replaceAll(NON_FINITE_TOKEN, (token) => NON_FINITE_REPLACEMENTS[token] ?? token)
      : line;
  let cause = "it is not an object";
  try {
    const value: unknown = JSON.parse(text, keepsDigits && LONG_INTEGER.test(text) ? reviveLongInteger : undefined);
    if (isRecord(value)) return value;
  } catch (error) {
    cause = getErrorMessage(error);
  }
  const remedy = 'Write one complete object on each line, as to_json(orient="records", lines=True) of pandas does.';
  throw createFileError(file, `this is not a JSON Lines record (${cause}). ${remedy}`, `line ${lineNumber}`);
}

/** The lines of each block of the file, with the number of the first. */
export async function* readLines(file: TextFile): AsyncGenerator<{ lines: string[]; firstLine: number }, void> {
  await using blocks = new BlockReader(file);
  const buffer = Buffer.allocUnsafe(BLOCK_CAPACITY);
  for (let firstLine = 1; ;) {
    const { bytes, end, isLast } = await blocks.readBlock(buffer);
    if (end === 0) throw createLongLineError(file, firstLine);
    const text = bytes.toString("utf8", 0, end);
    const lines = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n").slice(0, -1);
    yield { lines, firstLine };
    if (isLast) return;
    firstLine += lines.length;
  }
}
