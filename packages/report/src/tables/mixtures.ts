import type { Estimate, Result } from "@mixfit/core";
import { formatMixtureLabel, formatResultTitle } from "../formatting/labels.ts";
import {
  chooseDecimals,
  countErrorDecimals,
  formatInterval,
  formatPercent,
  formatPValue,
  formatSigned,
  formatSignificant,
  formatWithError,
  formatYields,
} from "../formatting/numbers.ts";
import type { Column, Table } from "./columns.ts";
import { createTestTable, formatSignificance, MEDIAN_INDEX } from "./hypothesis-test.ts";
import { createParameterTable, formatParameter, getSharedParameters, MAX_RANKED_PARAMETERS } from "./parameters.ts";
import { filterSuccessfulResults, getSeriesKey, type ResultView, selectTestedEstimates } from "./result-view.ts";
import {
  describeInterval,
  getDerivedMeasurements,
  hasFailedVariation,
  listErrorComponents,
  type Measurements,
  selectTotals,
} from "./uncertainty.ts";

// The tables of many mixtures: a row for each mixture, and a column for each class.

/** With more nominal results than this, each one's own tables are left out. */
const MAX_FULL_TABLES = 6;

/** Whether the tables with a row for each mixture replace those of each result. */
export const isCompact = ({ mixtures, nominal }: ResultView): boolean =>
  mixtures.length > 1 && nominal.length > MAX_FULL_TABLES;

export interface MixtureTables {
  /** The fractions and combinations of each estimator. */
  readonly summary: readonly Table[];
  /** The other results: tests, parameters, merged classes, alternative models. */
  readonly results: readonly Table[];
  /** Intervals, uncertainty components, yields and the shifts under variations. */
  readonly details: readonly Table[];
}

type CellFormatter = (estimate: Estimate, index: number) => string | undefined;

/** With the total error or, failing that, with each known uncertainty component. */
function formatMeasurement(measurements: Measurements, index: number, decimals: number): string {
  const { fractions, errors, systematicErrors, totalErrors } = measurements;
  if (totalErrors) return formatWithError(fractions[index], totalErrors[index], decimals);
  const systematic = systematicErrors ? ` ± ${systematicErrors[index].toFixed(decimals)}` : "";
  return formatWithError(fractions[index], errors?.[index], decimals) + systematic;
}

const formatFraction = (measurements: Measurements, k: number): string =>
  formatMeasurement(measurements, k, chooseDecimals(measurements.errors));

const formatFractionOrLimit: CellFormatter = (estimate, k) =>
  estimate.upperLimits?.[k]
    ? `< ${estimate.upperLimits[k].toFixed(chooseDecimals(estimate.errors))}`
    : formatFraction(estimate, k);

function getRemark(result: Result): string {
  if (result.error) return " (no answer)";
  return hasFailedVariation(result) ? " (statistical error only)" : "";
}

/** The results of one estimator under one variation or none, as the rows of tables. */
class Series {
  readonly estimates: readonly Estimate[];
  readonly #rows: readonly Result[];
  readonly #nameColumn: Column;

  constructor({ splitColumns }: ResultView, rows: readonly Result[]) {
    const [{ group, slice }] = rows;
    const isGrouped = slice === undefined;
    this.#rows = rows;
    this.estimates = filterSuccessfulResults(rows);
    this.#nameColumn = [
      isGrouped ? splitColumns.group : group === undefined ? "slice" : "mixture",
      rows.map((result) => (isGrouped ? result.group! : formatMixtureLabel(result)) + getRemark(result)),
    ];
  }

  createColumns(headings: readonly string[], formatCell: CellFormatter): Column[] {
    return headings.map((heading, index) => [
      heading,
      this.#rows.map((result) => (result.error ? "" : (formatCell(result, index) ?? ""))),
    ]);
  }

  /** No table if `columns` are all empty, unless `isRequired`. */
  createTable(caption: string, columns: readonly Column[], isRequired: boolean = false): Table[] {
    if (!isRequired && !columns.some(([, cells]) => cells?.some(Boolean))) return [];
    return [{ caption: `${this.#rows[0].estimator}: ${caption}`, columns: [this.#nameColumn, ...columns] }];
  }

  /** The names of the entries that `getEntries` gives. */
  getNames(getEntries: (estimate: Estimate) => readonly { name: string }[] | undefined): string[] {
    return (this.estimates.map(getEntries).find(Boolean) ?? []).map(({ name }) => name);
  }
}

const getCombinationDecimals = ({ estimates }: Series, index: number): number =>
  estimates.reduce((most, { combinations }) => {
    const error = combinations?.[index].totalError ?? combinations?.[index].error;
    return Math.max(most, error ? countErrorDecimals(error) : 4);
  }, 0);

function createFractionColumns(classes: readonly string[], series: Series): Column[] {
  const names = series.getNames(({ combinations }) => combinations);
  const decimals = names.map((_, index) => getCombinationDecimals(series, index));
  return [
    ...series.createColumns(classes, formatFractionOrLimit),
    ...series.createColumns(
      names,
      ({ combinations }, index) =>
        combinations && formatMeasurement(getDerivedMeasurements(combinations), index, decimals[index]),
    ),
    ...series.createColumns(["events"], ({ events }) => Math.round(events).toLocaleString("en")),
    ...series.createColumns(
      ["goodness of fit"],
      ({ goodnessOfFit }) => goodnessOfFit && formatPValue(goodnessOfFit.pValue),
    ),
  ];
}

function createSummaryTable({ classes, isBlind }: ResultView, series: Series): Table[] {
  const { estimates } = series;
  const errorLabel = estimates.some(({ totalErrors }) => totalErrors)
    ? " ± total error"
    : estimates.some(({ systematicErrors }) => systematicErrors)
      ? " ± statistical ± systematic error"
      : "";
  const limited = estimates.find(({ upperLimits }) => upperLimits?.some(Boolean));
  const notes = limited && [`"<" marks the upper end of the ${describeInterval(limited)} of a class that fits to 0.`];
  const caption = isBlind ? "expected fractions without signal" : `fractions${errorLabel}`;
  return series
    .createTable(caption, createFractionColumns(classes, series), true)
    .map((table) => ({ ...table, notes }));
}

function createSliceTestTable({ testedQuantity, isTestCombined }: ResultView, series: Series): Table[] {
  if (isTestCombined) return [];
  const level = series.estimates.find(({ hypothesisTest }) => hypothesisTest)?.hypothesisTest!.level ?? 0;
  const headings = ["significance", "p-value", "upper limit", "expected limit", "−1σ", "+1σ", "CLs", "expected CLs"];
  const formatCell: CellFormatter = ({ hypothesisTest: test }, index) => {
    if (!test) return undefined;
    const { significance, pValue, upperLimit, cls } = test;
    const limits = [0, -1, 1].map((offset) => upperLimit.expected[MEDIAN_INDEX + offset]);
    const value = [significance, pValue, upperLimit.observed, ...limits, cls?.observed, cls?.expected[MEDIAN_INDEX]][
      index
    ];
    return value === undefined ? undefined : index === 0 ? formatSignificance(value) : formatSignificant(value);
  };
  return series.createTable(
    `hypothesis test on the ${testedQuantity}, with ${formatPercent(level)} CLs limits`,
    series.createColumns(headings, formatCell),
  );
}

function createParameterTables({ classes }: ResultView, series: Series): Table[] {
  const shared = getSharedParameters(series.estimates);
  if (shared) {
    const { caption, columns } = createParameterTable(shared, classes, { impactHeading: "largest impact" });
    return [{ caption: `${series.estimates[0].estimator}: shared ${caption}`, columns }];
  }
  const names = series.getNames(({ parameters }) => parameters);
  const selection =
    names.length > MAX_RANKED_PARAMETERS ? `, the first ${MAX_RANKED_PARAMETERS} of ${names.length}` : "";
  return series.createTable(
    `nuisance parameters${selection}`,
    series.createColumns(
      names.slice(0, MAX_RANKED_PARAMETERS),
      ({ parameters }, index) => parameters && formatParameter(parameters[index]),
    ),
  );
}

const createResultTables = (view: ResultView, series: Series): Table[] => [
  ...createSliceTestTable(view, series),
  ...createParameterTables(view, series),
  ...series.createTable(
    "merged classes",
    series.createColumns(
      series.getNames(({ merged }) => merged),
      ({ merged }, index) => merged && formatFraction(getDerivedMeasurements([merged[index]]), 0),
    ),
  ),
  ...series.createTable(
    "before the cuts",
    series.createColumns(view.classes, ({ beforeCuts }, k) => beforeCuts && formatFraction(beforeCuts, k)),
  ),
  ...series.createTable(
    "true fractions",
    series.createColumns(view.classes, ({ truth }, k) => truth?.[k].toFixed(4)),
  ),
];

function createDetailTables({ classes }: ResultView, series: Series): Table[] {
  const { estimates } = series;
  const typical = estimates.find(({ totalIntervals }) => totalIntervals) ?? estimates[0];
  if (!typical) return [];
  const names = series.getNames(({ combinations }) => combinations);
  const createColumns = (
    format: (measurements: Measurements, index: number, decimals: number) => string | undefined,
  ): Column[] => [
    ...series.createColumns(classes, (estimate, k) => format(estimate, k, chooseDecimals(estimate.errors))),
    ...series.createColumns(
      names,
      ({ combinations }, index) => combinations && format(getDerivedMeasurements(combinations), index, 4),
    ),
  ];
  const components = listErrorComponents(typical).map(([name]) => name);
  return [
    ...series.createTable(
      `${describeInterval(typical)}s`,
      createColumns(
        ({ intervals, totalIntervals = intervals }, index, decimals) =>
          totalIntervals && formatInterval(totalIntervals[index], decimals),
      ),
    ),
    ...series.createTable(
      `uncertainty components (${components.join(", ")})`,
      createColumns((measurements, index, decimals) =>
        listErrorComponents(measurements)
          .map(([, errors]) => errors[index].toFixed(decimals))
          .join(", "),
      ),
    ),
    ...series.createTable(
      "yields",
      series.createColumns(classes, (estimate, k) => formatYields(selectTotals(estimate))?.[k]),
    ),
  ];
}

/** With `combineSlices`, the one test of each estimator and of each of the first `maxCount` groups. */
export function createCombinedTestTables(view: ResultView, maxCount: number = Infinity): Table[] {
  const estimates = view.isTestCombined ? selectTestedEstimates(view, view.nominal).slice(0, maxCount) : [];
  return estimates.map((estimate) => {
    const table = createTestTable(estimate.hypothesisTest!, view.testedQuantity);
    return { ...table, caption: `${formatResultTitle(estimate)}: ${table.caption}` };
  });
}

/** The tables of the first `maxRows` mixtures. Each list is built when it is read. */
export function createMixtureTables(view: ResultView, maxRows: number = Infinity): MixtureTables {
  const all = [...Map.groupBy(view.mixtures.slice(0, maxRows).flat(), getSeriesKey).values()];
  const mapSeries = (
    isSelected: (result: Result) => boolean,
    create: (series: Series, name: string) => Table[],
  ): Table[] =>
    all
      .filter(([first]) => isSelected(first))
      .flatMap((rows) => create(new Series(view, rows), rows[0].variation ?? ""));
  const isNominal = ({ variation }: Result): boolean => variation === undefined;
  const formatShift: CellFormatter = ({ shift, errors }, k) =>
    shift && formatSigned(shift[k].toFixed(chooseDecimals(errors)));
  return {
    get summary(): Table[] {
      return mapSeries(isNominal, (series) => createSummaryTable(view, series));
    },
    get results(): Table[] {
      return [
        ...mapSeries(isNominal, (series) => createResultTables(view, series)),
        ...mapSeries(
          ({ alternative }) => alternative === true,
          (series, name) =>
            series.createTable(
              `fractions under the alternative model ${name}`,
              createFractionColumns(view.classes, series),
              true,
            ),
        ),
      ];
    },
    get details(): Table[] {
      return [
        ...mapSeries(isNominal, (series) => createDetailTables(view, series)),
        ...mapSeries(
          (result) => !isNominal(result) && !result.alternative,
          (series, name) =>
            series.createTable(
              `shifts under the variation ${name}`,
              series.createColumns(view.classes, formatShift),
              true,
            ),
        ),
      ];
    },
  };
}
