import type { Combination, Corrected, Estimate, Merged } from "@mixfit/core";
import { countErrorDecimals, formatInterval, formatPercent } from "../formatting/numbers.ts";
import type { Column } from "./columns.ts";

/** The keys that an estimate, its correction for cuts and its merged classes have in common. */
export type Measurements = Omit<Corrected, "efficiencies"> & Pick<Estimate, "errorParts">;

/** An estimate whose errors, intervals and correlations are the total ones, where it has those. */
export const selectTotals = (estimate: Estimate): Estimate => ({
  ...estimate,
  errors: estimate.totalErrors ?? estimate.errors,
  intervals: estimate.totalIntervals ?? estimate.intervals,
  correlation: estimate.totalCorrelation ?? estimate.correlation,
  yieldErrors: estimate.totalYieldErrors ?? estimate.yieldErrors,
});

/** Whether the systematic error is unknown, because a variation's fit failed. */
export const hasFailedVariation = ({ warnings }: Estimate): boolean =>
  warnings.some(({ code }) => code === "variation-failed");

/** The values of merged classes or combinations as one array per key. A key is undefined unless every entry has it. */
export function getDerivedMeasurements(entries: readonly (Merged | Combination)[]): Measurements {
  const collectValues = <Value>(getValue: (entry: Merged | Combination) => Value | undefined): Value[] | undefined => {
    const values = entries.map(getValue);
    return values.every((value) => value !== undefined) ? values : undefined;
  };
  const [mixture, training, nuisances] = (["mixture", "training", "nuisances"] as const).map((key) =>
    collectValues(({ errorParts }) => errorParts?.[key]),
  );
  return {
    fractions: entries.map((entry) => ("value" in entry ? entry.value : entry.fraction)),
    errors: collectValues(({ error }) => error),
    errorParts: mixture && training && { mixture, training, nuisances },
    intervals: collectValues(({ interval }) => interval),
    systematicErrors: collectValues(({ systematicError }) => systematicError),
    totalErrors: collectValues(({ totalError }) => totalError),
    totalIntervals: collectValues(({ totalInterval }) => totalInterval),
  };
}

/** Enough decimals for two digits of the smallest error. Unlike a fraction, a combination has any scale. */
export const chooseCombinationDecimals = (combinations: readonly Combination[]): number =>
  Math.max(...combinations.map(({ error }) => (error ? countErrorDecimals(error) : 4)));

/** The independent components of the error, each under its name. */
export function listErrorComponents({ errorParts, systematicErrors }: Measurements): [string, readonly number[]][] {
  const { mixture, training, nuisances } = errorParts ?? {};
  return Object.entries({ mixture, training, nuisances, systematic: systematicErrors }).filter(
    (entry): entry is [string, readonly number[]] => entry[1] !== undefined,
  );
}

/** Such as "68.27% total interval" or "95% credible interval". */
export const describeInterval = ({
  level = 0,
  intervalKind,
  totalIntervals,
}: Pick<Estimate, "level" | "intervalKind" | "totalIntervals">): string =>
  [formatPercent(level), totalIntervals && "total", intervalKind, "interval"].filter(Boolean).join(" ");

/** The columns that follow a fraction and its leading error: the interval, then the components of a total error. */
export function createUncertaintyColumns(
  { errors, errorParts, intervals, systematicErrors, totalErrors, totalIntervals }: Measurements,
  { level, intervalKind }: Estimate,
  decimals: number,
): Column[] {
  const formatError = (value: number): string => `± ${value.toFixed(decimals)}`;
  return [
    [
      describeInterval({ level, intervalKind, totalIntervals }),
      (totalIntervals ?? intervals)?.map((interval) => formatInterval(interval, decimals)),
    ],
    ["systematic", systematicErrors?.map(formatError)],
    [errorParts?.nuisances ? "fit" : "statistical", totalErrors && errors?.map(formatError)],
  ];
}
