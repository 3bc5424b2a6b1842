import { countGroups, groupRowsByCode, sortRowsByCode } from "@mixfit/core";
import { isKept } from "../events/selection.ts";
import { type PreselectionSample, removeUnclassified, type TrainingEvents } from "../events/training.ts";

/**
 * The preselection sample with the groups of duplicates, so that the errors of cut efficiencies count copies once. Events that were
 * cut have no stored features, so they get groups of the sizes that their class's kept events have.
 */
export function addPreselectionGroups({ sample, preselectionSample }: TrainingEvents): PreselectionSample {
  const all = removeUnclassified(preselectionSample);
  if (all.groups || !sample.groups) return all;
  const { labels, classes, groups: sampleGroups } = sample;
  const sortedRows = sortRowsByCode(sampleGroups, countGroups(sampleGroups)).rows;
  const groupSequences = groupRowsByCode(
    sortedRows.map((row) => labels[row]),
    classes.length,
  ).map((indices) => indices.map((index) => sampleGroups[sortedRows[index]]));
  const groups = new Uint32Array(all.size);
  const [cutCounts, currentGroups] = [new Uint32Array(classes.length), new Uint32Array(classes.length)];
  for (let row = 0, keptCount = 0, nextGroup = countGroups(sampleGroups); row < all.size; row++) {
    if (isKept(all.statuses[row])) {
      groups[row] = sampleGroups[keptCount++];
      continue;
    }
    const label = all.labels[row];
    const sequence = groupSequences[label];
    const index = cutCounts[label]++ % sequence.length;
    if (index === 0 || sequence[index] !== sequence[index - 1]) currentGroups[label] = nextGroup++;
    groups[row] = currentGroups[label];
  }
  return { ...all, groups };
}
