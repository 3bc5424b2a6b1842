import { type Context, formatCount, InputError, isInputError, type Mixture, type Notice, quote } from "@mixfit/core";
import { type ColumnRequest, readEvents } from "../events/read-events.ts";
import { isKept, type Selector } from "../events/selection.ts";
import type { Input } from "../tables/open.ts";
import type { CollectedColumn } from "./categories.ts";

/** How many of the mixture's first events decide whether it shares a column's values. */
const PREVIEW_EVENT_COUNT = 5000;

/** The columns in which most of the mixture's first events have a value that no training event has, such as a run's name. */
export async function findUnsharedColumns(
  collected: readonly CollectedColumn[],
  inputs: readonly Input[],
  selector: Selector,
  context: Context,
): Promise<string[]> {
  if (collected.length === 0) return [];
  const columns = collected.map(({ name, values, counts }) => ({
    name,
    categories: values.filter((_, code) => counts[code] > 0),
  }));
  const unseenCounts = columns.map(() => 0);
  let eventCount = 0;
  try {
    for await (const [chunk] of readEvents(inputs, { columns, selector }, context)) {
      for (let row = 0; row < chunk.size && eventCount < PREVIEW_EVENT_COUNT; row++) {
        if (!isKept(chunk.statuses[row])) continue;
        eventCount++;
        for (let index = 0; index < columns.length; index++)
          if (chunk.columns[index][row] === columns[index].categories.length) unseenCounts[index]++;
      }
      if (eventCount === PREVIEW_EVENT_COUNT) break;
    }
  } catch (error) {
    // The full read reports it, if the caller needs the mixture at all.
    if (!isInputError(error)) throw error;
  }
  return columns.filter((_, index) => 2 * unseenCounts[index] > eventCount).map(({ name }) => name);
}

/**
 * Warns of a column in which more than 5 + n (0.01 + 2 m) of n mixture events have a rare or unseen value, for the
 * training proportion m. Throws if all do. The threshold is a judgement, and changes no number.
 */
export function checkUnseenCategories(
  mixtures: readonly { readonly events: Mixture }[],
  columns: readonly ColumnRequest[],
): Notice[] {
  if (columns.every(({ categories }) => !categories)) return [];
  const counts = columns.map(() => 0);
  let eventCount = 0;
  for (const chunk of mixtures.values().flatMap(({ events }) => events)) {
    eventCount += chunk.size;
    for (const [index, { categories }] of columns.entries()) {
      const codes = chunk.columns[index];
      for (let row = 0; categories && row < chunk.size; row++) if (codes[row] === categories.length) counts[index]++;
    }
  }
  return columns.flatMap(({ name, otherProportion = 0 }, index) => {
    if (counts[index] <= 5 + eventCount * (0.01 + 2 * otherProportion)) return [];
    const message =
      `In ${counts[index].toLocaleString("en")} of the mixture's ${formatCount(eventCount, "event")}, the column ${quote(name)} has a value ` +
      'that is rare or absent in training, so the templates do not describe those events. Check its spelling, or keep it out with "exclude".';
    if (counts[index] === eventCount) throw new InputError(message, ["mixture"]);
    return [{ code: "unseen-categories", message }];
  });
}
