import { splitIntoChunks, type EstimateContext, type Mixture, type Sample } from "@mixfit/core";
import { MomentAccumulator, type Moments } from "@mixfit/numeric";
import { createPoissonWeightSampler } from "./poisson-weights.ts";
import type { BootstrapModel } from "./training.ts";
import { predictClassPerReplica, predictClass, accumulateVotes } from "./votes.ts";

/** The mixture's counts in each replica, and the moments of its events' mean votes. */
export interface ResampledMixture extends Moments {
  /** The sum of weights at `replica * classCount + predictedClass`. */
  readonly counts: Float64Array;
}

/** How many predictions are held at once. A batch must be large to be worth threads. */
const MAX_BATCH_PREDICTIONS = 2 ** 23;

/** Resamples a mixture as it streams, a group at a time. */
class Resampler {
  readonly #drawMultiplicities: () => Uint8Array;
  readonly #counts: Float64Array;
  readonly #votes: Float64Array;
  readonly #moments: MomentAccumulator;
  #multiplicities: Uint8Array = new Uint8Array();
  #group = -1;

  constructor(classCount: number, replicaCount: number, context: EstimateContext) {
    this.#drawMultiplicities = createPoissonWeightSampler(context.random("bootstrap", "mixture"), replicaCount);
    this.#counts = new Float64Array(classCount * replicaCount);
    this.#votes = new Float64Array(classCount);
    this.#moments = new MomentAccumulator(classCount, false);
  }

  addEvent({ weights, groups }: Pick<Sample, "weights" | "groups">, row: number, predictions: Uint16Array): void {
    if (!groups || groups[row] !== this.#group)
      [this.#group, this.#multiplicities] = [groups?.[row] ?? -1, this.#drawMultiplicities()];
    const weight = weights ? weights[row] : 1;
    accumulateVotes(this.#counts, predictions, this.#multiplicities, weight, this.#votes);
    this.#moments.add(this.#votes, 0, weight, this.#group);
  }

  getResult(): ResampledMixture {
    const moments = this.#moments.getMoments();
    // Negative weights reduce the effective number of events, and the clusters cannot outnumber those.
    return { ...moments, units: Math.min(moments.units, moments.events), counts: this.#counts };
  }
}

/** Classifies and resamples the mixture, in one pass. The events of a group must be adjacent. */
export async function resampleMixture(
  { projection, sets }: BootstrapModel,
  mixture: Mixture,
  replicaCount: number,
  context: EstimateContext,
): Promise<ResampledMixture> {
  const classCount = context.classes.length;
  const resampler = new Resampler(classCount, replicaCount, context);
  let doneCount = 0;
  if (!sets) {
    // The replicas cycle through the folds' models.
    const predictions = new Uint16Array(replicaCount);
    for (const chunk of await context.project(projection)) {
      for (let row = 0; row < chunk.size; row++) {
        const byFold = chunk.copies.map((posteriors) => predictClass(posteriors, row, classCount));
        for (let replica = 0; replica < replicaCount; replica++) predictions[replica] = byFold[replica % byFold.length];
        resampler.addEvent(chunk, row, predictions);
      }
      await context.progress((doneCount += chunk.size) / mixture.size);
    }
    return resampler.getResult();
  }

  const batchSize = Math.min(Math.ceil(MAX_BATCH_PREDICTIONS / replicaCount), mixture.size);
  const batch = new Uint16Array(batchSize * replicaCount);
  const getPredictions = (row: number): Uint16Array => batch.subarray(row * replicaCount, (row + 1) * replicaCount);
  const storePredictions = (row: number, posteriors: Float64Array, byReplica?: Float64Array): void =>
    predictClassPerReplica(getPredictions(row), posteriors, byReplica);
  for (const chunk of mixture) {
    let first = 0;
    for (const events of splitIntoChunks(chunk, batchSize)) {
      const progressContext = context.span(doneCount / mixture.size, (doneCount += events.size) / mixture.size);
      await context.reweigh(projection, { sets, events, visit: storePredictions }, progressContext);
      for (let row = 0; row < events.size; row++) resampler.addEvent(chunk, first++, getPredictions(row));
      await progressContext.progress(1);
    }
  }
  return resampler.getResult();
}
