import type { Combination, Contour, Estimate, Fit, FitContext, Interval, Matrix, Merged } from "@mixfit/core";
import { computeCriticalValue, computeQuadraticForm, dot, type Vector } from "@mixfit/numeric";
import { scatterValues } from "../objective/parameters.ts";
import { getQuantile } from "../posterior/draws.ts";
import {
  createIntervalCalculator,
  getCombinationRange,
  type IntervalCalculator,
  profileFractions,
} from "../profile/fractions.ts";
import { mapComponents, sumComponents } from "../uncertainty/covariance.ts";
import { createNormalObjective } from "./normal-objective.ts";
import type { SampledFit } from "./posterior-fit.ts";
import { computeCorrelation, computeStandardErrors } from "./summaries.ts";

type Point = Contour["points"][number];

/** Each gives two sides of a contour. */
const DIRECTION_COUNT = 32;
/** Keeps the directions apart where two fractions are fully correlated. */
const MAX_CORRELATION = 1 - 1e-9;

/** The fit's own interval of a combination or, if it gives none, the profile of its normal likelihood. */
function getIntervalCalculator(fit: Fit, covariance: Matrix, { classes, fixed }: FitContext): IntervalCalculator {
  if (fit.intervalAlong) return fit.intervalAlong;
  const profile = profileFractions(createNormalObjective(fit, covariance, { classes, fixed }, Infinity));
  return createIntervalCalculator(profile, { fractions: fit.fractions, covariance }, fixed);
}

/** The upper ends of the intervals of the classes that fit to zero, if there are any. */
export function getUpperLimits(
  fractions: readonly number[],
  intervals: readonly Interval[] = [],
): Pick<Estimate, "upperLimits"> {
  const upperLimits = intervals.map(([, high], k) => (fractions[k] === 0 && high > 0 ? high : null));
  return upperLimits.some((limit) => limit !== null) ? { upperLimits } : {};
}

/** Σ c_k α_k with its error √(cᵀ Σ c), that error's components, and its profile interval. */
function estimateCombination(
  fit: Fit,
  coefficients: Vector,
  context: FitContext,
): Omit<Combination, "name" | "coefficients"> {
  const [min, max] = getCombinationRange(coefficients);
  const value = Math.min(max, Math.max(min, dot(coefficients, fit.fractions)));
  if (!fit.covariance) return { value };
  const errorParts = mapComponents(fit.covariance, (component) =>
    Math.sqrt(computeQuadraticForm(component, coefficients)),
  );
  const intervalAlong = getIntervalCalculator(fit, sumComponents(fit.covariance), context);
  const [low, high] = intervalAlong(coefficients, computeCriticalValue(context.level));
  const interval: Interval = [Math.max(min, Math.min(low, value)), Math.min(max, Math.max(high, value))];
  return {
    value,
    error: Math.sqrt(computeQuadraticForm(sumComponents(fit.covariance), coefficients)),
    errorParts,
    interval,
  };
}

export function computeMergedClasses(fit: Fit, context: FitContext): Merged[] {
  const { classes, merge = [] } = context;
  return merge.map(({ name, members }) => {
    const { value, ...uncertainty } = estimateCombination(
      fit,
      classes.map((_, k) => Number(members.includes(k))),
      context,
    );
    return { name, classes: members.map((k) => classes[k]), fraction: value, ...uncertainty };
  });
}

export const computeCombinations = (fit: Fit, context: FitContext): Combination[] =>
  (context.combinations ?? []).map(({ name, coefficients }) => ({
    name,
    coefficients,
    ...estimateCombination(fit, coefficients, context),
  }));

/**
 * The region where the profile is within the χ² of two degrees of freedom, as the points at which every combination of
 * the two fractions lies within its own interval (Scheffé's construction). With normal errors that is the error ellipse.
 * For a posterior it is the ellipse of its covariance that holds `level` of the draws.
 */
export function computeContours(fit: SampledFit, context: FitContext): Contour[] {
  if (!fit.covariance) return [];
  const { classes, level, fixed = [], contours = [] } = context;
  const covariance = sumComponents(fit.covariance);
  const [errors, correlation] = [computeStandardErrors(covariance), computeCorrelation(covariance)];
  const intervalAlong = getIntervalCalculator(fit, covariance, context);
  const freeFractionTotal = fixed.reduce((remainder: number, value) => remainder - (value ?? 0), 1);
  return contours.map(([first, second]) => {
    const shape = { errors: [errors[first], errors[second]] as const, correlation: correlation[first][second] };
    const radius = fit.fractionDraws && computeCredibleRadius(fit, [first, second], shape, level);
    const points = buildContour({ ...shape, freeFractionTotal }, (direction) => {
      const coefficients = scatterValues(direction, [first, second], classes.length);
      if (radius === undefined) return intervalAlong(coefficients, computeContourRadius(level));
      const halfWidth = radius * Math.sqrt(computeQuadraticForm(covariance, coefficients));
      return [dot(coefficients, fit.fractions) - halfWidth, dot(coefficients, fit.fractions) + halfWidth];
    });
    return { classes: [classes[first], classes[second]], probability: level, points };
  });
}

/** The Mahalanobis distance from the mean within which `level` of the draws of two classes lie. */
function computeCredibleRadius(
  { fractions, fractionDraws }: SampledFit,
  pair: Point,
  { errors, correlation }: { errors: Point; correlation: number },
  level: number,
): number {
  const [xs, ys] = pair.map((k, axis) =>
    fractionDraws![k].map((value) => (value - fractions[k]) / (errors[axis] || 1)),
  );
  const tilt = MAX_CORRELATION * correlation;
  const distances = Float64Array.from(xs, (x, draw) => Math.hypot(x, (ys[draw] - tilt * x) / Math.sqrt(1 - tilt ** 2)));
  return getQuantile(distances.toSorted(), level);
}

/** The radius, in standard deviations, that holds `level` of a bivariate normal distribution. */
export const computeContourRadius = (level: number): number => Math.sqrt(-2 * Math.log1p(-level));

/** The polygon of possible pairs of fractions whose scalar product with each direction is within `getInterval` of it. */
export function buildContour(
  { errors, correlation, freeFractionTotal }: { errors: Point; correlation: number; freeFractionTotal: number },
  getInterval: (direction: Point) => Interval,
): Point[] {
  const tilt = MAX_CORRELATION * correlation;
  let points: Point[] = [
    [0, 0],
    [freeFractionTotal, 0],
    [0, freeFractionTotal],
  ];
  for (let step = 0; step < DIRECTION_COUNT; step++) {
    // Evenly spread once the ellipse is made a circle.
    const angle = (Math.PI * step) / DIRECTION_COUNT;
    const x = (Math.cos(angle) * Math.sqrt(1 - tilt ** 2) - tilt * Math.sin(angle)) / (errors[0] || 1);
    const y = Math.sin(angle) / (errors[1] || 1);
    const [low, high] = getInterval([x, y]);
    points = clipPolygon(clipPolygon(points, [x, y], high), [-x, -y], -low);
  }
  return points;
}

/** The part of a convex polygon where a combination of the coordinates is `limit` or less. */
function clipPolygon(points: readonly Point[], coefficients: Point, limit: number): Point[] {
  const slack = 1e-13 * Math.hypot(...coefficients);
  return points.flatMap((from, index): Point[] => {
    const to = points[(index + 1) % points.length];
    const [before, after] = [from, to].map((point) => dot(point, coefficients) - limit - slack);
    const proportion = before / (before - after);
    const crossing: Point = [from[0] + proportion * (to[0] - from[0]), from[1] + proportion * (to[1] - from[1])];
    return [...(before <= 0 ? [from] : []), ...(before * after < 0 ? [crossing] : [])];
  });
}
