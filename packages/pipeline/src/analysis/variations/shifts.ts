import { type Corrected, type Estimate, type Failure, formatList, type Notice, type Result } from "@mixfit/core";
import { addMirrorImage, groupIntoSources } from "./sources.ts";
import { addTotalUncertainty } from "./totals.ts";

/** Sums over weights of 1 are taken in another order than sums over no weights. */
const SHIFT_TOLERANCE = 1e-12;
/** An interval's ends are found by bisection. */
const INTERVAL_TOLERANCE = 1e-9;

const NO_SHIFT_WARNING: Notice = {
  code: "variations-unseen",
  message:
    "No variation moves these fractions at all, so there is no systematic error. " +
    "Check that the variations change the training sample, and that the method uses its templates.",
};

/**
 * Takes one estimator's results for one mixture, the nominal first. Each variation gains its `shift`, and the nominal
 * result its systematic and total uncertainty. An alternative model is not part of those.
 */
export function combineVariations([nominal, ...varied]: readonly Result[], classes: readonly string[]): Result[] {
  if (nominal.error) return [nominal, ...varied];
  const summed = varied.filter(({ alternative }) => !alternative);
  const shifted = varied.map((result) =>
    result.error ? result : { ...result, shift: result.fractions.map((value, k) => value - nominal.fractions[k]) },
  );
  return [summed.length > 0 ? addSystematics(nominal, summed, classes) : nominal, ...shifted];
}

function addSystematics(nominal: Estimate, varied: readonly Result[], classes: readonly string[]): Estimate {
  const failures = varied.filter((result) => result.error !== undefined);
  if (failures.length > 0) return withholdTotals(nominal, failures);

  const estimates = varied.filter((result) => !result.error);
  const sources = groupIntoSources(estimates).map((source) => addMirrorImage(source, nominal, classes));
  const total = addTotalUncertainty({ nominal, sources }, classes);
  if (hasSystematicError(total)) return total;
  const { beforeCuts } = total;
  return {
    ...nominal,
    warnings: [...nominal.warnings, NO_SHIFT_WARNING],
    ...(beforeCuts && hasSystematicError(beforeCuts) && { beforeCuts }),
  };
}

/** On the boundary, a variation can move a limit and no fraction. */
function hasSystematicError({ systematicErrors = [], intervals, totalIntervals = [] }: Estimate | Corrected): boolean {
  return (
    systematicErrors.some((error) => error > SHIFT_TOLERANCE) ||
    totalIntervals.some(
      ([low, high], k) => Math.max(intervals![k][0] - low, high - intervals![k][1]) > INTERVAL_TOLERANCE,
    )
  );
}

/** A total without one of its sources would be too small, and so would limits and contours, which are totals. */
function withholdTotals(nominal: Estimate, failures: readonly Failure[]): Estimate {
  const { upperLimits: _upperLimits, contours: _contours, ...statistical } = nominal;
  const names = formatList(failures.map(({ variation }) => variation!));
  const message =
    `The fit failed under the ${failures.length > 1 ? "variations" : "variation"} ${names}, so the systematic ` +
    "error is unknown. The errors and intervals are statistical only, and there is no total error, upper limit or contour.";
  return { ...statistical, warnings: [...nominal.warnings, { code: "variation-failed", message }] };
}
