import { Prefetcher } from "../threads/prefetcher.ts";
import { MIN_THREADED_BYTES } from "../bytes.ts";
import { statSync } from "node:fs";
import type { Context, Selection, SourceFile, TableChunk } from "@mixfit/core";
import { createFileError } from "../errors.ts";
import { BLOCK_CAPACITY, BlockReader, type Block } from "./blocks.ts";
import type { TextFile } from "./decode.ts";
import { MAX_ROW_BYTES, type Grammar, type TextPosition } from "./dialect.ts";
import { checkBlankRowCount, countTrailingPadding } from "./empty-rows.ts";
import { formatColumnLocation } from "./parse-errors.ts";
import type { ScanOutput, ScanResult } from "./scan-job.ts";
import { SCAN_TASK, scanBlock } from "./scan.ts";

/** One thread feeds the others, and cannot keep up with more. */
const MAX_QUEUED_BLOCKS = 8;

interface Buffers {
  readonly input: Buffer;
  /** Allocated when the first block is read, since a small file needs little. */
  output?: ScanOutput;
}

interface Pending {
  readonly block: Block;
  readonly buffers: Buffers;
  readonly output: ScanOutput;
  readonly getResult: () => Promise<ScanResult>;
}

/** The output for scanning `bytes` bytes. Shared memory is slow to be collected, so only threads get it. */
function allocateOutput(
  bytes: number,
  { columns, arffAttributeCount }: Grammar,
  { numbers, texts }: Selection,
  isShared: boolean,
): ScanOutput {
  const allocateMemory = (length: number): ArrayBufferLike => new (isShared ? SharedArrayBuffer : ArrayBuffer)(length);
  // Every cell takes a byte at least. The capacity is odd so that columns fall on different cache lines.
  const capacity = (Math.ceil(bytes / (arffAttributeCount ?? columns.length)) + 1) | 1;
  return {
    capacity,
    numbers: new Float64Array(allocateMemory(8 * capacity * numbers.length)),
    codes: new Uint32Array(allocateMemory(4 * capacity * texts.length)),
    lines: new Uint32Array(allocateMemory(4 * capacity)),
  };
}

/**
 * Streams the rows from `start` on. Threads scan blocks ahead as if each began with a row. Where a
 * quoted cell or a long line runs on into a block, that block is scanned again, joined to the row's start.
 */
export async function* readRows(
  file: TextFile,
  grammar: Grammar,
  start: TextPosition,
  requested: Selection,
  context: Context,
): AsyncGenerator<TableChunk> {
  const selection = { numbers: [...new Set(requested.numbers)], texts: [...new Set(requested.texts)] };
  using prefetcher = new Prefetcher(SCAN_TASK, context, statSync(file.path).size > MIN_THREADED_BYTES);
  const { isThreaded } = prefetcher;
  const depth = isThreaded ? Math.min(3 * context.threads, MAX_QUEUED_BLOCKS) : 1;
  await using blocks = new BlockReader(file);
  const queue: Pending[] = [];
  const freeBuffers: Buffers[] = [];
  let { offset, line: firstLine } = start;
  let hasMore = true;
  let emptyRows = 0;
  let unfinished: Buffer = Buffer.alloc(0);
  let joinedOutput: ScanOutput | undefined;

  async function enqueueBlock(): Promise<void> {
    const buffers = freeBuffers.pop() ?? {
      input: isThreaded ? Buffer.from(new SharedArrayBuffer(BLOCK_CAPACITY)) : Buffer.allocUnsafe(BLOCK_CAPACITY),
    };
    const fullBlock = await blocks.readBlock(buffers.input);
    const block = { ...fullBlock, bytes: fullBlock.bytes.subarray(offset), end: fullBlock.end - offset };
    offset = 0;
    hasMore = !block.isLast;
    const outputBytes = block.isLast ? block.bytes.length : BLOCK_CAPACITY;
    const output = (buffers.output ??= allocateOutput(outputBytes, grammar, selection, isThreaded));
    const job = { bytes: block.bytes, end: block.end, grammar, selection, output };
    queue.push({ block, buffers, output, getResult: prefetcher.startJob(job) });
  }

  while (hasMore || queue.length > 0) {
    while (hasMore && queue.length < depth) await enqueueBlock();
    const pending = queue.shift()!;
    const { block, buffers, getResult } = pending;
    let { bytes, end } = block;
    let { output } = pending;
    // A thread must be done with the buffers before they are reused, even if its result is not needed.
    let result = isThreaded ? await getResult() : undefined;
    if (unfinished.length > 0) {
      bytes = Buffer.concat([unfinished, bytes]);
      end &&= bytes.length;
      output = joinedOutput ??= allocateOutput(BLOCK_CAPACITY + MAX_ROW_BYTES, grammar, selection, false);
      result = undefined;
    }
    result ??= scanBlock({ bytes, end, grammar, selection, output });
    unfinished = Buffer.from(bytes.subarray(result.bytes));
    const { error: fault } = result;
    const isTooLong = unfinished.length > MAX_ROW_BYTES;
    if (fault && (!fault.isUnfinished || block.isLast || isTooLong)) {
      const column = fault.column === undefined ? "" : `, ${formatColumnLocation(grammar.columns, fault.column)}`;
      throw createFileError(file, fault.cause, `line ${firstLine + fault.line}${column}`);
    }
    if (isTooLong) throw createLongLineError(file, firstLine + result.lines);
    if (grammar.hasAmbiguousEmptyRows && result.rows > 0)
      checkBlankRowCount(file, emptyRows + result.emptyRows.above, `line ${firstLine + output.lines[result.rows - 1]}`);
    const paddingRows =
      block.isLast && grammar.emptyLines === "keep-unless-padding"
        ? countTrailingPadding(emptyRows + result.emptyRows.above, result.emptyRows.all - result.emptyRows.above)
        : 0;
    const rows = result.rows - paddingRows;
    emptyRows += result.emptyRows.all;
    if (rows > 0) yield createChunk({ ...result, rows }, output, firstLine, selection, requested);
    firstLine += result.lines;
    freeBuffers.push(buffers);
    await context.progress(block.progress);
  }
}

export const createLongLineError = (file: SourceFile, line: number): Error =>
  createFileError(
    file,
    "this line is longer than the limit of 1 MB. Each event must have a line of its own.",
    `line ${line}`,
  );

function createChunk(
  { rows, values }: ScanResult,
  output: ScanOutput,
  firstLine: number,
  scanned: Selection,
  requested: Selection,
): TableChunk {
  const getRange = (slot: number): [number, number] => [slot * output.capacity, slot * output.capacity + rows];
  return {
    size: rows,
    numbers: requested.numbers.map((column) => output.numbers.subarray(...getRange(scanned.numbers.indexOf(column)))),
    texts: requested.texts.map((column) => {
      const slot = scanned.texts.indexOf(column);
      return { codes: output.codes.subarray(...getRange(slot)), values: values[slot] };
    }),
    locate: (row) => `line ${firstLine + output.lines[row]}`,
  };
}
