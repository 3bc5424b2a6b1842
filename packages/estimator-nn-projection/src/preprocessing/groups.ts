import { countGroups, sortRowsByCode, sum, type LabelledSample } from "@mixfit/core";
import { encodeColumn, type Input } from "./encoding.ts";

const SUBSAMPLE_EVENTS = 20_000;

/**
 * The proportion of events that are not duplicates within their group: 1 if a group's events of one class are
 * independent, and 1/n if each occurs n times. With a cell for each group and class, it is the mean over inputs of (sum
 * of squares within cells) / (sum of squares within classes), plus cells / events for the degrees of freedom of the
 * cell means.
 */
export function estimateDistinctProportion(sample: LabelledSample, inputs: readonly Input[]): number {
  const { groups, labels, size, classes } = sample;
  if (!groups) return 1;
  const step = Math.ceil(size / SUBSAMPLE_EVENTS);
  const { rows: sorted, ends } = sortRowsByCode(groups, countGroups(groups));
  const cells = Array.from({ length: Math.ceil(ends.length / step) }, (_, index) =>
    sorted.subarray(ends[index * step - 1] ?? 0, ends[index * step]),
  ).flatMap((groupRows) => [...Map.groupBy(groupRows, (row) => labels[row]).values()]);
  const rows = Uint32Array.from(cells.flat());
  const cellCodes = cells.flatMap((cellRows, cell) => cellRows.map(() => cell));
  const classCodes = Array.from(rows, (row) => labels[row]);
  const ratios = inputs.map((input) => {
    const values = encodeColumn(input, sample.columns, rows);
    const withinClasses = sumSquaresWithin(values, classCodes, classes.length);
    return withinClasses > 1e-9 ? sumSquaresWithin(values, cellCodes, cells.length) / withinClasses : 1;
  });
  return ratios.length > 0 ? Math.min(1, sum(ratios) / ratios.length + cells.length / rows.length) : 1;
}

/** The sum of squared deviations of each value from the mean of those with its code. */
function sumSquaresWithin(values: Float32Array, codes: readonly number[], count: number): number {
  const [totals, sizes] = [new Float64Array(count), new Float64Array(count)];
  for (let i = 0; i < values.length; i++) {
    totals[codes[i]] += values[i];
    sizes[codes[i]]++;
  }
  let squares = 0;
  for (let i = 0; i < values.length; i++) squares += (values[i] - totals[codes[i]] / sizes[codes[i]]) ** 2;
  return squares;
}
