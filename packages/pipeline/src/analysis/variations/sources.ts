import { type Estimate, normalised, sum } from "@mixfit/core";
import { projectOntoSimplex } from "@mixfit/inference";

/** One independent source of systematic error: an up and a down variation, or a single variation. */
export type SystematicSource = readonly Estimate[];

const DIRECTION_SUFFIX = /(?:up|down)$/i;

const getStem = ({ variation = "" }: Pick<Estimate, "variation">): string => variation.replace(DIRECTION_SUFFIX, "");
const getNormalisedStem = (estimate: Pick<Estimate, "variation">): string =>
  getStem(estimate)
    .toLowerCase()
    .replace(/[\s_.-]{1,3}$/, "");

/**
 * Pairs the variations whose names differ only by a final "up" or "down". Exact stems are matched first, so that
 * `bUp`, `bDown`, `BUp` and `BDown` are two pairs. The others are matched without case or separator.
 */
export function groupIntoSources<Varied extends Pick<Estimate, "variation">>(varied: readonly Varied[]): Varied[][] {
  const unpaired = new Set(varied);
  const pairs = [getStem, getNormalisedStem].flatMap((getKey) => {
    const candidates = [...unpaired].filter(({ variation = "" }) => DIRECTION_SUFFIX.test(variation));
    const matches = [...Map.groupBy(candidates, getKey).values()].filter(
      (group) => group.length === 2 && group.filter(({ variation = "" }) => /up$/i.test(variation)).length === 1,
    );
    for (const member of matches.flat()) unpaired.delete(member);
    return matches;
  });
  return [...pairs, ...Array.from(unpaired, (estimate) => [estimate])];
}

/**
 * A single variation stands for both directions, but the boundary at 0 truncates its shift in one of them only.
 * This adds the opposite variation, from the reflection of the unbounded fit about the nominal one.
 */
export function addMirrorImage(
  source: SystematicSource,
  nominal: Estimate,
  classes: readonly string[],
): SystematicSource {
  const [{ unboundedFractions, beforeCuts: variedBeforeCuts }] = source;
  const { errors, correlation, merged, beforeCuts } = nominal;
  if (source.length > 1 || !unboundedFractions || !errors || !correlation) return source;

  const fractions = projectOntoSimplex(
    (nominal.unboundedFractions ?? nominal.fractions).map((value, k) => 2 * value - unboundedFractions[k]),
    correlation.map((row, i) => row.map((entry, j) => entry * errors[i] * errors[j])),
    nominal.fractions.map((value, k) => (errors[k] === 0 ? value : undefined)),
  );
  const mirrorImage: Estimate = {
    ...nominal,
    fractions,
    merged: merged?.map((entry) => ({
      ...entry,
      fraction: sum(entry.classes.map((name) => fractions[classes.indexOf(name)])),
    })),
    beforeCuts: beforeCuts && {
      ...beforeCuts,
      // An efficiency is reflected in its logarithm, which keeps it positive.
      fractions: normalised(
        fractions.map((value, k) => (value * variedBeforeCuts!.efficiencies[k]) / beforeCuts.efficiencies[k] ** 2),
      ),
    },
  };
  return [...source, mirrorImage];
}
