import { TILE_STRIDE } from "@mixfit/kernels";
import { applyQuantileTransform, type QuantileTransform } from "@mixfit/numeric";

/** How one input of a network is made from one feature. */
export type Input = { readonly column: number } & (
  | { readonly kind: "standard"; readonly centre: number; readonly scale: number }
  | { readonly kind: "rank"; readonly curve: QuantileTransform }
  | { readonly kind: "category"; readonly code: number; readonly centre: number }
  | { readonly kind: "missing" }
);

/** Standardised values grow as a logarithm beyond this, so that no outlier dominates. Set by judgement. */
const MAX_LINEAR_SCORE = 6;
const MAX_EXCESS = 50;

/** Beyond its outer knots, a normal score grows as a logarithm, by 3 at most. Set by judgement. */
const compressExcess = (excess: number): number => Math.min(3, Math.log1p(2 * excess) / 2);

function compressOutlier(distance: number): number {
  if (Number.isNaN(distance)) return 0;
  const excess = Math.min(MAX_EXCESS, Math.abs(distance) - MAX_LINEAR_SCORE);
  return Math.sign(distance) * (MAX_LINEAR_SCORE + Math.log1p(excess));
}

function compressOutliers(
  values: Float64Array,
  rows: Uint32Array,
  centre: number,
  scale: number,
  target: Float32Array,
): void {
  for (let i = 0; i < rows.length; i++) {
    const distance = (values[rows[i]] - centre) * scale;
    if (!(Math.abs(distance) <= MAX_LINEAR_SCORE)) target[i] = compressOutlier(distance);
  }
}

/** The hottest encoding has a small function of its own, which V8 compiles early and once. */
function standardiseRows(
  values: Float64Array,
  rows: Uint32Array,
  centre: number,
  scale: number,
  target: Float32Array,
): void {
  const size = rows.length;
  let hasOutlier = false;
  // With a call in it, this loop would take three times as long.
  for (let i = 0; i < size; i++) {
    const distance = (values[rows[i]] - centre) * scale;
    target[i] = distance;
    if (!(Math.abs(distance) <= MAX_LINEAR_SCORE)) hasOutlier = true;
  }
  if (hasOutlier) compressOutliers(values, rows, centre, scale, target);
}

/** Writes one input of the given rows. A missing number becomes 0, the centre of the scale. */
export function encodeInput(input: Input, values: Float64Array, rows: Uint32Array, target: Float32Array): void {
  if (input.kind === "standard") {
    standardiseRows(values, rows, input.centre, input.scale, target);
  } else if (input.kind === "rank") {
    const { curve } = input;
    for (let i = 0; i < rows.length; i++) {
      const value = values[rows[i]];
      target[i] = Number.isNaN(value) ? 0 : applyQuantileTransform(curve, value, compressExcess);
    }
  } else if (input.kind === "category") {
    // It is not standardised, so that the penalty shrinks a rare category's weights more than a frequent one's.
    const { code, centre } = input;
    for (let i = 0; i < rows.length; i++) target[i] = Number(values[rows[i]] === code) - centre;
  } else {
    for (let i = 0; i < rows.length; i++) target[i] = Number.isNaN(values[rows[i]]) ? 1 : 0;
  }
}

/** Writes every input of the given rows, which must fit in a tile. */
export function encodeTile(
  inputs: readonly Input[],
  columns: readonly Float64Array[],
  rows: Uint32Array,
  tile: Float32Array,
): void {
  for (const [unit, input] of inputs.entries()) {
    encodeInput(input, columns[input.column], rows, tile.subarray(unit * TILE_STRIDE));
  }
}

/** One input of the given rows, as a new array. */
export function encodeColumn(input: Input, columns: readonly Float64Array[], rows: Uint32Array): Float32Array {
  const encoded = new Float32Array(rows.length);
  encodeInput(input, columns[input.column], rows, encoded);
  return encoded;
}

/** 0, 1, …, size − 1. */
export function createRowIndices(size: number): Uint32Array {
  const rows = new Uint32Array(size);
  for (let row = 0; row < size; row++) rows[row] = row;
  return rows;
}
