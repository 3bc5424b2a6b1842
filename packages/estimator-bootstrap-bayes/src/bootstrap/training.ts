import {
  sumClassWeights,
  countGroups,
  InputError,
  groupRowsByCode,
  createSharedArray,
  sum,
  type Choice,
  type Matrix,
  type ProjectedTraining,
  type Projection,
  type Random,
  type TrainContext,
  type WeightSets,
} from "@mixfit/core";
import { createRowIndices } from "../projectors/batch-predictor.ts";
import { createPoissonWeightSampler } from "./poisson-weights.ts";
import { addOuterProduct, predictClassPerReplica, predictClass, accumulateVotes } from "./votes.ts";

/** The covariance between two classes' rows of the mean confusion matrix. Only groups correlate two classes. */
export interface CovarianceBlock {
  readonly classes: readonly [number, number];
  readonly covariance: Float64Array;
}

export interface BootstrapModel {
  readonly projection: Projection;
  /** Absent where the projector cannot be reweighed, so that all replicas share its decisions. */
  readonly sets?: WeightSets;
  /** For each class, the sum of weights at `replica * classCount + predictedClass`. */
  readonly counts: readonly Float64Array[];
  /** The confusion matrix averaged over the replicas' classifiers. `blocks` is its covariance. */
  readonly meanMatrix: Matrix;
  readonly blocks: readonly CovarianceBlock[];
  /** Each class's effective number of events. */
  readonly sizes: readonly number[];
  /** The held-out confusion matrix of the nominal classifier: the proportion of class i classified as j. */
  readonly errorMatrix: Matrix;
  /** Σ priorₖ (1 − errorMatrix[k][k]). */
  readonly bayesRisk: number;
}

const MAX_MULTIPLICITIES = 2 ** 30;

function listClusters({ size, groups }: ProjectedTraining): Uint32Array[] {
  return groups ? groupRowsByCode(groups, countGroups(groups)) : groupRowsByCode(createRowIndices(size), size);
}

function drawSets(training: ProjectedTraining, count: number, random: Random): WeightSets {
  const { size } = training;
  if (size * count > MAX_MULTIPLICITIES) {
    throw new InputError(
      `${size} training events allow ${Math.floor(MAX_MULTIPLICITIES / size)} replicas at most. Lower "replicas".`,
    );
  }
  const drawMultiplicities = createPoissonWeightSampler(random, count);
  const copies = createSharedArray(Uint8Array, size * count);
  for (const rows of listClusters(training)) {
    const multiplicities = drawMultiplicities();
    for (const row of rows) copies.set(multiplicities, row * count);
  }
  return { count, copies };
}

/** A varied event occurs in each replica as often as its nominal event does, so that the replicas add no noise to a shift. */
function drawVariedSets(training: ProjectedTraining, nominalSets: WeightSets, context: TrainContext): WeightSets {
  const { count, copies } = nominalSets;
  const sets = drawSets(training, count, context.random("bootstrap", "variation"));
  for (const [row, nominalRow] of training.nominalRows?.entries() ?? [])
    if (nominalRow >= 0) sets.copies.set(copies.subarray(nominalRow * count, (nominalRow + 1) * count), row * count);
  return sets;
}

/**
 * The cluster-robust covariance Σ_c r_ci r_cjᵀ, where r_ci sums weight × (votes − means[i]) over the events of class i
 * in cluster c. `normalisedWeights` sum to 1 in each class.
 */
function computeCovarianceBlocks(
  { labels, classes }: ProjectedTraining,
  clusters: readonly Uint32Array[],
  normalisedWeights: Float64Array,
  votes: Float64Array,
  means: Matrix,
): CovarianceBlock[] {
  const classCount = classes.length;
  const blocks = new Map<number, CovarianceBlock>();
  for (const rows of clusters) {
    const residuals = new Map<number, number[]>();
    for (const row of rows) {
      const residual = residuals.getOrInsertComputed(labels[row], () => classes.map(() => 0));
      for (let k = 0; k < classCount; k++)
        residual[k] += normalisedWeights[row] * (votes[row * classCount + k] - means[labels[row]][k]);
    }
    for (const [first, left] of residuals) {
      for (const [second, right] of residuals) {
        const block = blocks.getOrInsertComputed(first * classCount + second, () => ({
          classes: [first, second],
          covariance: new Float64Array(classCount ** 2),
        }));
        addOuterProduct(block.covariance, left, right);
      }
    }
  }
  return [...blocks.values()];
}

/** Resamples the training sample, and measures each replica's confusion matrix on held-out events. */
export async function trainReplicas(
  projector: Choice,
  replicaCount: number,
  context: TrainContext,
): Promise<BootstrapModel> {
  const { projection, training } = await context.project(projector);
  const { size, classes, labels, weights, posteriors, priors, nominal } = training;
  const classCount = classes.length;
  // The projector holds the nominal events, also for a variation.
  const sets = drawSets(nominal ?? training, replicaCount, context.random("bootstrap", "training"));
  const eventSets = nominal ? drawVariedSets(training, sets, context) : sets;
  const totals = sumClassWeights(training);
  const normalisedWeights = Float64Array.from(labels, (label, row) => (weights?.[row] ?? 1) / totals[label]);

  const counts = classes.map(() => new Float64Array(replicaCount * classCount));
  const [predictions, votes] = [new Uint16Array(replicaCount), new Float64Array(size * classCount)];
  const visitEvent = (row: number, eventPosteriors: Float64Array, byReplica?: Float64Array): void => {
    predictClassPerReplica(predictions, eventPosteriors, byReplica);
    const copies = eventSets.copies.subarray(row * replicaCount, (row + 1) * replicaCount);
    const eventVotes = votes.subarray(row * classCount, (row + 1) * classCount);
    accumulateVotes(counts[labels[row]], predictions, copies, normalisedWeights[row], eventVotes);
  };
  const isRetrained = await context.reweigh(projection, { sets, visit: visitEvent }, context);

  const [errorMatrix, meanMatrix] = [0, 1].map(() => classes.map(() => classes.map(() => 0)));
  const squaredWeightSums = classes.map(() => 0);
  for (let row = 0; row < size; row++) {
    if (!isRetrained) visitEvent(row, posteriors.subarray(row * classCount, (row + 1) * classCount));
    if (row % 16_384 === 0) await context.progress(isRetrained ? 1 : row / size);
    errorMatrix[labels[row]][predictClass(posteriors, row, classCount)] += normalisedWeights[row];
    for (let k = 0; k < classCount; k++)
      meanMatrix[labels[row]][k] += normalisedWeights[row] * votes[row * classCount + k];
    squaredWeightSums[labels[row]] += normalisedWeights[row] ** 2;
  }
  return {
    projection,
    ...(isRetrained && { sets }),
    counts,
    meanMatrix,
    blocks: computeCovarianceBlocks(training, listClusters(training), normalisedWeights, votes, meanMatrix),
    sizes: squaredWeightSums.map((square) => 1 / square),
    errorMatrix,
    bayesRisk: Math.max(0, sum(priors.map((prior, k) => prior * (1 - errorMatrix[k][k])))),
  };
}
