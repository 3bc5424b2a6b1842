import type { Axis, Stack } from "../contracts/plots.ts";
import type { Details, Fit } from "../contracts/result.ts";
import { sum } from "../data/arrays.ts";
import { isRecord } from "./validate.ts";

const FRACTION_TOLERANCE = 1e-6;
/** A variance or an interval's width that should be zero may fall this far below it. */
const NEGATIVE_SPREAD_TOLERANCE = 1e-9;

const isNumber = (value: unknown): boolean => typeof value === "number" && !Number.isNaN(value);

const isFiniteVector = (values: ArrayLike<number>, length: number): boolean =>
  values?.length === length && Array.from(values).every(Number.isFinite);

const isList = (value: unknown): boolean => Array.isArray(value);

function assertReturned(condition: boolean, expected: string): void {
  if (!condition) throw new Error(`it must return ${expected}.`);
}

/** Details are JSON, so a typed array is refused. */
const isRow = (values: readonly number[], length: number = values?.length): boolean =>
  isList(values) && values.length === length && values.every((value) => typeof value === "number");

const isRowList = (rows: readonly (readonly number[])[], count: number, columnCount: number): boolean =>
  isList(rows) && rows.length === count && rows.every((row) => isRow(row, columnCount));

const isAxis = (axis: Axis): boolean =>
  typeof axis?.title === "string" &&
  isFiniteVector([axis.low, axis.high], 2) &&
  Number.isInteger(axis.bins) &&
  axis.bins > 0;

function isStack(stack: Stack, classCount: number): boolean {
  const binCount = stack?.data?.length;
  return (
    isAxis(stack?.axis) &&
    binCount >= stack.axis.bins &&
    [stack.data, stack.dataErrors, stack.modelErrors, stack.pulls].every((row) => isRow(row, binCount)) &&
    isRowList(stack.shapes, classCount, binCount)
  );
}

/** Only the details that the terminal and the report read. Other keys belong to the component. */
export function validateDetails(details: Details, classCount: number): void {
  assertReturned(isRecord(details), "its details as an object");
  const { classification, confusion, bootstrap, learningCurves, stack, features, plane }: Details = details;
  if (classification) {
    assertReturned(
      isRowList(classification.errorMatrix, classCount, classCount) && isNumber(classification.bayesRisk),
      "details.classification with a bayesRisk, and an errorMatrix of a row and a column for each class",
    );
  }
  if (confusion)
    assertReturned(
      isRowList(confusion, classCount, classCount),
      "details.confusion with a row and a column for each class",
    );
  if (bootstrap) {
    const { replicas, histograms } = bootstrap;
    assertReturned(
      isNumber(replicas) &&
        isList(histograms) &&
        histograms.length === classCount &&
        histograms.every((item) => isRow(item?.range, 2) && isRow(item.counts) && item.counts.length > 0),
      "details.bootstrap with replicas, and histograms of a range and counts for each class",
    );
  }
  if (learningCurves) {
    assertReturned(
      isList(learningCurves) &&
        learningCurves.every(
          (item) =>
            isRow(item?.steps) && isRow(item.training, item.steps.length) && isRow(item.heldOut, item.steps.length),
        ),
      "details.learningCurves as a list, each with steps, training and heldOut of one length",
    );
  }
  if (stack) assertReturned(isStack(stack, classCount), "details.stack as a Stack");
  if (features)
    assertReturned(
      isList(features) && features.every((item) => isStack(item, classCount)),
      "details.features as a list of Stacks",
    );
  if (plane) {
    const { x, y, shapes } = plane;
    assertReturned(
      isAxis(x) && isAxis(y) && isRowList(shapes, classCount, x.bins * y.bins),
      "details.plane as a Plane",
    );
  }
}

/** Returns `fit`, or throws if it is malformed for `classCount` classes. */
export function validateFit(fit: Fit, classCount: number): Fit {
  const isMatrix = (rows: readonly ArrayLike<number>[], columnCount: number): boolean =>
    rows?.length === classCount && rows.every((row) => isFiniteVector(row, columnCount));

  assertReturned(isFiniteVector(fit?.fractions, classCount), `${classCount} finite fractions in "fractions"`);
  const { fractions, covariance, intervals, goodnessOfFit, warnings = [] } = fit;
  assertReturned(
    Math.abs(sum(fractions) - 1) < FRACTION_TOLERANCE && fractions.every((fraction) => fraction > -FRACTION_TOLERANCE),
    "fractions from 0 to 1 that sum to 1",
  );
  if (covariance) {
    const matrices = [covariance.mixture, covariance.training];
    assertReturned(
      matrices.every((matrix) => isMatrix(matrix, classCount)),
      `two finite ${classCount} by ${classCount} covariances`,
    );
    assertReturned(
      matrices.every((matrix) => matrix.every((row, k) => row[k] >= -NEGATIVE_SPREAD_TOLERANCE)),
      "non-negative variances",
    );
  }
  if (intervals) {
    assertReturned(isMatrix(intervals, 2), `${classCount} finite intervals`);
    assertReturned(
      intervals.every(([low, high]) => low <= high + NEGATIVE_SPREAD_TOLERANCE),
      "intervals with their low ends first",
    );
  }
  if (goodnessOfFit) {
    const { statistic, dof, pValue } = goodnessOfFit;
    assertReturned([statistic, dof, pValue].every(isNumber), "a statistic, a dof and a pValue as its goodness of fit");
  }
  assertReturned(
    isList(warnings) &&
      warnings.every((notice) => typeof notice?.code === "string" && typeof notice.message === "string"),
    "its warnings as a list, each with a code and a message",
  );
  if (fit.details) validateDetails(fit.details, classCount);
  return fit;
}
