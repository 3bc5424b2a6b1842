import {
  countGroups,
  gather,
  gatherPosteriors,
  type Matrix,
  type Posteriors,
  type ProjectedMixture,
  type ProjectedTraining,
  sortRowsByCode,
  sumClassWeights,
} from "@mixfit/core";
import { getDiagonal, MomentAccumulator, type Moments, sum, type Vector } from "@mixfit/numeric";

/** Some numbers for each event, made from its posteriors. */
export interface Observables {
  readonly width: number;
  /** Adds `factor` times those of the events from `start` up to `end` to `sums`, event after event. */
  readonly addTo: (sums: Float64Array, posteriors: Posteriors, start: number, end: number, factor: number) => void;
}

/** The training events, with each group's together. */
export interface TrainingEvents extends Pick<
  ProjectedTraining,
  "size" | "labels" | "weights" | "groups" | "posteriors"
> {
  /** Each class's sum of weights. */
  readonly totals: number[];
}

const BLOCK_VALUES = 3072;

export function sortTrainingEvents(training: ProjectedTraining): TrainingEvents {
  const { size, labels, weights, groups, posteriors } = training;
  const totals = sumClassWeights(training);
  if (!groups || groups.every((group, row) => row === 0 || group >= groups[row - 1]))
    return { size, labels, posteriors, totals, ...(weights && { weights }), ...(groups && { groups }) };

  const { rows } = sortRowsByCode(groups, countGroups(groups));
  return {
    size,
    totals,
    labels: gather(labels, rows, new Uint16Array(size)),
    groups: gather(groups, rows, new Uint32Array(size)),
    posteriors: gatherPosteriors(posteriors, rows, totals.length),
    ...(weights && { weights: gather(weights, rows, new Float64Array(size)) }),
  };
}

/** The events of a sample that has groups. */
export const getClusteredEvents = (training: ProjectedTraining): TrainingEvents | undefined =>
  training.groups && sortTrainingEvents(training);

/** Visits the observables block by block, each event's averaged over its copies. */
export function visitBlocks(
  { width, addTo }: Observables,
  copies: readonly Posteriors[],
  size: number,
  visit: (values: Float64Array, start: number, end: number) => void,
): void {
  const block = Math.min(size, Math.ceil(BLOCK_VALUES / width));
  const values = new Float64Array(block * width);
  for (let start = 0; start < size; start += block) {
    const end = Math.min(size, start + block);
    values.fill(0);
    for (const posteriors of copies) addTo(values, posteriors, start, end, 1 / copies.length);
    visit(values, start, end);
  }
}

/** One pass over a mixture that has events. */
export function computeMixtureMoments(observables: Observables, mixture: ProjectedMixture): Moments {
  const { width } = observables;
  let accumulator: MomentAccumulator | undefined;
  for (const { size, copies, weights, groups } of mixture) {
    if (size === 0) continue;
    const own = (accumulator ??= new MomentAccumulator(width, !weights && !groups));
    visitBlocks(observables, copies, size, (values, start, end) => {
      for (let row = start; row < end; row++) {
        own.add(values, (row - start) * width, weights ? weights[row] : 1, groups ? groups[row] : -1);
      }
    });
  }
  return accumulator!.getMoments();
}

export function computeClassMoments(observables: Observables, events: TrainingEvents): Moments[] {
  const { size, labels, weights, groups, posteriors, totals } = events;
  const { width } = observables;
  const accumulators = totals.map(() => new MomentAccumulator(width, !weights && !groups));
  visitBlocks(observables, [posteriors], size, (values, start, end) => {
    for (let row = start; row < end; row++) {
      accumulators[labels[row]].add(
        values,
        (row - start) * width,
        weights ? weights[row] : 1,
        groups ? groups[row] : -1,
      );
    }
  });
  return accumulators.map((accumulator) => accumulator.getMoments());
}

/** The covariance of a mix of the classes' `means`, where one group may feed several of them. */
export function computeGroupedCovariance(
  observables: Observables,
  events: TrainingEvents,
  means: Matrix,
  fractions: Vector,
): Matrix {
  const { size, labels, weights, groups, posteriors, totals } = events;
  const { width } = observables;
  const accumulator = new MomentAccumulator(width, false);
  visitBlocks(observables, [posteriors], size, (values, start, end) => {
    for (let row = start; row < end; row++) {
      const label = labels[row];
      const offset = (row - start) * width;
      for (let i = 0; i < width; i++) values[offset + i] -= means[label][i];
      const weight = (fractions[label] * (weights ? weights[row] : 1)) / totals[label];
      accumulator.add(values, offset, weight, groups ? groups[row] : -1);
    }
  });
  return accumulator.getMoments().ofMean;
}

export function createPosteriorObservables(width: number): Observables {
  return {
    width,
    addTo(sums, posteriors, start, end, factor): void {
      for (let at = start * width; at < end * width; at++) sums[at - start * width] += factor * posteriors[at];
    },
  };
}

/** How many times the variance of a mean exceeds that of as many unrelated events. It is at least 1. */
export function computeVarianceRatio(related: Matrix, unrelated: Matrix): number {
  const baseline = sum(getDiagonal(unrelated));
  return baseline > 1e-24 ? Math.max(1, sum(getDiagonal(related)) / baseline) : 1;
}

export function spansClasses({ groups, labels }: Pick<TrainingEvents, "groups" | "labels">): boolean {
  return groups?.some((group, row) => group === groups[row - 1] && labels[row] !== labels[row - 1]) ?? false;
}
