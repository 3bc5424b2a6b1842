import type { Estimate } from "@mixfit/core";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { formatInterval, formatPercent } from "../formatting/numbers.ts";
import type { Column } from "../tables/columns.ts";
import {
  chooseCombinationDecimals,
  createUncertaintyColumns,
  getDerivedMeasurements,
  hasFailedVariation,
  type Measurements,
} from "../tables/uncertainty.ts";
import { formatColumns } from "./layout.ts";

/** The fractions with their errors and intervals. A total error comes first, and its components follow. */
export function createFractionColumns(
  measurements: Measurements,
  nominal: Estimate,
  decimals: number,
  heading: string = "fraction",
): Column[] {
  const { fractions, errors, errorParts, totalErrors } = measurements;
  const formatValue = (value: number): string => value.toFixed(decimals);
  const errorHeading = totalErrors ? "total error" : hasFailedVariation(nominal) ? "statistical error" : "error";
  const [interval, ...totalComponents] = createUncertaintyColumns(measurements, nominal, decimals);
  const statisticalComponents: Column[] = [
    ["mixture", errorParts?.mixture.map(formatValue)],
    ["training", errorParts?.training.map(formatValue)],
    ["nuisances", errorParts?.nuisances?.map(formatValue)],
  ];
  return [
    [heading, fractions.map(formatValue)],
    [errorHeading, (totalErrors ?? errors)?.map((error) => `± ${formatValue(error)}`)],
    ...(totalErrors
      ? [interval, ...totalComponents, ...statisticalComponents]
      : [...statisticalComponents, interval, ...totalComponents]),
  ];
}

/** The merged classes, the combinations, the upper limits and the contours' extents. */
export function formatDerivedQuantities(estimate: Estimate, classes: readonly string[], decimals: number): string[] {
  const { merged = [], combinations = [], upperLimits = [], contours = [], level = 0 } = estimate;
  const formatValue = (value: number): string => value.toFixed(decimals);
  const scope = estimate.totalIntervals ? ", with the systematic error" : "";
  const table = formatColumns([
    ["merged", merged.map((sum) => `${sum.name} = ${sum.classes.join(" + ")}`)],
    ...createFractionColumns(getDerivedMeasurements(merged), estimate, decimals),
  ]);
  const combinationTable = formatColumns([
    ["combination", combinations.map(({ name }) => name)],
    ...createFractionColumns(
      getDerivedMeasurements(combinations),
      estimate,
      chooseCombinationDecimals(combinations),
      "value",
    ),
  ]);
  const limitKind = estimate.intervalKind ? "credible upper limit" : "upper limit";
  const limits = upperLimits.flatMap((limit, k) =>
    limit === null ? [] : [`${limitKind}: ${classes[k]} < ${formatValue(limit)} at ${formatPercent(level)}${scope}`],
  );
  const extents = contours.map(({ classes: pair, probability, points }) => {
    const spans = pair.map((name, axis) => {
      const values = points.map((point) => point[axis]);
      return `${name} ${formatInterval([Math.min(...values), Math.max(...values)], decimals)}`;
    });
    return `${formatPercent(probability)} contour: ${spans.join(", ")}${scope}`;
  });
  return [
    ...(merged.length > 0 ? table : []),
    ...(combinations.length > 0 ? combinationTable : []),
    ...[...limits, ...extents].map(escapeControlCharacters),
  ];
}
