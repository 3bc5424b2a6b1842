import { type Context, InputError, type KeyPath, quote, type Sample, type TextColumn } from "@mixfit/core";
import { isSurelyFinite } from "@mixfit/core/host";
import { requireColumn } from "../tables/columns.ts";
import { addFormulaColumn } from "../tables/formulas.ts";
import type { Input } from "../tables/open.ts";
import { type CategoryCollector, encodeCategories, getCategoryLookup } from "./category-encoder.ts";
import { isKept, type Selected, selectEvents, SELECTION_STATUS, type Selector } from "./selection.ts";

/** A column to read, with the pipeline key that asks for it. */
export interface ColumnRequest {
  readonly name: string;
  readonly path?: KeyPath;
  /** The dictionary of a categorical feature, which is read as text and coded as `Categories` describes. */
  readonly categories?: readonly string[];
  /** The largest proportion, in any class, of training events with a value that `categories` lacks. */
  readonly otherProportion?: number;
}

/** The `categories` of a sample that was read with `columns`. */
export function listCategories(columns: readonly ColumnRequest[]): Pick<Sample, "categories"> {
  const entries = columns.flatMap(({ name, categories }) => (categories ? [[name, categories] as const] : []));
  return entries.length > 0 ? { categories: new Map(entries) } : {};
}

/** The keys whose columns divide events: into classes, into related groups, or into mixtures. */
export type Tag = "label" | "group" | "by";

export interface EventRequest {
  readonly columns: readonly ColumnRequest[];
  /** By name, for the categorical columns that have no dictionary yet. */
  readonly collectors?: ReadonlyMap<string, CategoryCollector>;
  readonly selector: Selector;
}

/** Consecutive rows of an input, including those that the selection rejects. */
export interface EventChunk extends Selected {
  readonly size: number;
  readonly columns: readonly Float64Array[];
  readonly weights?: Float64Array;
  readonly tags: { readonly label?: readonly TextColumn[]; readonly group?: TextColumn; readonly by?: TextColumn };
}

const TAGS: readonly Tag[] = ["label", "group", "by"];

/** The columns that a key names in one input. Only `label` can name several. A generator knows its own label. */
export function getTagColumns({ origin, table }: Input, tag: Tag): string[] {
  if (!origin.pipelineKeys.includes(tag)) return [];
  return [origin.keys[tag] ?? (tag === "label" ? table.label : undefined) ?? []].flat();
}

/** Yields every row of `inputs`, in order. Throws at an infinite feature, or a missing weight or tag. */
export async function* readEvents(
  inputs: readonly Input[],
  request: EventRequest,
  context: Context,
): AsyncGenerator<readonly [EventChunk, Input]> {
  for (const [index, input] of inputs.entries()) {
    const progressContext = context.span(index / inputs.length, (index + 1) / inputs.length);
    for await (const chunk of readInput(input, request, progressContext)) if (chunk.size > 0) yield [chunk, input];
  }
}

async function* readInput(
  input: Input,
  { columns, collectors, selector }: EventRequest,
  context: Context,
): AsyncGenerator<EventChunk> {
  const { keys, path } = input.origin;
  const { slices } = selector;
  const cuts = [...selector.cuts, ...(await selector.compileCuts(keys.cuts ?? [], path))];
  const getIndex = (name: string, key?: KeyPath): number => requireColumn(input, name, key);
  const featureIndices = columns.map((column) => getIndex(column.name, column.path));
  const lookups = columns.map(({ name, categories }) =>
    categories ? getCategoryLookup(categories) : collectors?.get(name)?.lookUp,
  );
  const weightIndex = keys.weight === undefined ? undefined : getIndex(keys.weight, [...path, "weight"]);
  const sliceIndex = slices && getIndex(slices.by, ["slices", "by"]);
  const edges = Float64Array.from(slices?.edges ?? []);
  const cutIndices = cuts.map((_, index) => input.table.columns.length + index);
  const tags = TAGS.flatMap((tag) =>
    getTagColumns(input, tag).map((name) => ({ tag, index: getIndex(name, [...path, tag]) })),
  );
  const texts = [
    ...new Set([...tags.map(({ index }) => index), ...featureIndices.filter((_, feature) => lookups[feature])]),
  ];
  // A source is asked for each column once, though a weight may be a feature too.
  const numbers = [
    ...new Set([...featureIndices.filter((_, feature) => !lookups[feature]), weightIndex, sliceIndex, ...cutIndices]),
  ].filter((index) => index !== undefined);
  const { table } = cuts.reduce((extended, cut) => addFormulaColumn(extended, { name: "", type: "other" }, cut), input);

  for await (const chunk of table.read({ numbers, texts }, context)) {
    const getValues = (index: number): Float64Array => chunk.numbers[numbers.indexOf(index)];
    const getTexts = (index: number): TextColumn => chunk.texts[texts.indexOf(index)];
    const rejectRow = (row: number, index: number, problem: string): void => {
      if (row < 0) return;
      const location = `${input.name}, ${chunk.locate(row)}, column ${quote(table.columns[index].name)}`;
      throw new InputError(`${location}: ${problem}`);
    };
    const sliceVariable = slices && { values: getValues(sliceIndex!), edges };
    const cutResults = cutIndices.map(getValues);
    const sampleCutResults = cutResults.splice(selector.cuts.length);
    const { statuses, slices: sliceIndices } = selectEvents(chunk.size, cutResults, sampleCutResults, sliceVariable);
    const features = featureIndices.map((index, feature) => {
      if (lookups[feature]) return encodeCategories(getTexts(index), chunk.size, lookups[feature]);
      const row = findInfiniteRow(getValues(index), statuses);
      // The logarithm of a count of 0 is not an error in the file, so it counts as missing.
      if (row >= 0 && table.columns[index].derived)
        return getValues(index).map((value) => (Number.isFinite(value) ? value : Number.NaN));
      rejectRow(row, index, 'the value is infinite. Give a number, or declare it with "missing: [.inf, -.inf]".');
      return getValues(index);
    });
    const weights = weightIndex === undefined ? undefined : getValues(weightIndex);
    if (weights && !isSurelyFinite(weights)) {
      const needsWeight = (status: number): boolean =>
        isKept(status) || (selector.correctForCuts && status === SELECTION_STATUS.cut);
      const row = weights.findIndex((weight, index) => !Number.isFinite(weight) && needsWeight(statuses[index]));
      const problem = Number.isNaN(weights[row]) ? "missing" : "infinite";
      rejectRow(row, weightIndex!, `the weight is ${problem}. Give every event a finite one.`);
    }
    for (const { tag, index } of tags) {
      const { codes, values } = getTexts(index);
      const missingCode = values.indexOf("");
      const needsTag = (row: number): boolean => tag === "group" || statuses[row] !== SELECTION_STATUS.excluded;
      const row = missingCode < 0 ? -1 : codes.findIndex((code, other) => code === missingCode && needsTag(other));
      rejectRow(row, index, `the value is missing. Every event needs one, for "${tag}".`);
    }
    const [label, [group], [by]] = TAGS.map((key) =>
      tags.filter(({ tag }) => tag === key).map(({ index }) => getTexts(index)),
    );
    const tagColumns = {
      label: label.length > 0 ? label : undefined,
      group,
      by: keys.byFile ? prefixFileName(input.name, by, chunk.size) : by,
    };
    yield { size: chunk.size, columns: features, weights, statuses, slices: sliceIndices, tags: tagColumns };
  }
}

/** The mixture of each row under `byFile`: its file's name, and then its value of `by`, if any. */
function prefixFileName(fileName: string, by: TextColumn | undefined, size: number): TextColumn {
  if (!by) return { codes: new Uint32Array(size), values: [fileName] };
  return { codes: by.codes, values: by.values.map((value) => `${fileName}: ${value}`) };
}

function findInfiniteRow(column: Float64Array, statuses: Uint8Array): number {
  if (isSurelyFinite(column)) return -1;
  for (let row = 0; row < column.length; row++)
    if (Math.abs(column[row]) === Infinity && isKept(statuses[row])) return row;
  return -1;
}
