import { isDeepStrictEqual } from "node:util";
import {
  type ClassVariation,
  countGroups,
  createSharedArray,
  gather,
  groupRowsByCode,
  type Posteriors,
  type ProjectedMixture,
  type ProjectedTraining,
  sortRowsByCode,
  sumClassWeights,
  type TrainingNuisances,
  type VariedEvents,
} from "@mixfit/core";
import { createIndependentTerm, type MorphedClass, type MorphTerm, shrinkTerm } from "@mixfit/inference";
import {
  addScaled,
  combineMatrices,
  findMaxIndex,
  type Matrix,
  MomentAccumulator,
  type Moments,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { computeVarianceRatio } from "../observables/moments.ts";
import { createInteractionSums } from "./interactions.ts";

/** Some numbers for each event, made from its row of posteriors and scores. */
export interface RowObservables {
  readonly width: number;
  /** Adds `factor` times the observables of the row at `offset` to `values`. */
  readonly addTo: (values: Float64Array, rows: Float32Array, offset: number, factor: number) => void;
}

/** The training events with their scores, each group's together. */
export interface ScoredTraining
  extends VariedEvents, Pick<ProjectedTraining, "labels" | "groups">, Omit<TrainingNuisances, "scores"> {
  readonly totals: number[];
  readonly rowWidth: number;
  /** For each direction: the most that a unit of any parameter moves the mean score of any class. */
  readonly scoreSlopes: number[];
  /** Evenly spaced rows of each class, in rising order, for quantities that need little precision. */
  readonly subsample: Uint32Array;
}

const SUBSAMPLE_ROWS_PER_CLASS = 10_000;

/** Each event's posteriors and then its scores, for the given rows or for all. */
export function joinRows(posteriors: Posteriors, scores: Float32Array, size: number, rows?: Uint32Array): Float32Array {
  const [classCount, directionCount] = [posteriors.length / size, scores.length / size];
  const length = size * (classCount + directionCount);
  const joined = rows ? createSharedArray(Float32Array, length) : new Float32Array(length);
  for (let index = 0, offset = 0; index < size; index++) {
    const row = rows ? rows[index] : index;
    for (let k = 0; k < classCount; k++) joined[offset++] = posteriors[row * classCount + k];
    for (let k = 0; k < directionCount; k++) joined[offset++] = scores[row * directionCount + k];
  }
  return joined;
}

function measureScoreSlopes(
  { directions, variations }: Omit<TrainingNuisances, "scores">,
  classCount: number,
): number[] {
  const scores: RowObservables = {
    width: directions.length,
    addTo(values, rows, offset, factor): void {
      for (let index = 0; index < values.length; index++) values[index] += factor * rows[offset + classCount + index];
    },
  };
  const slopes = variations.flatMap(({ nodes, samples }) => {
    const nominal = computeMean(scores, samples[nodes.indexOf(0)]);
    return nodes.flatMap((node, index) =>
      node !== 0 && Math.abs(node) <= 1
        ? [scaleVector(addScaled(computeMean(scores, samples[index]), nominal, -1), 1 / node)]
        : [],
    );
  });
  return directions.map((_, index) => Math.max(...slopes.map((slope) => Math.abs(slope[index]))));
}

export function scoreTraining(training: ProjectedTraining): ScoredTraining {
  const { size, classes, labels, weights, groups, posteriors } = training;
  const { scores, ...nuisances } = training.nuisances!;
  const order = groups ? sortRowsByCode(groups, countGroups(groups)).rows : new Uint32Array(size).map((_, row) => row);
  const orderedLabels = gather(labels, order, createSharedArray(Uint16Array, size));
  const subsample = groupRowsByCode(orderedLabels, classes.length).flatMap((rows) => {
    const count = Math.min(rows.length, SUBSAMPLE_ROWS_PER_CLASS);
    return Array.from({ length: count }, (_, index) => rows[Math.floor((index * rows.length) / count)]);
  });
  return {
    ...nuisances,
    scoreSlopes: measureScoreSlopes(nuisances, classes.length),
    subsample: Uint32Array.from(subsample).sort(),
    size,
    totals: sumClassWeights(training),
    rowWidth: classes.length + nuisances.directions.length,
    rows: joinRows(posteriors, scores, size, order),
    labels: orderedLabels,
    ...(weights && { weights: gather(weights, order, createSharedArray(Float64Array, size)) }),
    ...(groups && { groups: gather(groups, order, createSharedArray(Uint32Array, size)) }),
  };
}

function computeMean({ width, addTo }: RowObservables, { size, rows, weights }: VariedEvents): number[] {
  const [sums, rowWidth] = [new Float64Array(width), rows.length / size];
  const total = weights ? weights.reduce((left, right) => left + right) : size;
  for (let row = 0; row < size; row++)
    if (weights?.[row] !== 0) addTo(sums, rows, row * rowWidth, (weights ? weights[row] : 1) / total);
  return Array.from(sums);
}

function computeMoments(
  { width, addTo }: RowObservables,
  { size, rows, weights }: VariedEvents,
  maxRows: number = size,
): Moments {
  const [accumulator, values] = [new MomentAccumulator(width, !weights), new Float64Array(width)];
  for (let row = 0, stride = Math.ceil(size / maxRows); row < size; row += stride) {
    addTo(values.fill(0), rows, (row * rows.length) / size, 1);
    accumulator.add(values, 0, weights ? weights[row] : 1, -1);
  }
  return accumulator.getMoments();
}

/** Enough rows to measure a covariance. */
const NOISE_ROWS = 2000;

/** The covariance of the difference between the means of two aligned samples. */
function computeDifferenceCovariance(
  { width, addTo }: RowObservables,
  samples: readonly VariedEvents[],
  means: Matrix,
): Matrix {
  const [{ size, rows }] = samples;
  const totals = samples.map(({ weights }) => weights?.reduce((left, right) => left + right) ?? size);
  const [accumulator, values] = [new MomentAccumulator(width, true), new Float64Array(width)];
  const stride = Math.ceil(size / NOISE_ROWS);
  for (let row = 0; row < size; row += stride) {
    values.fill(0);
    for (const [index, sample] of samples.entries()) {
      const factor = ((index === 0 ? 1 : -1) * (sample.weights?.[row] ?? 1)) / totals[index];
      addTo(values, sample.rows, (row * rows.length) / size, factor);
      for (let i = 0; i < width; i++) values[i] -= factor * means[index][i];
    }
    accumulator.add(values, 0, 1, -1);
  }
  return combineMatrices([accumulator.getMoments().perEvent], [size]);
}

/** The change from the node `nominalIndex` in the covariance of the mean, scaled from some rows to the whole class. */
function measureCovarianceShifts(
  observables: RowObservables,
  samples: readonly VariedEvents[],
  nominalIndex: number,
  nominalMoments: Moments,
): Matrix[] {
  const moments = samples.map((sample) => computeMoments(observables, sample, NOISE_ROWS));
  const reference = moments[nominalIndex];
  const scale = reference.units / nominalMoments.units;
  return moments.map(({ ofMean }) => combineMatrices([ofMean, reference.ofMean], [scale, -scale]));
}

/** Unless `isFitted`, only the shifts are needed, for the goodness of fit. */
function measureTerm(
  observables: RowObservables,
  { parameterIndex, nodes, samples, relation, proportion }: ClassVariation,
  nominalMoments: Moments,
  isFitted: boolean,
): MorphTerm {
  if (relation === "independent") {
    const moments = samples.map((sample) => computeMoments(observables, sample));
    // Groups raise the varied samples' variances as they do the nominal one's.
    const designEffect = computeVarianceRatio(nominalMoments.ofMean, moments[nodes.indexOf(0)].ofMean);
    const scaled = moments.map((nodeMoments) => ({
      ...nodeMoments,
      ofMean: combineMatrices([nodeMoments.ofMean], [designEffect]),
    }));
    return createIndependentTerm(parameterIndex, nodes, scaled);
  }
  const means = samples.map((sample) => computeMean(observables, sample));
  const nominal = nodes.indexOf(0);
  const term = {
    parameterIndex,
    nodes,
    shifts: means.map((mean) => addScaled(mean, means[nominal], -1)),
    ...(isFitted && {
      covarianceShifts: measureCovarianceShifts(observables, samples, nominal, nominalMoments),
    }),
  };
  if (relation === "paired") return term;
  const getCovariance = (first: number, second: number): Matrix =>
    computeDifferenceCovariance(observables, [samples[first], samples[second]], [means[first], means[second]]);
  const contrast = [1, -1].map((side) => findMaxIndex(nodes.map((node) => -Math.abs(node - side))));
  const isReweighted = !isDeepStrictEqual(samples[contrast[0]].weights, samples[contrast[1]].weights);
  const shrunk = isFitted && isReweighted ? shrinkTerm(term, contrast, getCovariance) : term;
  if (proportion === 1) return shrunk;
  const nearest = contrast.findLast((index) => index !== nominal)!;
  const factor = (1 - proportion) / nodes[nearest] ** 2;
  return { ...shrunk, slopeCovariance: combineMatrices([getCovariance(nearest, nominal)], [factor]) };
}

/**
 * Each class's mean observables as a function of the parameters. With `subsample`, the nominal moments come from those
 * rows alone, and `ofMean` is scaled to the whole class.
 */
export function morphClasses(
  observables: RowObservables,
  training: ScoredTraining,
  subsample?: Uint32Array,
): MorphedClass[] {
  const { size, rows, rowWidth, labels, weights, groups, totals, variations } = training;
  const { width, addTo } = observables;
  const interactions = totals.map((_, classIndex) => createInteractionSums(training, classIndex, width));
  const accumulators = totals.map(() => new MomentAccumulator(width, !weights && !groups));
  const values = new Float64Array(width);
  const usedTotals = new Float64Array(totals.length);
  for (let index = 0; index < (subsample?.length ?? size); index++) {
    const row = subsample ? subsample[index] : index;
    const weight = weights ? weights[row] : 1;
    usedTotals[labels[row]] += weight;
    addTo(values.fill(0), rows, row * rowWidth, 1);
    accumulators[labels[row]].add(values, 0, weight, groups ? groups[row] : -1);
    for (const sums of interactions[labels[row]]) sums.add(values, row, weight);
  }
  return accumulators.map((accumulator, classIndex) => {
    const moments = accumulator.getMoments();
    const nominal = {
      ...moments,
      ofMean: combineMatrices([moments.ofMean], [Math.abs(usedTotals[classIndex] / totals[classIndex])]),
    };
    return {
      nominal,
      terms: variations
        .filter((variation) => variation.classIndex === classIndex)
        .map((variation) => measureTerm(observables, variation, nominal, !subsample)),
      interactions: interactions[classIndex].flatMap(
        (sums) => sums.getInteraction(nominal.mean, usedTotals[classIndex]) ?? [],
      ),
    };
  });
}

/** What groups that span classes add to the covariance of a mix of the class means. It takes one pass. */
export function computeGroupCovariance(
  observables: RowObservables,
  training: ScoredTraining,
  classes: readonly MorphedClass[],
  fractions: Vector,
): Matrix {
  const { size, rows, rowWidth, labels, weights, groups, totals } = training;
  const [accumulator, values] = [new MomentAccumulator(observables.width, false), new Float64Array(observables.width)];
  for (let row = 0; row < size; row++) {
    const label = labels[row];
    for (let i = 0; i < values.length; i++) values[i] = -classes[label].nominal.mean[i];
    observables.addTo(values, rows, row * rowWidth, 1);
    accumulator.add(values, 0, (fractions[label] * (weights ? weights[row] : 1)) / totals[label], groups![row]);
  }
  return combineMatrices(
    [accumulator.getMoments().ofMean, ...classes.map(({ nominal }) => nominal.ofMean)],
    [1, ...fractions.map((fraction) => -(fraction ** 2))],
  );
}

/** One pass over a mixture, with each event's observables averaged over its folds' posteriors. */
export function computeScoredMoments({ width, addTo }: RowObservables, mixture: ProjectedMixture): Moments {
  let accumulator: MomentAccumulator | undefined;
  const values = new Float64Array(width);
  for (const { size, copies, getScores, weights, groups } of mixture) {
    if (size === 0) continue;
    accumulator ??= new MomentAccumulator(width, !weights && !groups);
    const scores = getScores!();
    const joined = copies.map((posteriors) => joinRows(posteriors, scores, size));
    const rowWidth = joined[0].length / size;
    for (let row = 0; row < size; row++) {
      values.fill(0);
      for (const rows of joined) addTo(values, rows, row * rowWidth, 1 / joined.length);
      accumulator.add(values, 0, weights ? weights[row] : 1, groups ? groups[row] : -1);
    }
  }
  return accumulator!.getMoments();
}
