import { formatCount } from "@mixfit/core";
import type { FeatureReport } from "@mixfit/pipeline";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { chooseDecimals } from "../formatting/numbers.ts";
import { alignColumns, indentLines, joinParagraphs } from "./layout.ts";

/** The feature ranking, and the forecast standard errors with all the features. */
export function formatFeatures({ classes, estimator, events, fractions, ranking, subsets }: FeatureReport): string {
  const all = subsets.at(-1)!;
  const decimals = chooseDecimals(all.errors);
  const formatValue = (value: number | undefined): string => value?.toFixed(decimals) ?? "";
  const ranks = ranking.map(({ name, alone, without }, index) => [
    name,
    formatValue(subsets[index].error),
    formatValue(alone),
    formatValue(without),
  ]);
  const forecast = classes.map((name, index) => [
    name,
    ...[fractions, all.errors, all.errorParts.mixture, all.errorParts.training].map((values) =>
      formatValue(values[index]),
    ),
  ]);
  const trainedSizes = subsets.flatMap(({ approximate }, index) => (approximate ? [] : String(index + 1)));
  const approximationNote = `Full trainings give the errors with the first ${trainedSizes.join(", ")} features. The others are approximate.`;
  return joinParagraphs([
    [
      escapeControlCharacters(
        `${estimator}: the error on a fraction (root mean square over the classes), for ${formatCount(events, "mixture event")}`,
      ),
      ...indentLines(alignColumns([["feature", "with those above", "alone", "all but this"], ...ranks])),
      ...indentLines(trainedSizes.length < subsets.length ? [approximationNote] : []),
    ],
    [
      "forecast with all the features",
      ...indentLines(alignColumns([["class", "fraction", "error", "mixture", "training"], ...forecast])),
    ],
  ]);
}
