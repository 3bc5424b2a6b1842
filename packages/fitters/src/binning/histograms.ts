import { FitError, InputError, type Matrix, type ProjectedMixture, type ProjectedTraining, quote } from "@mixfit/core";
import { type FixedFractions, scaleVector, sum, type Vector } from "@mixfit/numeric";
import { computeDesignEffect } from "../observables/design-effect.ts";
import { createPosteriorObservables, type TrainingEvents } from "../observables/moments.ts";
import { findBin, type Partition } from "./partition.ts";

/** Each class's share of its weight in every bin, and the variance of that share. */
export interface Templates {
  readonly parents: number[];
  readonly shapes: Matrix;
  readonly variances: Matrix;
}

/** A mixture's share of its weight in every bin, and the variance of that share. */
export interface Observed {
  readonly shares: number[];
  readonly shareVariances: number[];
  /** The sum of weights, and the number of unweighted events that would be as precise. */
  readonly total: number;
  readonly events: number;
}

export interface Histograms extends Templates, Observed {
  readonly fixed?: FixedFractions;
}

export function normaliseMixture(sumw: Vector, sumw2: Vector): Observed {
  const total = sum(sumw);
  if (!(total > 0)) {
    throw new FitError("empty-mixture", "The mixture has no events to fit, or its weights do not sum to above 0.");
  }
  const events = total * (total / sum(sumw2));
  return { shares: scaleVector(sumw, 1 / total), shareVariances: scaleVector(sumw2, total ** -2), total, events };
}

export function normaliseTemplates(
  names: readonly string[],
  sumw: readonly Vector[],
  sumw2: readonly Vector[],
  parents: number[],
): Templates {
  const totals = sumw.map(sum);
  const empty = totals.findIndex((total) => !(total > 0));
  if (empty >= 0) {
    throw new InputError(
      `The weights of class ${quote(names[empty])} sum to ${totals[empty]}. They must sum to above 0.`,
    );
  }
  return {
    parents,
    shapes: sumw.map((row, k) => scaleVector(row, 1 / totals[k])),
    variances: sumw2.map((row, k) => scaleVector(row, totals[k] ** -2)),
  };
}

/** `related` holds the same events in the order of their groups, where they have groups. */
export function fillTemplates(partition: Partition, training: ProjectedTraining, related?: TrainingEvents): Templates {
  const { size, classes, labels, weights, posteriors } = training;
  const classCount = classes.length;
  const bins = partition.parents.length;
  const sumw = new Float64Array(bins * classCount);
  const sumw2 = weights ? new Float64Array(bins * classCount) : sumw;
  for (let row = 0; row < size; row++) {
    const offset = labels[row] * bins + findBin(partition, posteriors, row * classCount);
    if (weights) {
      sumw[offset] += weights[row];
      sumw2[offset] += weights[row] * weights[row];
    } else sumw[offset]++;
  }
  const toRows = (sums: Float64Array): Matrix =>
    classes.map((_, k) => Array.from(sums.subarray(k * bins, (k + 1) * bins)));
  const effect = related ? computeDesignEffect(createPosteriorObservables(classCount), related) : 1;
  const squares = toRows(sumw2).map((row) => scaleVector(row, effect));
  return normaliseTemplates(classes, toRows(sumw), squares, partition.parents);
}

export interface FilledMixture {
  /** Each event through one copy, in turn: a histogram that fluctuates as counts do. */
  readonly single: Observed;
  /** Each event shared among its copies' bins, which is a little more precise. */
  readonly averaged: Observed;
  readonly weighted: boolean;
  readonly grouped: boolean;
  readonly copies: number;
  readonly rows: number;
}

/** One pass over the mixture. Without `everyCopy`, `averaged` is `single`. */
export function fillMixture(
  partition: Partition,
  mixture: ProjectedMixture,
  classCount: number,
  everyCopy: boolean,
): FilledMixture {
  const [single, squares, averaged] = [0, 1, 2].map(() => new Float64Array(partition.parents.length));
  const traits = { weighted: false, grouped: false, copies: 1, rows: 0 };
  let turn = 0;
  for (const { size, copies, weights, groups } of mixture) {
    traits.weighted ||= weights !== undefined;
    traits.grouped ||= groups !== undefined;
    traits.copies = copies.length;
    traits.rows += size;
    for (let row = 0; row < size; row++) {
      const weight = weights ? weights[row] : 1;
      if (++turn >= copies.length) turn = 0;
      const bin = findBin(partition, copies[turn], row * classCount);
      single[bin] += weight;
      squares[bin] += weight * weight;
      if (!everyCopy) continue;
      for (let copy = 0; copy < copies.length; copy++) {
        averaged[copy === turn ? bin : findBin(partition, copies[copy], row * classCount)] += weight;
      }
    }
  }
  const observed = normaliseMixture(Array.from(single), Array.from(squares));
  const shares = everyCopy ? scaleVector(Array.from(averaged), 1 / (traits.copies * observed.total)) : observed.shares;
  return { ...traits, single: observed, averaged: { ...observed, shares } };
}
