import { type Counts, type PlotDetails, type Result, sum } from "@mixfit/core";
import { buildCountsStack, type CountsDescription } from "./counts.ts";

/** With more groups than this, only the `LARGEST_GROUP_COUNT` largest are plotted, each in all its slices. */
const MAX_PLOTTED_GROUPS = 40;
const LARGEST_GROUP_COUNT = 3;
/** Fewer groups are plotted where their slices would be more than this. */
const MAX_PLOTTED_MIXTURES = 200;

/** The mixtures that get plots: every slice of every group or, of many groups, of the largest. */
export function selectPlotted<Mixture extends { readonly group?: string }>(
  mixtures: readonly Mixture[],
  getSize: (mixture: Mixture) => number,
): Set<Mixture> {
  const groups = Array.from(Map.groupBy(mixtures, ({ group }) => group).values(), (slices) => ({
    slices,
    size: sum(slices.map(getSize)),
  }));
  if (groups.length <= MAX_PLOTTED_GROUPS && mixtures.length <= MAX_PLOTTED_MIXTURES) return new Set(mixtures);
  const largest = groups.toSorted((a, b) => b.size - a.size).slice(0, LARGEST_GROUP_COUNT);
  const plotted = largest.filter(
    ({ slices }, rank) => rank === 0 || (rank + 1) * slices.length <= MAX_PLOTTED_MIXTURES,
  );
  return new Set(plotted.flatMap(({ slices }) => slices));
}

export const addDetails = (result: Result, details: PlotDetails): Result =>
  result.error ? result : { ...result, details: { ...result.details, ...details } };

/** Adds the stack to a fit of histograms, along the axis in `description` or else along the bin numbers. */
export function addCountsStack(result: Result, counts: Counts, description: CountsDescription = {}): Result {
  return result.error ? result : addDetails(result, { stack: buildCountsStack(counts, result, description) });
}
