import { type Estimate, formatCount, sum } from "@mixfit/core";
import { joinWithAnd } from "../formatting/labels.ts";
import { countErrorDecimals, decodeNumber, formatPercentWithError, formatWithError } from "../formatting/numbers.ts";
import { describeTest, formatSignificance } from "../tables/hypothesis-test.ts";
import { formatMixtureName, type ResultView, selectTestedEstimates, sumFractions } from "../tables/result-view.ts";
import { formatClassName, POOR_FIT_P_VALUE, selectLargestClasses } from "./one-mixture.ts";

/** A change is reported from this many standard errors. */
const MIN_SIGNIFICANCE = 3;

interface Sample {
  readonly estimate: Estimate;
  readonly value: number;
  /** The part of the error that is independent between mixtures. */
  readonly error: number;
  readonly text: string;
}

interface Quantity {
  readonly name: string;
  readonly samples: readonly Sample[];
}

/** Slices have training events of their own, and groups share theirs. */
const getIndependentError = ({ slice }: Estimate, mixture: number, training: number): number =>
  slice === undefined ? mixture : Math.hypot(mixture, training);

function getFractionSample(estimate: Estimate, k: number): Sample {
  const { fractions, errors, totalErrors = errors, errorParts, upperLimits } = estimate;
  return {
    estimate,
    value: fractions[k],
    error: errorParts ? getIndependentError(estimate, errorParts.mixture[k], errorParts.training[k]) : 0,
    text: formatPercentWithError(fractions[k], totalErrors?.[k], upperLimits?.[k]),
  };
}

function getCombinationSample(estimate: Estimate, index: number): Sample {
  const { value, error, totalError = error, errorParts } = estimate.combinations![index];
  return {
    estimate,
    value,
    error: errorParts ? getIndependentError(estimate, errorParts.mixture, errorParts.training) : 0,
    text: formatWithError(value, totalError, totalError ? countErrorDecimals(totalError) : 3).replaceAll(" ", "\u00A0"),
  };
}

/**
 * How far the samples are from a constant, in standard deviations: their χ² about the mean, through Wilson and
 * Hilferty's cube root. The mean is weighted by events, since a small sample's error depends on its value.
 */
function computeHeterogeneity({ samples }: Quantity): number {
  const measured = samples.filter(({ error }) => error > 0);
  if (measured.length < 2) return -Infinity;
  const mean = computeMean(measured);
  const dof = measured.length - 1;
  const chiSquare = sum(measured.map(({ value, error }) => ((value - mean) / error) ** 2));
  return (Math.cbrt(chiSquare / dof) - 1 + 2 / (9 * dof)) / Math.sqrt(2 / (9 * dof));
}

const computeMean = (samples: readonly Sample[]): number =>
  sum(samples.map(({ value, estimate }) => value * estimate.events)) /
  sum(samples.map(({ estimate }) => estimate.events));

const computeSeparation = (a: Sample, b: Sample): number => (b.value - a.value) / Math.hypot(a.error, b.error);

const findMax = <Item>(items: readonly Item[], getScore: (item: Item) => number): Item =>
  items.reduce((best, item) => (getScore(item) > getScore(best) ? item : best));

function describeChange(view: ResultView, { name, samples }: Quantity, isOrdered: boolean): string {
  const locate = (sample: Sample): string =>
    `${sample.text} (${formatMixtureName(view, sample.estimate).replaceAll(" = ", "\u00A0=\u00A0")})`;
  const [first, last] = [samples[0], samples.at(-1)!];
  const [lowest, highest] = [-1, 1].map((sign) => findMax(samples, ({ value }) => sign * value));
  const getProminence = (sample: Sample, sign: number): number =>
    Math.min(...[first, last].map((end) => sign * computeSeparation(end, sample) || 0));
  const [hasMinimum, hasMaximum] = [getProminence(lowest, -1), getProminence(highest, 1)].map(
    (prominence) => prominence > MIN_SIGNIFICANCE,
  );
  if (isOrdered && hasMinimum !== hasMaximum) {
    const [before, after, turn] = hasMinimum ? ["falls", "rises", lowest] : ["rises", "falls", highest];
    return `${name} ${before} from ${locate(first)} to ${locate(turn)}, then ${after} to ${locate(last)}`;
  }
  if (isOrdered && !hasMinimum && Math.abs(computeSeparation(first, last)) > MIN_SIGNIFICANCE)
    return `${name} ${last.value > first.value ? "rises" : "falls"} from ${locate(first)} to ${locate(last)}`;
  return `${name} varies between ${locate(lowest)} and ${locate(highest)}`;
}

/** The first combination that varies significantly, or else the fraction that varies most, or else the means. */
function describeTrend(view: ResultView, estimates: readonly Estimate[]): string {
  const { classes } = view;
  const fractions = classes.map((name, k) => ({
    name: `the fraction of ${formatClassName(name)}`,
    samples: estimates.map((estimate) => getFractionSample(estimate, k)),
  }));
  const combinations = (estimates[0].combinations ?? []).map(({ name }, index) => ({
    name,
    samples: estimates.map((estimate) => getCombinationSample(estimate, index)),
  }));
  // With two classes, both vary alike, and the smaller one is usually the signal.
  const totals = sumFractions(classes, estimates);
  const fraction =
    classes.length === 2 ? fractions[Number(totals[1] < totals[0])] : findMax(fractions, computeHeterogeneity);
  const varying = [...combinations, fraction].find((quantity) => computeHeterogeneity(quantity) > MIN_SIGNIFICANCE);
  const isOrdered = estimates.every(({ group, slice }) =>
    slice === undefined ? Number.isFinite(Number(group)) : group === undefined,
  );
  if (varying) return describeChange(view, varying, isOrdered);
  const means = joinWithAnd(
    selectLargestClasses(totals).map(
      (k) => `${(100 * computeMean(fractions[k].samples)).toFixed(1)}% ${formatClassName(classes[k])}`,
    ),
  );
  const isTested = computeHeterogeneity(fraction) > -Infinity;
  return `${isTested ? "no fraction varies significantly, and " : ""}the mean has ${means}`;
}

function describeLargestExcess(view: ResultView, estimates: readonly Estimate[]): string | false {
  const tested = selectTestedEstimates(view, estimates);
  if (tested.length === 0) return false;
  if (view.isTestCombined && tested.length === 1) return describeTest(tested[0].hypothesisTest!, view.testedQuantity);
  const largest = findMax(tested, ({ hypothesisTest }) => decodeNumber(hypothesisTest!.significance!));
  return `The largest local significance of the ${view.testedQuantity} is ${formatSignificance(largest.hypothesisTest!.significance!)} (${formatMixtureName(view, largest)}).`;
}

/** The headline of many mixtures and its explanation, from the first estimator that has an estimate. */
export function describeManyMixtures(view: ResultView): [string, string] {
  const [{ estimator, group, slice }] = view.nominal;
  const estimates = view.nominal.filter((estimate) => estimate.estimator === estimator);
  const noun = slice === undefined ? "group" : group === undefined ? "slice" : "mixture";
  const describeFits = (fits: readonly Estimate[]): string => {
    const pValues = fits.flatMap(({ goodnessOfFit }) => goodnessOfFit?.pValue ?? []);
    return `${pValues.filter((pValue) => pValue < POOR_FIT_P_VALUE).length || "none"} of ${formatCount(pValues.length, noun)}`;
  };
  const alternatives = Map.groupBy(
    view.alternatives.filter((estimate) => estimate.estimator === estimator),
    ({ variation }) => variation!,
  );
  const fitCounts = [
    describeFits(estimates),
    ...Array.from(alternatives, ([name, fits]) => `with the alternative model ${name} in ${describeFits(fits)}`),
  ];
  const headline = [
    `Over ${formatCount(estimates.length, noun)}, ${describeTrend(view, estimates)}.`,
    describeLargestExcess(view, estimates),
  ];
  const explanation = [
    `This is from ${formatCount(Math.round(sum(estimates.map(({ events }) => events))), "event")}, by ${estimator}.`,
    estimates[0].errors && "The errors are one standard deviation.",
    estimates.some(({ goodnessOfFit }) => goodnessOfFit) &&
      `The fit is poor (p < ${POOR_FIT_P_VALUE}) in ${fitCounts.join("; ")}.`,
  ];
  return [headline.filter(Boolean).join(" "), explanation.filter(Boolean).join(" ")];
}
