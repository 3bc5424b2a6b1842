import { type Estimate, type Result, type ResultDocument, sum } from "@mixfit/core";

/** A result document, sorted and grouped. */
export interface ResultView extends ResultDocument {
  readonly estimators: readonly string[];
  /** The results of each group and slice. */
  readonly mixtures: readonly (readonly Result[])[];
  /** The estimates, without those of variations. */
  readonly nominal: readonly Estimate[];
  /** The estimates under alternative models. */
  readonly alternatives: readonly Estimate[];
  /** The names of the columns that define the slices and the groups. */
  readonly splitColumns: Readonly<Record<"slice" | "group", string>>;
  /** What a hypothesis test is on, such as "yield of gamma". */
  readonly testedQuantity: string;
  /** The slices of a group all carry one test, of their summed yield. */
  readonly isTestCombined: boolean;
  /** No mixture was read, so the fractions are expected values and the test has no observed ones. */
  readonly isBlind: boolean;
}

/** The keys of a recorded pipeline that name things. */
interface RecordedKeys {
  readonly slices?: { readonly by?: string };
  readonly mixture?: { readonly by?: string; readonly byFile?: boolean };
  readonly hypothesisTest?: { readonly class?: string; readonly combineSlices?: boolean };
}

/** The results that have an estimate. */
export const filterSuccessfulResults = (results: readonly Result[]): Estimate[] =>
  results.filter((result) => !result.error);

/** Each class's fractions, summed over `estimates`, by which to rank the classes. */
export const sumFractions = (classes: readonly string[], estimates: readonly Estimate[]): number[] =>
  classes.map((_, k) => sum(estimates.map(({ fractions }) => fractions[k])));

/** The same for the results of one estimator and variation, in every mixture. */
export const getSeriesKey = ({ estimator, variation }: Result): string => JSON.stringify([estimator, variation]);

/** Puts "night 2" before "night 10". Groups that are plain numbers come first, and are in order already. */
function sortByGroupName(results: readonly Result[]): readonly Result[] {
  const getSortName = ({ group = "" }: Result): string => (Number.isFinite(Number(group)) ? "" : group);
  // A collator takes milliseconds to create.
  if (!results.some(getSortName)) return results;
  const collator = new Intl.Collator("en", { numeric: true });
  return results.toSorted((a, b) => collator.compare(getSortName(a), getSortName(b)));
}

/** Sorts and groups the results of `document`. */
export function createResultView(document: ResultDocument): ResultView {
  const results = sortByGroupName(document.results);
  const estimates = filterSuccessfulResults(results);
  const { slices, mixture, hypothesisTest } = document.provenance.pipeline as RecordedKeys;
  const isTestCombined = hypothesisTest?.combineSlices === true && results[0]?.slice !== undefined;
  const testedYield = `${isTestCombined ? "total " : ""}yield of ${hypothesisTest?.class ?? "the signal"}`;
  return {
    ...document,
    results,
    estimators: [...new Set(results.map(({ estimator }) => estimator))],
    mixtures: [...Map.groupBy(results, ({ group, slice }) => JSON.stringify([group, slice])).values()],
    nominal: estimates.filter(({ variation }) => variation === undefined),
    alternatives: estimates.filter(({ alternative }) => alternative),
    splitColumns: {
      slice: slices?.by ?? "slice",
      group: mixture?.by ?? (mixture?.byFile ? "file" : "group"),
    },
    testedQuantity: estimates[0]?.workspace?.poi?.name ?? testedYield,
    isTestCombined,
    isBlind:
      estimates.length > 0 &&
      estimates.every(({ hypothesisTest: test }) => test && test.upperLimit.observed === undefined),
  };
}

/** The group and the slice of a result, such as "night = 3, lgE in [15, 16)". */
export const formatMixtureName = ({ splitColumns }: ResultView, { group, slice }: Result): string =>
  [group !== undefined && `${splitColumns.group}${splitColumns.group === "group" ? "" : " ="} ${group}`, slice]
    .filter(Boolean)
    .join(", ");

/** The estimates that have a test of their own. Of a combined test, it is the first slice's, without the slice's name. */
export function selectTestedEstimates({ isTestCombined }: ResultView, estimates: readonly Estimate[]): Estimate[] {
  const tested = estimates.filter(({ hypothesisTest }) => hypothesisTest);
  if (!isTestCombined) return tested;
  const byTest = Map.groupBy(tested, ({ estimator, group }) => JSON.stringify([estimator, group]));
  return Array.from(byTest.values(), ([first]) => ({ ...first, slice: undefined, sliceRange: undefined }));
}
