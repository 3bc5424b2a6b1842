import type { Context, Corrected, Estimate, FitContext, Interval, NuisanceParameter } from "@mixfit/core";
import { computeCorrelation, computeStandardErrors, getYieldName, weighNodes } from "@mixfit/inference";
import {
  addScaled,
  combineRows,
  createUnitVector,
  createVector,
  dot,
  type Matrix,
  propagateCovariance,
  type Quantity,
  replaceElement,
  scaleVector,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { correctForCuts, type Efficiencies } from "../analysis/efficiency.ts";
import type { ClassYields } from "./sources.ts";

/** What a model keeps of the nuisance parameters, beside what its estimators learned. */
export interface NuisanceModel {
  /** Of these keys. Default: 1. */
  readonly version?: number;
  readonly parameters: readonly NuisanceParameter[];
  readonly yields: readonly ClassYields[];
  /** For each slice, its proportion of each class's training weight. */
  readonly sliceProportions: Matrix;
  /** For each of several slices, the relative variance of each class's training weight. Default: 0. */
  readonly sliceVariances?: Matrix;
}

export const NUISANCE_MODEL_VERSION = 2;

/** Version 1 has no measure of the training noise, so its sums of weights stay exact. */
export function migrateNuisanceModel(model: NuisanceModel): NuisanceModel {
  if ((model.version ?? 1) >= NUISANCE_MODEL_VERSION) return model;
  const yields = model.yields.map((classYields) => {
    const { nodes, kept } = classYields;
    const ratios = kept.map((totals) => totals.map((total, slice) => total / kept[nodes.indexOf(0)][slice]));
    return { ...classYields, response: { ratios, variances: createVector(ratios[0].length) } };
  });
  return { ...model, version: NUISANCE_MODEL_VERSION, yields };
}

/** A normal likelihood of the parameters in natural form: θᵀ precision θ − 2 linear · θ. Such terms add. */
export interface NormalInformation {
  readonly precision: Matrix;
  readonly linear: Vector;
}

/** A flat prior is a normal one of width 100, so that a parameter with no effect still has a finite error. */
const FLAT_PRECISION = 1e-4;
/** An extrapolated yield may not fall below this proportion of the nominal one. */
const MIN_YIELD_RATIO = 1e-3;
/** Training noise below this proportion of a yield's Poisson error is left out, since it would only make the fit stiff. */
const MIN_NOISE_PROPORTION = 0.03;

/** R(θ) = Π_k R_k(θ_k): a class's sum of weights in a slice over its nominal value. Undefined where it is constant. */
export function createYieldRatio(
  { yields }: NuisanceModel,
  classIndex: number,
  slice: number,
  key: "kept" | "all" | "response",
): Quantity | undefined {
  const factors = yields.flatMap((classYields) => {
    if (classYields.classIndex !== classIndex) return [];
    const { parameterIndex, nodes, response } = classYields;
    const values = (key === "response" ? response.ratios : classYields[key]).map((row) => row[slice]);
    const ratios = values.map((value) => value / values[nodes.indexOf(0)]);
    return ratios.some((ratio) => Math.abs(ratio - 1) > 1e-12) ? { parameterIndex, nodes, ratios } : [];
  });
  if (factors.length === 0) return undefined;
  return (values) => {
    let value = 1;
    const logSlopes = createVector(values.length);
    for (const { parameterIndex, nodes, ratios } of factors) {
      const { weights, slopes } = weighNodes(nodes, values[parameterIndex]);
      const ratio = Math.max(MIN_YIELD_RATIO, dot(weights, ratios));
      value *= ratio;
      if (ratio > MIN_YIELD_RATIO) logSlopes[parameterIndex] = dot(slopes, ratios) / ratio;
    }
    return { value, gradient: scaleVector(logSlopes, value) };
  };
}

type Constraint = NonNullable<FitContext["constrainedYields"]>[number];

/** The standard error that the training samples add to a class's yield of `value` in one slice. */
function computeYieldNoise(
  { yields, sliceVariances }: NuisanceModel,
  classIndex: number,
  slice: number,
  value: number,
): number {
  const variances = yields.map((own) => (own.classIndex === classIndex ? own.response.variances[slice] : 0));
  const noise = value * Math.sqrt(sum(variances) + (sliceVariances?.[slice][classIndex] ?? 0));
  return noise > MIN_NOISE_PROPORTION * Math.sqrt(value) ? noise : 0;
}

/** The slices' own errors already let a class's total vary, so that is taken off the relative error that they share. */
function computeSharedError(
  { sliceProportions, sliceVariances = [] }: NuisanceModel,
  { index, value, error }: Constraint,
): number {
  const variances = sliceVariances.map((row, slice) => row[index] * sliceProportions[slice][index] ** 2);
  return Math.sqrt(Math.max(0, (error / value) ** 2 - sum(variances)));
}

/**
 * The options of one slice's fit, with its nuisance parameters at their priors. With several slices, a constrained
 * yield is that of all of them together: each gets its proportion, and its error becomes a parameter that they share.
 */
export function createSliceOptions(
  options: Omit<FitContext, keyof Context>,
  model: NuisanceModel | undefined,
  slice: number,
): typeof options {
  if (!model) return options;
  const { classes, constrainedYields } = options;
  const isSliced = model.sliceProportions.length > 1;
  const shared = isSliced ? (constrainedYields ?? []).filter(({ error }) => error > 0) : [];
  const parameters = [
    ...model.parameters,
    ...shared.map(({ index }): NuisanceParameter => ({
      name: getYieldName(classes[index]),
      prior: "normal",
      range: [-Infinity, Infinity],
    })),
  ];
  const yieldRatios = classes.map((_, classIndex): Quantity | undefined => {
    const getRatio = createYieldRatio(model, classIndex, slice, "response");
    const position = shared.findIndex(({ index }) => index === classIndex);
    if (position < 0) return getRatio;
    const [index, relativeError] = [model.parameters.length + position, computeSharedError(model, shared[position])];
    return (values) => {
      const { value, gradient } = getRatio?.(values) ?? { value: 1, gradient: createVector(values.length) };
      const scale = Math.max(MIN_YIELD_RATIO, 1 + relativeError * values[index]);
      return {
        value: value * scale,
        gradient: replaceElement(scaleVector(gradient, scale), index, value * relativeError),
      };
    };
  });
  const precision = parameters.map(({ prior }, index) =>
    scaleVector(createUnitVector(parameters.length, index), prior === "flat" ? FLAT_PRECISION : 1),
  );
  return {
    ...options,
    ...(constrainedYields && {
      constrainedYields: constrainedYields.map(({ index, value: total, error }) => {
        const value = isSliced ? total * model.sliceProportions[slice][index] : total;
        return { index, value, error: Math.hypot(isSliced ? 0 : error, computeYieldNoise(model, index, slice, value)) };
      }),
    }),
    ...(parameters.length > 0 && {
      nuisances: { parameters, centre: createVector(parameters.length), precision, yieldRatios },
    }),
  };
}

/** The covariance of a result's parameters. */
export const getParameterCovariance = ({ parameters, parameterCorrelation }: Estimate): Matrix =>
  parameterCorrelation!.map((row, i) =>
    row.map((correlation, j) => correlation * parameters![i].error * parameters![j].error),
  );

/**
 * The fractions before the cuts, with the efficiencies ε(θ) at the fitted parameters. The uncertainty of θ enters through
 * α ε(θ̂) / ε(θ), whose covariance includes the correlation of α with θ.
 */
export function correctForVariedCuts(
  estimate: Estimate,
  efficiencies: Efficiencies,
  model: NuisanceModel | undefined,
  slice: number,
): Corrected {
  const { fractions, parameters, errors, correlation, intervals } = estimate;
  if (!model || !parameters) return correctForCuts(estimate, efficiencies);
  const values = parameters.map(({ value }) => value);
  const ratios = fractions.map((_, classIndex) => {
    const [kept, all] = (["kept", "all"] as const).map(
      (key) =>
        createYieldRatio(model, classIndex, slice, key)?.(values) ?? {
          value: 1,
          gradient: createVector(values.length),
        },
    );
    return {
      value: kept.value / all.value,
      logSlopes: combineRows([kept.gradient, all.gradient], [1 / kept.value, -1 / all.value]),
    };
  });
  const fitted = { ...efficiencies, values: efficiencies.values.map((value, k) => value * ratios[k].value) };
  if (!errors || !correlation || !intervals) return correctForCuts(estimate, fitted);

  const meanSlopes = combineRows(
    ratios.map(({ logSlopes }) => logSlopes),
    fractions,
  );
  const slopes = ratios.map(({ logSlopes }, k) => scaleVector(addScaled(meanSlopes, logSlopes, -1), fractions[k]));
  const withFractions = parameters.map(({ impacts, error }) => scaleVector(impacts, error));
  const [cross, direct] = [
    slopes.map((row) => combineRows(withFractions, row)),
    propagateCovariance(slopes, getParameterCovariance(estimate)),
  ];
  const covariance = direct.map((row, i) =>
    row.map((value, j) => value + cross[i][j] + cross[j][i] + correlation[i][j] * errors[i] * errors[j]),
  );
  const total = computeStandardErrors(covariance);
  const scaleEnd = (end: number, k: number): number =>
    Math.min(1, Math.max(0, fractions[k] + (end - fractions[k]) * (total[k] / errors[k] || 1)));
  const scaled = intervals.map(([low, high], k): Interval => [scaleEnd(low, k), scaleEnd(high, k)]);
  return correctForCuts(
    { ...estimate, errors: total, correlation: computeCorrelation(covariance), intervals: scaled },
    fitted,
  );
}
