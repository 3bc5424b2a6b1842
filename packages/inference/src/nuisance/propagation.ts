import type { Fit, FitContext, Interval, NuisanceContext } from "@mixfit/core";
import {
  addOuterProduct,
  addScaled,
  applyFixedFractions,
  Cholesky,
  combineMatrices,
  combineRows,
  computeQuadraticForm,
  dot,
  propagateCovariance,
  scaleVector,
} from "@mixfit/numeric";
import { computeClassIntervals, getCombinationRange, type IntervalCalculator } from "../profile/fractions.ts";
import { sumComponents } from "../uncertainty/covariance.ts";
import { weighNodes } from "./morphing.ts";

/** The same mixture fitted with the training sample at one value of a parameter. */
export interface VariedFit {
  readonly parameterIndex: number;
  readonly value: number;
  readonly fit: Fit;
}

type FractionDerivatives = Record<"slope" | "curvature", number[]>;

/** The first and half the second derivative of the fractions, from the parabola through the nominal and varied fits. */
function differentiateFractions(nominal: Fit, varied: readonly VariedFit[]): FractionDerivatives {
  const fits = [{ value: 0, fit: nominal }, ...varied].toSorted((left, right) => left.value - right.value);
  const nodes = fits.map(({ value }) => value);
  // A boundary would hide a shift that points outwards.
  const fractions = fits.map(({ fit }) => fit.unbounded ?? fit.fractions);
  const [atZero, atOne] = [weighNodes(nodes, 0).slopes, weighNodes(nodes, 1).slopes];
  return {
    slope: combineRows(fractions, atZero),
    curvature: scaleVector(combineRows(fractions, addScaled(atOne, atZero, -1)), 0.5),
  };
}

/** The derivatives of the fractions with respect to each parameter. They are 0 for one that has no varied fit. */
export const differentiateFits = (
  nominal: Fit,
  varied: readonly VariedFit[],
  { parameters }: NuisanceContext,
): FractionDerivatives[] =>
  parameters.map((_, index) =>
    differentiateFractions(
      nominal,
      varied.filter(({ parameterIndex }) => parameterIndex === index),
    ),
  );

/**
 * Adds the priors of the nuisance parameters to a fit that cannot profile them. With α(θ) = α + b θ + c θ² from the
 * varied fits, the covariance gains B Cov(θ) Bᵀ + Σ c cᵀ, and each end of an interval moves out in quadrature.
 */
export function propagatePriors(
  nominal: Fit,
  derivatives: readonly FractionDerivatives[],
  { classes, level, fixed, nuisances }: FitContext,
): Fit {
  const { centre, precision } = nuisances!;
  const slopes = derivatives.map(({ slope }) => slope);
  const covariance = new Cholesky(precision).invert();
  const component = propagateCovariance(
    classes.map((_, k) => slopes.map((slope) => slope[k])),
    covariance,
  );
  for (const { curvature } of derivatives) addOuterProduct(component, curvature, curvature, 1);

  const zeros = combineMatrices([component], [0]);
  const statistical = nominal.covariance ?? { mixture: zeros, training: zeros };
  const shift = combineRows(slopes, centre);
  const fractions = applyFixedFractions(
    addScaled(nominal.fractions, shift, 1).map((fraction) => Math.max(0, fraction)),
    fixed,
  );
  const intervalAlong: IntervalCalculator = (coefficients, sigmas) => {
    const [before, after] = [dot(nominal.fractions, coefficients), dot(fractions, coefficients)];
    const halfWidth = sigmas * Math.sqrt(computeQuadraticForm(sumComponents(statistical), coefficients));
    const [low, high] = nominal.intervalAlong?.(coefficients, sigmas) ?? [before - halfWidth, before + halfWidth];
    const added = sigmas * Math.sqrt(computeQuadraticForm(component, coefficients));
    const [min, max] = getCombinationRange(coefficients, fixed);
    return [
      Math.max(min, after - Math.hypot(before - low, added)),
      Math.min(max, after + Math.hypot(high - before, added)),
    ];
  };
  const intervals = computeClassIntervals(intervalAlong, classes.length, level).map(([low, high], k): Interval => {
    const [nominalLow, nominalHigh] = nominal.intervals?.[k] ?? [low, high];
    return [Math.min(low, nominalLow + shift[k]), Math.max(high, nominalHigh + shift[k])];
  });
  return {
    ...nominal,
    fractions,
    objective: undefined,
    unbounded: nominal.unbounded && addScaled(nominal.unbounded, shift, 1),
    parameters: { values: centre, covariance, withFractions: covariance.map((row) => combineRows(slopes, row)) },
    ...(nominal.covariance && { covariance: { ...statistical, nuisances: component }, intervalAlong, intervals }),
  };
}
