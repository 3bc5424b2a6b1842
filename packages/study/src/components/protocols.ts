import { formatCount, InputError, normalised, type Options, type Protocol } from "@mixfit/core";
import { resolveClassFractions } from "@mixfit/pipeline";

const MAX_GRID_POINTS = 100_000;

/** Dirichlet(1, …, 1) from normalised unit exponentials, scaled to leave `endMargin` for the first and the last class. */
export const uniform: Protocol<{ endMargin: number }> = {
  createPopulations: ({ endMargin }, { classes }) => ({
    getFractions: (_, random) =>
      normalised(classes.map(() => -Math.log(1 - random.uniform()))).map(
        (fraction, index) => (1 - 2 * endMargin) * fraction + (index % (classes.length - 1) === 0 ? endMargin : 0),
      ),
  }),
};

export const natural: Protocol<Options> = {
  createPopulations: (_, { naturalFractions }) => ({ getFractions: () => naturalFractions }),
};

export const fixed: Protocol<{ fractions: Record<string, number> | number[] }> = {
  createPopulations({ fractions: given }, { classes }) {
    if (Array.isArray(given) && given.length !== classes.length)
      throw new InputError(`Give one fraction for each of the ${classes.length} classes.`, ["fractions"]);
    const fractions = resolveClassFractions(
      Array.isArray(given) ? Object.fromEntries(classes.map((name, index) => [name, given[index]])) : given,
      classes,
      ["fractions"],
    );
    return { getFractions: () => fractions };
  },
};

export const grid: Protocol<{ points: number }> = {
  createPopulations({ points }, { classes }) {
    const steps = points - 1;
    const pointCount = countCompositions(steps, classes.length);
    if (pointCount > MAX_GRID_POINTS) {
      throw new InputError(
        `This grid has more than ${formatCount(MAX_GRID_POINTS, "point")}, which is the limit. Lower "points", or use "uniform".`,
        ["points"],
      );
    }
    return {
      pointCount,
      getFractions: (index) => getComposition(index % pointCount, steps, classes.length).map((part) => part / steps),
    };
  },
};

/** The number of weak compositions of `steps` into `partCount` parts: C(steps + partCount − 1, partCount − 1). */
function countCompositions(steps: number, partCount: number): number {
  let count = 1;
  for (let part = 1; part < partCount; part++) count = (count * (steps + part)) / part;
  return count;
}

/** The weak composition of rank `index`, in lexicographic order. */
function getComposition(index: number, steps: number, partCount: number): number[] {
  if (partCount === 1) return [steps];
  let [first, remainder] = [0, index];
  while (remainder >= countCompositions(steps - first, partCount - 1))
    remainder -= countCompositions(steps - first++, partCount - 1);
  return [first, ...getComposition(remainder, steps - first, partCount - 1)];
}
