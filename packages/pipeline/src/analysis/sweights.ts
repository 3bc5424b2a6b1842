import {
  type Estimate,
  gather,
  gatherPosteriors,
  groupRowsByCode,
  normalised,
  type ParameterEstimate,
  type Posteriors,
  type ProjectedChunk,
  type ProjectedTraining,
  sum,
} from "@mixfit/core";
import { weighNodes } from "@mixfit/inference";
import { addScaled } from "@mixfit/numeric";
import { Matrix, pseudoInverse } from "ml-matrix";

/**
 * Shrinks the fractions in h towards uniform, which keeps M invertible where a class fits to 0. Set by judgement: any
 * value leaves the sWeights unbiased. test/analysis.test.ts checks them on a variable with a known distribution.
 */
const UNIFORM_SHRINKAGE = 0.01;
/** Unweighted classes are thinned to about this many events, or ten times the mixture. Set by judgement, for speed. */
const MIN_TEMPLATE_EVENTS = 2 ** 14;

interface ClassEvents {
  readonly posteriors: Posteriors;
  readonly weights?: Float64Array;
}

/** Each fit makes a pass over each class, which is several times faster if its events are contiguous. */
const classEventCache = new WeakMap<ProjectedTraining, ClassEvents[]>();

function splitByClass({ classes, labels, weights, posteriors }: ProjectedTraining): ClassEvents[] {
  return groupRowsByCode(labels, classes.length).map((rows) => ({
    posteriors: gatherPosteriors(posteriors, rows, classes.length),
    weights: weights && gather(weights, rows, new Float64Array(rows.length)),
  }));
}

/**
 * What gives each event's posteriors and sWeights for one fitted mixture.
 *
 * Let h be the posteriors at the fitted fractions, and let M hold the mean
 * of h over each class's held-out events. The sWeights are M⁻¹h. They average 1 over a class's own events
 * and 0 over the others' whatever the projector learned, and with exact posteriors they are those of sPlot
 * (Pivk and Le Diberder, 2005). The variable to unfold must be independent of the features within each class.
 */
export interface SWeightTransform {
  /** The fractions over the priors: as fitted, and shrunk towards uniform. */
  readonly fittedRatios: Float64Array;
  readonly shrunkRatios: Float64Array;
  /** M⁻¹, row-major. */
  readonly inverseMeans: Float64Array;
}

export function createSWeightTransform(
  training: ProjectedTraining,
  { fractions, parameters }: Pick<Estimate, "fractions" | "parameters">,
  mixtureSize: number,
): SWeightTransform {
  const { priors } = training;
  const classCount = fractions.length;
  const fittedRatios = Float64Array.from(fractions, (fraction, k) => fraction / priors[k]);
  const shrunkRatios = Float64Array.from(
    fractions,
    (fraction, k) => ((1 - UNIFORM_SHRINKAGE) * fraction + UNIFORM_SHRINKAGE / classCount) / priors[k],
  );
  const means = classEventCache.getOrInsertComputed(training, splitByClass).map(({ posteriors, weights }) => {
    const size = posteriors.length / classCount;
    const stride = weights ? 1 : Math.ceil(size / Math.max(MIN_TEMPLATE_EVENTS, 10 * mixtureSize));
    const totals = new Float64Array(classCount);
    for (let event = 0; event < size; event += stride)
      addPosteriors(posteriors, event, shrunkRatios, weights ? weights[event] : 1, totals, 0);
    return normalised(totals);
  });
  if (parameters) shiftMeans(means, training, parameters, shrunkRatios);
  const inverseMeans = Float64Array.from(pseudoInverse(new Matrix(means).transpose()).to1DArray());
  return { fittedRatios, shrunkRatios, inverseMeans };
}

/**
 * For each event of a chunk, its posteriors at the fitted fractions and then its sWeights, averaged over the folds.
 * `totals` has the weighted sum of each class's sWeights.
 */
export function computeEventValues(
  { fittedRatios, shrunkRatios, inverseMeans }: SWeightTransform,
  { size, copies, weights }: ProjectedChunk,
): Record<"values" | "totals", Float64Array> {
  const classCount = fittedRatios.length;
  const values = new Float64Array(2 * classCount * size);
  const observables = new Float64Array(classCount * size);
  for (const posteriors of copies) {
    for (let event = 0; event < size; event++) {
      addPosteriors(posteriors, event, fittedRatios, 1 / copies.length, values, 2 * classCount * event);
      addPosteriors(posteriors, event, shrunkRatios, 1 / copies.length, observables, classCount * event);
    }
  }
  const totals = new Float64Array(classCount);
  for (let event = 0; event < size; event++) {
    for (let i = 0; i < classCount; i++) {
      let value = 0;
      for (let k = 0; k < classCount; k++)
        value += inverseMeans[i * classCount + k] * observables[event * classCount + k];
      values[(2 * event + 1) * classCount + i] = value;
      totals[i] += weights ? weights[event] * value : value;
    }
  }
  return { values, totals };
}

/** Moves each class's mean of h to the fitted nuisance parameters, by the interpolation that the fit uses. */
function shiftMeans(
  means: number[][],
  { nuisances }: ProjectedTraining,
  parameters: readonly ParameterEstimate[],
  ratios: Float64Array,
): void {
  const posteriors = new Float64Array(ratios.length);
  for (const { parameterIndex, classIndex, nodes, samples } of nuisances?.variations ?? []) {
    const nodeWeights = weighNodes(nodes, parameters[parameterIndex].value).weights;
    for (const [node, { size, rows, weights }] of samples.entries()) {
      const factor = nodeWeights[node] - Number(nodes[node] === 0);
      const totals = new Float64Array(ratios.length);
      for (let row = 0; row < size && factor !== 0; row++) {
        for (let k = 0; k < ratios.length; k++) posteriors[k] = rows[(row * rows.length) / size + k];
        addPosteriors(posteriors, 0, ratios, weights ? weights[row] : 1, totals, 0);
      }
      if (factor !== 0) means[classIndex] = addScaled(means[classIndex], normalised(totals), factor);
    }
  }
}

/** Multiplies one event's posteriors by `factors`, normalises them to `weight`, and adds them to `totals` from `offset` on. */
function addPosteriors(
  posteriors: Posteriors,
  event: number,
  factors: Float64Array,
  weight: number,
  totals: Float64Array,
  offset: number,
): void {
  const classCount = factors.length;
  let density = 0;
  for (let k = 0; k < classCount; k++) density += factors[k] * posteriors[event * classCount + k];
  if (density > 0) {
    const scale = weight / density;
    for (let k = 0; k < classCount; k++) totals[offset + k] += scale * factors[k] * posteriors[event * classCount + k];
  } else {
    // An event with zero density under the fitted mixture gets uninformative posteriors.
    for (let k = 0; k < classCount; k++) totals[offset + k] += (weight * factors[k]) / sum(factors);
  }
}
