import type { Posteriors } from "@mixfit/core";

/** The Bayes decision: the class with the highest posterior (Chilingarian and Zazian, 1990, eq. 2.1). */
export function predictClass(posteriors: Posteriors, row: number, classCount: number): number {
  let best = 0;
  for (let k = 1; k < classCount; k++)
    if (posteriors[row * classCount + k] > posteriors[row * classCount + best]) best = k;
  return best;
}

/** Fills `predictions` with an event's class in each replica. A tie goes to the class of the nominal `posteriors`. */
export function predictClassPerReplica(
  predictions: Uint16Array,
  posteriors: Posteriors,
  byReplica?: Float64Array,
): void {
  const [classCount, replicaCount] = [posteriors.length, predictions.length];
  const nominalClass = predictClass(posteriors, 0, classCount);
  predictions.fill(nominalClass);
  if (!byReplica) return;
  for (let k = 0; k < classCount; k++) {
    if (k === nominalClass) continue;
    for (let replica = 0; replica < replicaCount; replica++)
      if (byReplica[k * replicaCount + replica] > byReplica[predictions[replica] * replicaCount + replica])
        predictions[replica] = k;
  }
}

/**
 * Adds `weight` times the event's multiplicity to `counts[replica * classCount + predictedClass]`, and fills `votes`
 * with the proportion of replicas that predict each class.
 */
export function accumulateVotes(
  counts: Float64Array,
  predictions: Uint16Array,
  multiplicities: Uint8Array,
  weight: number,
  votes: Float64Array,
): void {
  const classCount = votes.length;
  votes.fill(0);
  for (let replica = 0; replica < predictions.length; replica++) {
    counts[replica * classCount + predictions[replica]] += weight * multiplicities[replica];
    votes[predictions[replica]]++;
  }
  for (let k = 0; k < classCount; k++) votes[k] /= predictions.length;
}

/** Adds `factor * left * rightᵀ` to a square matrix that is row-major. */
export function addOuterProduct(
  matrix: Float64Array,
  left: ArrayLike<number>,
  right: ArrayLike<number>,
  factor: number = 1,
): void {
  for (let i = 0; i < left.length; i++) {
    for (let j = 0; j < left.length; j++) matrix[i * left.length + j] += factor * left[i] * right[j];
  }
}
