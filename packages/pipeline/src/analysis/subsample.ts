import { groupRowsByCode, type LabelledSample } from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";

// Set by judgement, on the projection paper's example, whose weak signal needs many events.
const MAX_EVENTS = 120_000;
/** The events or groups that each class keeps, at least. */
const MIN_UNITS_PER_CLASS = 3000;
/** Its multiples modulo 1 are evenly spread, even where the classes alternate. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** A large sample reduced to the same proportion of each class, in whole groups. Any other is returned as it is. */
export function subsampleForScreening(sample: LabelledSample): LabelledSample {
  const { size, labels, classes, groups } = sample;
  if (size <= MAX_EVENTS) return sample;
  const unitCounts = groupRowsByCode(labels, classes.length).map((rows) =>
    groups ? new Set(rows.map((row) => groups[row])).size : rows.length,
  );
  const proportion = Math.max(MAX_EVENTS / size, MIN_UNITS_PER_CLASS / Math.min(...unitCounts));
  if (proportion >= 1) return sample;
  const rows = new Uint32Array(size).map((_, row) => row);
  return takeRows(
    sample,
    rows.filter((row) => ((groups?.[row] ?? row) * GOLDEN_RATIO) % 1 < proportion),
  );
}
