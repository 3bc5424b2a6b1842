import { InputError, quote } from "@mixfit/core";
import type { ColumnCatalog } from "../tables/columns.ts";
import { createAmbiguityError, findVarianceColumn, splitTokens } from "./names.ts";

const BIN_WORDS = "bins?|index|idx|widths?";
const POSITION_WORDS = "edges?|cent(?:er|re)s?|midpoint";
const BOUND_WORDS = "id|mid|min|max|lo|hi|low|high|lower|upper|left|right|start|end|stop|from|to";
const VARIABLE_WORDS = "pt|mass|energy|momentum|angle|time|year|age|score|threshold|lumi|luminosity|area|volume|size";
/** Words that also name classes, such as mesons, or that say nothing alone. */
const QUALIFIER_WORDS = "[xyzi]|eta|phi|theta|no|num|number|log|[kmgt]ev";

/** Matches a token that is one of `words`, alone or joined to a qualifier: "bin", "xbin", "ptmin", "binlowedge". */
function createTokenPattern(words: string): RegExp {
  const affixes = `(?:${[BIN_WORDS, POSITION_WORDS, "min|max|low|high|[xy]|pt|eta|mass"].join("|")}){0,2}`;
  return new RegExp(`^(?:${affixes}(?:${words})${affixes}|[in]bins?)$`);
}

const BIN_TOKEN = createTokenPattern(BIN_WORDS);
const POSITION_TOKEN = createTokenPattern(`${BIN_WORDS}|${POSITION_WORDS}`);
const AXIS_TOKEN = createTokenPattern(`${BIN_WORDS}|${POSITION_WORDS}|${BOUND_WORDS}`);
const VARIABLE_TOKEN = new RegExp(`^(?:${VARIABLE_WORDS})$`);
const QUALIFIER_TOKEN = new RegExp(`^(?:${QUALIFIER_WORDS})$`);
const STEP_TOLERANCE = 1e-3;
/** A template may step evenly by chance over fewer bins than this. */
const MIN_REGULAR_BINS = 6;

const hasToken = (name: string, pattern: RegExp): boolean => splitTokens(name).some((token) => pattern.test(token));

const hasOnlyTokens = (name: string, patterns: readonly RegExp[]): boolean =>
  splitTokens(name).every((token) => patterns.some((pattern) => pattern.test(token)));

const hasOnlyAxisTokens = (name: string): boolean => hasOnlyTokens(name, [AXIS_TOKEN, VARIABLE_TOKEN, QUALIFIER_TOKEN]);

/** Whether a name has a word for the bins' numbers, edges, centres or widths. A class may have one too: `low_mass`. */
export const hasAxisToken = (name: string): boolean => hasToken(name, AXIS_TOKEN);

/** Whether a name is an axis's, whatever its values: `bin`, `ybin`, `width`, or a data frame's index. */
export const isAxisName = (name: string): boolean =>
  /^$|^unnamed\b/i.test(name) || (hasToken(name, BIN_TOKEN) && hasOnlyAxisTokens(name));

const computeSteps = (values: readonly number[]): number[] => values.slice(1).map((value, bin) => value - values[bin]);

const isIncreasing = (values: readonly number[]): boolean => computeSteps(values).every((step) => step > 0);

function hasEvenSteps(values: readonly number[]): boolean {
  const steps = computeSteps(values);
  return steps.length > 1 && steps.every((step) => Math.abs(step / steps[0] - 1) < STEP_TOLERANCE);
}

/** Whether the values are one coordinate of a flattened grid, such as 1 2 3 1 2 3 or 1 1 1 2 2 2. */
function isGridCoordinate(values: readonly number[]): boolean {
  const levels = values.includes(values[0], 1) ? [...new Set(values)] : [];
  const runLength = values.indexOf(levels[1]);
  return (
    levels.length > 1 &&
    levels.length < values.length &&
    values.length % (runLength * levels.length) === 0 &&
    isIncreasing(levels) &&
    values.every((value, bin) => value === levels[Math.floor(bin / runLength) % levels.length])
  );
}

/** Whether these are the lower and upper edges of adjacent bins, in any order of rows. */
function areEdges(lower: readonly number[], upper: readonly number[]): boolean {
  if (lower.length < 2 || !lower.every((edge, bin) => !(edge >= upper[bin]))) return false;
  if (lower.every((edge, bin) => bin === 0 || edge === upper[bin - 1])) return true;
  const [lowerEdges, upperEdges] = [new Set(lower), new Set(upper)];
  return lowerEdges.size > 1 && upperEdges.size === lowerEdges.size && lowerEdges.difference(upperEdges).size === 1;
}

/**
 * The candidates that describe the bins and are no class. Only a name and values that agree leave a column out;
 * where one of the two suggests an axis, the table is refused, since either mistake would give a wrong result.
 */
export function findAxes(
  catalog: ColumnCatalog,
  data: number,
  candidates: readonly number[],
  columns: ReadonlyMap<number, readonly number[]>,
): number[] {
  const getName = (index: number): string => catalog.table.columns[index].name;
  // An outer edge may be infinite or blank.
  const getValues = (index: number): number[] => columns.get(index)!.filter(Number.isFinite);
  const isOrdered = (index: number): boolean => isIncreasing(getValues(index)) || isGridCoordinate(getValues(index));
  const isSeparated = (index: number): boolean => index < data && candidates.filter((other) => other > data).length > 1;

  const named = candidates.filter(
    (index) => hasAxisToken(getName(index)) || (/^[xy]$/i.test(getName(index)) && isSeparated(index)),
  );
  const edges = named.filter((index) =>
    named.some((other) => {
      const [first, second] = [columns.get(index)!, columns.get(other)!];
      return other !== index && (areEdges(first, second) || areEdges(second, first));
    }),
  );
  const unpaired = named.filter((index) => !edges.includes(index));
  // Classes named "left", "centre" and "right" show by not all being ordered.
  const coordinates = unpaired.every(isOrdered)
    ? unpaired.filter(
        (index) =>
          isSeparated(index) ||
          hasToken(getName(index), POSITION_TOKEN) ||
          (hasOnlyAxisTokens(getName(index)) && (index < data || hasEvenSteps(getValues(index)))),
      )
    : [];
  const axes = [...edges, ...coordinates];
  const classes = candidates.filter((index) => !axes.includes(index));

  const isRound = (index: number): boolean => getValues(index).every((value) => value % 5 === 0);
  const hasFewValues = (index: number): boolean => new Set(getValues(index)).size <= getValues(index).length / 2;
  const hasVariances = (index: number): boolean => findVarianceColumn(catalog, index) !== undefined;
  function describeAxisEvidence(index: number): string | undefined {
    const [name, values] = [getName(index), getValues(index)];
    const others = classes.filter((other) => other !== index);
    const isVariable = hasToken(name, VARIABLE_TOKEN) && hasOnlyTokens(name, [VARIABLE_TOKEN, QUALIFIER_TOKEN]);
    if (isVariable || hasToken(name, BIN_TOKEN)) return "has the name of a variable";
    const isLong = values.length >= MIN_REGULAR_BINS;
    if (hasEvenSteps(values) && (isSeparated(index) || (isIncreasing(values) && (index < data || isLong))))
      return "changes in even steps";
    // Without this column there would be nothing to fit.
    if (others.length < 2) return undefined;
    if (isGridCoordinate(values)) return "repeats like a coordinate of a grid";
    if (isLong && hasEvenSteps(values)) return "changes in even steps";
    if (
      isSeparated(index) &&
      (hasAxisToken(name) || hasFewValues(index) || computeSteps(values).every((step) => step >= 0))
    )
      return "is apart from the other templates";
    const isSuspect =
      (index < data && index === classes[0]) ||
      [AXIS_TOKEN, VARIABLE_TOKEN, /^(?:x|eta|phi|theta|[kmgt]ev)$/].some((pattern) => hasToken(name, pattern)) ||
      (isLong && hasEvenSteps(values.map(Math.log))) ||
      (!hasVariances(index) && others.every(hasVariances)) ||
      (values.length > 3 && isRound(index) && !others.some(isRound));
    return isSuspect && isIncreasing(values) ? "increases from row to row" : undefined;
  }
  for (const index of classes) {
    const evidence = describeAxisEvidence(index);
    if (!evidence) continue;
    const error = createAmbiguityError(
      catalog,
      index,
      `${evidence}, so it may be the bins' axis and not a class`,
      classes,
    );
    if (!hasFewValues(index)) throw error;
    throw new InputError(`${error.reason} For one fit of each of its values, add --by ${quote(getName(index))}.`);
  }
  return axes;
}
