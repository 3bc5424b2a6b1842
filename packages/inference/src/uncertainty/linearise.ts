import type { Matrix } from "@mixfit/core";
import {
  addScaled,
  Cholesky,
  combineRows,
  computeChiSquareSurvival,
  computeGram,
  computeMean,
  createVector,
  dot,
  findMaxIndex,
  type FixedFractions,
  getFixedIndices,
  multiplyByTranspose,
  multiplyElementwise,
  multiplyMatrixVector,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";

/** The variance of one combination of the observables in each class: of one event, and of the class's mean. */
export interface Noise {
  readonly perEvent: number[];
  readonly ofMean: number[];
}

/** A fit as all fitters share it: the mixture's mean of some observables is a mix of the classes' means. */
export interface MomentModel {
  readonly fractions: number[];
  readonly observed: Vector;
  readonly means: Matrix;
  /** The effective number of independent training units in each class. */
  readonly classSizes: Vector;
  /** Applies the fit's weight matrix to a vector of observables. */
  readonly applyWeights: (vector: Vector) => number[];
  /** With `classIndices` for each combination, only `ofMean` of those classes is needed, and the others may be 0. */
  readonly computeNoises: (combinations: Matrix, classIndices?: Matrix) => Noise[];
  /** For each class, the mean of its weighted residual that noise in the templates causes. */
  readonly scoreBias?: Vector;
  /** Each class's weighted residual, where the cost defines it otherwise than through `weigh`. */
  readonly slopes?: Vector;
  readonly fixed?: FixedFractions;
}

/** How the estimate of one set's fraction depends on the data. */
export interface InfluenceFunction {
  /** The classes in the set: more than one where they are not identifiable. */
  readonly members: number[];
  /** The change in the estimate for a change in each observable's mean. */
  readonly influenceWeights: number[];
  /** The change in the estimate for a change in each class, up to a constant. */
  readonly classMeanInfluence: number[];
  /** The change in every class that best makes up for a unit rise in this set. */
  readonly direction: number[];
  readonly noise: Noise;
  /** The share of the information on this set that is real, and not noise in the templates. */
  readonly attenuationFactor: number;
  /** The set's row of the inverse information, over classes: the shift that a score bias causes. */
  readonly inverseInformationRow: number[];
}

/**
 * Classes are identifiable when template noise gives so large a difference less often than this. A judgement, checked
 * by the barely separated classes of `bench/calibration/grid.ts`.
 */
const IDENTIFIABILITY_P_VALUE = 1e-4;

/**
 * With more classes, merging one pair at a time on the noise of every class would grow as their fifth power. So a third
 * of the unidentifiable sets merge in each round, judged by the noise of the `SCREENED_CLASSES` that matter most.
 */
const MAX_CLASSES_FOR_SINGLE_MERGES = 32;
const SCREENED_CLASSES = 8;

/**
 * The influence functions of a fit with the weight matrix W: α̂ − α = (Mᵀ W M)⁻¹ Mᵀ W (h̄ − M α) on the simplex, as in
 * the generalised method of moments (Hansen, Econometrica 50 (1982) 1029). Classes are merged into sets until each set
 * differs from any mix of the others by more than template noise. Fixed classes come last.
 */
export function lineariseFit(model: MomentModel): InfluenceFunction[] {
  const fixedIndices = getFixedIndices(model.fixed);
  let sets = model.fractions.flatMap((_, k) => (fixedIndices.includes(k) ? [] : [[k]]));
  const isScreened = model.fractions.length > MAX_CLASSES_FOR_SINGLE_MERGES;
  for (;;) {
    const { influences, unidentifiable } = computeInfluences(model, sets, isScreened);
    if (unidentifiable.length === 0) {
      const exact = isScreened ? computeInfluences(model, sets, false).influences : influences;
      return [...exact, ...fixedIndices.map((k) => createFixedInfluence(model, [k]))];
    }
    for (const { direction } of unidentifiable.slice(0, isScreened ? Math.ceil(unidentifiable.length / 3) : 1)) {
      const moves = sets.map((members) => sum(members.map((k) => direction[k])));
      const pair = [...new Set([findMaxIndex(moves), findMaxIndex(scaleVector(moves, -1))])];
      const merged = pair.flatMap((index) => sets[index]).toSorted((a, b) => a - b);
      sets = [...sets.filter((_, index) => !pair.includes(index)), merged];
    }
  }
}

/** The noise of the classes that move most along each direction. The others take that of the last half of those. */
function approximateNoises(model: MomentModel, combinations: Matrix, directions: Matrix): Noise[] {
  const screened = directions.map((direction) =>
    [...direction.keys()]
      .toSorted((a, b) => Math.abs(direction[b]) - Math.abs(direction[a]))
      .slice(0, SCREENED_CLASSES),
  );
  return model.computeNoises(combinations, screened).map(({ perEvent, ofMean }, index) => {
    const typical = computeMean(screened[index].slice(SCREENED_CLASSES / 2).map((k) => ofMean[k]));
    return { perEvent, ofMean: ofMean.map((variance) => variance || typical) };
  });
}

/** The influence function of a set whose fraction is known beforehand. */
function createFixedInfluence({ fractions, observed }: MomentModel, members: number[]): InfluenceFunction {
  const zeros = createVector(fractions.length);
  const noise = { perEvent: zeros, ofMean: zeros };
  return {
    members,
    influenceWeights: createVector(observed.length),
    classMeanInfluence: zeros,
    direction: zeros,
    noise,
    attenuationFactor: 1,
    inverseInformationRow: zeros,
  };
}

/** A χ² with one degree of freedom more than the fit has to spare, if the set is in truth a mix of the others. */
function computeSeparation({ classMeanInfluence, direction, noise }: Omit<InfluenceFunction, "attenuationFactor">): {
  separation: number;
  noises: number[];
} {
  const noises = multiplyElementwise(multiplyElementwise(direction, direction), noise.ofMean);
  return { separation: dot(classMeanInfluence, direction) ** 2 / sum(noises), noises };
}

/** The influence function of a sum of the sets' fractions, each times its share. */
export function combineInfluences(
  model: MomentModel,
  influences: readonly InfluenceFunction[],
  shares: Vector,
): InfluenceFunction {
  const [influenceWeights, classMeanInfluence, inverseInformationRow] = (
    ["influenceWeights", "classMeanInfluence", "inverseInformationRow"] as const
  ).map((key) =>
    combineRows(
      influences.map((influence) => influence[key]),
      shares,
    ),
  );
  const rise = sum(
    influences.map(({ members }, index) => shares[index] * sum(members.map((k) => inverseInformationRow[k]))),
  );
  const influence = {
    members: [],
    influenceWeights: influenceWeights,
    classMeanInfluence: classMeanInfluence,
    inverseInformationRow: inverseInformationRow,
    direction: scaleVector(inverseInformationRow, 1 / rise),
    noise: model.computeNoises([influenceWeights])[0],
  };
  const residualDof = Math.max(0, influenceWeights.length - influences.length + getFixedIndices(model.fixed).length);
  const least = Math.min(...influences.map(({ attenuationFactor }) => attenuationFactor));
  return {
    ...influence,
    attenuationFactor: Math.max(least, 1 - residualDof / computeSeparation(influence).separation),
  };
}

/** `unidentifiable` has the least separated set first. */
function computeInfluences(
  model: MomentModel,
  sets: number[][],
  isScreened: boolean,
): Record<"influences" | "unidentifiable", InfluenceFunction[]> {
  const { fractions, means, observed } = model;
  if (sets.length < 2)
    return { influences: sets.map((members) => createFixedInfluence(model, members)), unidentifiable: [] };

  // The free moves take from the largest set and give to one of the others.
  const pivot = findMaxIndex(sets.map((members) => sum(members.map((k) => fractions[k]))));
  const shares = sets.map((members) => fractions.map((_, k) => (members.includes(k) ? 1 / members.length : 0)));
  const moves = shares.toSpliced(pivot, 1).map((share) => addScaled(share, shares[pivot], -1));
  const contrasts = moves.map((move) => combineRows(means, move));
  const weighted = contrasts.map(model.applyWeights);
  const factor = new Cholesky(computeGram(weighted, contrasts));
  const free = factor.invert();
  const inverse = free.toSpliced(pivot, 0, combineRows(free, createVector(free.length, -1)));

  const residualDof = Math.max(0, observed.length - sets.length);
  const allWeights = inverse.map((row) => combineRows(weighted, row));
  const informationRows = inverse.map((row) => combineRows(moves, row));
  const directions = informationRows.map((row, index) => scaleVector(row, 1 / sum(sets[index].map((k) => row[k]))));
  const allNoises = isScreened ? approximateNoises(model, allWeights, directions) : model.computeNoises(allWeights);
  const observedInfluences = multiplyMatrixVector(allWeights, observed);
  const meanInfluences = multiplyByTranspose(allWeights, means);

  const separations: number[] = [];
  const influences = sets.map((members, index): InfluenceFunction => {
    const [influenceWeights, inverseInformationRow] = [allWeights[index], informationRows[index]];
    const [direction, noise, classMeanInfluence] = [directions[index], allNoises[index], meanInfluences[index]];
    for (let k = 0; k < classMeanInfluence.length; k++) classMeanInfluence[k] -= observedInfluences[index];
    const { separation, noises } = computeSeparation({
      members,
      influenceWeights,
      classMeanInfluence,
      direction,
      noise,
      inverseInformationRow,
    });
    separations.push(applyWelchCorrection(separation, residualDof + 1, noises, model.classSizes) || 0);
    return {
      members,
      influenceWeights,
      classMeanInfluence,
      direction,
      noise,
      inverseInformationRow,
      attenuationFactor: 1 - residualDof / separation,
    };
  });

  if (factor.dependentRows.length > 0)
    return { influences, unidentifiable: factor.dependentRows.map((row) => influences[row + Number(row >= pivot)]) };
  const isDistinct = (separation: number): boolean =>
    separation > 3 * residualDof + 30 ||
    (separation > residualDof && computeChiSquareSurvival(separation, residualDof + 1) < IDENTIFIABILITY_P_VALUE);
  const indices = [...separations.keys()].filter((index) => !isDistinct(separations[index]));
  return {
    influences,
    unidentifiable: indices.toSorted((a, b) => separations[a] - separations[b]).map((index) => influences[index]),
  };
}

/** Lowers a χ² whose variance was measured on few events, with Welch's degrees of freedom. */
function applyWelchCorrection(statistic: number, terms: number, noises: Vector, classSizes: Vector): number {
  if (statistic === Infinity) return statistic;
  const dof = sum(noises) ** 2 / sum(noises.map((noise, k) => noise ** 2 / Math.max(1, classSizes[k] - 1)));
  return terms * dof * Math.log1p(statistic / (terms * dof));
}

/** The expected error of a set's fraction that a score bias causes. */
export const computeBias = (
  { inverseInformationRow, attenuationFactor }: InfluenceFunction,
  scoreBias: Vector | undefined,
): number => (scoreBias ? dot(inverseInformationRow, scoreBias) / attenuationFactor : 0);
