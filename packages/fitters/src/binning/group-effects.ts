import { createRandom, type ProjectedMixture } from "@mixfit/core";
import { combineMatrices, createVector } from "@mixfit/numeric";
import { computeDesignEffect } from "../observables/design-effect.ts";
import {
  computeMixtureMoments,
  computeVarianceRatio,
  createPosteriorObservables,
  type Observables,
  type TrainingEvents,
} from "../observables/moments.ts";
import { createInfluenceObservables } from "./binned-model.ts";
import type { Partition } from "./partition.ts";

// Groups raise the variance of a smooth trend far more than that of the bin-to-bin scatter on which a
// goodness of fit rests. These factors are for the scatter, as sums over bins with random signs show it.

/** The number of random sums. The design effect is a ratio of their variances, so few suffice. */
const PROBE_COUNT = 16;

function createProbes(partition: Partition, classes: number): Observables {
  const { uniform } = createRandom(0, "probes");
  const signs = createVector(PROBE_COUNT).map(() => partition.parents.map(() => (uniform() < 0.5 ? -1 : 1)));
  return createInfluenceObservables(partition, [...partition.parents.keys()], signs, classes);
}

/** The factor on the templates' variances, which already carry the effect of groups on a trend. */
export function computeTrainingDesignEffect(partition: Partition, related: TrainingEvents | undefined): number {
  if (!related) return 1;
  const classes = related.totals.length;
  return (
    computeDesignEffect(createProbes(partition, classes), related) /
    computeDesignEffect(createPosteriorObservables(classes), related)
  );
}

/** The factor on the variances of a mixture that has groups. It takes one pass. */
export function computeMixtureDesignEffect(partition: Partition, mixture: ProjectedMixture, classes: number): number {
  const { ofMean, perEvent, events } = computeMixtureMoments(createProbes(partition, classes), mixture);
  return computeVarianceRatio(ofMean, combineMatrices([perEvent], [1 / events]));
}
