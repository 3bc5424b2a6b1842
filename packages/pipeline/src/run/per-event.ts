import { type Awaitable, InputError, type Result, sum } from "@mixfit/core";
import { Spool } from "@mixfit/core/host";
import type { Environment } from "../config/settings.ts";
import type { NamedMixture } from "../input/events/mixtures.ts";
import { NO_SLICE, type RoutedRows } from "../input/events/row-routes.ts";
import { createSliceHeadings } from "../input/events/slices.ts";
import type { Model } from "../model/model.ts";
import { type EventValues, type FittedEvents, storeEventValues } from "./event-values.ts";
import type { LoadedMixtures } from "./load-mixture.ts";

/** Some of the mixture's rows, in their order. An event that is in no fit has NaN and empty text. */
export interface EventRows {
  /** The number of rows before these. */
  readonly start: number;
  readonly size: number;
  readonly texts: Readonly<Record<string, readonly string[]>>;
  /** Named `posterior_CLASS` and `sweight_CLASS`, after `ESTIMATOR_` where there are several. */
  readonly numbers: ReadonlyMap<string, Float64Array>;
}

interface FittedMixtures extends LoadedMixtures {
  readonly results: readonly Result[];
}

export type EventSink = (rows: EventRows) => Awaitable<void>;

const createFitKey = (group: string | undefined, slice: string | undefined, estimator: string): string =>
  JSON.stringify([group, slice, estimator]);

/** The posteriors and then the sWeights of each event of one fit, which are read back in the mixture's order. */
class EventCursor {
  readonly #chunks: Iterator<{ readonly arrays: readonly Float64Array[] }, undefined>;
  /** Added to each stored value. */
  readonly #offsets: Float64Array;
  #values: Float64Array = new Float64Array(0);
  #index = 0;
  #remainingCount: number;

  constructor({ stored, offsets }: EventValues) {
    this.#chunks = stored[Symbol.iterator]();
    this.#offsets = offsets;
    this.#remainingCount = stored.size;
  }

  /** Writes the next event's values to `row` of `columns`. */
  copyEvent(columns: readonly Float64Array[], row: number): void {
    if (this.#index === this.#values.length) [this.#values, this.#index] = [this.#chunks.next().value!.arrays[0], 0];
    const values = this.#values;
    const offsets = this.#offsets;
    const start = this.#index;
    for (let column = 0; column < columns.length; column++)
      columns[column][row] = values[start + column] + offsets[column];
    this.#index += columns.length;
    if (--this.#remainingCount > 0) return;
    // Frees the read buffer, since there may be thousands of mixtures.
    this.#chunks.return?.();
    [this.#values, this.#index] = [new Float64Array(0), 0];
  }
}

/** The fits that succeeded with an estimator that has a projector, by `createFitKey`. */
function listFits(model: Model, { results, mixtures }: FittedMixtures): Map<string, FittedEvents> {
  if (!model.slices.flat().some(({ projected, trainedStates }) => projected ?? trainedStates[0].error)) {
    throw new InputError(
      "No estimator here has a projector, so events have no posteriors. Add one, or ask for no per-event output.",
    );
  }
  const headings = createSliceHeadings(model.preprocessing.slices);
  const nominal = results.filter(({ variation }) => variation === undefined);
  const byKey = new Map(nominal.map((result) => [createFitKey(result.group, result.slice, result.estimator), result]));
  const fits = new Map<string, FittedEvents>();
  for (const { group, slice, events } of mixtures) {
    for (const { name, projected } of model.slices[slice]) {
      const key = createFitKey(group, headings[slice].slice, name);
      const estimate = byKey.get(key);
      if (projected && estimate && !estimate.error) fits.set(key, { projected, estimate, events });
    }
  }
  return fits;
}

/** A closure test has only the events that were drawn. */
function* listDrawnRows(mixtures: readonly NamedMixture[]): Generator<RoutedRows> {
  for (const { slice, events } of mixtures)
    for (const { size } of events) yield { groups: new Int32Array(size), slices: new Int32Array(size).fill(slice) };
}

/** `cursors` has one element for each slice of each group. */
function copyRows(
  { groups, slices }: RoutedRows,
  cursors: readonly (EventCursor | undefined)[],
  sliceCount: number,
  columns: readonly Float64Array[],
): void {
  for (let row = 0; row < slices.length; row++) {
    const cursor = slices[row] === NO_SLICE ? undefined : cursors[groups[row] * sliceCount + slices[row]];
    if (cursor) cursor.copyEvent(columns, row);
    else for (const column of columns) column[row] = Number.NaN;
  }
}

function lookUpTexts(indices: Int32Array, names: readonly (string | undefined)[]): string[] {
  const texts: string[] = [];
  for (let row = 0; row < indices.length; row++) texts.push(indices[row] === NO_SLICE ? "" : names[indices[row]]!);
  return texts;
}

/** Passes every row of the mixture to `sink`, with its posteriors and sWeights under each estimator's fit. */
export async function writeEvents(
  model: Model,
  fitted: FittedMixtures,
  sink: EventSink,
  { registry, context }: Environment,
): Promise<void> {
  const { classes, preprocessing } = model;
  const { mixtures, routes } = fitted;
  const sliceNames = createSliceHeadings(preprocessing.slices).map(({ slice }) => slice);
  using spool = new Spool();
  const fits = listFits(model, fitted);
  const values = await storeEventValues(
    [...fits.values()],
    classes,
    { registry, spool },
    context.stage("Computing sWeights"),
  );
  const cursorsByKey = new Map(fits.keys().map((key, index) => [key, new EventCursor(values[index])]));
  const names = model.slices[0]
    .map(({ name }) => name)
    .filter((_, index) => model.slices.some((estimators) => estimators[index].projected));
  const estimators = names.map((name) => ({
    columnNames: ["posterior", "sweight"].flatMap((kind) =>
      classes.map((className) => `${names.length > 1 ? `${name}_` : ""}${kind}_${className}`),
    ),
    cursors: (routes?.groupNames ?? [undefined]).flatMap((group) =>
      sliceNames.map((slice) => cursorsByKey.get(createFitKey(group, slice, name))),
    ),
  }));

  const stage = context.stage("Writing events");
  const rowCount = routes?.size ?? sum(mixtures.map(({ events }) => events.size));
  let start = 0;
  for (const rows of routes ?? listDrawnRows(mixtures)) {
    await stage.progress(start / rowCount);
    const size = rows.slices.length;
    const numbers = new Map<string, Float64Array>();
    for (const { columnNames, cursors } of estimators) {
      const columns = columnNames.map((name) => numbers.getOrInsert(name, new Float64Array(size)));
      copyRows(rows, cursors, sliceNames.length, columns);
    }
    const texts = {
      ...(routes?.groupNames && { group: lookUpTexts(rows.groups, routes.groupNames) }),
      ...(preprocessing.slices && { slice: lookUpTexts(rows.slices, sliceNames) }),
    };
    await sink({ start, size, texts, numbers });
    start += size;
  }
}
