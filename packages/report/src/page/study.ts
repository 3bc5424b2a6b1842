import { formatCount, sum } from "@mixfit/core";
import type { CellSummary, EstimatorSummary, StudySummary } from "@mixfit/study";
import { type Content, markup } from "../drawing/markup.ts";
import { createPullsFigure, createTruthFigure } from "../figures/study/cells.ts";
import { createEstimatorFigure, createSweepFigure, createTimeFigure } from "../figures/study/estimators.ts";
import { formatCellSubject, joinWithAnd } from "../formatting/labels.ts";
import { formatPercent } from "../formatting/numbers.ts";
import {
  createRankingTables,
  createStudyTables,
  formatMeasureName,
  formatTrialReuse,
  getRankingMeasure,
} from "../tables/study.ts";
import { renderList, renderParagraph, renderSection, renderTable, renderWarningBox } from "./elements.ts";
import { Page, type Report } from "./page.ts";
import { renderInputs, renderProvenance } from "./provenance.ts";

const MAX_DRAWN_CELLS = 12;
/**
 * The page warns of undercoverage that exceeds both this and three standard errors. Both are judgements; the warning
 * changes no number, and `coverage` in the tables is the figure to check.
 */
const MIN_COVERAGE_DEFICIT = 0.03;
const COLUMN_DESCRIPTION =
  "The absolute error, the relative error and the Kullback–Leibler divergence (KLD) are means, against each mixture's " +
  "realised fractions. The bias and the pull mean are those of the class where each is largest. A pull width of 1 " +
  "means that the errors are calibrated. Coverage is how often an interval covers the true fraction, and its mean width follows. " +
  "The last two columns are times.";

function formatHeadline(summary: StudySummary): string {
  const measure = getRankingMeasure(summary);
  const superlative = summary.measures?.[0].isHigherBetter ? "the largest" : "the smallest";
  const getMean = ({ measures, absoluteError }: EstimatorSummary): number | undefined =>
    (measures ? measures[measure] : absoluteError)?.mean;
  const scored = summary.cells.filter(({ estimators }) => getMean(estimators[0]) !== undefined);
  const hasEstimate = summary.cells.some(({ estimators }) => estimators.some(({ failed, trials }) => failed < trials));
  if (scored.length === 0)
    return hasEstimate ? `No trial has a value of the ${formatMeasureName(measure)}.` : "Every trial failed.";
  const listTiedEstimators = ({ estimators: [best], comparisons }: CellSummary): string[] =>
    comparisons.flatMap(({ better, worse, distinguishable }) =>
      !distinguishable && [better, worse].includes(best.name) ? (better === best.name ? worse : better) : [],
    );
  if (scored.length === 1) {
    const [[best, ...others], tied] = [scored[0].estimators, listTiedEstimators(scored[0])];
    const tie = tied.length > 0 ? `, but this study cannot distinguish it from ${joinWithAnd(tied)}` : "";
    return `${best.name} has ${others.length > 0 ? superlative : "a"} mean ${formatMeasureName(measure)}, ${getMean(best)!.toPrecision(2)}${tie}.`;
  }
  const wins = [...Map.groupBy(scored, ({ estimators }) => estimators[0].name)]
    .toSorted((a, b) => b[1].length - a[1].length)
    .map(
      ([name, entries], index) =>
        `${name} ${index === 0 ? `has ${superlative} ${measure === "absoluteError" ? "error" : measure} in ${entries.length} of ${scored.length} settings` : `in ${entries.length}`}`,
    );
  const ties = scored.filter((cell) => listTiedEstimators(cell).length > 0).length;
  const tiedSettings = ties === scored.length ? "every setting" : formatCount(ties, "setting");
  return `${joinWithAnd(wins)}.${ties > 0 ? ` The lead is not significant in ${tiedSettings}.` : ""}`;
}

function listWarnings(summary: StudySummary): Content[] {
  const { cells, level } = summary;
  const all = cells.flatMap((cell) => cell.estimators.map((estimator) => ({ ...estimator, cell })));
  return [...Map.groupBy(all, ({ name }) => name)].flatMap(([name, entries]) => {
    const sumCounts = (key: "failed" | "trials"): number => sum(entries.map((estimator) => estimator[key]));
    const failure = entries.flatMap(({ failures }) => failures)[0];
    const [low] = entries
      .filter(({ coverage, trials, cell }) => {
        // Replacement lowers the coverage of calibrated intervals too.
        if (cell.protocol.replacement) return false;
        // A few repeats can agree by chance more closely than their trials allow.
        const error = Math.max(coverage?.error ?? 1, Math.sqrt((level * (1 - level)) / trials));
        return coverage && level - coverage.mean > Math.max(MIN_COVERAGE_DEFICIT, 3 * error);
      })
      .toSorted((a, b) => a.coverage!.mean - b.coverage!.mean);
    const subject = low && formatCellSubject(summary, low.cell);
    return [
      failure &&
        markup`<b>${name} failed</b> in ${sumCounts("failed").toLocaleString("en")} of ${formatCount(sumCounts("trials"), "trial")}, which its measures leave out: ${failure.message}`,
      low &&
        markup`<b>The intervals of ${name} are too narrow.</b> Their coverage is ${(100 * low.coverage!.mean).toFixed(0)}%, not ${formatPercent(level)}${subject ? ` (${subject})` : ""}.`,
    ].filter(Boolean);
  });
}

/** The page and the figures of a study summary. */
export function renderStudyReport(summary: StudySummary): Report {
  const { cells, provenance } = summary;
  const page = new Page();
  const stride = Math.ceil(cells.length / MAX_DRAWN_CELLS);
  const swept = Object.keys(cells[0].sweep);
  const precision = renderSection("Precision", [
    page.addFigure(createEstimatorFigure(summary, "absoluteError")),
    swept.map((key) => page.addFigure(createSweepFigure(summary, key, "absoluteError"))),
    page.addFigure(createTimeFigure(summary)),
  ]);
  const calibration = renderSection("Calibration", [
    page.addFigure(createEstimatorFigure(summary, "coverage")),
    swept.map((key) => page.addFigure(createSweepFigure(summary, key, "coverage"))),
  ]);
  const cellDetails = createStudyTables(summary).map(({ title, rows, notes }, index) => [
    renderTable(
      title,
      rows.map(([name, ...numbers]) => [name, ...numbers.map((text) => text.replace(/^-/, "−"))]),
    ),
    renderList(notes),
    index % stride === 0 &&
      [createTruthFigure, createPullsFigure].map((createFigure) =>
        page.addFigure(
          createFigure(cells[index]),
          cells.length > 1 ? formatCellSubject(summary, cells[index]) : undefined,
        ),
      ),
  ]);
  const rankingTables = createRankingTables(summary).map(({ title, rows, notes }) => [
    renderTable(title, rows),
    renderList(notes),
  ]);
  const reuse = formatTrialReuse(summary);
  const inputs = [
    provenance.data.map(({ name, inputs: records, features }) => [
      markup`<h3>${name}</h3>`,
      renderInputs(records, features),
    ]),
    renderList(Object.entries(provenance.plugins).map(([name, hash]) => `plugin ${name}: ${hash}`)),
    reuse && renderParagraph(reuse),
  ];
  return page.toReport("A comparison of estimators, by mixfit", [
    markup`<p class="answer">${formatHeadline(summary)}</p>`,
    renderParagraph(
      `Every estimator was given the same mixtures, whose fractions are known, in ${formatCount(summary.repeats, "repeat")} of the training.`,
    ),
    renderWarningBox(listWarnings(summary)),
    rankingTables.length > 0 && renderSection("Across the data sets", rankingTables),
    precision,
    calibration,
    renderSection("In detail", [
      renderParagraph(COLUMN_DESCRIPTION),
      stride > 1 && renderParagraph(`One setting in ${stride} has figures of its own.`),
      cellDetails,
    ]),
    renderProvenance(provenance, inputs, provenance.study),
  ]);
}
