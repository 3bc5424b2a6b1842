import { type Estimate, formatCount, type Result, type ResultDocument } from "@mixfit/core";
import { escapeControlCharacters } from "../formatting/escape.ts";
import { formatResultTitle } from "../formatting/labels.ts";
import {
  chooseDecimals,
  formatGoodnessOfFit,
  formatPosteriorDiagnostics,
  formatPulls,
  formatYields,
} from "../formatting/numbers.ts";
import { describeBlindTest } from "../summary/blind.ts";
import { describeManyMixtures } from "../summary/trend.ts";
import { createTestTable } from "../tables/hypothesis-test.ts";
import { createCombinedTestTables, createMixtureTables, isCompact } from "../tables/mixtures.ts";
import { createParameterTable } from "../tables/parameters.ts";
import { createResultView, type ResultView } from "../tables/result-view.ts";
import { selectTotals } from "../tables/uncertainty.ts";
import { createAlternativeColumns, getFitKey } from "../tables/variations.ts";
import { formatErrorMatrices } from "./error-matrices.ts";
import { createFractionColumns, formatDerivedQuantities } from "./fractions.ts";
import { formatFeatureLines, formatSelectionLines } from "./inputs.ts";
import { formatColumns, formatTable, indentLines, joinParagraphs } from "./layout.ts";
import { formatModelSelections } from "./model-selection.ts";
import { formatWorkspace } from "./workspace.ts";

const COMPACT_NOTE = "Intervals, uncertainty components, yields and shifts are in --json and in the report of --out.";

/**
 * A table for each result, then the selection and the features. Several mixtures get a summary table first, and many
 * get only tables with a row for each. Warnings are apart: see `formatNotices`.
 */
export function formatResults(document: ResultDocument): string {
  const view = createResultView(document);
  const { classes, mixtures, nominal, selection, provenance } = view;
  if (nominal[0]?.workspace) return formatWorkspace(nominal[0], nominal[0].workspace);
  const tables = createMixtureTables(view);
  const isSummarised = mixtures.length > 1 && nominal.length > 0;
  return joinParagraphs([
    isSummarised
      ? [
          escapeControlCharacters(
            (view.isBlind ? describeBlindTest : describeManyMixtures)(view)[0].replaceAll("\u00A0", " "),
          ),
        ]
      : [],
    ...(isSummarised ? tables.summary.map(formatTable) : []),
    ...createCombinedTestTables(view).map(formatTable),
    ...(isCompact(view) ? [...tables.results.map(formatTable), [COMPACT_NOTE]] : formatEachResult(view)),
    ...formatModelSelections(document.modelSelections),
    selection ? formatSelectionLines(selection, classes) : [],
    provenance.features ? formatFeatureLines(provenance.features) : [],
  ]);
}

function formatEachResult(view: ResultView): string[][] {
  const { classes, results } = view;
  const alternatives = Map.groupBy(
    results.filter(({ alternative }) => alternative),
    getFitKey,
  );
  const formatBody = (result: Result): string[] => {
    if (result.error) return [`no answer: ${escapeControlCharacters(result.error.message)}`];
    const compared = result.variation === undefined && alternatives.get(getFitKey(result));
    return [
      ...formatEstimate(result, view),
      ...(compared ? formatColumns(createAlternativeColumns("alternative models", classes, result, compared)) : []),
    ];
  };
  return [
    ...results.map((result) => [
      `${formatResultTitle(result)}: ${formatCount(Math.round(result.events), view.isBlind ? "expected event" : "event")}`,
      ...indentLines(formatBody(result)),
    ]),
    ...formatErrorMatrices(results, classes),
  ];
}

function formatEstimate(estimate: Estimate, { classes, testedQuantity, isTestCombined }: ResultView): string[] {
  const { errors, truth, shift, goodnessOfFit, beforeCuts, parameters, hypothesisTest } = estimate;
  const decimals = chooseDecimals(errors);
  const formatValue = (value: number): string => value.toFixed(decimals);

  const lines = formatColumns([
    ["class", classes],
    ...createFractionColumns(estimate, estimate, decimals),
    ["yield", formatYields(selectTotals(estimate))],
    ["shift", shift?.map((value) => `${value < 0 ? "" : "+"}${formatValue(value)}`)],
    ["truth", truth?.map(formatValue)],
    ["pull", formatPulls(selectTotals(estimate))],
  ]);
  lines.push(...formatDerivedQuantities(estimate, classes, decimals));
  if (goodnessOfFit) lines.push(`goodness of fit: ${formatGoodnessOfFit(goodnessOfFit)}`);
  if (estimate.details?.posterior) lines.push(`posterior: ${formatPosteriorDiagnostics(estimate.details.posterior)}`);
  if (parameters?.length && estimate.variation === undefined)
    lines.push(...formatTable(createParameterTable(parameters, classes)));
  if (hypothesisTest && !isTestCombined) lines.push(...formatTable(createTestTable(hypothesisTest, testedQuantity)));
  if (!beforeCuts) return lines;
  return lines.concat(
    formatColumns([
      ["before cuts", classes],
      ...createFractionColumns(beforeCuts, estimate, decimals),
      ["efficiency", beforeCuts.efficiencies.map(formatValue)],
    ]),
  );
}
