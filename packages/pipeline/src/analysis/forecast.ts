import {
  type Choice,
  type Context,
  createChunks,
  type ErrorParts,
  type FitContext,
  groupRowsByCode,
  ignoreFitError,
  type ProjectedChunk,
  type ProjectedTraining,
  type Random,
  type Registry,
  sumClassWeights,
} from "@mixfit/core";
import { loadFitter } from "@mixfit/core/host";
import { createVector } from "@mixfit/numeric";

export interface Forecast {
  /** The root mean square of `errors`, by which subsets are compared. */
  readonly error: number;
  readonly errors: readonly number[];
  readonly errorParts: ErrorParts<readonly number[]>;
}

// These sizes are set by judgement. test/analysis.test.ts compares a forecast with the errors of a real fit.
const CHUNK_EVENTS = 20_000;
/** Above this size, the mixture's variance is scaled as 1 / n from a fit of this size. */
const MAX_FITTED_EVENTS = 1_000_000;
/** Small mixtures are drawn repeatedly, up to 40 times, until the average is over this many events. */
const MIN_AVERAGED_EVENTS = 2000;
/** Stands in for a fit without a covariance: the largest standard deviation of any distribution on [0, 1]. */
export const MAX_ERROR = 0.5;

/**
 * The expected errors for a mixture of `target.events` events with `target.fractions`. They are the fitter's own errors
 * on approximate Asimov samples, which are drawn from the held-out posteriors in `training`.
 */
export async function forecastErrors(
  training: ProjectedTraining,
  fitterChoice: Choice,
  target: { readonly events: number; readonly fractions: readonly number[] },
  registry: Registry,
  context: Context & FitContext,
): Promise<Forecast> {
  const fitter = await loadFitter(registry, fitterChoice);
  const state = await fitter.prepare(training, fitterChoice.options, context);
  const chunkEvents = Math.min(target.events, CHUNK_EVENTS);
  const chunkCount = Math.round(Math.min(target.events, MAX_FITTED_EVENTS) / chunkEvents);
  const drawCount = Math.min(40, Math.ceil(MIN_AVERAGED_EVENTS / target.events));
  const random = context.random("forecast");
  const drawSample = createSystematicSampler(training, target.fractions);
  const classCount = training.classes.length;

  const variances = {
    mixture: createVector(classCount),
    training: createVector(classCount),
    nuisances: createVector(classCount),
  };
  for (let draw = 0; draw < drawCount; draw++) {
    const mixture = createChunks(...Array.from({ length: chunkCount }, () => drawSample(chunkEvents, random)));
    const covariance = await Promise.try(() => fitter.fit(state, mixture, fitterChoice.options, context)).then(
      (fit) => fit.covariance,
      ignoreFitError,
    );
    for (const k of training.classes.keys()) {
      variances.mixture[k] += ((covariance?.mixture[k][k] ?? 0) * mixture.size) / target.events / drawCount;
      variances.training[k] += (covariance?.training[k][k] ?? MAX_ERROR ** 2) / drawCount;
      variances.nuisances[k] += (covariance?.nuisances?.[k][k] ?? 0) / drawCount;
    }
  }
  return createForecast({
    mixture: variances.mixture.map(Math.sqrt),
    training: variances.training.map(Math.sqrt),
    ...(training.nuisances && { nuisances: variances.nuisances.map(Math.sqrt) }),
  });
}

/** Adds each class's parts in quadrature. */
export function createForecast(errorParts: Forecast["errorParts"]): Forecast {
  const { mixture, training, nuisances } = errorParts;
  const errors = mixture.map((error, k) => Math.hypot(error, training[k], nuisances?.[k] ?? 0));
  return { error: Math.hypot(...errors) / Math.sqrt(errors.length), errors, errorParts };
}

/**
 * A systematic sampler of `size` events, with probabilities ∝ |w| f_k / W_k for the class fraction f_k and class weight
 * W_k. Equal steps through the cumulative probability remove most of the sampling noise. A negative weight becomes −1.
 */
function createSystematicSampler(
  training: ProjectedTraining,
  fractions: readonly number[],
): (size: number, random: Random) => ProjectedChunk {
  const { classes, labels, weights, folds, nuisances } = training;
  const classCount = classes.length;
  const totals = sumClassWeights(training);
  const [rows, cumulative] = [new Uint32Array(labels.length), new Float64Array(labels.length)];
  let [rowCount, total, maxFold] = [0, 0, 0];
  for (const [k, classRows] of groupRowsByCode(labels, classCount).entries()) {
    rows.set(classRows, rowCount);
    total = accumulateWeights(classRows, weights, fractions[k] / totals[k], total, cumulative.subarray(rowCount));
    rowCount += classRows.length;
  }
  for (let row = 0; folds && row < folds.length; row++) maxFold = Math.max(maxFold, folds[row]);
  const directionCount = nuisances?.directions.length ?? 0;

  return (size, random) => {
    const posteriors = new Float64Array(size * classCount);
    const scores = new Float32Array(size * directionCount);
    const signs = new Float64Array(size);
    const start = random.uniform();
    for (let event = 0, index = 0; event < size; event++) {
      const point = ((start + event) * total) / size;
      while (cumulative[index] <= point && index < cumulative.length - 1) index++;
      const row = rows[index];
      for (let k = 0; k < classCount; k++)
        posteriors[event * classCount + k] = training.posteriors[row * classCount + k];
      if (nuisances)
        scores.set(nuisances.scores.subarray(row * directionCount, (row + 1) * directionCount), event * directionCount);
      signs[event] = Math.sign(weights?.[row] ?? 1);
    }
    return {
      size,
      copies: Array.from({ length: maxFold + 1 }, () => posteriors),
      getScores: () => scores,
      ...(signs.includes(-1) && { weights: signs }),
    };
  };
}

/** Writes the running sum of `scale` |w| over `rows`, from `start`, to `target`, and returns its last value. */
function accumulateWeights(
  rows: Uint32Array,
  weights: Float64Array | undefined,
  scale: number,
  start: number,
  target: Float64Array,
): number {
  let total = start;
  for (let index = 0; index < rows.length; index++)
    target[index] = total += scale * (weights ? Math.abs(weights[rows[index]]) : 1);
  return total;
}
