import { combineMatrices, combineRows, createVector } from "@mixfit/numeric";
import {
  computeClassMoments,
  computeGroupedCovariance,
  createPosteriorObservables,
  sortTrainingEvents,
  type TrainingEvents,
} from "../observables/moments.ts";
import type { KdeOptions } from "../options.ts";
import { type Baseline, createBaseline } from "./baseline.ts";
import { Densities } from "./densities.ts";
import { computeLikelihoodErrors, maximiseLikelihood } from "./likelihood.ts";

/** KDEy-ML of Moreo et al. (2024). A replica would cost a pass over all pairs, so its errors are linearised. */
export const kde: Baseline<KdeOptions, TrainingEvents> = createBaseline({
  prepare: sortTrainingEvents,

  async fit(events, mixture, options, context) {
    const densities = new Densities(events, mixture, options.bandwidth);
    const ofMixture = await densities.evaluateAtMixture(context);
    const fractions = maximiseLikelihood(ofMixture, createVector(events.totals.length, 1), context.fixed);
    return { fractions, densities, ofMixture };
  },
  async errors({ state: events }, _mixture, { fractions, densities, ofMixture }, _options, context) {
    const { size, labels, totals } = events;
    const width = totals.length;
    // An event at a training point raises its own class's slope, and by raising the density lowers every class's.
    const dilutions = await densities.computeDilutions(fractions, context);
    const gains = combineRows(dilutions, fractions);
    const effects = new Float64Array(size * width).map((_, offset) => {
      const [row, k] = [Math.floor(offset / width), offset % width];
      const [point, label] = [densities.pointIndices[row], labels[row]];
      return (k === label ? gains[point] : 0) - fractions[label] * dilutions[k][point];
    });
    const influences = { ...events, posteriors: effects };
    const means = computeClassMoments(createPosteriorObservables(width), influences).map(({ mean }) => mean);
    // This is for the mean over classes, and their sum is `width` times that.
    const training = computeGroupedCovariance(
      createPosteriorObservables(width),
      influences,
      means,
      createVector(width, 1),
    );

    const ones = createVector(width, 1);
    return computeLikelihoodErrors(
      ofMixture,
      ones,
      fractions,
      context.fixed,
      combineMatrices([training], [width ** 2]),
    );
  },
});
