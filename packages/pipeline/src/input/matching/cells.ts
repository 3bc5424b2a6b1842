import { sortRowsByCode } from "@mixfit/core";
import type { Columns } from "./points.ts";

/** Rows partitioned into cells. The rows of a cell are equal in every column. */
export interface Cells {
  readonly count: number;
  readonly firstRows: Uint32Array;
  /** Cell `c` has `rows[starts[c]]` up to, but not including, `rows[starts[c + 1]]`. */
  readonly rows: Uint32Array;
  readonly starts: Uint32Array;
}

const floatBuffer = new Float64Array(1);
const floatWords = new Int32Array(floatBuffer.buffer);

/** Partitions `rows` into cells by hashing, in O(n). */
export function findCells(columns: Columns, rows: Uint32Array): Cells {
  const hashes = new Int32Array(rows.length);
  for (const column of columns) addToHashes(hashes, column, rows);
  const cellIndices = new Uint32Array(rows.length);
  const firstRows = assignCells(columns, rows, hashes, cellIndices);
  const { rows: order, ends } = sortRowsByCode(cellIndices, firstRows.length);
  const starts = new Uint32Array(firstRows.length + 1);
  starts.set(ends, 1);
  for (let index = 0; index < order.length; index++) order[index] = rows[order[index]];
  return { count: firstRows.length, firstRows, rows: order, starts };
}

/** A view of the rows of `cell`. */
export function getCellRows({ rows, starts }: Cells, cell: number): Uint32Array {
  return rows.subarray(starts[cell], starts[cell + 1]);
}

/** The first row of each group in a cell. Without groups, every row is a unit of its own. */
export function getCellUnits(cells: Cells, cell: number, groups: Uint32Array | undefined): Uint32Array {
  const rows = getCellRows(cells, cell);
  if (!groups || rows.length === 1) return rows;
  const seenGroups = new Set<number>();
  return rows.filter((row) => !seenGroups.has(groups[row]) && seenGroups.add(groups[row]));
}

/** Two missing values are equal. */
export function areRowsEqual(first: Columns, firstRow: number, second: Columns, secondRow: number): boolean {
  for (let index = 0; index < first.length; index++) {
    const left = first[index][firstRow];
    const right = second[index][secondRow];
    if (left !== right && !(Number.isNaN(left) && Number.isNaN(right))) return false;
  }
  return true;
}

function addToHashes(hashes: Int32Array, column: Float64Array, rows: Uint32Array): void {
  for (let index = 0; index < rows.length; index++) {
    // Negative zero and every NaN hash as zero does.
    floatBuffer[0] = column[rows[index]] || 0;
    const low = Math.imul(hashes[index] ^ floatWords[0], 0x9e3779b1);
    const high = Math.imul(low ^ (low >>> 15) ^ floatWords[1] ^ (floatWords[1] >>> 16), 0x85ebca6b);
    hashes[index] = high ^ (high >>> 15) ^ Number(Number.isNaN(column[rows[index]]));
  }
}

/** Fills `cellIndices` through a hash table with linear probing, and returns each cell's first row. */
function assignCells(columns: Columns, rows: Uint32Array, hashes: Int32Array, cellIndices: Uint32Array): Uint32Array {
  const mask = 2 ** Math.ceil(Math.log2(2 * rows.length + 1)) - 1;
  const table = new Int32Array(mask + 1).fill(-1);
  const firstRows = new Uint32Array(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    let slot = hashes[index] & mask;
    while (table[slot] >= 0 && !areRowsEqual(columns, rows[index], columns, firstRows[table[slot]]))
      slot = (slot + 1) & mask;
    if (table[slot] < 0) firstRows[(table[slot] = count++)] = rows[index];
    cellIndices[index] = table[slot];
  }
  return firstRows.subarray(0, count);
}

/** The number of rows in each cell. */
export function getCellSizes({ count, starts }: Cells): Uint32Array {
  return new Uint32Array(count).map((_, cell) => starts[cell + 1] - starts[cell]);
}
