import { formatCount, formatList, sum } from "@mixfit/core";
import type { CellSummary, EstimatorSummary, Measure, Ranking, StudySummary } from "@mixfit/study";
import { formatCellTitle } from "../formatting/labels.ts";
import { formatPercent, formatWithError } from "../formatting/numbers.ts";
import { formatOptions } from "../formatting/options.ts";

/** One cell of a study in words and numbers, ready for any markup. */
export interface StudyTable {
  readonly title: string;
  /** The headings first. */
  readonly rows: readonly (readonly string[])[];
  readonly notes: readonly string[];
}

/** How many trials came from the cache; undefined for a summary that does not record it. */
export const formatTrialReuse = ({ trials }: StudySummary): string | undefined =>
  trials &&
  `Reused ${formatCount(trials.reused, "trial")} from the cache, and ran ${formatCount(trials.total - trials.reused, "trial")}.`;

const MAX_DECIMALS = 8;

/** With more decimals where the error would otherwise read as 0. */
function formatMeasure(measure: Measure | undefined, decimals: number, scale: number = 1): string | undefined {
  if (!measure) return undefined;
  const [mean, error] = [scale * measure.mean, scale * (measure.error ?? 0)];
  const errorDecimals = error > 10 ** -MAX_DECIMALS ? Math.ceil(-Math.log10(error)) : 0;
  return formatWithError(mean, measure.error === undefined ? undefined : error, Math.max(decimals, errorDecimals));
}

const findLargestMagnitude = (measures: readonly Measure[] | undefined): Measure | undefined =>
  measures?.reduce((largest, measure) => (Math.abs(measure.mean) > Math.abs(largest.mean) ? measure : largest));
const formatDuration = (seconds: number): string =>
  seconds < 1 ? `${Number((1000 * seconds).toPrecision(2))} ms` : `${Number(seconds.toPrecision(2))} s`;

const COLUMNS: readonly (readonly [heading: string, cell: (estimator: EstimatorSummary) => string | undefined])[] = [
  ["estimator", ({ rank, name }): string => `${rank}. ${name}`],
  ["abs. error", ({ absoluteError }): string | undefined => formatMeasure(absoluteError, 4)],
  ["relative", ({ relativeAbsoluteError }): string | undefined => relativeAbsoluteError?.mean.toFixed(3)],
  ["KLD", ({ kld }): string | undefined => kld?.mean.toFixed(5)],
  ["bias", ({ bias }): string | undefined => findLargestMagnitude(bias)?.mean.toFixed(4)],
  ["pull mean", ({ pullMean }): string | undefined => formatMeasure(findLargestMagnitude(pullMean), 2)],
  ["pull width", ({ pullWidth }): string | undefined => pullWidth?.toFixed(2)],
  ["coverage %", ({ coverage }): string | undefined => formatMeasure(coverage, 1, 100)],
  ["interval", ({ intervalWidth }): string | undefined => intervalWidth?.mean.toFixed(4)],
  ["failed", ({ failed }): string => String(failed)],
  ["training", ({ seconds }): string => formatDuration(seconds.training)],
  ["a mixture", ({ seconds }): string => formatDuration(seconds.mixture)],
];

/** The measures that `COLUMNS` always shows. */
const STANDARD_MEASURES = new Set(["absoluteError", "relativeAbsoluteError", "kld"]);
const MAX_LISTED_FEATURES = 20;

/** The measure that ranks each cell. */
export const getRankingMeasure = ({ measures }: StudySummary): string => measures?.[0].name ?? "absoluteError";

/** A measure's name in a sentence. */
export const formatMeasureName = (name: string): string => (name === "absoluteError" ? "absolute error" : name);

/** The decimals that show the smallest of `values` with three significant digits. */
function chooseMeasureDecimals(values: readonly (number | null | undefined)[]): number {
  const smallest = values.reduce<number>(
    (least, value) => (value ? Math.min(least, Math.abs(value)) : least),
    Infinity,
  );
  return smallest === Infinity ? 3 : Math.min(MAX_DECIMALS, Math.max(0, 3 - Math.ceil(Math.log10(smallest))));
}

/** A table for each cell, with notes on the ranking, shortened mixtures, selected options and failures. */
export function createStudyTables(summary: StudySummary): StudyTable[] {
  const { cells, repeats, level, measures = [] } = summary;
  return cells.map((cell, index) => {
    const { protocol, estimators } = cell;
    const extraColumns = measures
      .filter(({ name }) => !STANDARD_MEASURES.has(name))
      .map(({ name }): (typeof COLUMNS)[number] => {
        const decimals = chooseMeasureDecimals(estimators.map((estimator) => estimator.measures?.[name]?.mean));
        return [name, (estimator): string | undefined => formatMeasure(estimator.measures?.[name], decimals)];
      });
    const columns = COLUMNS.toSpliced(1, 0, ...extraColumns);
    const qualifiers = [
      ...(protocol.replacement ? ["with replacement"] : []),
      ...(protocol.drawNuisances ? ["nuisance parameters drawn from their priors"] : []),
      `${formatPercent(level)} intervals`,
    ];
    const mixtures = `${formatCount(estimators[0].trials / repeats, `${protocol.use} mixture`)} of ${formatCount(protocol.events, "event")}`;
    return {
      title: `${formatCellTitle(cell)}: ${formatCount(repeats, "repeat")} of ${mixtures}, ${qualifiers.join(", ")}`,
      rows: [
        columns.map(([heading]) => heading),
        ...estimators.map((estimator) => columns.map(([, text]) => text(estimator) ?? "")),
      ],
      notes: [
        ...createRankingNotes(cell, repeats, formatMeasureName(getRankingMeasure(summary))),
        ...createSamplingNotes(cell),
        ...estimators.flatMap(createEstimatorNotes),
        ...(cells[index - 1]?.data === cell.data ? [] : createFeatureNotes(summary, cell.data)),
      ],
    };
  });
}

function createSamplingNotes({ shortened, protocol, estimators }: CellSummary): string[] {
  const notes = shortened
    ? [`A class had too few events for ${formatCount(shortened, "mixture")}, made smaller to fit.`]
    : [];
  const causes = [
    ...(protocol.replacement ? ["replacement lowers it"] : []),
    ...(protocol.counts === "exact" ? ["exact class counts raise it"] : []),
  ];
  if (causes.length === 0 || !estimators.some(({ coverage }) => coverage)) return notes;
  return [...notes, `Coverage is no test of the errors here: ${causes.join(", and ")}.`];
}

function createEstimatorNotes({ name, selected, failures }: EstimatorSummary): string[] {
  const selections = selected?.map(
    ({ options, count }) => `${formatOptions(options)} in ${formatCount(count, "repeat")}`,
  );
  return [
    ...(selections ? [`${formatList([name])} selected ${selections.join("; ")}.`] : []),
    ...failures.map(
      ({ count, message }) => `${formatList([name])} failed in ${formatCount(count, "trial")}: ${message}`,
    ),
  ];
}

function createFeatureNotes({ provenance }: StudySummary, dataName: string): string[] {
  const leftOut = provenance.data.find(({ name }) => name === dataName)?.features.leftOut ?? [];
  const names = leftOut
    .filter(({ reason }) => reason !== "label")
    .map(({ column, reason }) => `${column || "unnamed column"} (${reason})`);
  const suffix = names.length > MAX_LISTED_FEATURES ? ` and ${names.length - MAX_LISTED_FEATURES} more` : "";
  return names.length > 0 ? [`Features left out: ${names.slice(0, MAX_LISTED_FEATURES).join(", ")}${suffix}.`] : [];
}

/** A table of data set by estimator for each measure and sweep point, with each mean's rank in brackets. */
export function createRankingTables({ rankings = [], measures }: StudySummary): StudyTable[] {
  return rankings
    .filter(({ estimators }) => estimators.length > 0)
    .map((ranking) => {
      const { measure, sweep, data, estimators } = ranking;
      const decimals = chooseMeasureDecimals(estimators.flatMap(({ means }) => means));
      const direction = measures?.find(({ name }) => name === measure)?.isHigherBetter ? "higher" : "lower";
      const settings = Object.keys(sweep).length > 0 ? `, ${formatOptions(sweep)}` : "";
      const formatOverallMean = (means: readonly (number | null)[]): string =>
        means.includes(null) ? "" : (sum(means as number[]) / means.length).toFixed(decimals + 1);
      return {
        title: `Mean ${formatMeasureName(measure)} (rank) on ${formatCount(data.length, "data set")}${settings}; ${direction} is better`,
        rows: [
          ["data set", ...estimators.map(({ name }) => name)],
          ...data.map((name, index) => [
            name,
            ...estimators.map(({ means, ranks }) => `${means[index]?.toFixed(decimals) ?? "none"} (${ranks[index]})`),
          ]),
          ["mean", ...estimators.map(({ means }) => formatOverallMean(means))],
          ["average rank", ...estimators.map(({ averageRank }) => averageRank.toFixed(2))],
        ],
        notes: createComparisonNotes(ranking),
      };
    });
}

function createComparisonNotes({ data, estimators, comparisons }: Ranking): string[] {
  if (comparisons.length === 0) return [];
  const method = `Wilcoxon signed-rank tests, with Holm's correction for ${formatCount(comparisons.length, "comparison")}`;
  // The smallest two-sided p-value of n signs is 2 / 2ⁿ.
  const minDataSetCount = Math.floor(Math.log2((2 * comparisons.length) / 0.05)) + 1;
  if (data.length < minDataSetCount)
    return [`${method}, need ${minDataSetCount} data sets to distinguish any pair at the 5% level.`];
  const tiedPairs = comparisons.filter(({ distinguishable }) => !distinguishable);
  const notes = estimators.flatMap(({ name }) =>
    formatTies(
      name,
      tiedPairs.filter(({ first }) => first === name).map(({ second }) => second),
    ),
  );
  const conclusion =
    tiedPairs.length === comparisons.length
      ? "No pair differs"
      : `Every ${notes.length > 0 ? "other " : ""}pair differs`;
  return [...(tiedPairs.length < comparisons.length ? notes : []), `${conclusion} at the 5% level, by ${method}.`];
}

const formatTies = (name: string, tied: readonly string[]): string[] =>
  tied.length > 0 ? [`${formatList([name])} is not distinguishable from ${formatList(tied)}.`] : [];

function createRankingNotes({ estimators, comparisons }: CellSummary, repeats: number, measure: string): string[] {
  if (comparisons.length === 0) return [];
  if (repeats === 1)
    return ["With one repeat no two estimators are distinguishable, since all trials share one training sample."];
  const names = estimators
    .map(({ name }) => name)
    .filter((name) => comparisons.some(({ better, worse }) => better === name || worse === name));
  // A pair with no mixture in common has no comparison, and so is not distinguishable.
  const distinguishablePairs = new Set(
    comparisons.flatMap(({ better, worse, distinguishable }) =>
      distinguishable ? [JSON.stringify([better, worse].toSorted())] : [],
    ),
  );
  const notes = names.flatMap((name, index) => {
    const tied = names
      .slice(index + 1)
      .filter((other) => !distinguishablePairs.has(JSON.stringify([name, other].toSorted())));
    return formatTies(name, tied);
  });
  if (distinguishablePairs.size > 0)
    notes.push(`Every ${notes.length > 0 ? "other " : ""}pair differs in ${measure}, at the 5% level.`);
  if (estimators.some(({ failed }) => failed > 0))
    notes.push("Each pair is ranked on the mixtures that both estimated, and a row leaves out its own failures.");
  return notes;
}
