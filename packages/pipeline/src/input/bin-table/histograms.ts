import { InputError, quote } from "@mixfit/core";
import { isUnweighted, type RawHistogram } from "../counts.ts";
import { RowError } from "./cells.ts";
import { findVarianceColumn, getClassName } from "./names.ts";
import type { OpenTable } from "./open.ts";
import { formatSubject, type RowGroup, selectRows } from "./row-groups.ts";

/** Relative, on the variance: errors are often written with two digits. */
const ERROR_ROUNDING_TOLERANCE = 0.05;

/** One column in the rows of one fit, with its variances. */
export function createHistogram(
  { input, histograms }: OpenTable<unknown>,
  columns: ReadonlyMap<number, readonly number[]>,
  rowGroup: RowGroup,
  index: number,
): RawHistogram {
  const { rows } = rowGroup;
  const name = getClassName(input, index);
  const varianceColumn = findVarianceColumn(input, index);
  const sumw = selectRows(columns.get(index)!, rows);
  let sumw2 = varianceColumn === undefined ? undefined : selectRows(columns.get(varianceColumn)!, rows);
  if (sumw2 && !/sumw2$/i.test(input.table.columns[varianceColumn!].name)) {
    // A negative error is kept as it is, to be refused.
    sumw2 = sumw2.map((error) => (error < 0 ? error : error ** 2));
    const isRounded =
      sumw2.every((variance) => !(variance < 0)) && isUnweighted({ sumw, sumw2 }, ERROR_ROUNDING_TOLERANCE);
    if (isRounded) sumw2 = sumw2.map((variance, bin) => sumw[bin] || variance);
  }
  return {
    name,
    sumw,
    sumw2,
    varianceLocation: histograms
      ? "the histogram (TH1::Sumw2)"
      : `a column ${quote(`${name}_sumw2`)}, or its error in ${quote(`${name}_err`)}`,
    createError(message, field, bin): InputError {
      if (bin === undefined)
        return new InputError(`${formatSubject(input, rowGroup)}, column ${quote(name)}: ${message}`);
      return new RowError(message, rows[bin], field === "sumw2" ? varianceColumn : index);
    },
  };
}
