import { InputError, type LabelledSample, LIMITS, quote, sum, sumClassWeights } from "@mixfit/core";
import { computeChiSquareSurvival } from "@mixfit/numeric";
import { getCategoryLookup } from "../events/category-encoder.ts";
import type { ColumnRequest } from "../events/read-events.ts";
import { hasIdName } from "./id-columns.ts";

// These constants are set by judgement. test/categorical.test.ts checks them.
/** A value with fewer training events is rare. A sample of under 500 events needs 2% of its size, and at least 2. */
const MIN_CATEGORY_EVENTS = 10;
const MAX_CATEGORIES = 255;
/** A column with more values is a default feature only if a χ² test shows at `MAX_P_VALUE` that it depends on the class. */
const MAX_UNTESTED_CATEGORIES = 50;
const MAX_P_VALUE = 1e-3;

/** Why a column whose values hardly repeat is left out. */
export const ID_REASON = "names or ids";

/** A categorical column of the training sample, as a `CategoryCollector` coded it. */
export interface CollectedColumn {
  readonly name: string;
  readonly values: readonly string[];
  readonly codes: Float64Array;
  /** The events with each value. */
  readonly counts: Uint32Array;
  readonly presentCount: number;
  /** The codes of the values that are not rare, the most frequent first. */
  readonly frequentCodes: readonly number[];
}

/** Counts the events with each of `values` in the column `name` of `sample`. */
export function countCategories(name: string, values: readonly string[], sample: LabelledSample): CollectedColumn {
  const codes = sample.columns[sample.features.indexOf(name)];
  const counts = new Uint32Array(values.length + 1);
  for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) counts[codes[row]]++;
  const minCount = Math.min(MIN_CATEGORY_EVENTS, Math.max(2, sample.size / 50));
  const frequentCodes = [...values.keys()]
    .filter((code) => counts[code] >= minCount)
    .toSorted((a, b) => counts[b] - counts[a] || (values[a] < values[b] ? -1 : 1));
  return { name, values, codes, counts, presentCount: sum(counts), frequentCodes };
}

/** Why a categorical column is no default feature, if it is not. `partitions` are those of `listLabelPartitions`. */
export function findCategoryExclusionReason(
  column: CollectedColumn,
  sample: LabelledSample,
  partitions: readonly (readonly number[])[],
): string | undefined {
  const { name, codes, counts, presentCount, frequentCodes } = column;
  if (presentCount === 0) return "empty";
  if (counts[frequentCodes[0]] === sample.size) return "constant";
  if (2 * sum(frequentCodes.map((code) => counts[code])) < presentCount) return ID_REASON;
  if (leaksLabel(codes, counts.length, sample, partitions)) return "determines the label";
  if (frequentCodes.length <= MAX_UNTESTED_CATEGORIES) return undefined;
  return hasIdName(name) || computeIndependencePValue(column, sample) > MAX_P_VALUE ? ID_REASON : undefined;
}

/** Whether the value determines a label column, or the class determines the value. Missing counts as one value. */
function leaksLabel(
  codes: Float64Array,
  codeCount: number,
  { size, classes, labels }: LabelledSample,
  partitions: readonly (readonly number[])[],
): boolean {
  const getCode = (row: number): number => (codes[row] >= 0 ? codes[row] : codeCount);
  const isFunction = (domainSize: number, getArgument: typeof getCode, getValue: typeof getCode): boolean => {
    const values = new Int32Array(domainSize).fill(-1);
    for (let row = 0; row < size; row++) {
      const argument = getArgument(row);
      if (values[argument] < 0) values[argument] = getValue(row);
      else if (values[argument] !== getValue(row)) return false;
    }
    return true;
  };
  return (
    isFunction(classes.length, (row) => labels[row], getCode) ||
    partitions.some((levels) => isFunction(codeCount + 1, getCode, (row) => levels[labels[row]]))
  );
}

/** Pearson's χ² test of independence between the class and the frequent values, on unweighted counts. */
function computeIndependencePValue(
  { codes, counts, frequentCodes }: CollectedColumn,
  { classes, labels }: LabelledSample,
): number {
  const ranks = new Int32Array(counts.length).fill(-1);
  for (const [rank, code] of frequentCodes.entries()) ranks[code] = rank;
  const table = classes.map(() => new Uint32Array(frequentCodes.length));
  for (let row = 0; row < codes.length; row++)
    if (codes[row] >= 0 && ranks[codes[row]] >= 0) table[labels[row]][ranks[codes[row]]]++;
  const rows = table.map((observed) => ({ observed, total: sum(observed) })).filter(({ total }) => total > 0);
  const grandTotal = sum(rows.map(({ total }) => total));
  let statistic = 0;
  for (const { observed, total } of rows) {
    for (const [rank, code] of frequentCodes.entries()) {
      const expected = (total * counts[code]) / grandTotal;
      statistic += (observed[rank] - expected) ** 2 / expected;
    }
  }
  return rows.length < 2 ? 0 : computeChiSquareSurvival(statistic, (rows.length - 1) * (frequentCodes.length - 1));
}

/**
 * Chooses each column's dictionary without looking at the labels, and recodes the column in place. The rarest values are
 * pooled until the indicators and the `numericCount` other features are within `LIMITS.features`.
 */
export function buildDictionaries(
  columns: readonly CollectedColumn[],
  numericCount: number,
  { classes, labels }: LabelledSample,
): Map<string, Pick<ColumnRequest, "categories" | "otherProportion">> {
  const countIndicators = (limit: number): number =>
    sum(columns.map(({ frequentCodes }) => Math.min(limit, frequentCodes.length) + 1));
  let limit = MAX_CATEGORIES;
  while (limit > 1 && numericCount + countIndicators(limit) > LIMITS.features) limit--;

  return new Map(
    columns.map(({ name, values, codes, frequentCodes }) => {
      if (frequentCodes.length === 0) {
        throw new InputError(
          `The feature ${quote(name)} is text, and none of its values is frequent enough to learn from. Remove it from "features".`,
        );
      }
      const categories = frequentCodes.slice(0, limit).map((code) => values[code]);
      const translation = [...values.map(getCategoryLookup(categories)), categories.length];
      const otherCounts = classes.map(() => 0);
      for (let row = 0; row < codes.length; row++) {
        if (codes[row] >= 0) codes[row] = translation[codes[row]];
        if (codes[row] === categories.length) otherCounts[labels[row]]++;
      }
      const sizes = sumClassWeights({ classes, labels });
      const otherProportion = Math.max(...otherCounts.map((count, label) => count / sizes[label]));
      return [name, { categories, otherProportion }];
    }),
  );
}
