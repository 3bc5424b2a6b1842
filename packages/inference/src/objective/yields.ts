import type { Objective, ObjectiveValue, ParameterBlock } from "@mixfit/core";
import type { MixtureTotal } from "@mixfit/core/host";
import {
  createUnitVector,
  createVector,
  dot,
  type FixedFractions,
  getFixedIndices,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { deviance } from "../costs/binned.ts";
import { FRACTIONS, getInitialPoint, indexParameters, scatterValues } from "./parameters.ts";
import { type MappedPoint, reparametrise } from "./terms.ts";

/** How the logarithm of the observed total follows the estimated fractions, as it does with unequal weights. */
export interface TotalRegression {
  readonly fractions: Vector;
  /** Σ⁻¹ w, for the fractions' covariance Σ and their covariance w with the logarithm of the total. */
  readonly slopes: Vector;
  /** wᵀ Σ⁻¹ w. */
  readonly explainedVariance: number;
}

/** The name of the parameter that holds the mixture's expected sum of weights. */
export const TOTAL = "total";

/** The name of the parameter that holds a class's expected sum of weights. */
export const getYieldName = (className: string): string => `yield of ${className}`;

/** The fractions cannot fix the total to better than this proportion of its variance. */
const MIN_UNEXPLAINED_VARIANCE = 0.01;

/**
 * The extended term: the Poisson deviance 2 (μ − n − n ln(μ / n)) of the total, scaled to its effective count n (Bohm
 * and Zech, NIM A 748 (2014) 1). With a `regression`, it is conditional on the estimated fractions.
 */
export function createTotalTerm(
  classes: readonly string[],
  total: Omit<MixtureTotal, "units">,
  regression?: TotalRegression,
): Objective {
  const relativeVariance = total.variance / total.weight ** 2;
  const count =
    1 / Math.max(MIN_UNEXPLAINED_VARIANCE * relativeVariance, relativeVariance - (regression?.explainedVariance ?? 0));
  const eventWeight = total.weight / count;
  const build = (observed: number): Objective => ({
    parameters: [
      { kind: "simplex", name: FRACTIONS, classes },
      { kind: "real", name: TOTAL, initial: total.weight, bounds: [0, Infinity] },
    ],
    evaluate(point): ObjectiveValue {
      const size = point[classes.length];
      const shift = regression ? dot(regression.slopes, regression.fractions) - dot(regression.slopes, point) : 0;
      const expected = (size / eventWeight) * Math.exp(shift);
      if (!(expected > 0)) return { value: Infinity };
      // The derivatives of ln μ.
      const slopes = [...scaleVector(regression?.slopes ?? createVector(classes.length), -1), 1 / size];
      const hessian = slopes.map((slope) => scaleVector(slopes, 2 * expected * slope));
      hessian[classes.length][classes.length] = (2 * observed) / size ** 2;
      const value = observed > 0 ? deviance.value(observed, expected) : 2 * expected;
      return { value, gradient: scaleVector(slopes, 2 * (expected - observed)), hessian };
    },
    simulate(point, random): Objective {
      const expected = point[classes.length] / eventWeight;
      return build(random ? random.poisson(expected) : expected);
    },
  });
  return build(count);
}

/** An objective over yields, and the map back to the fractions. */
export interface YieldObjective {
  readonly objective: Objective;
  readonly mapFractions: (point: Vector) => MappedPoint | undefined;
}

/**
 * An objective of the blocks `fractions` and `total` as a function of the yields y, with α = y / Σy. The yields come
 * first in its point, and the other parameters follow. `fixedYields` has each class's yield where that is known.
 */
export function toYieldObjective(inner: Objective, fixedYields: FixedFractions = []): YieldObjective {
  const layout = indexParameters(inner.parameters);
  const [fractionIndices, [totalIndex]] = [layout.get(FRACTIONS)!, layout.get(TOTAL)!];
  const { classes, fixed = [] } = inner.parameters.find(
    (block) => block.kind === "simplex" && block.name === FRACTIONS,
  ) as ParameterBlock & { kind: "simplex" };
  const others = inner.parameters.filter(({ name }) => name !== FRACTIONS && name !== TOTAL);
  const otherIndices = others.flatMap(({ name }) => layout.get(name)!);
  const innerStart = getInitialPoint(inner);
  const [classCount, innerSize] = [classes.length, innerStart.length];

  const freeYields = fractionIndices.map((index, k) =>
    fixed[k] === undefined ? (fixedYields[k] ?? innerStart[index] * innerStart[totalIndex]) : 0,
  );
  const startTotal = sum(freeYields) / (1 - sum(fixed.map((value) => value ?? 0))) || innerStart[totalIndex];
  const yields = classes.map((name, k): ParameterBlock => ({
    kind: "real",
    name: getYieldName(name),
    initial: freeYields[k] + (fixed[k] ?? 0) * startTotal,
    bounds: [fixedYields[k] ?? 0, fixedYields[k] ?? (fixed[k] === 0 ? 0 : Infinity)],
  }));

  const mapFractions = (point: Vector): MappedPoint | undefined => {
    const total = sum(point.slice(0, classCount));
    if (!(total > 0)) return undefined;
    const values = scaleVector(point.slice(0, classCount), 1 / total);
    const derivatives = point.map((_, i) =>
      i < classCount
        ? replaceElement(scaleVector(values, -1 / total), i, (1 - values[i]) / total)
        : createVector(classCount),
    );
    return { values, derivatives };
  };
  const mapInner = (point: Vector): MappedPoint | undefined => {
    const fractions = mapFractions(point);
    if (!fractions) return undefined;
    const total = sum(point.slice(0, classCount));
    const indices = [...fractionIndices, totalIndex, ...otherIndices];
    return {
      values: scatterValues([...fractions.values, total, ...point.slice(classCount)], indices, innerSize),
      derivatives: fractions.derivatives.map((row, i) =>
        i < classCount
          ? scatterValues([...row, 1], indices.slice(0, classCount + 1), innerSize)
          : createUnitVector(innerSize, otherIndices[i - classCount]),
      ),
      // ∂²α_k / ∂y_i ∂y_j = (2 α_k − δ_ki − δ_kj) / (Σy)².
      addCurvature(hessian, weights): void {
        const slopes = fractionIndices.map((index) => weights[index]);
        const mean = dot(slopes, fractions.values);
        for (let i = 0; i < classCount; i++)
          for (let j = 0; j < classCount; j++) hessian[i][j] += (2 * mean - slopes[i] - slopes[j]) / total ** 2;
      },
    };
  };

  const size = classCount + otherIndices.length;
  const equalities = getFixedIndices(fixed).map((k) => ({
    coefficients: scatterValues(
      replaceElement(createVector(classCount, -fixed[k]!), k, 1 - fixed[k]!),
      [...classes.keys()],
      size,
    ),
    value: 0,
  }));
  const addEqualities = (objective: Objective): Objective => ({
    ...objective,
    equalities,
    simulate: objective.simulate && ((point, random): Objective => addEqualities(objective.simulate!(point, random))),
  });
  return { objective: addEqualities(reparametrise(inner, [...yields, ...others], mapInner)), mapFractions };
}
