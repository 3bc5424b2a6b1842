import { type Estimate, formatCount, type Result, type SelectionReport } from "@mixfit/core";
import type { Content } from "../drawing/markup.ts";
import { formatResultTitle } from "../formatting/labels.ts";
import {
  chooseDecimals,
  formatGoodnessOfFit,
  formatPosteriorDiagnostics,
  formatPulls,
  formatSigned,
  formatWithError,
  formatYields,
} from "../formatting/numbers.ts";
import { formatOptions } from "../formatting/options.ts";
import type { Column } from "../tables/columns.ts";
import { createTestTable } from "../tables/hypothesis-test.ts";
import { createParameterTable } from "../tables/parameters.ts";
import { filterSuccessfulResults, type ResultView } from "../tables/result-view.ts";
import { createSelectionRows } from "../tables/selection.ts";
import {
  chooseCombinationDecimals,
  createUncertaintyColumns,
  getDerivedMeasurements,
  hasFailedVariation,
  type Measurements,
  selectTotals,
} from "../tables/uncertainty.ts";
import { createAlternativeColumns } from "../tables/variations.ts";
import { renderColumns, renderParagraph, renderTable, renderTables } from "./elements.ts";

function describeLeadingError({ errors, totalErrors }: Measurements, nominal: Estimate): string {
  if (totalErrors) return " ± total error";
  return errors && hasFailedVariation(nominal) ? " ± statistical error" : "";
}

function createMeasurementColumns(
  heading: string,
  measurements: Measurements,
  nominal: Estimate,
  decimals: number,
): Column[] {
  const { fractions, errors, totalErrors = errors, errorParts } = measurements;
  return [
    [
      `${heading}${describeLeadingError(measurements, nominal)}`,
      fractions.map((value, k) => formatWithError(value, totalErrors?.[k], decimals)),
    ],
    ...createUncertaintyColumns(measurements, nominal, decimals),
    ...(["mixture", "training", "nuisances"] as const).map((key): Column => [
      `error from ${key}`,
      errorParts?.[key]?.map((error) => error.toFixed(decimals)),
    ]),
  ];
}

function renderFullTables(
  { classes, testedQuantity, isTestCombined, isBlind }: ResultView,
  estimate: Estimate,
  varied: readonly Result[],
): Content {
  const { errors, truth, merged, combinations, parameters, hypothesisTest, beforeCuts, goodnessOfFit } = estimate;
  const decimals = chooseDecimals(errors);
  const formatValue = (value: number): string => value.toFixed(decimals);
  const createFractionColumns = (measurements: Measurements): Column[] =>
    createMeasurementColumns("fraction", measurements, estimate, decimals);
  const title = formatResultTitle(estimate);
  const alternatives = varied.filter(({ alternative }) => alternative);
  const variations = varied.filter(({ alternative }) => !alternative);
  return [
    renderColumns(`${title}: ${formatCount(Math.round(estimate.events), isBlind ? "expected event" : "event")}`, [
      ["class", classes],
      ...createFractionColumns(estimate).toSpliced(2, 0, [
        "upper limit",
        estimate.upperLimits?.map((limit) => (limit === null ? "" : formatValue(limit))),
      ]),
      ["yield", formatYields(selectTotals(estimate))],
      ["truth", truth?.map(formatValue)],
      ["pull", formatPulls(selectTotals(estimate))?.map(formatSigned)],
    ]),
    goodnessOfFit && renderParagraph(`Goodness of fit: χ² = ${formatGoodnessOfFit(goodnessOfFit)}.`),
    estimate.details?.posterior &&
      renderParagraph(`Posterior: ${formatPosteriorDiagnostics(estimate.details.posterior)}.`),
    combinations?.[0] &&
      renderColumns(`${title}: combinations`, [
        ["combination", combinations.map(({ name }) => name)],
        ...createMeasurementColumns(
          "value",
          getDerivedMeasurements(combinations),
          estimate,
          chooseCombinationDecimals(combinations),
        ),
      ]),
    hypothesisTest && !isTestCombined && renderTables([createTestTable(hypothesisTest, testedQuantity)], `${title}: `),
    parameters?.[0] && renderTables([createParameterTable(parameters, classes)], `${title}: `),
    alternatives.length > 0 &&
      renderColumns(`${title}: alternative models`, createAlternativeColumns("class", classes, estimate, alternatives)),
    merged &&
      renderColumns(`${title}: merged classes`, [
        ["classes", merged.map((entry) => `${entry.name} = ${entry.classes.join(" + ")}`)],
        ...createFractionColumns(getDerivedMeasurements(merged)),
      ]),
    beforeCuts &&
      renderColumns(`${title}: before the cuts`, [
        ["class", classes],
        ...createFractionColumns(beforeCuts),
        ["efficiency", beforeCuts.efficiencies.map(formatValue)],
      ]),
    variations.length > 0 &&
      renderColumns(`${title}: shift under each variation`, [
        ["class", classes],
        ...variations.map((result): Column => [
          result.variation!,
          result.error
            ? classes.map(() => "no answer")
            : result.shift?.map((value) => formatSigned(formatValue(value))),
        ]),
      ]),
  ];
}

/** The full tables of each mixture and estimator. */
export function renderResultTables(run: ResultView): Content {
  return run.mixtures.map((results) =>
    [...Map.groupBy(results, ({ estimator }) => estimator).values()].map(([nominal, ...varied]) =>
      nominal.error
        ? filterSuccessfulResults(varied).map((estimate) => renderFullTables(run, estimate, []))
        : renderFullTables(run, nominal, varied),
    ),
  );
}

/** The table of event counts through the slices and cuts. */
export const renderSelectionTable = (selection: SelectionReport, classes: readonly string[]): Content =>
  renderTable("Cuts and slices", createSelectionRows(selection, classes));

/** For each estimator with `select`, the validation scores of its candidates. */
export const renderModelSelections = ({ modelSelections = [] }: ResultView): Content =>
  modelSelections.map(({ estimator, slice, measure, selectedIndex, candidates }) =>
    renderColumns(`${[estimator, slice].filter(Boolean).join(", ")}: options selected on validation mixtures`, [
      [
        "candidate",
        candidates.map(({ options }, index) => formatOptions(options) + (index === selectedIndex ? " (selected)" : "")),
      ],
      [measure, candidates.map(({ mean }) => mean?.toPrecision(4) ?? "")],
      ["failed", candidates.map(({ failed }) => String(failed))],
    ]),
  );
