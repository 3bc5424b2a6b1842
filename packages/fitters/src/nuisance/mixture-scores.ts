import { createVector, type Vector } from "@mixfit/numeric";
import type { RowObservables, ScoredTraining } from "./class-moments.ts";
import { listDirectedParameters } from "./observables.ts";

/** Where the mixture's score is evaluated. Any point gives an unbiased fit, and the truth gives the most precise one. */
export interface ReferencePoint {
  readonly classWeights: Vector;
  /** For each direction, the value θ of its parameter. */
  readonly tilts: Vector;
}

// Judgements, which `bench/calibration/nuisances.ts` measures.
/** A tilt θ t is rounded to this step in its standard deviation, so that similar mixtures share a pass. */
const TILT_STEP = 0.1;
/**
 * The most that a unit of any parameter may move the mean of a tilt θ t. Beyond it the observables vary faster than
 * the nodes can follow, which biased a fit of Higgs events by 5 standard errors.
 */
const MAX_TILT_SLOPE = 0.3;
/** The linear approximation of ln p(θ) / p(0) fails in the tails, so it is limited to this size. */
const MAX_LOG_RATIO = 3;

/** The weighted mean over each class of the `width` numbers that `addRow` adds, on the subsample. */
function averageByClass(
  { subsample, labels, weights, rowWidth, totals }: ScoredTraining,
  width: number,
  addRow: (sums: Float64Array, offset: number, weight: number, classIndex: number) => void,
): number[][] {
  const [sums, classTotals] = [totals.map(() => new Float64Array(width)), createVector(totals.length)];
  for (const row of subsample) {
    const weight = Math.abs(weights ? weights[row] : 1);
    addRow(sums[labels[row]], row * rowWidth + totals.length, weight, labels[row]);
    classTotals[labels[row]] += weight;
  }
  return sums.map((classSums, k) => Array.from(classSums, (total) => total / classTotals[k]));
}

/** The standard deviation of each direction's score, in its class. */
export function computeScoreWidths(training: ScoredTraining): number[] {
  const { directions, rows } = training;
  const squares = averageByClass(training, directions.length, (sums, offset, weight) => {
    for (let index = 0; index < sums.length; index++) sums[index] += weight * rows[offset + index] ** 2;
  });
  return directions.map(({ classIndex }, index) => Math.sqrt(squares[classIndex][index]) || 0);
}

/** The tilt of each direction for the parameters' `values`, limited and rounded. `widths` are the scores' standard deviations. */
export const chooseTilts = ({ directions, scoreSlopes }: ScoredTraining, widths: Vector, values: Vector): number[] =>
  directions.map(({ parameterIndex }, index) => {
    const [value, width] = [values[parameterIndex], widths[index]];
    const size = width * Math.min(Math.abs(value), MAX_TILT_SLOPE / scoreSlopes[index]);
    return (Math.sign(value) * Math.round(size / TILT_STEP) * TILT_STEP) / width || 0;
  });

/**
 * The score of the mixture's density at a reference point. With the class scores t_kj, a class's density there is
 * q_j ∝ r_j exp(Σ_k θ_k t_kj), for the posteriors r_j. The score of a fraction is h_j = c_j q_j / Σ c_i q_i, and that of a
 * parameter Σ_j h_j t_kj. Their means keep all the information on both, to first order in the distance from that point.
 */
export function createMixtureScores(
  training: ScoredTraining,
  priors: Vector,
  reference: ReferencePoint,
): RowObservables {
  const { directions } = training;
  const classCount = priors.length;
  const parameters = listDirectedParameters(directions);
  const targets = Uint16Array.from(directions, ({ parameterIndex }) => classCount + parameters.indexOf(parameterIndex));
  const classIndices = Uint16Array.from(directions, ({ classIndex }) => classIndex);
  const tilts = Float64Array.from(reference.tilts);
  const ratios = new Float64Array(classCount);
  function fillRatios(rows: Float32Array, scoreOffset: number): void {
    for (let k = 0; k < classCount; k++) ratios[k] = 0;
    for (let index = 0; index < tilts.length; index++)
      ratios[classIndices[index]] += tilts[index] * rows[scoreOffset + index];
    for (let k = 0; k < classCount; k++)
      ratios[k] = ratios[k] === 0 ? 1 : Math.exp(Math.max(-MAX_LOG_RATIO, Math.min(MAX_LOG_RATIO, ratios[k])));
  }
  const normalisations = averageByClass(training, 1, (sums, offset, weight, classIndex) => {
    fillRatios(training.rows, offset);
    sums[0] += weight * ratios[classIndex];
  });
  const factors = Float64Array.from(
    reference.classWeights,
    (weight, k) => weight / priors[k] / (normalisations[k][0] || 1),
  );
  return {
    width: classCount + parameters.length,
    addTo(values, rows, offset, factor): void {
      fillRatios(rows, offset + classCount);
      let total = 0;
      for (let k = 0; k < classCount; k++) total += ratios[k] *= factors[k] * rows[offset + k];
      const scale = factor / total;
      for (let k = 0; k < classCount; k++) values[k] += scale * ratios[k];
      for (let index = 0; index < targets.length; index++)
        values[targets[index]] += scale * ratios[classIndices[index]] * rows[offset + classCount + index];
    },
  };
}
