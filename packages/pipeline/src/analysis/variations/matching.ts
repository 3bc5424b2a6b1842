import { countGroups, gather, groupRowsByCode, type LabelledSample } from "@mixfit/core";
import { selectColumns } from "@mixfit/core/host";
import { findKeptRows } from "../../input/events/selection.ts";
import type { TrainingEvents } from "../../input/events/training.ts";
import { areRowsEqual } from "../../input/matching/cells.ts";
import { matchRows, UNMATCHED } from "../../input/matching/match-rows.ts";

/** Another training sample. It may hold the nominal events again, and a model must not project an event that it learned from. */
export interface Variation extends TrainingEvents {
  readonly name: string;
  /** For each event, the nominal row that it is held out with, or `UNMATCHED`. */
  readonly nominalRows: Int32Array;
}

/**
 * Pairs the `events` of a variation with the `nominal` ones: by their values, then by their groups, then by their
 * position. `addDuplicateGroups` groups the variation's own duplicates.
 */
export function matchVariation(
  name: string,
  events: TrainingEvents,
  nominal: TrainingEvents,
  addDuplicateGroups: (sample: LabelledSample) => LabelledSample,
): Variation {
  const positionalRows = pairByPosition(events, nominal);
  if (isReweighted(events.sample, positionalRows, nominal.sample)) {
    // A change of weights alone need not keep the features twice.
    const sample = { ...events.sample, columns: nominal.sample.columns };
    const hasSameGroups = !events.preselectionSample.groups && !nominal.preselectionSample.groups;
    return {
      ...events,
      name,
      nominalRows: positionalRows,
      sample: hasSameGroups ? { ...sample, groups: nominal.sample.groups } : addDuplicateGroups(sample),
    };
  }
  const sample = addDuplicateGroups(events.sample);
  const nominalRows = matchRows(sample, nominal.sample, positionalRows);
  if (sample.groups) extendMatchesToGroups(nominalRows, sample.groups);
  // Rows whose values changed too much to match may have kept their order. Pairing unrelated events causes no bias.
  for (let row = 0; row < nominalRows.length; row++)
    if (nominalRows[row] === UNMATCHED) nominalRows[row] = positionalRows[row];
  return { ...events, name, nominalRows, sample };
}

/** Where a class has as many events in both samples before the cuts, pairs them in order. */
function pairByPosition(varied: TrainingEvents, nominal: TrainingEvents): Int32Array {
  const { classes, statuses, size } = nominal.preselectionSample;
  const sampleRows = invertRows(findKeptRows(statuses) ?? statuses.keys(), size);
  const [variedRows, nominalRows] = [varied, nominal].map(({ preselectionSample }) =>
    groupRowsByCode(preselectionSample.labels, classes.length),
  );
  const pairs = new Int32Array(varied.preselectionSample.size).fill(UNMATCHED);
  for (const [label, rows] of variedRows.entries()) {
    if (rows.length !== nominalRows[label].length) continue;
    for (let index = 0; index < rows.length; index++) pairs[rows[index]] = sampleRows[nominalRows[label][index]];
  }
  const kept = findKeptRows(varied.preselectionSample.statuses);
  return kept ? gather(pairs, kept, new Int32Array(kept.length)) : pairs;
}

/** An event whose own original is missing, as after a cut, is held out with the rest of its group. */
export function extendMatchesToGroups(nominalRows: Int32Array, groups: Uint32Array): void {
  const groupMatches = new Int32Array(countGroups(groups)).fill(UNMATCHED);
  for (let row = 0; row < groups.length; row++)
    if (nominalRows[row] !== UNMATCHED) groupMatches[groups[row]] = nominalRows[row];
  for (let row = 0; row < groups.length; row++)
    if (nominalRows[row] === UNMATCHED) nominalRows[row] = groupMatches[groups[row]];
}

/** For each of `rowCount` rows, its index among `rows`, or `UNMATCHED`. */
export function invertRows(rows: Iterable<number>, rowCount: number): Int32Array {
  const indices = new Int32Array(rowCount).fill(UNMATCHED);
  let index = 0;
  for (const row of rows) indices[row] = index++;
  return indices;
}

/** Whether a variation holds just the nominal events, in their order, so that only its weights can differ. */
export function isReweighted(varied: LabelledSample, nominalRows: Int32Array, nominal: LabelledSample): boolean {
  const { columns } = selectColumns(varied, nominal.features);
  return (
    varied.size === nominal.size &&
    nominalRows.every((nominalRow, row) => nominalRow === row && areRowsEqual(columns, row, nominal.columns, row))
  );
}

/** The rows that equal their nominal rows, and the others. */
export function splitChangedRows(
  varied: LabelledSample,
  nominalRows: Int32Array,
  nominal: LabelledSample,
): Record<"unchangedRows" | "changedRows", Uint32Array> {
  const isChanged = new Uint8Array(varied.size).map((_, row) =>
    Number(nominalRows[row] === UNMATCHED || !areRowsEqual(varied.columns, row, nominal.columns, nominalRows[row])),
  );
  const [unchangedRows, changedRows] = groupRowsByCode(isChanged, 2);
  return { unchangedRows, changedRows };
}
