import type { Objective, ObjectiveValue, ParameterBlock } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  combineMatrices,
  combineRows,
  computeGram,
  createUniformFractions,
  createUnitVector,
  createVector,
  dot,
  type Matrix,
  type Moments,
  multiplyElementwise,
  multiplyMatrixVector,
  propagateVariances,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import { COVARIANCE_SHRINKAGE_EVENTS, type MeansProblem, TEMPLATE_PSEUDOCOUNT } from "./components.ts";
import { factorCovariance } from "./means-model.ts";

// These three are judgements, checked by `bench/calibration/posterior.ts`.
/** In a class's covariance, the mean over all classes counts for this many events. */
const POOLED_EVENTS = 4;
/** The observables are whitened this far from the fit towards equal fractions. */
const UNIFORM_SHRINKAGE = 0.3;
/** In events. It keeps the variance above 0 where a separated class is absent. */
const VARIANCE_FLOOR = 0.25;
const ROUNDING_RIDGE = 1e-12;

/** One whitened combination of the observables. Its residual is `offsets` · α, and its variance is quadratic in α. */
interface Component {
  readonly direction: Vector;
  readonly offsets: Vector;
  readonly linear: Vector;
  readonly quadratic: Vector;
  readonly constant: number;
}

/** How much a variance that was measured on `count` units understates that of Student's t, to first order. */
const computeStudentFactor = (count: number): number => 1 + 2 / Math.max(1, count - 1);

/**
 * Each class's moments after what the other classes say of them. Noise makes classes seem more distinct than they are,
 * so a mean with the covariance T moves by T (B + T)⁻¹ of the way to the centre, for the scatter B of all the means
 * (empirical Bayes: Efron and Morris, Biometrika 59 (1972) 335). The change vanishes in a large sample.
 */
function poolClasses(classes: readonly Moments[]): Moments[] {
  const uniform = createUniformFractions(classes.length);
  const pooled = combineMatrices(
    classes.map(({ perEvent }) => perEvent),
    uniform,
  );
  const centre = combineRows(
    classes.map(({ mean }) => mean),
    uniform,
  );
  const offsets = classes.map(({ mean }) => addScaled(mean, centre, -1));
  const scatter = computeGram(centre.map((_, i) => offsets.map((offset) => offset[i] / Math.sqrt(classes.length - 1))));
  return classes.map((own, k) => {
    const units = Math.max(1, own.units);
    const weight = POOLED_EVENTS / (units + POOLED_EVENTS);
    const ofMean = combineMatrices(
      [own.ofMean, pooled],
      scaleVector([1 - weight, weight / units], computeStudentFactor(units)),
    );
    const factor = factorCovariance(combineMatrices([scatter, ofMean], [1, 1]), ROUNDING_RIDGE);
    const mean = addScaled(own.mean, multiplyMatrixVector(ofMean, factor.solve(offsets[k])), -1);
    return { ...own, mean, ofMean, units, perEvent: combineMatrices([own.perEvent, pooled], [1 - weight, weight]) };
  });
}

/**
 * Combinations of the observables whose residuals are uncorrelated near the fit. It takes the mixture's second moments
 * for its covariance: that is the same for observables that sum to 1, and makes each separated class a component.
 */
function findDirections(classes: readonly Moments[], fractions: Vector, events: number): Matrix {
  const reference = combineRows(
    [fractions, createUniformFractions(classes.length)],
    [1 - UNIFORM_SHRINKAGE, UNIFORM_SHRINKAGE],
  );
  const covariance = combineMatrices(
    [...classes.map(({ perEvent }) => perEvent), ...classes.map(({ ofMean }) => ofMean)],
    [...scaleVector(reference, 1 / events), ...multiplyElementwise(reference, reference)],
  );
  for (const [k, { mean }] of classes.entries()) addOuterProduct(covariance, mean, mean, reference[k] / events);
  const factor = factorCovariance(covariance, ROUNDING_RIDGE);
  return covariance.map((_, index) => factor.solveUpper(createUnitVector(covariance.length, index)));
}

function buildComponents(problem: MeansProblem, fractions: Vector): Component[] {
  const { observed, training } = problem;
  const { events, units } = observed;
  const classes = poolClasses(problem.classes);
  const independent = combineMatrices(
    problem.classes.map(({ ofMean }) => ofMean),
    multiplyElementwise(fractions, fractions),
  );
  const shrinkage = COVARIANCE_SHRINKAGE_EVENTS / (COVARIANCE_SHRINKAGE_EVENTS + events);
  const directions = findDirections(classes, fractions, events);
  const project = (covariance: Matrix): number[] => propagateVariances(directions, covariance);
  const [eventVariances, meanVariances] = (["perEvent", "ofMean"] as const).map((key) =>
    classes.map((own) => project(own[key])),
  );
  const [observedVariances, trainingVariances, independentVariances] = [observed.ofMean, training, independent].map(
    project,
  );
  return directions.map((direction, index): Component => {
    const [centre, means] = [dot(observed.mean, direction), classes.map(({ mean }) => dot(mean, direction))];
    const secondMoments = eventVariances.map((variances, k) => variances[index] + means[k] ** 2);
    const oneEvent = Math.max(...secondMoments) / events ** 2;

    // What weights, groups and folds do to each variance is carried over from the fit.
    const ratio =
      (observedVariances[index] + centre ** 2 / events + oneEvent * Math.max(1, events / units)) /
      (dot(secondMoments, fractions) / events + oneEvent);
    const mixtureScale =
      units < events - 0.5 ? ratio * computeStudentFactor(units) : shrinkage + (1 - shrinkage) * ratio;
    const trainingScale = (trainingVariances[index] + ROUNDING_RIDGE) / (independentVariances[index] + ROUNDING_RIDGE);
    const quadratic = classes.map((own, k) => {
      const distances = means.map((mean) => mean - means[k]);
      const pseudocount = (TEMPLATE_PSEUDOCOUNT * dot(distances, distances)) / (classes.length - 1);
      return trainingScale * meanVariances[k][index] + pseudocount / own.units ** 2;
    });
    return {
      direction,
      offsets: means.map((mean) => mean - centre),
      linear: scaleVector(secondMoments, mixtureScale / events),
      quadratic,
      constant: VARIANCE_FLOOR * oneEvent + ROUNDING_RIDGE,
    };
  });
}

/** Further parameters that move the expected mean. The derivatives are with respect to the fractions, and then to them. */
export interface MeanShift {
  readonly parameters: readonly ParameterBlock[];
  readonly evaluate: (point: Vector) => { readonly values: Vector; readonly derivatives: Matrix };
}

/**
 * The normal likelihood of the mixture's mean observables, with the classes' true means integrated out:
 * Σ_i r_i² / v_i + ln v_i, for the residuals r = Σ_j α_j μ_j − h̄ and the variances v = Σ_j α_j S_j / N + α_j² T_j.
 * Only the correlations are held fixed. It needs no identifiable classes, and does its work on first use.
 */
export function createMeansLikelihood(
  problem: MeansProblem,
  block: ParameterBlock & { readonly initial: Vector },
  meanShift?: MeanShift,
): Objective {
  let components: Component[] | undefined;
  return {
    parameters: [block, ...(meanShift?.parameters ?? [])],
    evaluate(point, order): ObjectiveValue {
      components ??= buildComponents(problem, block.initial);
      const gradient = createVector(point.length);
      const hessian = order > 1 ? gradient.map(() => createVector(point.length)) : undefined;
      let value = 0;
      const shift = meanShift?.evaluate(point);
      for (const { direction, offsets, linear, quadratic, constant } of components) {
        const slopes = shift?.derivatives.map((row, k) => dot(row, direction) + (offsets[k] ?? 0)) ?? offsets;
        let residual = shift ? dot(shift.values, direction) : 0;
        let variance = constant;
        for (let k = 0; k < offsets.length; k++) {
          residual += offsets[k] * point[k];
          variance += (linear[k] + quadratic[k] * point[k]) * point[k];
        }
        const pull = residual / variance;
        const varianceSlope = 1 / variance - pull * pull;
        value += residual * pull + Math.log(variance);
        for (let k = 0; k < point.length; k++) gradient[k] += 2 * pull * slopes[k];
        for (let k = 0; k < offsets.length; k++)
          gradient[k] += varianceSlope * (linear[k] + 2 * quadratic[k] * point[k]);
        if (hessian) addOuterProduct(hessian, slopes, slopes, 2 / variance);
      }
      return { value, gradient, hessian };
    },
  };
}
