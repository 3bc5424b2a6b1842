import type { FitContext, FittedParameters, Objective, ObjectiveValue } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  applyFixedFractions,
  Cholesky,
  combineMatrices,
  combineRows,
  computeGram,
  createVector,
  dot,
  type Matrix,
  type Moments,
  multiplyElementwise,
  multiplyMatrixVector,
  propagateCovariance,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { computeCurvatureCovariance, type FittedObjective, minimiseObjective } from "../objective/minimise.ts";
import { createParameterBlocks, FRACTIONS } from "../objective/parameters.ts";
import { addObjectives, createQuadraticTerm, type MappedPoint } from "../objective/terms.ts";
import { expandToClasses, separateNuisances, sumComponents } from "../uncertainty/covariance.ts";
import { lineariseFit } from "../uncertainty/linearise.ts";
import { createMeansLikelihood } from "../uncertainty/means-likelihood.ts";
import { computeMeansCovariances, computeSamplingCovariance, createMeansModel } from "../uncertainty/means-model.ts";
import { computeUncertainty, type FitWithUncertainty } from "../uncertainty/uncertainty.ts";
import { computeMorphCovariance, factorWithRidge, type MorphedClass, morphMean } from "./morphing.ts";

/** The mean observables of a mixture, and a model of them. */
export interface MorphedMoments {
  readonly classes: readonly MorphedClass[];
  readonly observed: Moments;
  /** Fractions near the answer. */
  readonly pilot: Vector;
  /** The parameters' initial values. Default: the prior's centre. */
  readonly start?: Vector;
  /** Where groups span classes: what that adds to the covariance of the mix of the nominal class means. */
  readonly getGroupCovariance?: (fractions: Vector) => Matrix;
}

/** The covariance is evaluated again at each fit, until the fit moves by less than this χ². */
const COVARIANCE_TOLERANCE = 1e-3;
const MAX_ROUNDS = 8;
/** For a finite difference of the slopes. */
const CURVATURE_STEP = 1e-3;
/** The weights use the measured covariance once the mixture has many more events than this for each observable. */
const EVENTS_PER_OBSERVABLE = 30;

/** The expected mean Σ α_j μ_j(θ), and its derivatives with respect to the fractions and then the parameters. */
function predictMean(classes: readonly MorphedClass[], point: Vector): MappedPoint {
  const values = point.slice(classes.length);
  const morphed = classes.map((morphedClass) => morphMean(morphedClass, values));
  const means = morphed.map(({ mean }) => mean);
  const slopes = values.map(() => createVector(means[0].length));
  for (const [classIndex, morphedClass] of morphed.entries())
    for (const [index, slope] of morphedClass.slopes)
      slopes[index] = addScaled(slopes[index], slope, point[classIndex]);
  return { values: combineRows(means, point), derivatives: [...means, ...slopes] };
}

/** The covariances of the observed mean less the expected one, at a point. */
function computeCovariances(
  { classes, observed, getGroupCovariance }: MorphedMoments,
  point: Vector,
): Record<"expected" | "training" | "unresolved" | "total", Matrix> {
  const [fractions, values] = [point.slice(0, classes.length), point.slice(classes.length)];
  const moments = classes.map((morphedClass) => ({
    ...morphedClass.nominal,
    mean: morphMean(morphedClass, values).mean,
  }));
  // Half an event of each class keeps an absent one from seeming exactly known.
  const raised = fractions.map((fraction) => Math.max(fraction, 0.5 / observed.events));
  const expected = computeSamplingCovariance(moments, raised, observed.events);
  const training = combineMatrices(
    [
      ...classes.map((morphedClass) => computeMorphCovariance(morphedClass, values)),
      ...(getGroupCovariance ? [getGroupCovariance(fractions)] : []),
    ],
    [...multiplyElementwise(fractions, fractions), 1],
  );
  const unresolved = combineMatrices([expected], [0]);
  const slopes = Map.groupBy(
    classes.flatMap(({ terms }, k) =>
      terms.flatMap(({ parameterIndex, unresolvedSlope }) =>
        unresolvedSlope ? { parameterIndex, slope: scaleVector(unresolvedSlope, fractions[k]) } : [],
      ),
    ),
    ({ parameterIndex }) => parameterIndex,
  );
  for (const terms of slopes.values()) {
    const slope = combineRows(
      terms.map((term) => term.slope),
      createVector(terms.length, 1),
    );
    addOuterProduct(unresolved, slope, slope, 1);
  }
  const shrinkage = 1 / (1 + observed.units / (EVENTS_PER_OBSERVABLE * observed.mean.length));
  const total = combineMatrices(
    [expected, observed.ofMean, training, unresolved],
    [(shrinkage * observed.events) / observed.units, 1 - shrinkage, 1, 1],
  );
  return { expected, training, unresolved, total };
}

/**
 * The Hessian is Gauss-Newton's. `isDamped` adds the residual's curvature r · ∂²μ / ∂θ² where that is positive, without
 * which the search oscillates about a value of θ at which μ has no slope.
 */
function createObjective(
  problem: MorphedMoments,
  covariance: Matrix,
  start: Vector,
  context: FitContext,
  isDamped: boolean,
): Objective {
  const { classes, fixed } = context;
  const nuisances = context.nuisances!;
  const blocks = createParameterBlocks(nuisances, start.slice(classes.length));
  const factor = factorWithRidge(covariance);
  const data: Objective = {
    parameters: [
      { kind: "simplex", name: FRACTIONS, classes, initial: start.slice(0, classes.length), fixed },
      ...blocks,
    ],
    evaluate(point, order): ObjectiveValue {
      const { values, derivatives } = predictMean(problem.classes, point);
      const residual = factor.solveLower(addScaled(values, problem.observed.mean, -1));
      if (order === 0) return { value: dot(residual, residual) };
      // The fractions sum to 1, so the class means may be taken relative to the observed one, which keeps their digits.
      const columns = derivatives.map((row, index) =>
        factor.solveLower(index < classes.length ? addScaled(row, problem.observed.mean, -1) : row),
      );
      const hessian = order > 1 ? combineMatrices([computeGram(columns)], [2]) : undefined;
      if (hessian && isDamped) {
        const stepped = point.map((value, index) => (index < classes.length ? value : value + CURVATURE_STEP));
        const additive = problem.classes.map((morphedClass) => ({ ...morphedClass, interactions: [] }));
        const [before, after] = [point, stepped].map((position) => predictMean(additive, position).derivatives);
        const weights = factor.solveUpper(residual.slice());
        for (let index = classes.length; index < point.length; index++)
          hessian[index][index] +=
            (2 * Math.max(0, dot(weights, addScaled(after[index], before[index], -1)))) / CURVATURE_STEP;
      }
      return {
        value: dot(residual, residual),
        gradient: scaleVector(multiplyMatrixVector(columns, residual), 2),
        hessian,
      };
    },
  };
  return addObjectives([data, createQuadraticTerm(blocks, nuisances.centre, nuisances.precision)]);
}

/**
 * Fits the fractions α and the nuisance parameters θ to the mixture's mean observables h̄, by minimising
 * (h̄ − Σ_j α_j μ_j(θ))ᵀ V⁻¹ (h̄ − Σ_j α_j μ_j(θ)) plus the prior. V has the noise of both samples, and is iterated, as
 * in the generalised method of moments (Hansen, Econometrica 50 (1982) 1029). For bin indicators that converges to the
 * maximum of the binned likelihood. `context.nuisances` is required.
 */
export function fitMorphedMoments(
  problem: MorphedMoments,
  context: FitContext,
): FitWithUncertainty & { readonly parameters: FittedParameters; readonly likelihood: Objective } {
  const { classes, observed } = problem;
  const { centre, precision } = context.nuisances!;
  const classCount = classes.length;
  let point = [...applyFixedFractions(problem.pilot, context.fixed), ...(problem.start ?? centre)];
  let [covariances, objective, fitted] = [] as unknown as [
    ReturnType<typeof computeCovariances>,
    Objective,
    FittedObjective,
  ];
  for (let round = 0, decrease = Infinity; round < MAX_ROUNDS && decrease > COVARIANCE_TOLERANCE; round++) {
    covariances = computeCovariances(problem, point);
    objective = createObjective(problem, covariances.total, point, context, true);
    fitted = minimiseObjective(objective);
    decrease = objective.evaluate(point, 0).value - fitted.minimum.value + (round === 0 ? Infinity : 0);
    point = fitted.minimum.point;
  }

  // With the parameters linearised, their prior is one more source of noise in the mean.
  const { derivatives } = predictMean(classes, point);
  const slopes = derivatives.slice(classCount);
  const priorFactor = new Cholesky(precision);
  const priorCovariance = computeGram(
    observed.mean.map((_, i) => priorFactor.solveLower(slopes.map((slope) => slope[i]))),
  );
  const [fractions, values] = [point.slice(0, classCount), point.slice(classCount)];
  const moments = classes.map((morphedClass, k) => ({
    ...morphedClass.nominal,
    mean: derivatives[k],
    ofMean: computeMorphCovariance(morphedClass, values),
  }));
  const shifted = addScaled(observed.mean, combineRows(slopes, addScaled(values, centre, -1)), 1);
  const weights = combineMatrices([covariances.total, priorCovariance], [1, 1]);
  for (const [i, row] of weights.entries()) row[i] += 1e-9 * covariances.total[i][i];
  const model = {
    ...createMeansModel(moments, shifted, fractions, factorWithRidge(weights, 1e-15)),
    fixed: context.fixed,
  };
  const influences = lineariseFit(model);
  const systematic = combineMatrices([covariances.training, covariances.unresolved], [1, 1]);
  const components = computeMeansCovariances(moments, observed, systematic, fractions, influences);
  const influenceWeights = influences.map((influence) => influence.influenceWeights);
  const withPrior = combineMatrices(
    [components.training, propagateCovariance(influenceWeights, priorCovariance)],
    [1, 1],
  );
  const fit = computeUncertainty(model, influences, { ...components, training: withPrior, objective }, context);

  const joint = computeCurvatureCovariance({
    ...fitted,
    cost: createObjective(problem, covariances.total, point, context, false).evaluate,
  }).slice(classCount);
  const parameters = {
    values,
    covariance: joint.map((row) => row.slice(classCount)),
    withFractions: joint.map((row) => row.slice(0, classCount)),
  };
  const training = expandToClasses(
    { mixture: components.expected, training: components.training },
    influences,
    model,
  ).training;
  const parts = { mixture: fit.covariance.mixture, training };
  const blocks = createParameterBlocks(context.nuisances!, values);
  const evaluateShift = (position: Vector): MappedPoint => {
    const predicted = predictMean(classes, position);
    const fittedMeans = derivatives.slice(0, classCount);
    return {
      values: addScaled(predicted.values, combineRows(fittedMeans, position.slice(0, classCount)), -1),
      derivatives: predicted.derivatives.map((row, index) =>
        index < classCount ? addScaled(row, fittedMeans[index], -1) : row,
      ),
    };
  };
  // A posterior needs a variance that follows the fractions, where the objective holds it at the best fit's.
  const likelihood = addObjectives([
    createMeansLikelihood(
      { classes: moments, observed, training: systematic },
      { kind: "simplex", name: FRACTIONS, classes: context.classes, initial: fractions, fixed: context.fixed },
      { parameters: blocks, evaluate: evaluateShift },
    ),
    createQuadraticTerm(blocks, centre, precision),
  ]);
  return {
    ...fit,
    likelihood,
    parameters,
    covariance: separateNuisances(sumComponents(fit.covariance), parts, parameters),
  };
}
