import { randomPoisson } from "d3-random";
import type { Random } from "../contracts/context.ts";
import type { FitContext, Fitter } from "../contracts/method.ts";
import type { Fit, Matrix } from "../contracts/result.ts";
import type { ProjectedChunk, ProjectedMixture, ProjectedTraining } from "../contracts/sample.ts";
import { FitError, ignoreFitError } from "../errors.ts";
import { gather, sum } from "../data/arrays.ts";
import { sumClassWeights, countGroups, gatherPosteriors } from "../data/samples.ts";

/** For each of the two samples. A standard error from n replicas is uncertain by 1 / √(2(n − 1)), here 7%. */
const REPLICA_COUNT = 100;
/** A replica that lacks a class, or that cannot be fitted, is drawn again. */
const MAX_DRAWS = 4 * REPLICA_COUNT;
const MAX_CACHED_VALUES = 2 ** 22;

/** Fits the replica with the index `draw`. It gives undefined, or throws a `FitError`, if that one cannot be fitted. */
type ReplicaFit = (draw: number) => Promise<readonly number[] | undefined>;

/** A fitter's state, with the training sample that it was prepared from. */
export interface PreparedFitter<State> {
  readonly state: State;
  readonly training: ProjectedTraining;
}

// Rows are repeated, and not reweighted, so that a fitter that ignores weights still sees them vary.
function repeatRows(size: number, getMultiplicity: (row: number) => number): Uint32Array {
  const rows: number[] = [];
  for (let row = 0; row < size; row++)
    for (let remaining = getMultiplicity(row); remaining > 0; remaining--) rows.push(row);
  return new Uint32Array(rows);
}

const gatherWeights = (
  { weights }: Pick<ProjectedChunk, "weights">,
  rows: Uint32Array,
): Pick<ProjectedChunk, "weights"> =>
  weights ? { weights: gather(weights, rows, new Float64Array(rows.length)) } : {};

function drawTrainingReplica(training: ProjectedTraining, { uniform }: Random): ProjectedTraining {
  const { size, classes, priors, labels, groups, folds, posteriors } = training;
  const drawCount = randomPoisson.source(uniform)(1);
  const multiplicities = groups && new Uint8Array(countGroups(groups)).map(() => drawCount());
  const rows = repeatRows(size, multiplicities ? (row): number => multiplicities[groups[row]] : drawCount);
  return {
    size: rows.length,
    classes,
    priors,
    labels: gather(labels, rows, new Uint16Array(rows.length)),
    posteriors: gatherPosteriors(posteriors, rows, classes.length),
    ...gatherWeights(training, rows),
    ...(folds && { folds: gather(folds, rows, new Uint8Array(rows.length)) }),
  };
}

/** A large replica is drawn again on each iteration, so every call of `createStream` must return the same stream. */
function drawMixtureReplica(
  mixture: ProjectedMixture,
  classCount: number,
  createStream: () => Random,
): ProjectedMixture & { weight: number } {
  function* drawChunkRows(): Generator<[ProjectedChunk, Uint32Array]> {
    const drawCount = randomPoisson.source(createStream().uniform)(1);
    let [group, multiplicity] = [-1, 0];
    for (const chunk of mixture) {
      const { size, groups } = chunk;
      const getGroupMultiplicity = (row: number): number => {
        if (groups![row] !== group) [group, multiplicity] = [groups![row], drawCount()];
        return multiplicity;
      };
      yield [chunk, repeatRows(size, groups ? getGroupMultiplicity : drawCount)];
    }
  }
  const gatherChunk = ([chunk, rows]: [ProjectedChunk, Uint32Array]): ProjectedChunk => ({
    size: rows.length,
    copies: chunk.copies.map((posteriors) => gatherPosteriors(posteriors, rows, classCount)),
    ...gatherWeights(chunk, rows),
  });
  let [size, weight, valueCount] = [0, 0, 0];
  const cachedChunks: ProjectedChunk[] = [];
  for (const [chunk, rows] of drawChunkRows()) {
    size += rows.length;
    weight += chunk.weights ? sum(gatherWeights(chunk, rows).weights!) : rows.length;
    valueCount += rows.length * chunk.copies.length * classCount;
    if (valueCount <= MAX_CACHED_VALUES) cachedChunks.push(gatherChunk([chunk, rows]));
  }
  return {
    size,
    weight,
    [Symbol.iterator]: () =>
      valueCount <= MAX_CACHED_VALUES ? cachedChunks.values() : drawChunkRows().map(gatherChunk),
  };
}

async function computeReplicaCovariance(
  fitReplica: ReplicaFit,
  context: FitContext,
): Promise<{ covariance: Matrix; means: number[] }> {
  const rows: (readonly number[])[] = [];
  for (let draw = 0; rows.length < REPLICA_COUNT; draw++) {
    if (draw === MAX_DRAWS)
      throw new FitError("no-errors", "Too few replicas could be fitted to give errors. Add events.");
    const row = await fitReplica(draw).catch(ignoreFitError);
    if (row) rows.push(row);
    await context.progress(0);
  }
  const means = rows[0].map((_, k) => sum(rows.map((row) => row[k])) / REPLICA_COUNT);
  const deviations = means.map((mean, k) => rows.map((row) => row[k] - mean));
  const covariance = deviations.map((left) =>
    deviations.map((right) => sum(left.map((value, i) => value * right[i])) / (REPLICA_COUNT - 1)),
  );
  return { covariance, means };
}

/**
 * The covariance of fractions from replicas of each sample, C = Σ_r (α_r − ᾱ)(α_r − ᾱ)ᵀ / (R − 1). A replica of the
 * mixture gives the fractions and then its sum of weights W, and `withTotal` is Cov(α, W) / E[W]. Without
 * `fitTrainingReplica` the training component is 0. Throws a `FitError` if fewer than a quarter of the replicas can be
 * fitted.
 */
export async function computeResampledCovariance(
  { fitMixtureReplica, fitTrainingReplica }: { fitMixtureReplica: ReplicaFit; fitTrainingReplica?: ReplicaFit },
  eventCount: number,
  context: FitContext,
): Promise<Required<Pick<Fit, "covariance" | "withTotal">>> {
  const { classes, fixed } = context;
  const { covariance: joint, means } = await computeReplicaCovariance(fitMixtureReplica, context);
  const training = fitTrainingReplica
    ? (await computeReplicaCovariance(fitTrainingReplica, context)).covariance
    : classes.map(() => classes.map(() => 0));

  // No replica has a class that the mixture happens to lack, so each free class gets the variance of one more event,
  // 1 / (n + 1)². It is added, and is no lower bound, because normal intervals undercover a class of a few events.
  const isFree = classes.map((_, k) => fixed?.[k] === undefined);
  const otherCount = isFree.filter(Boolean).length - 1;
  const getOneEventCovariance = (i: number, j: number): number =>
    isFree[i] && isFree[j] ? (i === j ? 1 : -1 / otherCount) / (eventCount + 1) ** 2 : 0;
  const mixture = training.map((row, i) => row.map((_, j) => joint[i][j] + getOneEventCovariance(i, j)));
  return {
    covariance: { mixture, training },
    withTotal: classes.map((_, k) => joint[classes.length][k] / means[classes.length]),
  };
}

/**
 * The covariance of a fitter's fractions from each sample, by the Poisson bootstrap (Hanley and MacGibbon 2006): a
 * replica repeats each event, or each group, a Poisson(1) number of times. One sample is resampled while the other is
 * held fixed. `state` must be what `fitter.prepare` returned for `training`.
 */
export function computeBootstrapCovariance<Options, State>(
  fitter: Pick<Fitter<Options, State>, "prepare" | "fit" | "usesTemplates">,
  { state, training }: PreparedFitter<State>,
  mixture: ProjectedMixture,
  options: Options,
  context: FitContext,
): Promise<Required<Pick<Fit, "covariance" | "withTotal">>> {
  const fitMixtureReplica: ReplicaFit = async (draw) => {
    const replica = drawMixtureReplica(mixture, training.classes.length, () => context.random("mixture replica", draw));
    if (!(replica.weight > 0)) return undefined;
    return [...(await fitter.fit(state, replica, options, context)).fractions, replica.weight];
  };
  const fitTrainingReplica: ReplicaFit = async (draw) => {
    const replica = drawTrainingReplica(training, context.random("training replica", draw));
    if (!sumClassWeights(replica).every((total) => total > 0)) return undefined;
    return (await fitter.fit(await fitter.prepare(replica, options, context), mixture, options, context)).fractions;
  };
  const replicaFits = { fitMixtureReplica, ...(fitter.usesTemplates !== false && { fitTrainingReplica }) };
  return computeResampledCovariance(replicaFits, mixture.size, context);
}
