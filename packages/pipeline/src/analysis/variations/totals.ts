// For any quantity q, a source's shift is the largest |q(varied) - q(nominal)| among its variations, and applies in
// both directions. The systematic error δ[q] is the quadrature sum of the sources' shifts.

import {
  type Contour,
  type Corrected,
  type Estimate,
  type Interval,
  type Matrix,
  sum,
  type TotalUncertainty,
} from "@mixfit/core";
import {
  buildContour,
  computeContourRadius,
  computeCorrelation,
  getCombinationRange,
  getUpperLimits,
} from "@mixfit/inference";
import { computeCriticalValue, dot } from "@mixfit/numeric";
import type { SystematicSource } from "./sources.ts";

interface Systematics {
  readonly nominal: Estimate;
  readonly sources: readonly SystematicSource[];
}

type Quantity = (estimate: Estimate) => number;

/** A fraction, or a sum of fractions, with its statistical uncertainty. */
interface Measurement {
  readonly fraction: number;
  readonly error?: number;
  readonly interval?: Interval;
}

/** An interval's end within this of 0 or 1 is on the boundary. */
const BOUNDARY_TOLERANCE = 1e-9;

function computeSourceShift(source: SystematicSource, nominalValue: number, quantity: Quantity): number {
  return Math.max(...source.map((varied) => Math.abs(quantity(varied) - nominalValue)));
}

function computeSystematicError({ nominal, sources }: Systematics, quantity: Quantity): number {
  const nominalValue = quantity(nominal);
  return Math.hypot(...sources.map((source) => computeSourceShift(source, nominalValue, quantity)));
}

/**
 * The distance from an estimate to one end of its total interval: the statistical distance and `sigmas` δ[value], in
 * quadrature. The boundary can hold the value at 0 under every variation, so a limit also moves out by δ[limit].
 */
function computeTotalDistance(
  systematics: Systematics,
  { value, end, isLimit, sigmas }: { value: Quantity; end: Quantity; isLimit: boolean; sigmas: number },
): number {
  const statistical = Math.max(0, end(systematics.nominal) - value(systematics.nominal));
  const inQuadrature = Math.hypot(statistical, sigmas * computeSystematicError(systematics, value));
  return isLimit ? Math.max(inQuadrature, statistical + computeSystematicError(systematics, end)) : inQuadrature;
}

function combineMeasurement(
  systematics: Systematics,
  getMeasurement: (estimate: Estimate) => Measurement,
  sigmas: number,
): { systematicError: number; totalError?: number; totalInterval?: Interval } {
  const { fraction, error, interval } = getMeasurement(systematics.nominal);
  // No true value in [0, 1] is further than this from the estimate.
  const maxError = Math.max(fraction, 1 - fraction);
  const systematicError = Math.min(
    maxError,
    computeSystematicError(systematics, (estimate) => getMeasurement(estimate).fraction),
  );
  const computeEnd = (sign: 1 | -1, isLimit: boolean): number => {
    const value: Quantity = (estimate) => sign * getMeasurement(estimate).fraction;
    const end: Quantity = (estimate) => sign * (getMeasurement(estimate).interval ?? interval!)[sign > 0 ? 1 : 0];
    return Math.min(
      1,
      Math.max(0, fraction + sign * computeTotalDistance(systematics, { value, end, isLimit, sigmas })),
    );
  };
  return {
    systematicError,
    ...(error !== undefined && { totalError: Math.min(maxError, Math.hypot(error, systematicError)) }),
    ...(interval && {
      totalInterval: [
        computeEnd(-1, interval[1] > 1 - BOUNDARY_TOLERANCE),
        computeEnd(1, interval[0] < BOUNDARY_TOLERANCE),
      ],
    }),
  };
}

/** A combination is mapped from its range onto [0, 1], where it is combined as a fraction is. */
function combineCombination(
  systematics: Systematics,
  index: number,
  sigmas: number,
): ReturnType<typeof combineMeasurement> {
  const { coefficients } = systematics.nominal.combinations![index];
  const [min, max] = getCombinationRange(coefficients);
  const span = max - min || 1;
  const getMeasurement = ({ fractions, combinations }: Estimate): Measurement => {
    const { error, interval } = combinations![index];
    return {
      fraction: (dot(coefficients, fractions) - min) / span,
      error: error && error / span,
      interval: interval && [(interval[0] - min) / span, (interval[1] - min) / span],
    };
  };
  const { systematicError, totalError, totalInterval } = combineMeasurement(systematics, getMeasurement, sigmas);
  return {
    systematicError: systematicError * span,
    ...(totalError !== undefined && { totalError: totalError * span }),
    ...(totalInterval && { totalInterval: [min + span * totalInterval[0], min + span * totalInterval[1]] }),
  };
}

function combineFractions(
  systematics: Systematics,
  select: (estimate: Estimate) => Estimate | Corrected,
  sigmas: number,
): Omit<TotalUncertainty, "totalCorrelation"> {
  const nominal = select(systematics.nominal);
  const totals = nominal.fractions.map((_, k) =>
    combineMeasurement(
      systematics,
      (estimate) => {
        const { fractions, errors, intervals } = select(estimate);
        return { fraction: fractions[k], error: errors?.[k], interval: intervals?.[k] };
      },
      sigmas,
    ),
  );
  return {
    systematicErrors: totals.map(({ systematicError }) => systematicError),
    ...(nominal.errors && { totalErrors: totals.map(({ totalError }) => totalError!) }),
    ...(nominal.intervals && { totalIntervals: totals.map(({ totalInterval }) => totalInterval!) }),
  };
}

/** Each source adds the outer products of its variations' shifts, scaled so that the diagonal is its squared shift. */
function computeTotalCorrelation({ nominal, sources }: Systematics): Matrix | undefined {
  const { fractions, errors, correlation } = nominal;
  if (!errors || !correlation) return undefined;
  const scaledShifts = sources.flatMap((source) => {
    const scales = fractions.map((fraction, k) => {
      const norm = Math.hypot(...source.map((varied) => varied.fractions[k] - fraction));
      return computeSourceShift(source, fraction, (varied) => varied.fractions[k]) / (norm || 1);
    });
    return source.map((varied) => fractions.map((fraction, k) => scales[k] * (varied.fractions[k] - fraction)));
  });
  return computeCorrelation(
    correlation.map((row, i) =>
      row.map((entry, j) =>
        scaledShifts.reduce((total, shift) => total + shift[i] * shift[j], entry * errors[i] * errors[j]),
      ),
    ),
  );
}

/** Widens a contour in each direction as an interval is widened, at the contour's own Δχ². */
function widenContour(
  systematics: Systematics,
  contourIndex: number,
  classes: readonly string[],
  { totalErrors, totalCorrelation }: TotalUncertainty,
): Contour {
  const { fractions, intervals, contours } = systematics.nominal;
  const contour = contours![contourIndex];
  const [first, second] = contour.classes.map((name) => classes.indexOf(name));
  const others = [...classes.keys()].filter((k) => k !== first && k !== second);
  const isFixed = (k: number): boolean => totalErrors![k] === 0;
  const reachesZero = (k: number): boolean => intervals![k][0] < BOUNDARY_TOLERANCE;
  const isLimit = [first, second].some(reachesZero) || others.every((k) => isFixed(k) || reachesZero(k));
  const sigmas = computeContourRadius(contour.probability);
  const computeSupport = (direction: readonly number[]): number => {
    const value: Quantity = (estimate) => dot([estimate.fractions[first], estimate.fractions[second]], direction);
    const end: Quantity = (estimate) =>
      Math.max(value(estimate), ...(estimate.contours?.[contourIndex]?.points ?? []).map((p) => dot(p, direction)));
    return value(systematics.nominal) + computeTotalDistance(systematics, { value, end, isLimit, sigmas });
  };
  const points = buildContour(
    {
      errors: [totalErrors![first], totalErrors![second]],
      correlation: totalCorrelation![first][second],
      freeFractionTotal: 1 - sum(others.filter(isFixed).map((k) => fractions[k])),
    },
    ([x, y]) => [-computeSupport([-x, -y]), computeSupport([x, y])],
  );
  return { ...contour, points };
}

/** The nominal estimate with the systematic part in its totals, limits, yields, sums, contours and cut corrections. */
export function addTotalUncertainty(systematics: Systematics, classes: readonly string[]): Estimate {
  const { nominal } = systematics;
  const { fractions, level, yields, yieldErrors, merged, combinations, contours, beforeCuts } = nominal;
  const sigmas = level === undefined ? 1 : computeCriticalValue(level);
  const totalCorrelation = computeTotalCorrelation(systematics);
  const totals = {
    ...combineFractions(systematics, (estimate) => estimate, sigmas),
    ...(totalCorrelation && { totalCorrelation }),
  };
  const totalYield = sum(yields ?? []);
  return {
    ...nominal,
    ...totals,
    ...getUpperLimits(fractions, totals.totalIntervals),
    ...(yieldErrors && {
      totalYieldErrors: yieldErrors.map((error, k) => Math.hypot(error, totalYield * totals.systematicErrors[k])),
    }),
    ...(merged && {
      merged: merged.map((entry, index) => ({
        ...entry,
        ...combineMeasurement(systematics, (estimate) => estimate.merged![index], sigmas),
      })),
    }),
    ...(combinations && {
      combinations: combinations.map((entry, index) => ({
        ...entry,
        ...combineCombination(systematics, index, sigmas),
      })),
    }),
    ...(contours && { contours: contours.map((_, index) => widenContour(systematics, index, classes, totals)) }),
    ...(beforeCuts && {
      beforeCuts: { ...beforeCuts, ...combineFractions(systematics, (estimate) => estimate.beforeCuts!, sigmas) },
    }),
  };
}
