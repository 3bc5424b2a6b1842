import type { FitContext, FittedParameters, Objective, ObjectiveValue } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  combineMatrices,
  combineRows,
  computeWeightedGram,
  type Cost,
  createSimplexDomain,
  createUniformFractions,
  createVector,
  dot,
  type FixedFractions,
  getDiagonal,
  invertOnDomain,
  type Matrix,
  minimise,
  type Minimum,
  multiplyElementwise,
  multiplyMatrixVector,
  propagateCovariance,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { evaluateLiteCost } from "../costs/barlow-beeston-lite.ts";
import { computeCurvatureCovariance, minimiseObjective, requireConverged } from "../objective/minimise.ts";
import { createParameterBlocks, FRACTIONS } from "../objective/parameters.ts";
import { addObjectives, createQuadraticTerm } from "../objective/terms.ts";
import {
  createMorphedShapes,
  type MorphedShape,
  morphProbabilities,
  morphShape,
  type VariedCounts,
} from "./morphing.ts";

/** The joint minimum in the fractions and the nuisance parameters. */
export interface JointFit {
  /** With the prior. It starts at the minimum. */
  readonly objective: Objective;
  readonly fractions: Vector;
  readonly fractionVariances: Vector;
  readonly parameters: FittedParameters;
}

/** A bin with less of the templates than this is one that they do not describe. */
const MIN_BIN_PROBABILITY = 1e-15;
/** Below this many effective template events, a bin's own noise would bias the fit. */
const MIN_TEMPLATE_EVENTS = 10;
/** A bin's weight scale is that of its events, and of this many more with the overall scale. */
const SCALE_PSEUDOCOUNT = 10;

/** For each bin, the run of adjacent bins that it joins, or −1 if it is left out. */
function findBinRuns(data: Vector, shapes: readonly MorphedShape[], fixed: FixedFractions): number[] {
  const fractions = createUniformFractions(shapes.length, fixed);
  const probabilities = combineRows(
    shapes.map(({ nominal }) => nominal.mean),
    fractions,
  );
  const variances = combineRows(
    shapes.map((shape) => shape.variances),
    multiplyElementwise(fractions, fractions),
  );
  const isExact = sum(variances) === 0;
  let [run, count, probability, variance] = [0, 0, 0, 0];
  const runs = data.map((content, bin) => {
    if (isExact && Math.abs(probabilities[bin]) < MIN_BIN_PROBABILITY) return -1;
    [count, probability, variance] = [count + content, probability + probabilities[bin], variance + variances[bin]];
    // The cost of an empty bin is linear in exact templates, so merging such bins loses nothing.
    if (isExact && count === 0 && data[bin + 1] === 0) return run;
    if (count < 0 || probability < MIN_BIN_PROBABILITY || probability ** 2 < MIN_TEMPLATE_EVENTS * variance) return run;
    [count, probability, variance] = [0, 0, 0];
    return run++;
  });
  return runs.map((index) => Math.min(index, Math.max(0, run - 1)));
}

function mergeBins({ counts, variations }: VariedCounts, runs: readonly number[]): VariedCounts {
  const runCount = runs.findLast((run) => run >= 0)! + 1;
  const merge = (values: Vector): number[] => {
    const sums = createVector(runCount);
    for (const [bin, run] of runs.entries()) if (run >= 0) sums[run] += values[bin];
    return sums;
  };
  const mergeTemplates = (templates: VariedCounts["counts"]["templates"]): typeof templates =>
    templates.map(({ name, sumw, sumw2 }) => ({ name, sumw: merge(sumw), sumw2: merge(sumw2) }));
  return {
    counts: {
      data: merge(counts.data),
      dataSumw2: merge(counts.dataSumw2 ?? counts.data),
      templates: mergeTemplates(counts.templates),
    },
    variations: variations.map((variation) => ({ ...variation, templates: mergeTemplates(variation.templates) })),
  };
}

/**
 * The likelihood of a histogram in the fractions α and the nuisance parameters θ: Poisson counts with means
 * N Σ_k α_k P_k(θ), and the lite Barlow-Beeston factor for the templates' noise. Weighted data are divided by each bin's
 * scale Σw² / Σw (Bohm and Zech, NIM A 748 (2014) 1).
 */
export class MorphedLikelihood {
  readonly #shapes: readonly MorphedShape[];
  readonly #counts: Vector;
  /** For each bin, its counts over its weight, relative to the whole histogram's. */
  readonly #scales: Vector;
  readonly #variances: Matrix;
  readonly #fixed: FixedFractions;
  readonly #initialFractions: Vector;
  readonly #zeros: number[];
  readonly #termsByParameter: Map<number, Record<"classIndex" | "termIndex", number>[]>;
  /** Successive fits are at nearby values of the parameters, so each starts from the last. */
  #lastFractions: Vector;

  constructor(given: VariedCounts, shapes: readonly MorphedShape[], fixed: FixedFractions) {
    const merged = mergeBins(given, findBinRuns(given.counts.data, shapes, fixed));
    const [data, dataSumw2] = [merged.counts.data, merged.counts.dataSumw2!];
    const meanWeight = sum(dataSumw2) / sum(data);
    this.#scales = data.map(
      (content, bin) =>
        (meanWeight * (Math.max(0, content) + SCALE_PSEUDOCOUNT * meanWeight)) /
        (dataSumw2[bin] + SCALE_PSEUDOCOUNT * meanWeight ** 2),
    );
    this.#counts = data.map((content, bin) => (Math.max(0, content) * this.#scales[bin]) / meanWeight);
    this.#fixed = fixed;
    this.#initialFractions = this.#lastFractions = createUniformFractions(shapes.length, fixed);
    this.#zeros = createVector(data.length);
    this.#shapes = createMorphedShapes(merged);
    this.#termsByParameter = Map.groupBy(
      this.#shapes.flatMap(({ terms }, classIndex) =>
        terms.map(({ parameterIndex }, termIndex) => ({ parameterIndex, classIndex, termIndex })),
      ),
      ({ parameterIndex }) => parameterIndex,
    );
    const squaredScales = multiplyElementwise(this.#scales, this.#scales);
    this.#variances = this.#shapes.map(({ variances }) => multiplyElementwise(variances, squaredScales));
  }

  /** The effective number of events. */
  get eventCount(): number {
    return sum(this.#counts);
  }

  /** The cost of a mix of `rows`. Those after the classes' have no noise. */
  #evaluateMix(rows: Matrix, coefficients: Vector, order: 0 | 1 | 2): ObjectiveValue {
    const variances = rows.map((_, index) => this.#variances.at(index) ?? this.#zeros);
    const { value, gradient } = evaluateLiteCost(this.#counts, rows, variances, sum(this.#counts), coefficients, 1);
    if (!gradient) return { value };
    return order < 2 ? { value, gradient } : { value, gradient, hessian: this.#computeInformation(rows, coefficients) };
  }

  #evaluate(point: Vector, order: 0 | 1 | 2): ObjectiveValue {
    const classCount = this.#shapes.length;
    const [fractions, values] = [point.slice(0, classCount), point.slice(classCount)];
    const morphed = this.#shapes.map((shape) => morphShape(shape, values));
    const slopes = values.map((_, index) => {
      const terms = this.#termsByParameter.get(index);
      return !terms
        ? this.#zeros
        : combineRows(
            terms.map(({ classIndex, termIndex }) => morphed[classIndex].slopes[termIndex]),
            terms.map(({ classIndex }) => fractions[classIndex]),
          );
    });
    // Each parameter's slope enters as one more template, with a coefficient of 0.
    const rows = [...morphed.map(({ shape }) => shape), ...slopes].map((row) => multiplyElementwise(row, this.#scales));
    return this.#evaluateMix(rows, [...fractions, ...createVector(values.length)], order);
  }

  /**
   * Gauss-Newton's Hessian, 2 Σ_b n_b ∂μ_b ∂μ_bᵀ / (μ_b (μ_b + Var μ_b)), with the total yield profiled. Unlike the
   * exact one, it is never indefinite.
   */
  #computeInformation(rows: Matrix, coefficients: Vector): Matrix {
    const probabilities = combineRows(rows, coefficients);
    const fractions = coefficients.slice(0, this.#shapes.length);
    const noises = combineRows(this.#variances, multiplyElementwise(fractions, fractions));
    const total = sum(this.#counts) / sum(probabilities);
    const weights = this.#counts.map((count, bin) =>
      count > 0 ? (2 * count) / (probabilities[bin] * (probabilities[bin] + total * noises[bin])) : 0,
    );
    const information = computeWeightedGram(rows, weights);
    const alongTotal = multiplyMatrixVector(information, coefficients);
    addOuterProduct(information, alongTotal, alongTotal, -1 / dot(alongTotal, coefficients));
    return information;
  }

  #createObjective({ classes, fixed, nuisances }: FitContext, start: Vector, terms: readonly Objective[]): Objective {
    const blocks = createParameterBlocks(nuisances!, start.slice(classes.length));
    const data: Objective = {
      parameters: [
        { kind: "simplex", name: FRACTIONS, classes, initial: start.slice(0, classes.length), fixed },
        ...blocks,
      ],
      evaluate: (point, order) => this.#evaluate(point, order),
    };
    return addObjectives([data, createQuadraticTerm(blocks, nuisances!.centre, nuisances!.precision), ...terms]);
  }

  /** The minimum over the fractions at `values`. Undefined where the templates there cannot give the data. */
  fitFractions(values: Vector): Minimum | undefined {
    const rows = this.#shapes.map((shape) => multiplyElementwise(morphProbabilities(shape, values), this.#scales));
    const cost: Cost = (fractions, order) => this.#evaluateMix(rows, fractions, order);
    const domain = createSimplexDomain(rows.length, this.#fixed);
    let minimum = minimise(cost, domain, this.#lastFractions);
    if (minimum.status !== "converged") minimum = minimise(cost, domain, this.#initialFractions);
    if (minimum.status === "not-finite") return undefined;
    this.#lastFractions = requireConverged(minimum).point;
    return minimum;
  }

  /** For each parameter, Σ shift² / probability over its nodes, classes and bins: how far it moves the templates. */
  measureShifts(parameterCount: number): number[] {
    const distances = createVector(parameterCount);
    for (const { nominal, terms } of this.#shapes) {
      const weights = nominal.mean.map((probability) => (probability > 0 ? 1 / probability : 0));
      for (const { parameterIndex, shifts } of terms)
        distances[parameterIndex] += sum(shifts.map((shift) => dot(multiplyElementwise(shift, shift), weights)));
    }
    return distances;
  }

  /** The minimum over the fractions at `values`, with its derivatives with respect to them. It has no prior. */
  profileFractions(values: Vector): ObjectiveValue & { readonly fractions?: Vector } {
    const classCount = this.#shapes.length;
    const getFractionBlock = (block: Matrix): Matrix => block.map((row) => row.slice(0, classCount));
    const fractions = this.fitFractions(values)?.point;
    if (!fractions) return { value: Infinity };
    const { value, gradient, hessian } = this.#evaluate([...fractions, ...values], 2);
    const [fractionRows, parameterRows] = [hessian!.slice(0, classCount), hessian!.slice(classCount)];
    const { inverse } = invertOnDomain(getFractionBlock(fractionRows), createSimplexDomain(classCount, this.#fixed));
    // The Schur complement: the curvature that remains while the fractions follow the parameters.
    const curvature = combineMatrices(
      [
        parameterRows.map((row) => row.slice(classCount)),
        propagateCovariance(getFractionBlock(parameterRows), inverse),
      ],
      [1, -1],
    );
    return { value, gradient: gradient!.slice(classCount), hessian: curvature, fractions };
  }

  /** Minimises it with the prior in `context.nuisances`, and any further `terms` in the parameters. */
  fit(initialValues: Vector, context: FitContext, terms: readonly Objective[]): JointFit {
    const classCount = this.#shapes.length;
    const start = [...(this.fitFractions(initialValues)?.point ?? this.#initialFractions), ...initialValues];
    const fitted = minimiseObjective(this.#createObjective(context, start, terms));
    const { point } = fitted.minimum;
    const covariance = computeCurvatureCovariance(fitted);
    const rows = covariance.slice(classCount);
    return {
      objective: this.#createObjective(context, point, terms),
      fractions: point.slice(0, classCount),
      fractionVariances: getDiagonal(covariance).slice(0, classCount),
      parameters: {
        values: point.slice(classCount),
        covariance: rows.map((row) => row.slice(classCount)),
        withFractions: rows.map((row) => row.slice(0, classCount)),
      },
    };
  }

  /** For each parameter, the information that noise in its varied templates feigns: Σ_b Var(slope_b) / Var(residual_b). */
  computeSpuriousInformation(fractions: Vector, parameterCount: number): number[] {
    const squares = multiplyElementwise(fractions, fractions);
    const probabilities = combineRows(
      this.#shapes.map(({ nominal }) => nominal.mean),
      fractions,
    );
    const residualVariances = addScaled(
      combineRows(
        this.#shapes.map(({ variances }) => variances),
        squares,
      ),
      probabilities.map((probability, bin) => Math.max(0, probability) / this.#scales[bin]),
      1 / sum(this.#counts),
    );
    const information = createVector(parameterCount);
    for (const [classIndex, { terms }] of this.#shapes.entries()) {
      for (const { parameterIndex, slopeVariances, curvatureVariances } of terms) {
        // The variance of the slope b + 2 c θ, where θ is 1.
        const variances = addScaled(slopeVariances, curvatureVariances, 4);
        const ratios = variances.map((variance, bin) =>
          residualVariances[bin] > 0 ? variance / residualVariances[bin] : 0,
        );
        information[parameterIndex] += squares[classIndex] * sum(ratios);
      }
    }
    return information;
  }
}
