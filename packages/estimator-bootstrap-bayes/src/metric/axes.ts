import { createSharedArray, listIndicatorCodes, sum, type Sample } from "@mixfit/core";
import { applyQuantileTransform, fitQuantileTransform, type QuantileTransform } from "@mixfit/numeric";

/** One coordinate: a piecewise-linear map of a feature or, with no knots, the indicator of `code` or of a missing value. */
export interface Axis extends QuantileTransform {
  readonly column: number;
  readonly code?: number;
}

export interface Axes {
  readonly axes: readonly Axis[];
  /** The largest distance by which a coordinate passes the scores of its outer knots. */
  readonly reach: number;
}

/** `Axes.reach` for each `scale`. Set by judgement; the limit for `raw` keeps squares within single precision. */
const MAX_EXCESS = { normal: 2, raw: 1e4 };

/** (x − mean) / standard deviation, as a line through the extreme values. */
function fitStandardisation(sorted: Float64Array): QuantileTransform {
  const knots = Float64Array.of(sorted[0], sorted.at(-1)!);
  const positions = sorted.map((value) => (value - knots[0]) / (knots[1] - knots[0]));
  const mean = sum(positions) / positions.length;
  const deviation = Math.sqrt(sum(positions.map((position) => (position - mean) ** 2)) / positions.length);
  return { knots, scores: Float64Array.of(-mean / deviation, (1 - mean) / deviation) };
}

/** Fits each feature's transform, ignoring labels and weights. A constant feature gets no axis. */
export function fitAxes(sample: Sample, scale: keyof typeof MAX_EXCESS): Axes {
  const { columns, size } = sample;
  const axes = columns.flatMap((values, column) => {
    const sorted = values.filter((value) => !Number.isNaN(value)).toSorted();
    const codes = listIndicatorCodes(sample, column);
    const columnAxes: Axis[] = codes?.map(({ code }) => ({ column, code, knots: [], scores: [] })) ?? [];
    if (!codes && sorted[0] < sorted.at(-1)!) {
      const transform = scale === "normal" ? fitQuantileTransform(sorted) : { knots: [], scores: [] };
      columnAxes.push({ column, ...(transform.knots.length > 1 ? transform : fitStandardisation(sorted)) });
    }
    if (sorted.length > 0 && sorted.length < size) columnAxes.push({ column, knots: [], scores: [] });
    return columnAxes;
  });
  return { axes, reach: MAX_EXCESS[scale] };
}

/** The events' coordinates, row-major. A missing value becomes 0, the centre of its axis. */
export function standardiseFeatures({ axes, reach }: Axes, { size, columns }: Sample): Float64Array {
  const points = createSharedArray(Float64Array, size * axes.length);
  const clampExcess = (excess: number): number => Math.min(reach, excess);
  for (const [index, axis] of axes.entries()) {
    const values = columns[axis.column];
    for (let row = 0, offset = index; row < size; row++, offset += axes.length) {
      const isMissing = Number.isNaN(values[row]);
      if (axis.code !== undefined) points[offset] = Number(values[row] === axis.code);
      else if (axis.knots.length === 0) points[offset] = Number(isMissing);
      else if (!isMissing) points[offset] = applyQuantileTransform(axis, values[row], clampExcess);
    }
  }
  return points;
}
