import type { Fit, FitContext, ProjectedMixture } from "@mixfit/core";
import {
  computeMeansCovariances,
  computeTemplateCovariance,
  computeUncertainty,
  createMeansModel,
  lineariseFit,
} from "@mixfit/inference";
import { Cholesky, createVector, type Moments, replaceElement, solveSimplexLeastSquares } from "@mixfit/numeric";
import {
  computeGroupedCovariance,
  computeMixtureMoments,
  createPosteriorObservables,
  type TrainingEvents,
} from "../observables/moments.ts";

/** PACC: the error matrix holds each class's mean posteriors. `related` is the training sample, if it has groups. */
export function fitMeanPosteriors(
  classes: readonly Moments[],
  related: TrainingEvents | undefined,
  mixture: ProjectedMixture,
  errors: boolean,
  context: FitContext,
): Fit {
  const { fixed } = context;
  const observables = createPosteriorObservables(classes.length);
  const means = classes.map(({ mean }) => mean);
  const observed = computeMixtureMoments(observables, mixture);
  const { fractions } = solveSimplexLeastSquares(means, observed.mean, fixed);
  if (!errors) return { fractions };

  const unweighted = new Cholesky(means.map((_, k) => replaceElement(createVector(means.length), k, 1)));
  const model = { ...createMeansModel(classes, observed.mean, fractions, unweighted), fixed };
  const influences = lineariseFit(model);
  const training = related
    ? computeGroupedCovariance(observables, related, means, fractions)
    : computeTemplateCovariance(classes, fractions);
  return computeUncertainty(
    model,
    influences,
    computeMeansCovariances(classes, observed, training, fractions, influences),
    context,
  );
}
