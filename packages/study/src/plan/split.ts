import { formatCount, createRandom, InputError, type LabelledSample } from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";
import { splitRows } from "@mixfit/pipeline";

/** One repeat's division of a data set. */
export interface Split {
  readonly seed: number;
  readonly repeat: number;
  /** 0 where the test events come from other files. */
  readonly holdout: number;
  readonly trainingEvents?: number;
}

/** Training and test rows that share no event and no group. The test rows do not depend on `trainingEvents`. */
export function splitTrainTest(
  sample: LabelledSample,
  { seed, repeat, holdout, trainingEvents }: Split,
): { training: Uint32Array; test: Uint32Array } {
  const { trainingRows, holdoutRows } = splitRows(sample, holdout, createRandom(seed, "split", repeat));
  if (trainingEvents === undefined) return { training: trainingRows, test: holdoutRows };
  // Each class's count is rounded, so an even split may fall short by a few events.
  if (trainingEvents > 1.02 * trainingRows.length) {
    throw new InputError(
      `Only ${formatCount(trainingRows.length, "event")} are left after the holdout. Ask for fewer, or lower "holdout".`,
      ["trainingEvents"],
    );
  }
  const subsample = splitRows(
    takeRows({ ...sample, columns: [] }, trainingRows),
    trainingEvents / trainingRows.length,
    createRandom(seed, "subsample", repeat),
  );
  return { training: subsample.holdoutRows.map((index) => trainingRows[index]), test: holdoutRows };
}

/** The events that one repeat draws its mixtures from. */
export const getTestSample = (
  { sample, test }: { readonly sample: LabelledSample; readonly test?: LabelledSample },
  { seed, repeat, holdout }: Split,
): LabelledSample => test ?? takeRows(sample, splitTrainTest(sample, { seed, repeat, holdout }).test);

/** A flag for each of `rowCount` rows: 1 unless it is among `rows`. */
export function markOtherRows(rows: Uint32Array, rowCount: number): Uint8Array {
  const flags = new Uint8Array(rowCount).fill(1);
  for (const row of rows) flags[row] = 0;
  return flags;
}
