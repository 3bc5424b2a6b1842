import {
  addScaled,
  Cholesky,
  combineMatrices,
  combineRows,
  computeInterpolationWeights,
  createVector,
  dot,
  getDiagonal,
  type InterpolationWeights,
  type Matrix,
  type Moments,
  multiplyElementwise,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { computeShiftShrinkage } from "./significance.ts";

/** How one parameter shifts one class's mean observables. */
export interface MorphTerm {
  readonly parameterIndex: number;
  readonly nodes: Vector;
  /** At each node. It is 0 at the nominal one. */
  readonly shifts: Matrix;
  /** For shifts measured on a subsample: their covariance at θ = 1, which grows as θ². */
  readonly slopeCovariance?: Matrix;
  /** For varied copies of the nominal events: at each node, the change in the covariance of the mean. */
  readonly covarianceShifts?: readonly Matrix[];
  /** For independent samples: the covariance of the mean at each node, and the factor by which the shifts were shrunk. */
  readonly nodeCovariances?: readonly Matrix[];
  readonly shrinkage?: number;
  /** A slope that is too uncertain to fit, and that counts as noise under the parameter's prior. */
  readonly unresolvedSlope?: Vector;
}

/** One class's mean observables as a function of the parameters. */
export interface MorphedClass {
  readonly nominal: Moments;
  readonly terms: readonly MorphTerm[];
  /** Each adds θ_first θ_second `shift`. */
  readonly interactions: readonly { readonly first: number; readonly second: number; readonly shift: Vector }[];
}

/** Curvature is followed this far, in widths of the prior, even where the samples end sooner. */
const CURVATURE_RANGE = [-3, 3] as const;

/** The weight of each node of a parameter at `value`. */
export const weighNodes = (nodes: Vector, value: number): InterpolationWeights =>
  computeInterpolationWeights(nodes, value, CURVATURE_RANGE);

/** μ(θ) = μ(0) + Σ_k Δ_k(θ_k) + Σ θ_k θ_l Δ_kl, and its derivative with respect to each parameter that acts on it. */
export function morphMean(
  { nominal, terms, interactions }: Omit<MorphedClass, "nominal"> & { readonly nominal: Pick<Moments, "mean"> },
  values: Vector,
): { mean: number[]; slopes: Map<number, number[]> } {
  let mean = nominal.mean;
  const slopes = new Map<number, number[]>();
  for (const { parameterIndex, nodes, shifts } of terms) {
    const nodeWeights = weighNodes(nodes, values[parameterIndex]);
    mean = addScaled(mean, combineRows(shifts, nodeWeights.weights), 1);
    slopes.set(parameterIndex, combineRows(shifts, nodeWeights.slopes));
  }
  for (const { first, second, shift } of interactions) {
    mean = addScaled(mean, shift, values[first] * values[second]);
    slopes.set(first, addScaled(slopes.get(first)!, shift, values[second]));
    slopes.set(second, addScaled(slopes.get(second)!, shift, values[first]));
  }
  return { mean, slopes };
}

/** The shifts of several parameters are shrunk by these factors, until a tenth of the nominal covariance remains. */
const SHIFT_FACTORS = [1, 0.5, 0.25];
const MIN_COVARIANCE_PROPORTION = 0.1;

/**
 * The covariance of the mean of the nominal events, once they are varied to `values`. A decrease is not counted: the sum
 * of several parameters' shifts is noisier than the events at their joint values would be, and intervals then covered 60%.
 */
function computeShiftedCovariance({ nominal, terms }: MorphedClass, values: Vector): Matrix {
  const shifts = terms
    .flatMap(({ parameterIndex, nodes, covarianceShifts }) =>
      covarianceShifts ? [combineMatrices(covarianceShifts, weighNodes(nodes, values[parameterIndex]).weights)] : [],
    )
    .filter((shift) => sum(getDiagonal(shift).map((change, i) => change / nominal.ofMean[i][i] || 0)) > 0);
  if (shifts.length === 0) return nominal.ofMean;
  const matrices = [nominal.ofMean, combineMatrices(shifts, createVector(shifts.length, 1))];
  const isPositive = (factor: number): boolean =>
    matrices[1].flat().every(Number.isFinite) &&
    !factorWithRidge(combineMatrices(matrices, [1 - MIN_COVARIANCE_PROPORTION, factor]), 1e-6).isIndefinite;
  const factor = SHIFT_FACTORS.find(isPositive);
  return factor ? combineMatrices(matrices, [1, factor]) : nominal.ofMean;
}

/**
 * The covariance of μ(θ) from the finite samples. A varied copy of the nominal events shares their noise. Independent
 * samples do not: μ(θ) = Σ L_n(θ) μ_n then has the covariance Σ L_n(θ)² Cov(μ_n).
 */
export function computeMorphCovariance(morphedClass: MorphedClass, values: Vector): Matrix {
  const { terms } = morphedClass;
  const [matrices, factors] = [[computeShiftedCovariance(morphedClass, values)], [0]];
  let nominalWeight = 1;
  for (const { parameterIndex, nodes, slopeCovariance, nodeCovariances, shrinkage = 1 } of terms) {
    const value = values[parameterIndex];
    if (slopeCovariance) [matrices[matrices.length], factors[factors.length]] = [slopeCovariance, value ** 2];
    if (!nodeCovariances) continue;
    for (const [node, weight] of weighNodes(nodes, value).weights.entries()) {
      if (nodes[node] === 0) nominalWeight += shrinkage * (weight - 1);
      else [matrices[matrices.length], factors[factors.length]] = [nodeCovariances[node], (shrinkage * weight) ** 2];
    }
  }
  factors[0] = nominalWeight ** 2;
  return combineMatrices(matrices, factors);
}

/** Keeps a covariance invertible where the observables sum to 1, or one is constant. */
const RELATIVE_RIDGE = 1e-9;
const MIN_VARIANCE = 1e-24;

export const factorWithRidge = (covariance: Matrix, ridge: number = RELATIVE_RIDGE): Cholesky =>
  new Cholesky(covariance.map((row, i) => replaceElement(row, i, row[i] * (1 + ridge) + MIN_VARIANCE)));

const SIGNIFICANCE_RIDGE = 1e-3;

function computeChiSquare(shift: Vector, covariance: Matrix): number {
  const whitened = factorWithRidge(covariance, SIGNIFICANCE_RIDGE).solveLower(shift);
  return dot(whitened, whitened);
}

/**
 * A term from events that change their weight, or migrate across a cut, is shrunk as one from independent samples is.
 * `getCovariance` gives that of the difference between the means at two nodes, by index; `contrast` has those nearest ±1.
 */
export function shrinkTerm(
  term: MorphTerm,
  contrast: readonly number[],
  getCovariance: (first: number, second: number) => Matrix,
): MorphTerm {
  const { nodes, shifts, covarianceShifts } = term;
  const getDifference = ([first, second]: readonly number[]): number[] => addScaled(shifts[first], shifts[second], -1);
  const testDifference = (pair: readonly number[]): number =>
    computeChiSquare(getDifference(pair), getCovariance(pair[0], pair[1]));
  const [chiSquare, dof, nominal] = [testDifference(contrast), shifts[0].length - 1, nodes.indexOf(0)];
  if (computeShiftShrinkage(chiSquare, dof).shrinkage === 1) return term;
  const support = Math.max(...[0, nodes.length - 1].map((outermost) => testDifference([outermost, nominal])));
  const { shrinkage, unresolved } = computeShiftShrinkage(chiSquare, dof, support);
  return {
    ...term,
    shifts: combineMatrices([shifts], [shrinkage]),
    covarianceShifts: covarianceShifts?.map((shift) => combineMatrices([shift], [shrinkage])),
    unresolvedSlope: scaleVector(
      getDifference(contrast),
      Math.sqrt(unresolved) / (nodes[contrast[0]] - nodes[contrast[1]]),
    ),
  };
}

/**
 * A term from independent samples, whose noise would otherwise look like information and constrain the parameter.
 * Shifts that are not significant are shrunk to 0, and what they have in excess of their noise is left unresolved.
 */
export function createIndependentTerm(parameterIndex: number, nodes: Vector, moments: readonly Moments[]): MorphTerm {
  const [means, nodeCovariances] = [moments.map(({ mean }) => mean), moments.map(({ ofMean }) => ofMean)];
  const testContrast = (weights: Vector): number =>
    computeChiSquare(
      combineRows(means, weights),
      combineMatrices(nodeCovariances, multiplyElementwise(weights, weights)),
    );
  const slopeWeights = weighNodes(nodes, 0).slopes;
  const slopeChiSquare = testContrast(slopeWeights);
  const curvatureChiSquare = nodes.length === 3 ? testContrast([1, -2, 1]) : 0;
  const { shrinkage, unresolved } = computeShiftShrinkage(slopeChiSquare, means[0].length - 1, curvatureChiSquare);
  const nominalMean = means[nodes.indexOf(0)];
  return {
    parameterIndex,
    nodes,
    shifts: means.map((mean) => scaleVector(addScaled(mean, nominalMean, -1), shrinkage)),
    nodeCovariances,
    shrinkage,
    unresolvedSlope: scaleVector(combineRows(means, slopeWeights), Math.sqrt(unresolved)),
  };
}
