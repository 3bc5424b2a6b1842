import { type Details, type Estimate, formatCount, type GoodnessOfFit } from "@mixfit/core";

/** The number of decimals that shows two significant digits of `error`. */
export const countErrorDecimals = (error: number): number =>
  error > 0 ? Math.min(12, Math.max(0, 1 - Math.floor(Math.log10(error)))) : 1;

/** Infinite where none is positive, which asks for no decimals. */
const findMinPositive = (errors: readonly number[]): number => Math.min(...errors.filter((error) => error > 0));

/** At least 4 decimals, and enough for two significant digits of the smallest of `errors`. */
export const chooseDecimals = (errors: readonly number[] = []): number =>
  Math.max(4, countErrorDecimals(findMinPositive(errors)));

/** As "value ± error", or the value alone if `error` is undefined. */
export const formatWithError = (value: number, error: number | undefined, decimals: number): string =>
  `${value.toFixed(decimals).replace(/^-(?=[0.]+$)/, "")}${error === undefined ? "" : ` ± ${error.toFixed(decimals)}`}`;

/** Each class's yield, to two digits of the smallest error. */
export function formatYields({ yields, yieldErrors }: Estimate): string[] | undefined {
  if (!yields) return undefined;
  const decimals = countErrorDecimals(findMinPositive(yieldErrors ?? yields.map((value) => value / 100)));
  return yields.map((value, k) => formatWithError(value, yieldErrors?.[k], decimals));
}

/** Each pull (fraction − truth) / error, rounded first so that none reads "-0.0". Empty where the error is 0. */
export const formatPulls = ({ fractions, errors, truth }: Estimate): string[] | undefined =>
  errors &&
  truth?.map((value, k) =>
    errors[k] > 0 ? (Math.round((10 * (fractions[k] - value)) / errors[k]) / 10).toFixed(1) : "",
  );

/** 0.6827 gives "68.27%". */
export const formatPercent = (proportion: number): string => `${Number((100 * proportion).toPrecision(10))}%`;

/** Two significant digits, down to 1e-15. */
export const formatPValue = (pValue: number): string => (pValue < 1e-15 ? "p < 1e-15" : `p = ${pValue.toPrecision(2)}`);
/** The formatted number `text` with an explicit sign, unless it is zero. */
export const formatSigned = (text: string): string =>
  Number(text) > 0 ? `+${text}` : text.replace("-", Number(text) < 0 ? "−" : "");

/** As "low to high". */
export const formatInterval = (ends: readonly number[], decimals: number): string =>
  ends.map((end) => end.toFixed(decimals)).join(" to ");

/** As "3.2 on 4 degrees of freedom, p = 0.52". */
export const formatGoodnessOfFit = ({ statistic, dof, pValue }: GoodnessOfFit): string =>
  `${statistic.toFixed(1)} on ${formatCount(dof, "degree")} of freedom, ${formatPValue(pValue)}`;

/** A number of a result that may have been through JSON, which writes an infinite one as a string or as null. */
export const decodeNumber = (value: number): number => Number((value as number | null) ?? Infinity);

/** With `digits` significant digits, but with every digit before the decimal point. */
export function formatSignificant(encoded: number, digits: number = 3): string {
  const value = decodeNumber(encoded);
  if (!Number.isFinite(value)) return "∞";
  if (value === 0) return "0";
  if (Math.abs(value) < 1e-4) return value.toExponential(digits - 1);
  return Math.abs(value) >= 10 ** (digits - 1) ? value.toFixed(0) : value.toPrecision(digits);
}

/** A fraction in percent with two digits of its error, or as its upper limit if it has one. */
export function formatPercentWithError(fraction: number, error: number = 0, limit?: number | null): string {
  if (limit) return `under ${Number((100 * limit).toPrecision(2))}%`;
  const decimals = countErrorDecimals(100 * error);
  return `${(100 * fraction).toFixed(decimals)}${error > 0 ? `\u00A0±\u00A0${(100 * error).toFixed(decimals)}` : ""}%`;
}

/** `text` with a true minus sign before each negative number. */
export const typesetMinusSigns = (text: string): string => text.replaceAll(/(?<=^|\s)-(?=\d)/g, "−");

/** The size and the convergence of a sampled posterior. */
export const formatPosteriorDiagnostics = ({
  chains,
  effectiveDraws,
  rHat,
}: NonNullable<Details["posterior"]>): string =>
  `${formatCount(Math.round(effectiveDraws), "effective draw")} in ${formatCount(chains, "chain")}, R-hat ${rHat.toFixed(3)}`;
