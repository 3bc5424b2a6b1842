import { type Band, formatCount, type HypothesisTestResult } from "@mixfit/core";
import { decodeNumber, formatPercent, formatSignificant } from "../formatting/numbers.ts";
import type { Table } from "./columns.ts";

const BAND_HEADINGS = ["expected −2σ", "−1σ", "median", "+1σ", "+2σ"];
/** The index of the median in a band's `expected`. */
export const MEDIAN_INDEX = 2;

/** As "2.80σ". */
export function formatSignificance(significance: number): string {
  const value = decodeNumber(significance);
  return Number.isFinite(value) ? `${value.toFixed(2)}σ` : "∞";
}

/** How the p-values were computed. */
export const describeTestMethod = ({ method, toys }: HypothesisTestResult): string =>
  ({
    asymptotic: "asymptotic formulae",
    wald: "asymptotic formulae, Wald approximation",
    toys: toys === undefined ? "toys" : formatCount(toys, "toy"),
  })[method];

function formatDiscoveryLines(test: HypothesisTestResult): string[] {
  const { significance, pValue, expectedSignificance, value } = test;
  return [
    significance !== undefined &&
      `significance: ${formatSignificance(significance)}, p = ${formatSignificant(pValue!, 2)}`,
    expectedSignificance !== undefined &&
      `expected significance for a signal of ${value}: ${formatSignificance(expectedSignificance)}`,
  ].filter((line) => line !== false);
}

/** The upper limit on `quantity` and CLs, each beside its expectation without signal, over the significance. */
export function createTestTable(test: HypothesisTestResult, quantity: string): Table {
  const { level, value, upperLimit, cls } = test;
  const rows: (readonly [string, Band])[] = [
    [`${formatPercent(level)} CLs upper limit`, upperLimit],
    ...(cls ? [[`CLs at ${value}`, cls] as const] : []),
  ];
  const formatCells = (getValue: (band: Band) => number | undefined): string[] =>
    rows.map(([, band]) => getValue(band)).map((entry) => (entry === undefined ? "" : formatSignificant(entry)));
  return {
    caption: `${upperLimit.observed === undefined ? "blind " : ""}hypothesis test (${describeTestMethod(test)})`,
    notes: formatDiscoveryLines(test),
    columns: [
      [quantity, rows.map(([name]) => name)],
      ["observed", formatCells(({ observed }) => observed)],
      ...BAND_HEADINGS.map((heading, index) => [heading, formatCells(({ expected }) => expected[index])] as const),
    ],
  };
}

/** The test in a sentence or two. */
export function describeTest(test: HypothesisTestResult, quantity: string): string {
  const { level, significance, pValue, upperLimit } = test;
  const [limit, expected] = [
    `${formatPercent(level)} CLs upper limit`,
    formatSignificant(upperLimit.expected[MEDIAN_INDEX]),
  ];
  const subject = quantity.includes(" ") ? `the ${quantity}` : quantity;
  if (upperLimit.observed === undefined) return `The expected ${limit} on ${subject} is ${expected}.`;
  const excess =
    significance === undefined
      ? ""
      : decodeNumber(significance) > 0
        ? `The excess has a significance of ${formatSignificance(significance)} (p\u00A0=\u00A0${formatSignificant(pValue!, 2)}). `
        : "There is no excess. ";
  return `${excess}The ${limit} on ${subject} is ${formatSignificant(upperLimit.observed)} (${expected} expected).`;
}
