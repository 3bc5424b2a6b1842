import type { Interval, ProfileCorrection } from "@mixfit/core";
import { dot, findRoot, minimise, type Minimum, type Quantity } from "@mixfit/numeric";
import { type FittedObjective, requireConverged } from "../objective/minimise.ts";

/** What an interval is for. */
export interface ProfileRequest {
  readonly quantity: Quantity;
  /** The values that the quantity can take. */
  readonly range: Interval;
  /** A rough standard error, for the first step from a minimum that lies on a bound. */
  readonly scale: number;
  readonly getCorrection?: (side: 1 | -1) => ProfileCorrection | undefined;
}

/** The profile near one of its points, as a parabola. */
export interface ProfilePoint {
  readonly value: number;
  /** The objective, minimised at this value of the quantity, less its overall minimum. */
  readonly rise: number;
  readonly slope: number;
  /** The variance of the quantity with the active bounds held: the rise grows as its inverse times the squared step. */
  readonly variance: number;
  readonly minimum: Minimum;
}

/** A nearby minimum, and the slope that is expected at the new point. */
interface ProfileStart extends Pick<ProfilePoint, "minimum" | "slope"> {
  /** Replaces the minimum's point as the start, which saves an evaluation. */
  readonly iterate?: Minimum["lastIterate"];
}

/** The width of the penalty that holds the quantity, in standard errors. */
const PENALTY_WIDTH = 0.05;
/** The parabola gives the end once that is within this proportion of the distance from the minimum. */
const EXTRAPOLATION_TOLERANCE = 0.01;
/** The last predicted decrease is taken off the rise, so the error is the small proportion of it that the model misses. */
const PROFILE_TOLERANCE = 3e-4;
const MAX_STEPS = 60;
/** Where the profile is flat, each step goes at most this many times as far from the minimum. */
const MAX_EXPANSION = 8;

function describeMinimum(minimum: Minimum, quantity: Quantity, rise: number, slope: number): ProfilePoint {
  const { value, gradient } = quantity(minimum.point);
  return { value, rise, slope, variance: 2 * dot(gradient, minimum.model!.solve(gradient)), minimum };
}

/** The parabola at `target`. Inward of its vertex it is held constant, since the profile does not rise again there. */
function predictRise({ value, rise, slope, variance }: ProfilePoint, target: number, side: 1 | -1): number {
  const step = side * Math.max(side * (target - value), (-side * slope * variance) / 2);
  return Math.max(0, rise + step * (slope + step / variance));
}

/**
 * A point of the profile near `target`. The minimum of the cost plus ((g − τ) / w)² lies exactly on the profile of the
 * quantity g, with the slope 2 (τ − g) / w². Unlike an equality, the penalty needs no feasible start, and no linear g.
 */
export function computeProfilePoint(
  { cost, domain, minimum }: FittedObjective,
  quantity: Quantity,
  target: number,
  scale: number,
  nearby: ProfileStart = { minimum, slope: 0 },
): ProfilePoint {
  const width = PENALTY_WIDTH * scale;
  const penalty = { quantity, width, target: target + (nearby.slope * width ** 2) / 2 };
  const options = {
    penalty,
    model: nearby.minimum.model,
    startEvaluation: nearby.iterate,
    tolerance: PROFILE_TOLERANCE,
  };
  const found = requireConverged(minimise(cost, domain, (nearby.iterate ?? nearby.minimum).point, options));
  const offset = (penalty.target - quantity(found.point).value) / width;
  return describeMinimum(found, quantity, found.value - offset ** 2 - minimum.value, (2 * offset) / width);
}

function findEnd(fitted: FittedObjective, request: ProfileRequest, sigmas: number, side: 1 | -1): number {
  const { quantity, range, scale } = request;
  const { getVarianceRatio, continuity = 0 } = request.getCorrection?.(side) ?? {};
  const bound = range[side > 0 ? 1 : 0];
  const clip = (value: number): number => Math.min(range[1], Math.max(range[0], value));
  const getThreshold = (value: number): number =>
    sigmas ** 2 * (getVarianceRatio?.(clip(value + side * continuity)) ?? 1);

  const best = describeMinimum(fitted.minimum, quantity, 0, 0);
  if (side * (bound - best.value) <= continuity) return bound;
  let latest = best.variance > 1e-6 * scale ** 2 ? best : { ...best, variance: scale ** 2 };
  // The furthest value that is known to be accepted, and the nearest that is known to be rejected.
  let inside = best.value;
  let outside: number | undefined;
  for (let step = 0; step < MAX_STEPS; step++) {
    const expansion = MAX_EXPANSION * Math.max(Math.abs(inside - best.value), sigmas * scale);
    const limit = outside ?? (Number.isFinite(bound) ? bound : best.value + side * expansion);
    const computeExcess = (value: number): number =>
      Math.sqrt(predictRise(latest, value, side)) - Math.sqrt(getThreshold(value));
    const isLimitAccepted = computeExcess(limit) <= 0;
    // Where the parabola contradicts what is known, the bracket is bisected.
    const isPredicted = latest.variance > 0 && (isLimitAccepted ? outside === undefined : computeExcess(inside) <= 0);
    const precision = 1e-9 * Math.min(expansion, Math.abs(limit - inside));
    const next = !isPredicted
      ? (inside + limit) / 2
      : isLimitAccepted
        ? limit
        : findRoot(computeExcess, inside, limit, precision);

    const distance = Math.abs(next - best.value);
    const localScale = Math.min(
      distance / sigmas,
      isPredicted ? Math.sqrt(latest.variance * getThreshold(next)) / sigmas : Infinity,
    );
    const isNear = Math.abs(next - latest.value) <= EXTRAPOLATION_TOLERANCE * sigmas * localScale;
    if ((step > 0 && isPredicted && isNear) || Math.abs(limit - inside) <= 1e-6 * distance)
      return clip(next + side * continuity);

    const slope = isPredicted
      ? side * Math.max(0, side * (latest.slope + (2 * (next - latest.value)) / latest.variance))
      : latest.slope / 2;
    const start = { minimum: latest.minimum, iterate: latest.minimum.lastIterate, slope };
    latest = computeProfilePoint(fitted, quantity, next, localScale, start);
    if (latest.rise > getThreshold(latest.value)) outside = latest.value;
    else inside = latest.value;
  }
  return outside ?? bound;
}

/**
 * The values t of a quantity that a likelihood-ratio test accepts: q(t ∓ δ) ≤ z² κ(t), where q is the objective
 * minimised over everything else within the bounds, less its minimum (Wilks 1938; Rolke, López and Conrad, NIM A 551
 * (2005) 493), z is `sigmas`, and the variance ratio κ and the continuity correction δ are 1 and 0 by default.
 */
export function computeProfileInterval(fitted: FittedObjective, request: ProfileRequest, sigmas: number): Interval {
  return [findEnd(fitted, request, sigmas, -1), findEnd(fitted, request, sigmas, 1)];
}
