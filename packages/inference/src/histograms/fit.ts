import type { Counts, Fit, FitContext, Objective } from "@mixfit/core";
import type { MixtureTotal } from "@mixfit/core/host";
import {
  addScaled,
  Cholesky,
  combineMatrices,
  computeGram,
  getDiagonal,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { completeFromObjective } from "../answer/objective-fit.ts";
import { differentiateFits, propagatePriors } from "../nuisance/propagation.ts";
import { computeClassIntervals, createIntervalCalculator, profileFractions } from "../profile/fractions.ts";
import { clampVariances, separateNuisances, sumComponents } from "../uncertainty/covariance.ts";
import type { NormalPrior } from "./joint.ts";
import { type JointFit, MorphedLikelihood } from "./likelihood.ts";
import { createMorphedShapes, morphCounts, type MorphedShape, type VariedCounts } from "./morphing.ts";

/** The joint likelihood gives the intervals while its minimum is within this many standard errors of the fitter's. */
const AGREEMENT_TOLERANCE = 0.2;

/**
 * A fit of histograms with nuisance parameters, for any fitter. The joint likelihood measures the parameters, and the
 * fitter then fits the templates at those values, so that Cov(α) = Cov(α | θ) + B Cov(θ) Bᵀ with B = ∂α/∂θ.
 */
export class MorphedFitter {
  readonly likelihood: MorphedLikelihood;
  readonly #varied: VariedCounts;
  readonly #shapes: readonly MorphedShape[];
  readonly #fitCounts: (counts: Counts, context: FitContext) => Promise<Fit>;

  constructor(
    varied: VariedCounts,
    fixed: FitContext["fixed"],
    fitCounts: (counts: Counts, context: FitContext) => Promise<Fit>,
  ) {
    this.#varied = varied;
    this.#shapes = createMorphedShapes(varied);
    this.#fitCounts = fitCounts;
    this.likelihood = new MorphedLikelihood(varied, this.#shapes, fixed);
  }

  async #fitAt(values: Vector, given: FitContext): Promise<Fit> {
    const context = { ...given, nuisances: undefined };
    const counts = morphCounts(this.#varied.counts, this.#shapes, values);
    return completeFromObjective(await this.#fitCounts(counts, context), context);
  }

  /** Profiles the parameters, with the prior in `context.nuisances` and any further `terms` in them. */
  async profile(initialValues: Vector, context: FitContext, terms: readonly Objective[]): Promise<Fit> {
    const joint = this.likelihood.fit(initialValues, context, terms);
    const { values, covariance } = joint.parameters;
    const conditional = await this.#fitAt(values, context);
    const variances = conditional.covariance && getDiagonal(sumComponents(conditional.covariance));
    const isAgreed = variances?.every(
      (variance, k) =>
        (joint.fractions[k] - conditional.fractions[k]) ** 2 <= AGREEMENT_TOLERANCE ** 2 * variance + Number.EPSILON,
    );
    if (isAgreed) return addProfile(conditional, joint, context);
    const posterior = { centre: values, precision: new Cholesky(covariance).invert() };
    return await this.#propagateAbout(values, conditional, posterior, context);
  }

  /** The χ² of `constrained` and `constrainedYields` against the local minimum near `values`, whose curvature it assumes. */
  computeTension(values: Vector, context: FitContext, total: MixtureTotal): number {
    const { constrained = [], constrainedYields = [], nuisances } = context;
    if (constrained.length + constrainedYields.length === 0) return 0;
    const { fractions, fractionVariances } = this.likelihood.fit(values, context, []);
    const ofYields = constrainedYields.map(({ index, value, error }) => {
      const scale = (nuisances!.yieldRatios?.[index]?.(values).value ?? 1) / total.weight;
      const totalError = (fractions[index] * Math.sqrt(total.variance)) / total.weight;
      return { index, value: scale * value, error: Math.hypot(scale * error, totalError) };
    });
    return sum(
      [...constrained, ...ofYields].map(
        ({ index, value, error }) => (fractions[index] - value) ** 2 / (error ** 2 + fractionVariances[index]) || 0,
      ),
    );
  }

  /** Learns nothing of the parameters from the data: their distribution in `context.nuisances` is propagated. */
  async propagate(values: Vector, context: FitContext): Promise<Fit> {
    return await this.#propagateAbout(values, await this.#fitAt(values, context), context.nuisances!, context);
  }

  /** Differentiates the fitter's estimate about `values`, over a standard deviation of each parameter. */
  async #propagateAbout(
    values: Vector,
    central: Fit,
    { centre, precision }: NormalPrior,
    context: FitContext,
  ): Promise<Fit> {
    const variances = getDiagonal(new Cholesky(precision).invert());
    const steps = [...new Set(this.#varied.variations.map(({ parameterIndex }) => parameterIndex))].flatMap(
      (parameterIndex) =>
        [-1, 1].map((side) => ({ parameterIndex, value: side * Math.sqrt(Math.min(1, variances[parameterIndex])) })),
    );
    const varied = await Array.fromAsync(steps, async ({ parameterIndex: index, value }) => ({
      parameterIndex: index,
      value,
      fit: await this.#fitAt(replaceElement(values, index, values[index] + value), context),
    }));
    const nuisances = { ...context.nuisances!, centre: addScaled(centre, values, -1), precision };
    // Rounding would otherwise give a fixed class an error.
    const clearFixed = (row: Vector): number[] => row.map((entry, k) => (context.fixed?.[k] === undefined ? entry : 0));
    const derivatives = differentiateFits(central, varied, nuisances).map(({ slope, curvature }, index) => ({
      slope: clearFixed(slope),
      curvature: scaleVector(clearFixed(curvature), Math.min(1, variances[index])),
    }));
    const fit = propagatePriors(central, derivatives, { ...context, nuisances });
    return { ...fit, parameters: { ...fit.parameters!, values: centre } };
  }
}

/** The fit at the best parameters, with their uncertainty added and with profile intervals. */
function addProfile(conditional: Fit, { objective: joint, parameters }: JointFit, context: FitContext): Fit {
  const { fractions } = conditional;
  const { mixture, training } = conditional.covariance!;
  const factor = new Cholesky(parameters.covariance);
  const explained = computeGram(
    fractions.map((_, k) => factor.solveLower(parameters.withFractions.map((row) => row[k]))),
  );
  const parts = { mixture, training: combineMatrices([training, explained], [1, 1]) };
  const total = sumComponents(clampVariances(parts, { fractions, fixed: context.fixed }, Infinity));
  // The joint likelihood already has the weights and the templates' noise, so only the continuity correction remains.
  const getCorrection: Objective["getCorrection"] = (...request) => ({
    getVarianceRatio: () => 1,
    continuity: conditional.objective?.getCorrection?.(...request).continuity ?? 0,
  });
  const objective = { ...joint, getCorrection };
  const intervalAlong = createIntervalCalculator(
    profileFractions(objective),
    { fractions, covariance: total },
    context.fixed,
  );
  return {
    ...conditional,
    objective,
    parameters,
    covariance: separateNuisances(total, { mixture, training }, parameters),
    intervalAlong,
    intervals: computeClassIntervals(intervalAlong, fractions.length, context.level),
  };
}
