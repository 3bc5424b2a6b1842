import {
  countGroups,
  createChunks,
  formatCount,
  groupRowsByCode,
  InputError,
  type KeyPath,
  type LabelledSample,
  type Mixture,
  normalised,
  quote,
  type Random,
  sum,
  sumClassWeights,
} from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";
import { getClassIndex } from "../config/class-names.ts";
import type { Sampling } from "../config/protocol.ts";

/** A stratified random split that holds out `holdoutFraction` of each class. No group is divided. */
export function splitRows(
  sample: LabelledSample,
  holdoutFraction: number,
  random: Random,
): { trainingRows: Uint32Array; holdoutRows: Uint32Array } {
  const { size, labels, classes, groups } = sample;
  // A group that spans classes goes with the class of its last event.
  const strata = groups ? new Uint16Array(countGroups(groups)) : labels;
  if (groups) for (let row = 0; row < size; row++) strata[groups[row]] = labels[row];
  const isHeldOut = new Uint8Array(strata.length);
  for (const units of groupRowsByCode(strata, classes.length)) {
    for (const unit of random.shuffle(units).subarray(0, Math.round(holdoutFraction * units.length)))
      isHeldOut[unit] = 1;
  }
  const [trainingRows, holdoutRows] = groupRowsByCode(groups ? groups.map((group) => isHeldOut[group]) : isHeldOut, 2);
  return { trainingRows, holdoutRows };
}

/** `fractions` by class name as a normalised vector in the order of `classes`. An omitted class gets 0. */
export function resolveClassFractions(
  fractions: Readonly<Record<string, number>>,
  classes: readonly string[],
  path: KeyPath,
): number[] {
  for (const name of Object.keys(fractions)) getClassIndex(name, classes, [...path, name]);
  const proportions = classes.map((name) => (Object.hasOwn(fractions, name) ? fractions[name] : 0));
  if (sum(proportions) === 0) throw new InputError("Give at least one class a fraction above 0.", path);
  return normalised(proportions);
}

/** Labelled events to draw mixtures from. */
export class EventPool {
  readonly #events: LabelledSample;
  /** Each class's rows, sorted by group. */
  readonly #members: Uint32Array[];
  /** Where each of a class's units starts among those. A unit is one event, or a class's events of one group. */
  readonly #starts: Uint32Array[];
  readonly #totals: number[];

  constructor(events: LabelledSample) {
    const { classes, labels, groups } = events;
    this.#events = events;
    this.#members = groupRowsByCode(labels, classes.length).map((rows) =>
      groups ? rows.toSorted((a, b) => groups[a] - groups[b] || a - b) : rows,
    );
    this.#starts = this.#members.map((rows) =>
      rows
        .map((_, offset) => offset)
        .filter((offset) => !groups || offset === 0 || groups[rows[offset]] !== groups[rows[offset - 1]]),
    );
    this.#totals = sumClassWeights(events);
  }

  /**
   * Draws a mixture from a population with the class `fractions`, by default without replacement and with multinomial
   * class counts. It stops at `size` events or, without `size`, when a class is exhausted. A unit's class is drawn with
   * a probability proportional to its fraction over its mean unit size. `sampling` needs a `size`.
   */
  drawMixture(
    fractions: readonly number[],
    size: number | undefined,
    random: Random,
    sampling: Partial<Sampling> = {},
  ): LabelledSample {
    const { classes, labels, groups } = this.#events;
    const [members, starts, totals] = [this.#members, this.#starts, this.#totals];
    const emptyClass = classes.find((_, index) => fractions[index] > 0 && !(totals[index] > 0));
    if (emptyClass !== undefined)
      throw new InputError(`No events of the class ${quote(emptyClass)} are held out. Raise "holdout".`);

    const unitProbabilities = normalised(
      fractions.map((fraction, index) => fraction && (fraction * starts[index].length) / members[index].length),
    );
    const samplers = starts.map(({ length }) =>
      sampling.replacement ? (): number => random.integer(length) : createPermutationSampler(length, random),
    );
    const remainingCounts = sampling.counts === "exact" ? roundClassCounts(fractions, size!) : undefined;
    const pickClass = (): number => {
      if (remainingCounts) return remainingCounts.findIndex((count) => count > 0);
      return drawnRows.length < (size ?? Infinity) ? random.pick(unitProbabilities) : -1;
    };
    const drawnRows: number[] = [];
    const drawIndices: number[] = [];
    for (let label = pickClass(), drawIndex = 0; label >= 0; label = pickClass(), drawIndex++) {
      const unit = samplers[label]();
      if (unit === undefined && size === undefined) break;
      if (unit === undefined) {
        throw new InputError(
          `The ${formatCount(members[label].length, "held-out event")} of the class ${quote(classes[label])} are too few ` +
            `for a mixture of ${size}. Ask for fewer events, or raise "holdout".`,
        );
      }
      const end = starts[label][unit + 1] ?? members[label].length;
      for (let offset = starts[label][unit]; offset < end; offset++) {
        drawnRows.push(members[label][offset]);
        if (groups) drawIndices.push(drawIndex);
        if (remainingCounts) remainingCounts[label]--;
      }
    }
    if (groups && !sampling.replacement) drawnRows.sort((a, b) => groups[a] - groups[b] || labels[a] - labels[b]);
    if (!groups && remainingCounts) random.shuffle(drawnRows);

    const mixture = takeRows(this.#events, Uint32Array.from(drawnRows));
    // Each class's weights are rescaled to a mean of 1, so that the draw alone sets the class fractions.
    const weights = mixture.weights?.map(
      (weight, row) => (weight * members[mixture.labels[row]].length) / totals[mixture.labels[row]],
    );
    // A group that is drawn twice is two independent draws.
    if (groups && sampling.replacement) return { ...mixture, weights, groups: Uint32Array.from(drawIndices) };
    return { ...mixture, weights, groups: mixture.groups && splitGroupsByClass(mixture.groups, mixture.labels) };
  }
}

/** Class counts that sum to `size`, each within 1 of its expectation, from the rounded cumulative sums. */
function roundClassCounts(fractions: readonly number[], size: number): number[] {
  let cumulative = 0;
  return fractions.map((fraction) => -Math.round(size * cumulative) + Math.round(size * (cumulative += fraction)));
}

/**
 * A group's classes are drawn independently, so each becomes a group. As one group they would seem to occur in nearly
 * fixed proportions, and the errors would be too small.
 */
function splitGroupsByClass(groups: Uint32Array, labels: Uint16Array): Uint32Array {
  let unit = -1;
  return groups.map((group, row) => (group === groups[row - 1] && labels[row] === labels[row - 1] ? unit : ++unit));
}

/** A lazy Fisher-Yates shuffle of the integers below `count`: each call costs O(1), and returns the next one. */
function createPermutationSampler(count: number, random: Random): () => number | undefined {
  const swapped = new Map<number, number>();
  let remainingCount = count;
  return () => {
    if (remainingCount === 0) return undefined;
    const offset = random.integer(remainingCount--);
    const value = swapped.get(offset) ?? offset;
    swapped.set(offset, swapped.get(remainingCount) ?? remainingCount);
    return value;
  };
}

/** A drawn mixture as estimators may see it: without its labels. */
export function removeLabels({ size, features, columns, weights, groups }: LabelledSample): Mixture {
  return createChunks({ size, features, columns, weights, groups });
}
