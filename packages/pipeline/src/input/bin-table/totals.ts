import { sum } from "@mixfit/core";

const TOTAL_LABEL = /^(?:grand |sub-?)?(?:total[es]?|totaal|sum(?:s|a|me)?|somme|gesamt\w*|all|overall|[σ∑])\W*$/i;
/** Relative, for contents that were rounded when they were written. */
const ROUNDING_TOLERANCE = 5e-3;

export const isTotalLabel = (text: string): boolean => TOTAL_LABEL.test(text);

/** Whether one row holds the sum of the others. Counts must add up exactly. */
function isColumnSum(values: readonly number[], row: number): boolean {
  const others = values.toSpliced(row, 1);
  const tolerance = values.every(Number.isInteger) ? 0 : ROUNDING_TOLERANCE * sum(others.map(Math.abs));
  return Math.abs(sum(others) - values[row]) <= tolerance;
}

/** Whether a row that is labelled as a total is one. Its cells may be blank. */
export const isTotalRow = (columns: readonly (readonly number[])[], row: number): boolean =>
  columns.every((values) => Number.isNaN(values[row]) || isColumnSum(values, row));

/** The first or last row, if it holds the sums of the data and of two or more other columns. */
export function findUnlabelledTotalRow(
  data: readonly number[],
  candidates: readonly (readonly number[])[],
): number | undefined {
  if (data.length < 3) return undefined;
  return [data.length - 1, 0].find(
    (row) =>
      isColumnSum(data, row) && candidates.filter((values) => values[row] > 0 && isColumnSum(values, row)).length > 1,
  );
}
