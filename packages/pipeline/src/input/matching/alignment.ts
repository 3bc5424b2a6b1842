import { type Columns, computeMedian, countBelow, fitScaling, type Scaling, sortValues } from "./points.ts";

/** Some rows of a table. */
export interface RowSet {
  readonly columns: Columns;
  readonly rows: Uint32Array;
}

/** A monotonic, piecewise-linear function through some knots. With no knots it is the identity. */
type ColumnMap = Readonly<Record<"inputs" | "outputs", Float64Array>>;

/** A model of how varied values arise: each column's map back to the nominal values, and the scale of its residuals. */
export interface Alignment {
  readonly maps: readonly ColumnMap[];
  readonly scaling: Scaling;
}

const IDENTITY: ColumnMap = { inputs: new Float64Array(), outputs: new Float64Array() };
// These constants are set by judgement. test/matching.test.ts checks the recall and the false matches.
const KNOT_COUNT = 64;
const MIN_VALUES_PER_KNOT = 16;
const CHANGE_QUANTILE_COUNT = 1024;
/** The least residual scale, relative to a column's spread. */
const MIN_RELATIVE_SCALE = 1e-6;

/** Starting points for a search, the cheapest first. */
export function* proposeAlignments(varied: RowSet, nominal: RowSet): Generator<Alignment> {
  const scaling = fitScaling(nominal.columns, nominal.rows);
  const identities = nominal.columns.map(() => IDENTITY);
  // Small changes, in any columns.
  yield { maps: identities, scaling };

  const [variedValues, nominalValues] = [varied, nominal].map(({ columns, rows }) =>
    columns.map((column) => sortValues(column, rows)),
  );
  // Changes of any size, in some columns.
  const scales = scaling.scales.map((spread, index) =>
    Math.max(MIN_RELATIVE_SCALE * spread, estimateChange(variedValues[index], nominalValues[index]) || 0),
  );
  yield { maps: identities, scaling: { ...scaling, scales } };

  // Monotonic changes of any size, in any columns.
  yield { maps: variedValues.map((values, index) => fitQuantileMap(values, nominalValues[index])), scaling };
}

/** The alignment that some matched pairs show: row `i` of `varied` goes with row `i` of `nominal`. */
export function fitAlignment(varied: RowSet, nominal: RowSet): Alignment {
  const { centres, scales: spreads } = fitScaling(nominal.columns, nominal.rows);
  const maps = varied.columns.map((column, index) =>
    fitQuantileMap(sortValues(column, varied.rows), sortValues(nominal.columns[index], nominal.rows)),
  );
  const computeResidual = (map: ColumnMap, index: number): number =>
    computeMedian(
      Float64Array.from(varied.rows, (row, pair) =>
        Math.abs(applyMap(map, varied.columns[index][row]) - nominal.columns[index][nominal.rows[pair]]),
      ).filter((residual) => !Number.isNaN(residual)),
    );
  const fits = maps.map((map, index) => {
    // A few wrong pairs distort a fitted map, and must not spoil a column that is unchanged.
    const [mapped, unmapped] = [computeResidual(map, index), computeResidual(IDENTITY, index)];
    return mapped < unmapped / 2 ? { map, residual: mapped } : { map: IDENTITY, residual: unmapped };
  });
  const scales = fits.map(({ residual }, index) =>
    Number.isNaN(residual) ? spreads[index] : Math.max(residual, MIN_RELATIVE_SCALE * spreads[index]),
  );
  return { maps: fits.map(({ map }) => map), scaling: { centres, scales } };
}

/** New columns with the given rows alone, mapped back to nominal values. */
export function alignColumns({ columns, rows }: RowSet, { maps }: Alignment): Columns {
  return columns.map((column, columnIndex) => {
    const values = new Float64Array(rows.length);
    for (let index = 0; index < rows.length; index++) values[index] = applyMap(maps[columnIndex], column[rows[index]]);
    return values;
  });
}

function applyMap({ inputs, outputs }: ColumnMap, value: number): number {
  const last = inputs.length - 1;
  if (last < 0) return value;
  if (last === 0) return value - inputs[0] + outputs[0];
  const end = Math.min(last, Math.max(1, countBelow(inputs, value)));
  return (
    outputs[end - 1] + ((value - inputs[end - 1]) * (outputs[end] - outputs[end - 1])) / (inputs[end] - inputs[end - 1])
  );
}

function getQuantiles(sorted: Float64Array, count: number): Float64Array {
  return new Float64Array(count).map((_, index) => sorted[Math.floor(((index + 0.5) * sorted.length) / count)]);
}

/** Maps the quantiles of one sorted sample to those of another. */
function fitQuantileMap(from: Float64Array, to: Float64Array): ColumnMap {
  const size = Math.min(from.length, to.length);
  if (size < 2) return IDENTITY;
  const count = Math.min(KNOT_COUNT, Math.max(2, Math.floor(size / MIN_VALUES_PER_KNOT)));
  // A knot on a value of each sample would make those two values match exactly.
  const [inputs, outputs] = [from, to].map((sorted) =>
    getQuantiles(
      sorted.subarray(1).map((value, index) => (sorted[index] + value) / 2),
      count,
    ),
  );
  // A value that repeats gets the knot in the middle of its run.
  const isKnot = (index: number): boolean =>
    index === (countBelow(inputs, inputs[index]) + countBelow(inputs, inputs[index], true)) >> 1;
  return { inputs: inputs.filter((_, index) => isKnot(index)), outputs: outputs.filter((_, index) => isKnot(index)) };
}

/**
 * How much a column changed, from its sorted values alone. If the varied values are far nearer to nominal ones than
 * those are to each other, it is unchanged but for rounding. Otherwise the shift of its quantiles gives the size.
 */
function estimateChange(varied: Float64Array, nominal: Float64Array): number {
  const [offsets, gaps]: number[][] = [[], []];
  for (const value of getQuantiles(varied, Math.min(CHANGE_QUANTILE_COUNT, varied.length))) {
    const [start, end] = [countBelow(nominal, value), countBelow(nominal, value, true)];
    const [below, above] = [value - (nominal[start - 1] ?? -Infinity), (nominal[end] ?? Infinity) - value];
    offsets.push(end > start ? 0 : Math.min(below, above));
    gaps.push(end > start ? Math.min(below, above) : below + above);
  }
  const [offset, gap] = [computeMedian(offsets), computeMedian(gaps)];
  if (offset < gap / 20 && gap < Infinity) return Math.max(offset, gap / 100);
  const nominalQuantiles = getQuantiles(nominal, KNOT_COUNT);
  return computeMedian(
    getQuantiles(varied, KNOT_COUNT).map((value, index) => Math.abs(value - nominalQuantiles[index])),
  );
}
