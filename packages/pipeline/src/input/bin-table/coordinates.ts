// The columns that say where each bin is. They give a plot its axis, and align a varied table with the nominal one.
import type { Axis, Context } from "@mixfit/core";
import type { Input } from "../tables/open.ts";
import { hasAxisToken } from "./axes.ts";
import { readCells, readLooseNumbers } from "./cells.ts";
import { type ColumnSelection, splitTokens } from "./names.ts";
import { selectRows } from "./row-groups.ts";

/** A column's name, and its cell in each row. */
export interface Coordinate<Value> {
  readonly name: string;
  readonly values: readonly Value[];
}

export interface Coordinates {
  readonly numeric: readonly Coordinate<number>[];
  readonly labels?: Coordinate<string>;
}

export type TableAxis = Pick<Axis, "title" | "edges" | "categories">;

const MAX_COORDINATES = 8;
const LOWER_BOUND = /(?:lo|low|lower|min|left|start|from)(?:edge)?$/;
const UPPER_BOUND = /(?:hi|high|upper|max|right|stop|end|to)(?:edge)?$/;
/** The words that say which point of a bin a column holds, as in `xmax_low` and `bin centre`. */
const POSITION_SUFFIX =
  /(?:[\s_.-]*(?:bin|edge)s?)?[\s_.-]*(?:lo|low|lower|min|left|start|from|hi|high|upper|max|right|stop|end|to|mid|midpoint|cent(?:er|re))(?:[\s_.-]*edge)?$/i;

/** Reads the columns that are not fitted and that may be an axis: those named like one, and those before the data. */
export async function readCoordinates(
  input: Input,
  { data, leftOut }: ColumnSelection,
  excluded: readonly (number | undefined)[],
  context: Context,
): Promise<Coordinates> {
  const { columns } = input.table;
  const candidates = [...leftOut.keys()]
    .filter((index) => !excluded.includes(index) && leftOut.get(index) !== "variation")
    .filter((index) => index < data || hasAxisToken(columns[index].name) || leftOut.get(index) === "bin axis")
    .toSorted((left, right) => left - right);
  const numeric = await Array.fromAsync(
    candidates.filter((index) => columns[index].type === "number").slice(0, MAX_COORDINATES),
    async (index) => ({ name: columns[index].name, values: await readLooseNumbers(input, index, context) }),
  );
  const label = candidates.find((index) => columns[index].type === "text");
  if (label === undefined) return { numeric };
  const { texts } = await readCells(input, [], [label], context);
  return { numeric, labels: { name: columns[label].name, values: texts.get(label)! } };
}

const isIncreasing = (values: readonly number[]): boolean =>
  values.every((value, index) => Number.isFinite(value) && (index === 0 || value > values[index - 1]));

/** Gives an outer bin with an infinite or unknown edge the width of its neighbour. */
function closeEdges(edges: readonly number[]): number[] {
  const last = edges.length - 1;
  return edges.map((edge, index) => {
    if (Number.isFinite(edge) || (index > 0 && index < last)) return edge;
    return index === 0 ? 2 * edges[1] - edges[2] : 2 * edges[last - 1] - edges[last - 2];
  });
}

/** The axis that one column implies, as lower edges, upper edges or centres. */
function inferAxis({ name, values }: Coordinate<number>): { title: string; edges: number[] } {
  // Alone, "xmax" or "ptmin" may as well be the variable itself.
  const isVariable = /^[a-z]*(?:min|max)$/i.test(name) && splitTokens(name).length === 1;
  const [title, ending] = isVariable ? [name, ""] : [getTitle(name), splitTokens(name).slice(-2).join("")];
  if (LOWER_BOUND.test(ending)) return { title, edges: closeEdges([...values, Number.NaN]) };
  if (UPPER_BOUND.test(ending)) return { title, edges: closeEdges([Number.NaN, ...values]) };
  const midpoints = values.slice(1).map((value, bin) => (value + values[bin]) / 2);
  return { title, edges: [2 * values[0] - midpoints[0], ...midpoints, 2 * values.at(-1)! - midpoints.at(-1)!] };
}

const getTitle = (name: string): string => name.replace(POSITION_SUFFIX, "") || "x";

/** The axis of the bins in `rows`, if they lie in order along one variable or have distinct labels. */
export function findTableAxis({ numeric, labels }: Coordinates, rows: readonly number[]): TableAxis | undefined {
  const columns = numeric.map(({ name, values }) => ({ name, values: selectRows(values, rows) }));
  const fromPairs = columns.flatMap((lower) =>
    columns
      .filter(
        (upper) => upper !== lower && lower.values.every((edge, bin) => bin === 0 || edge === upper.values[bin - 1]),
      )
      .map((upper) => ({ title: getTitle(lower.name), edges: closeEdges([...lower.values, upper.values.at(-1)!]) })),
  );
  const isBinNumber = ({ name }: Coordinate<number>): boolean => /^(?:|unnamed.*|\w?bins?|index|idx|id)$/i.test(name);
  const fromSingles = columns
    .filter((column) => !isBinNumber(column) && !/width/i.test(column.name) && isIncreasing(column.values))
    .map(inferAxis);
  const axis = [...fromPairs, ...fromSingles].find(({ edges }) => isIncreasing(edges));
  if (axis || !labels) return axis;
  const categories = selectRows(labels.values, rows);
  return new Set(categories).size === rows.length ? { title: labels.name, categories } : undefined;
}
