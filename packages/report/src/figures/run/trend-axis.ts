import type { Estimate, Interval } from "@mixfit/core";
import { type AxisSpec, computePaddedDomain, createCategoryXAxis, type Range } from "../../drawing/axes.ts";
import { applyAxisOptions, getLabel, type RunView } from "./run-view.ts";

export type Split = "slice" | "group";

export interface TrendAxis {
  readonly axis: AxisSpec;
  readonly getExtent: (estimate: Estimate) => Range;
}

/** Fewer numbered groups are named one by one. */
const MIN_NUMERIC_GROUPS = 5;
/** Values get a numeric axis if its length is less than this many least gaps for each of them. */
const MAX_GAPS_PER_VALUE = 20;

/** Slices between finite edges. */
function createRangeAxis(estimates: readonly Estimate[]): TrendAxis | undefined {
  const ends = estimates.flatMap(({ sliceRange }) => sliceRange ?? Number.NaN).map(Number);
  if (!ends.every(Number.isFinite)) return undefined;
  const [low, high] = computePaddedDomain(ends, 0);
  return {
    axis: { domain: [low, high], isLog: low > 0 && high > 50 * low },
    getExtent: ({ sliceRange }) => sliceRange as Interval,
  };
}

/** Mixtures at single values, each as wide as the least gap: on a linear scale or, failing that, a logarithmic one. */
function createValueAxis(
  estimates: readonly Estimate[],
  getValue: (estimate: Estimate) => number,
): TrendAxis | undefined {
  const values = Float64Array.from(new Set(estimates.map(getValue))).sort();
  for (const isLog of [false, true]) {
    const [transform, invert] = isLog ? [Math.log, Math.exp] : [Number, Number];
    const positions = values.map((value) => transform(value));
    const gap = positions.reduce(
      (least, position, index) => Math.min(least, position - (positions[index - 1] ?? -Infinity)),
      Infinity,
    );
    const [low, high] = [positions[0] - gap, positions.at(-1)! + gap];
    // One outlier would compress all the others.
    if (!(high - low < MAX_GAPS_PER_VALUE * gap * values.length)) continue;
    return {
      axis: { domain: [invert(low), invert(high)], isLog, isDiscrete: values.every(Number.isInteger) },
      getExtent: (estimate) => [
        invert(transform(getValue(estimate)) - gap / 2),
        invert(transform(getValue(estimate)) + gap / 2),
      ],
    };
  }
  return undefined;
}

/** Whether the slice lies between two edges. That of a table is a single value. */
export const hasSliceEdges = ({ sliceRange }: Estimate): boolean => sliceRange?.[0] !== sliceRange?.[1];

function createNumericAxis(estimates: readonly Estimate[], nameCount: number, by: Split): TrendAxis | undefined {
  if (by === "slice")
    return estimates.some(hasSliceEdges)
      ? createRangeAxis(estimates)
      : createValueAxis(estimates, ({ sliceRange }) => Number(sliceRange?.[0]));
  const getValue = ({ group }: Estimate): number => Number(group!.trim() || "none");
  // "1" and "1.0" are two groups.
  const isNumeric = nameCount >= MIN_NUMERIC_GROUPS && new Set(estimates.map(getValue)).size === nameCount;
  return isNumeric ? createValueAxis(estimates, getValue) : undefined;
}

/** Finite slices and numbered groups get a numeric axis; open-ended slices and named groups a categorical one. */
export function createTrendAxis(
  { plots, splitColumns }: RunView,
  estimates: readonly Estimate[],
  by: Split,
): TrendAxis {
  const column = splitColumns[by];
  const title = getLabel(plots, column);
  const names = [...new Set(estimates.map((estimate) => estimate[by]!))];
  const numeric = createNumericAxis(estimates, names.length, by);
  if (numeric) {
    const axis = applyAxisOptions(plots, column, { ...numeric.axis, title }, estimates.flatMap(numeric.getExtent));
    return { ...numeric, axis };
  }
  const indices = new Map(names.map((name, index) => [name, index]));
  return {
    axis: createCategoryXAxis(
      names.map((name) => (name.startsWith(`${column} in `) ? name.slice(column.length + 4) : name)),
      title,
    ),
    getExtent: (estimate) => [indices.get(estimate[by]!)!, indices.get(estimate[by]!)! + 1],
  };
}
