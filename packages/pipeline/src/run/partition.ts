import { type Context, groupRowsByCode, type LabelledSample, normalised, quote, sumClassWeights } from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";
import type { Variation } from "../analysis/variations/matching.ts";
import type { Pipeline } from "../config/resolve.ts";
import { checkClasses } from "../input/classes.ts";
import { EventPool, removeLabels, resolveClassFractions, splitRows } from "../input/closure.ts";
import type { NamedMixture } from "../input/events/mixtures.ts";
import { createSliceHeadings } from "../input/events/slices.ts";
import type { TrainingEvents } from "../input/events/training.ts";
import { createRowIndices } from "../input/matching/points.ts";
import type { LoadedTraining } from "./load-training.ts";

/** The rows that one slice trains on: of the nominal sample, and of each variation. */
export interface SliceRows {
  readonly nominal: Uint32Array;
  readonly variations: readonly Uint32Array[];
  /** In a closure test: marks the nominal rows that are set aside. */
  readonly isHeldOut?: Uint8Array;
}

export interface Partition {
  readonly slices: readonly SliceRows[];
  /** The mixtures of a closure test, one for each slice. */
  readonly closure?: readonly NamedMixture[];
}

/** Some rows of a sample, with no copy where they are all of it. */
export const selectRows = (sample: LabelledSample, rows: Uint32Array): LabelledSample =>
  rows.length === sample.size ? sample : takeRows(sample, rows);

/** Divides the training events among the slices and the holdout of a closure test, and checks each slice's classes. */
export function partitionTraining(
  { slices, closure }: Pipeline,
  { nominal, variations }: LoadedTraining,
  context: Context,
): Partition {
  const headings = createSliceHeadings(slices);
  const isHeldOut = new Uint8Array(nominal.sample.size);
  if (closure)
    for (const row of splitRows(nominal.sample, closure.holdout, context.random("holdout")).holdoutRows)
      isHeldOut[row] = 1;

  // The rows that are held out come after those of all the slices.
  const groupRowsBySlice = (
    events: TrainingEvents | Variation,
    getHoldoutFlag: (row: number) => number,
  ): Uint32Array[] =>
    !slices && !closure
      ? [createRowIndices(events.slices.length)]
      : groupRowsByCode(
          closure ? events.slices.map((slice, row) => slice + headings.length * getHoldoutFlag(row)) : events.slices,
          2 * headings.length,
        );
  const nominalRows = groupRowsBySlice(nominal, (row) => isHeldOut[row]);
  const variationRows = variations.map((variation) =>
    groupRowsBySlice(variation, (row) => isHeldOut[variation.nominalRows[row]] ?? 0),
  );

  for (const [index, { slice }] of headings.entries()) {
    const qualifier = `${slice === undefined ? "" : ` in the slice ${slice}`}${closure ? " after the holdout" : ""}`;
    const checkRows = ({ sample }: TrainingEvents, rows: Uint32Array, description: string): void =>
      checkClasses(selectRows({ ...sample, columns: [] }, rows), description);
    checkRows(nominal, nominalRows[index], qualifier);
    for (const [variationIndex, variation] of variations.entries())
      checkRows(
        variation,
        variationRows[variationIndex][index],
        ` in the variation ${quote(variation.name)}${qualifier}`,
      );
  }

  const drawMixture = (slice: number): NamedMixture => {
    const pool = takeRows(nominal.sample, nominalRows[headings.length + slice]);
    const { fractions, events } = closure!;
    const truth = fractions
      ? resolveClassFractions(fractions, pool.classes, ["mixture", "fractions"])
      : normalised(sumClassWeights(takeRows({ ...nominal.sample, columns: [] }, nominalRows[slice])));
    const mixture = new EventPool(pool).drawMixture(truth, events, context.random("closure", slice));
    return { slice, events: removeLabels(mixture), truth };
  };
  return {
    slices: headings.map((_, index) => ({
      nominal: nominalRows[index],
      variations: variationRows.map((rows) => rows[index]),
      isHeldOut: closure && isHeldOut,
    })),
    closure: closure && headings.map((_, slice) => drawMixture(slice)),
  };
}
