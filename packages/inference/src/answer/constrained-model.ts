import type { FitContext, NuisanceContext, Objective, ParameterBlock } from "@mixfit/core";
import {
  createUnitVector,
  createVector,
  dot,
  multiplyMatrixVector,
  type Quantity,
  replaceElement,
  scaleVector,
  type Vector,
} from "@mixfit/numeric";
import {
  FRACTIONS,
  getInitialPoint,
  getNuisanceName,
  indexParameters,
  scatterValues,
} from "../objective/parameters.ts";
import { addObjectives, createNormalTerm, createQuadraticTerm, type MappedPoint } from "../objective/terms.ts";
import { toYieldObjective } from "../objective/yields.ts";

/** A measurement of one quantity of a model's point. */
export interface Measurement {
  readonly quantity: Quantity;
  readonly value: number;
  readonly error: number;
}

/** A fit's objective with the terms of `fixed`, `constrained` and `constrainedYields`. */
export interface ConstrainedModel {
  readonly objective: Objective;
  /** The fractions at a point of the objective. */
  readonly mapFractions: (point: Vector) => MappedPoint | undefined;
  readonly measurements: readonly Measurement[];
}

/** The quantity Σ coefficients_k α_k. */
export const createFractionQuantity =
  ({ mapFractions }: Pick<ConstrainedModel, "mapFractions">, coefficients: Vector): Quantity =>
  (point) => {
    const { values, derivatives } = mapFractions(point)!;
    return { value: dot(values, coefficients), gradient: multiplyMatrixVector(derivatives, coefficients) };
  };

function selectFractions(objective: Objective): Omit<ConstrainedModel, "measurements"> {
  const indices = indexParameters(objective.parameters).get(FRACTIONS)!;
  const derivatives = getInitialPoint(objective).map((_, i) => indices.map((index) => Number(index === i)));
  return { objective, mapFractions: (point) => ({ values: indices.map((index) => point[index]), derivatives }) };
}

/** A yield that is fixed, but that follows the nuisance parameters, is held to this proportion of its Poisson error. */
const EXACT_YIELD_WIDTH = 0.03;

/** y_k / R_k(θ): a class's yield as it would be at the nominal parameters, which is what `constrainedYields` measures. */
function createNominalYieldQuantity(
  parameters: readonly ParameterBlock[],
  classIndex: number,
  nuisances?: NuisanceContext,
): Quantity {
  const getRatio = nuisances?.yieldRatios?.[classIndex];
  const layout = indexParameters(parameters);
  const indices = getRatio ? nuisances.parameters.flatMap(({ name }) => layout.get(getNuisanceName(name))!) : [];
  return (point) => {
    const { value: ratio, gradient: slopes } = getRatio?.(indices.map((index) => point[index])) ?? {
      value: 1,
      gradient: [],
    };
    const gradient = scatterValues(scaleVector(slopes, -point[classIndex] / ratio ** 2), indices, point.length);
    return { value: point[classIndex] / ratio, gradient: replaceElement(gradient, classIndex, 1 / ratio) };
  };
}

/**
 * Adds what the pipeline knows to the objective of the data. With `totalTerm` the model is over the yields, which then
 * come first in its point; `constrainedYields` needs that.
 */
export function buildConstrainedModel(
  data: Objective,
  { classes, fixed, constrained = [], constrainedYields = [], nuisances }: FitContext,
  totalTerm?: Objective,
): ConstrainedModel {
  const zeros = createVector(classes.length);
  const fixedTerm = createQuadraticTerm(
    [{ kind: "simplex", name: FRACTIONS, classes, fixed }],
    zeros,
    zeros.map(() => zeros),
  );
  const inner = addObjectives([
    data,
    ...(fixed ? [{ ...fixedTerm, simulate: (): Objective => fixedTerm }] : []),
    ...(totalTerm ? [totalTerm] : []),
  ]);
  const fixedYields = classes.map(
    (_, k) =>
      constrainedYields.find(({ index, error }) => index === k && error === 0 && !nuisances?.yieldRatios?.[k])?.value,
  );
  const model = totalTerm ? toYieldObjective(inner, fixedYields) : selectFractions(inner);
  const { parameters } = model.objective;
  const measurements: Measurement[] = [
    ...constrained.map((own) => ({
      ...own,
      quantity: createFractionQuantity(model, createUnitVector(classes.length, own.index)),
    })),
    ...constrainedYields
      .filter(({ index }) => fixedYields[index] === undefined)
      .map(({ index, value, error }) => ({
        value,
        error: error || EXACT_YIELD_WIDTH * Math.sqrt(value),
        quantity: createNominalYieldQuantity(parameters, index, nuisances),
      })),
  ];
  const terms = measurements.map((measurement) => createNormalTerm(parameters, measurement.quantity, measurement));
  return { ...model, objective: addObjectives([model.objective, ...terms]), measurements };
}
