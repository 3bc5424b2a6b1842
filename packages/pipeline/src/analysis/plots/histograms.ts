import { countGroups, groupRowsByCode, type Labels, type Matrix, type Sample, sum } from "@mixfit/core";

export type Events = Labels & Pick<Sample, "size" | "weights" | "groups">;

/** Six significant digits, which keeps the plot data in a result small. */
export const roundValue = (value: number): number => Number(value.toPrecision(6));

export interface WeightSums {
  readonly sumw: ArrayLike<number>;
  readonly sumw2: ArrayLike<number>;
}

export class Histogram implements WeightSums {
  readonly sumw: Float64Array;
  readonly sumw2: Float64Array;
  readonly #groups: Float64Array;
  readonly #groupWeights: Float64Array;

  constructor(bins: number) {
    [this.sumw, this.sumw2, this.#groups, this.#groupWeights] = [0, 0, -1, 0].map((value) =>
      new Float64Array(bins).fill(value),
    );
  }

  /** The events of one group must be consecutive. They count as one unit in `sumw2`. */
  addEvent(bin: number, weight: number = 1, group?: number): void {
    this.sumw[bin] += weight;
    this.sumw2[bin] += weight * weight;
    if (group === undefined) return;
    const earlier = this.#groups[bin] === group ? this.#groupWeights[bin] : 0;
    this.sumw2[bin] += 2 * earlier * weight;
    this.#groups[bin] = group;
    this.#groupWeights[bin] = earlier + weight;
  }
}

/** For each class, the fraction of its weight in each bin, and the variance of that fraction. */
export interface Templates {
  readonly shapes: Matrix;
  readonly variances: Matrix;
  /** The shapes are at the fitted nuisance parameters. */
  readonly isMorphed?: boolean;
}

/** Divides each class's sums by its total weight W: sumw / W and sumw2 / W². */
export function normaliseTemplates(classes: readonly WeightSums[]): Templates {
  const totals = classes.map(({ sumw }) => sum(sumw));
  return {
    shapes: classes.map(({ sumw }, k) => Array.from(sumw, (weight) => roundValue(weight / totals[k]))),
    variances: classes.map(({ sumw2 }, k) => Array.from(sumw2, (square) => square / totals[k] ** 2)),
  };
}

const rowsByGroup = new WeakMap<Uint32Array, Uint32Array[]>();

/** Histograms each class of `events`. `findBin` must return an index below `bins`. */
export function fillTemplates(events: Events, bins: number, findBin: (row: number) => number): Templates {
  const { size, classes, labels, weights, groups } = events;
  const histograms = classes.map(() => new Histogram(bins));
  const addRow = (row: number): void => histograms[labels[row]].addEvent(findBin(row), weights?.[row], groups?.[row]);
  if (groups)
    for (const rows of rowsByGroup.getOrInsertComputed(groups, () => groupRowsByCode(groups, countGroups(groups))))
      rows.forEach(addRow);
  else for (let row = 0; row < size; row++) addRow(row);
  return normaliseTemplates(histograms);
}
