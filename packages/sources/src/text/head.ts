import { BLOCK_CAPACITY, BlockReader, type Block } from "./blocks.ts";
import { Cursor } from "./cursor.ts";
import { createBinaryFileError, type TextFile } from "./decode.ts";
import type { Dialect, TextPosition, Row } from "./dialect.ts";
import { createLongLineError } from "./read.ts";

export interface SampledRow extends Row {
  readonly start: TextPosition;
  readonly next: TextPosition;
}

const TYPICAL_COLUMN_COUNT = 40;
const MIN_SAMPLE_ROWS = 20;
const BINARY_PROBE_BYTES = 1024;

/** The first block of a file, once it is known to be text. */
export async function readHead(file: TextFile): Promise<Block> {
  await using blocks = new BlockReader(file);
  const head = await blocks.readBlock(Buffer.allocUnsafe(BLOCK_CAPACITY));
  if (head.bytes.subarray(0, BINARY_PROBE_BYTES).includes(0)) throw createBinaryFileError(file);
  if (head.end === 0) throw createLongLineError(file, 1);
  return head;
}

/** Up to `count` rows (fewer if they are wide) after `skip` lines, with the comments among them. */
export function sampleRows({ bytes, end }: Block, dialect: Dialect, skip: number, count: number): SampledRow[] {
  const cursor = new Cursor(bytes, end, dialect);
  while (cursor.line < skip && cursor.position < end) cursor.skipLine();
  const rows: SampledRow[] = [];
  let rowCount = 0;
  let remainingCells = count * TYPICAL_COLUMN_COUNT;
  while (rowCount < count && (remainingCells > 0 || rowCount < MIN_SAMPLE_ROWS) && cursor.skipBlankLines()) {
    const { position, line } = cursor;
    const isComment = cursor.enterComment();
    let cells = cursor.readRemainingCells();
    if (!cells || isComment) {
      // Broken quotes are an error only in a row of data, and are reported when that is read.
      cursor.moveTo(position, line);
      cursor.skipLine();
      cells ??= bytes.toString("utf8", position, cursor.position).trim().split(dialect.delimiter);
    }
    rows.push({
      line: line + 1,
      cells,
      isComment,
      start: { offset: position, line: line + 1 },
      next: { offset: cursor.position, line: cursor.line + 1 },
    });
    if (isComment) continue;
    rowCount++;
    remainingCells -= cells.length;
  }
  return rows;
}
