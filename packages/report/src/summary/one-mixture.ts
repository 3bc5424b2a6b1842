import { type Combination, type Estimate, formatCount, type GoodnessOfFit } from "@mixfit/core";
import { joinWithAnd } from "../formatting/labels.ts";
import {
  countErrorDecimals,
  formatPercent,
  formatPercentWithError,
  formatPValue,
  formatWithError,
} from "../formatting/numbers.ts";
import { describeTest } from "../tables/hypothesis-test.ts";
import { rankParameters } from "../tables/parameters.ts";
import type { ResultView } from "../tables/result-view.ts";
import { describeInterval, hasFailedVariation, selectTotals } from "../tables/uncertainty.ts";
import { getFitKey } from "../tables/variations.ts";

export const POOR_FIT_P_VALUE = 0.01;
const MAX_NAMED_COMBINATIONS = 3;
const MAX_NAMED_CLASSES = 6;

/** A name that is a number would run into the numbers beside it. */
export const formatClassName = (name: string): string => (/^\P{L}/u.test(name) ? `class\u00A0${name}` : name);

const formatPercentage = ({ fractions, errors, upperLimits }: Estimate, k: number): string =>
  formatPercentWithError(fractions[k], errors?.[k], upperLimits?.[k]);

const formatCombination = ({ name, value, error, totalError = error }: Combination): string =>
  `${name} = ${formatWithError(value, totalError, totalError ? countErrorDecimals(totalError) : 3).replaceAll(" ", "\u00A0")}`;

/** Whether the model fits, in a sentence. */
export const describeGoodnessOfFit = ({ pValue }: GoodnessOfFit): string =>
  `The fitted model ${pValue < POOR_FIT_P_VALUE ? "describes the data poorly" : "agrees with the data"} (${formatPValue(pValue)}).`;

/** The indices of all classes or, of many, of the largest three. */
export function selectLargestClasses(fractions: readonly number[]): number[] {
  const all = [...fractions.keys()];
  return all.length <= MAX_NAMED_CLASSES ? all : all.toSorted((a, b) => fractions[b] - fractions[a]).slice(0, 3);
}

function formatMaxError(errors: readonly number[]): string {
  const percentagePoints = 100 * Math.max(...errors);
  return percentagePoints.toFixed(countErrorDecimals(percentagePoints));
}

function describeNuisances({ errorParts, parameters = [] }: Estimate): string | false {
  if (!errorParts?.nuisances || parameters.length === 0) return false;
  const [{ name }] = rankParameters(parameters);
  const size = `up to ${formatMaxError(errorParts.nuisances)} percentage points`;
  return parameters.length === 1
    ? `They include ${size} from the nuisance parameter ${name}.`
    : `They include ${size} from ${parameters.length} nuisance parameters, of which ${name} has the largest impact.`;
}

function describeErrors(estimate: Estimate): string {
  const { errors, systematicErrors, totalErrors } = estimate;
  if (totalErrors) {
    return (
      `The errors are one standard deviation, and combine a ${estimate.errorParts?.nuisances ? "fit error" : "statistical component"} of up to ${formatMaxError(errors!)} ` +
      `percentage points with a systematic component of up to ${formatMaxError(systematicErrors!)}.`
    );
  }
  const statistical = errors
    ? "The errors are one standard deviation, and allow for the sizes of both the mixture and the training sample."
    : "This estimator gives no errors.";
  if (hasFailedVariation(estimate))
    return `${statistical} The systematic error is unknown, as a variation has no answer.`;
  return systematicErrors
    ? `${statistical} Systematic errors, of up to ${formatMaxError(systematicErrors)} percentage points, are additional.`
    : statistical;
}

/** The headline of one mixture's `estimate`, and its explanation. */
export function describeOneMixture(view: ResultView, estimate: Estimate): [string, string] {
  const { classes, estimators, alternatives, testedQuantity } = view;
  const { estimator, events, goodnessOfFit, beforeCuts, truth, combinations = [], hypothesisTest } = estimate;
  const classIndices = selectLargestClasses(estimate.fractions);
  const formatFractions = (result: Estimate): string =>
    joinWithAnd(classIndices.map((k) => `${formatPercentage(selectTotals(result), k)} ${formatClassName(classes[k])}`));
  const percentages = formatFractions(estimate);
  const truths =
    truth &&
    classIndices.map((k) => `${formatPercent(Number(truth[k].toPrecision(3)))} ${formatClassName(classes[k])}`);
  const sentences = [
    `This is from ${formatCount(Math.round(events), "event")}, by ${estimator}${estimators.length > 1 ? `, one of ${estimators.length} estimators below` : ""}.`,
    describeErrors(estimate),
    describeNuisances(estimate),
    classIndices.some((k) => estimate.upperLimits?.[k]) &&
      `A limit is the upper end of a ${describeInterval(estimate)}.`,
    truths && `The truth is known to be ${joinWithAnd(truths)}.`,
    beforeCuts && "These are the fractions after the cuts; those before them are below.",
    goodnessOfFit && describeGoodnessOfFit(goodnessOfFit),
    ...alternatives
      .filter((alternative) => getFitKey(alternative) === getFitKey(estimate))
      .slice(0, MAX_NAMED_CLASSES)
      .map(
        (alternative) =>
          `The alternative model ${alternative.variation}, which is not in the errors, gives ${formatFractions(alternative)}.`,
      ),
  ];
  const combined = joinWithAnd(combinations.slice(0, MAX_NAMED_COMBINATIONS).map(formatCombination));
  const lead = classes.length > MAX_NAMED_CLASSES ? `Of ${classes.length} classes, the largest are` : "The mixture is";
  const test = hypothesisTest ? ` ${describeTest(hypothesisTest, testedQuantity)}` : "";
  return [`${lead} ${percentages}${combined && `, so ${combined}`}.${test}`, sentences.filter(Boolean).join(" ")];
}
