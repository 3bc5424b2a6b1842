import type { Selection } from "@mixfit/core";
import type { Grammar } from "./dialect.ts";
import type { ParseError } from "./parse-errors.ts";

/** Column after column, each `capacity` long. Threads share it. */
export interface ScanOutput {
  readonly capacity: number;
  readonly numbers: Float64Array;
  readonly codes: Uint32Array;
  /** Each row's line in its block. */
  readonly lines: Uint32Array;
}

export interface ScanJob {
  readonly bytes: Uint8Array;
  readonly end: number;
  readonly grammar: Grammar;
  /** No column twice in one list. */
  readonly selection: Selection;
  readonly output: ScanOutput;
}

export interface ScanResult {
  readonly rows: number;
  /** The bytes and lines before the first row that this block does not finish. */
  readonly bytes: number;
  readonly lines: number;
  /** The empty rows above the last non-empty one, and in all. */
  readonly emptyRows: { readonly above: number; readonly all: number };
  readonly values: readonly (readonly string[])[];
  readonly error?: ParseError;
}

/** For each of `columnCount` columns, its index in `selected`, or -1. */
export function createSlotLookup(selected: readonly number[], columnCount: number): Int32Array {
  const slots = new Int32Array(columnCount).fill(-1);
  for (const [slot, column] of selected.entries()) slots[column] = slot;
  return slots;
}
