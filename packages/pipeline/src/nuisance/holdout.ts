import { countGroups, createRandom, type LabelledSample } from "@mixfit/core";

/**
 * Extends a holdout of the nominal rows to varied events. An event follows its row in `nominalRows`. One that has none,
 * as in an independent sample or below a cut, is held out at the same rate, with its group. The result depends only on
 * the arguments, so that training and the drawing of mixtures agree.
 */
export function extendHoldout(
  isHeldOut: Uint8Array,
  nominalRows: Int32Array,
  { groups }: Pick<LabelledSample, "groups">,
): Uint8Array {
  const rate = isHeldOut.reduce((count, flag) => count + flag, 0) / isHeldOut.length;
  const { uniform } = createRandom(
    isHeldOut.reduce((total, flag, row) => total + flag * row, 0),
    "varied holdout",
  );
  const draws = new Uint8Array(groups ? countGroups(groups) : nominalRows.length).map(() => Number(uniform() < rate));
  return Uint8Array.from(nominalRows, (nominalRow, row) => isHeldOut[nominalRow] ?? draws[groups ? groups[row] : row]);
}
