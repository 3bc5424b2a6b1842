import type { Context, LabelledSample } from "@mixfit/core";
import { findColumn } from "../tables/columns.ts";
import type { Input } from "../tables/open.ts";

// The patterns and limits are judgements. test/analysis.test.ts checks them on repeated and shuffled counters.
const COUNTER_NAME =
  /^(unnamed\b.*|level_0|index|idx|id|(event|evt|run|row|entry|shower)[ _.]?(id|no|nr|num|number|index)?)$/i;
const ID_NAME = /([ _.][iI][dD]|[a-z]I[dD])$/;
/** A particle's `pdg_id` is a measurement, and has few values. */
const MAX_CODE_COUNT = 50;
/** A counter may repeat, as an event's number does for each of its jets. */
const MAX_ROWS_PER_ID = 10;

/** A text column holds ids if this proportion of its first `PREVIEW_ROW_COUNT` rows have distinct values. */
const MIN_DISTINCT_PROPORTION = 0.95;
const PREVIEW_ROW_COUNT = 10_000;

/** The text columns among `names` whose first rows show that they hold ids. Reading one in full would double a file's time. */
export async function findUniqueTextColumns(
  names: readonly string[],
  input: Input,
  context: Context,
): Promise<string[]> {
  const { table } = input;
  const candidates = names.filter((name) => table.columns[findColumn(input, name)!].type === "text");
  if (candidates.length === 0 || (table.rows ?? Infinity) < 5 * PREVIEW_ROW_COUNT) return [];
  const seen = candidates.map(() => new Set<string>());
  let rowCount = 0;
  for await (const chunk of table.read(
    { numbers: [], texts: candidates.map((name) => findColumn(input, name)!) },
    context,
  )) {
    const size = Math.min(chunk.size, PREVIEW_ROW_COUNT - rowCount);
    for (const [index, { codes, values }] of chunk.texts.entries())
      for (let row = 0; row < size; row++) seen[index].add(values[codes[row]]);
    if ((rowCount += size) === PREVIEW_ROW_COUNT) break;
  }
  return candidates.filter((_, index) => seen[index].size >= MIN_DISTINCT_PROPORTION * PREVIEW_ROW_COUNT);
}

/** Whether `name` is that of a counter or an id. */
export const hasIdName = (name: string): boolean => COUNTER_NAME.test(name.trim()) || ID_NAME.test(name.trim());

/**
 * Whether `values` are integers that increase with the row, or whose `name` is that of an id. `fileSizes` gives the
 * number of rows from each file.
 */
export function isIdColumn(
  name: string,
  values: Float64Array,
  sample: LabelledSample,
  fileSizes: readonly number[],
): boolean {
  if (!values.every(Number.isInteger)) return false;
  if (
    COUNTER_NAME.test(name.trim()) ||
    (ID_NAME.test(name.trim()) && new Set(values.subarray(0, 10_000)).size > MAX_CODE_COUNT)
  )
    return true;
  const { rises, unitRises, ties } = countSteps(values, sample, fileSizes);
  return ties === 0
    ? rises >= values.length / 2
    : rises >= Math.max(MAX_CODE_COUNT, values.length / MAX_ROWS_PER_ID) && unitRises > 0.9 * rises;
}

/**
 * Counts the differences between consecutive rows; all 0 if any is negative. A counter may restart in each file and
 * class.
 */
function countSteps(
  values: Float64Array,
  { labels, classes }: LabelledSample,
  fileSizes: readonly number[],
): Record<"rises" | "unitRises" | "ties", number> {
  const steps = { rises: 0, unitRises: 0, ties: 0 };
  let row = 0;
  for (const size of fileSizes) {
    const last = new Float64Array(classes.length).fill(Number.NaN);
    for (const end = row + size; row < end; row++) {
      const step = values[row] - last[labels[row]];
      if (step < 0) return { rises: 0, unitRises: 0, ties: 0 };
      if (step === 0) steps.ties++;
      if (step > 0) steps.rises++;
      if (step > 0 && (step === 1 || values[row] - values[row - 1] <= 1)) steps.unitRises++;
      last[labels[row]] = values[row];
    }
  }
  return steps;
}
