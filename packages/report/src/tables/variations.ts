import type { Estimate, Notice, Result } from "@mixfit/core";
import { chooseDecimals, formatPValue, formatWithError } from "../formatting/numbers.ts";
import type { Column } from "./columns.ts";
import { chooseCombinationDecimals, selectTotals } from "./uncertainty.ts";

export interface ResultNotice extends Notice {
  readonly result: Result;
}

/** The same for a nominal result and for its variations. */
export const getFitKey = ({ estimator, group, slice }: Result): string => JSON.stringify([estimator, group, slice]);

/** The notices of the nominal fits, and those of the varied fits that do not repeat their nominal fit's. */
export function partitionNotices(
  results: readonly Result[],
  getNotices: (result: Result) => readonly Notice[],
): { nominal: ResultNotice[]; varied: ResultNotice[] } {
  const all = results.flatMap((result) => getNotices(result).map((notice) => ({ ...notice, result })));
  const getKey = ({ result, message }: ResultNotice): string => getFitKey(result) + message;
  const nominal = all.filter(({ result }) => result.variation === undefined);
  const nominalKeys = new Set(nominal.map(getKey));
  return { nominal, varied: all.filter((notice) => !nominalKeys.has(getKey(notice))) };
}

/** The first notice of each code, with the number of other results that have that code. */
export function summariseByCode(notices: readonly ResultNotice[]): (ResultNotice & { otherCount: number })[] {
  return Array.from(Map.groupBy(notices, ({ code }) => code).values(), (sameCode) => ({
    ...sameCode[0],
    otherCount: new Set(sameCode.map(({ result }) => result)).size - 1,
  }));
}

/** The nominal fractions and each alternative model's side by side, over a row with the goodness of fit. */
export function createAlternativeColumns(
  heading: string,
  classes: readonly string[],
  nominal: Estimate,
  alternatives: readonly Result[],
): Column[] {
  const decimals = chooseDecimals(nominal.errors);
  const hasFitRow = nominal.goodnessOfFit !== undefined;
  const names = [...classes, ...(nominal.combinations ?? []).map(({ name }) => name)];
  const combinationDecimals = chooseCombinationDecimals(nominal.combinations ?? []);
  const formatCells = (result: Result): string[] => {
    if (result.error) return [...names.map(() => "no answer"), ...(hasFitRow ? [""] : [])];
    const { fractions, errors, goodnessOfFit, combinations = [] } = selectTotals(result);
    return [
      ...fractions.map((value, k) => formatWithError(value, errors?.[k], decimals)),
      ...combinations.map(({ value, error, totalError = error }) =>
        formatWithError(value, totalError, combinationDecimals),
      ),
      ...(hasFitRow ? [goodnessOfFit ? formatPValue(goodnessOfFit.pValue) : ""] : []),
    ];
  };
  return [
    [heading, [...names, ...(hasFitRow ? ["goodness of fit"] : [])]],
    ["nominal", formatCells(nominal)],
    ...alternatives.map((result): Column => [result.variation!, formatCells(result)]),
  ];
}
