import { createForecast, type Forecast, MAX_ERROR } from "./forecast.ts";

// Set by judgement. `npm run bench -- screening` gives the ratios on which they rest.
const MAX_SCREENING_EXCESS = 0.15;
/** A forecast varies between trainings by up to this multiple of its part from the training sample, as a proportion. */
const NOISE_FACTOR = 4;
/** Orders subsets of equal error by the logarithm of their size. */
const SIZE_DISTANCE_FACTOR = 0.05;
/** An error this large is set by the range of a fraction, and does not fall with more training events. */
const SATURATED_ERROR = 0.15;

/** Whether the quick training behind `screened` learned what the full one behind `trained` did. */
export function isScreeningAccurate(screened: Forecast, trained: Forecast): boolean {
  const noise = NOISE_FACTOR * Math.max(...trained.errorParts.training);
  return screened.error <= (1 + MAX_SCREENING_EXCESS + noise) * trained.error;
}

/** For each class, the factor that turns the error of `screened` into that of `trained`. */
export const computeAnchorFactors = (screened: Forecast, trained: Forecast): number[] =>
  trained.errors.map((error, k) => (error > 0 && screened.errors[k] > 0 ? error / screened.errors[k] : 1));

/** Multiplies each class's error and its parts by its factor. No error is raised past `MAX_ERROR`. */
export function scaleForecast({ errors, errorParts }: Forecast, factors: readonly number[]): Forecast {
  const scaleValues = (values: readonly number[]): number[] =>
    values.map((value, k) => value * Math.min(factors[k], Math.max(1, MAX_ERROR / errors[k])));
  const { mixture, training, nuisances } = errorParts;
  return createForecast({
    mixture: scaleValues(mixture),
    training: scaleValues(training),
    ...(nuisances && { nuisances: scaleValues(nuisances) }),
  });
}

/** The forecast for a whole training sample from that for a `proportion` of it: its variance falls as 1 / size. */
export function extrapolateForecast({ errorParts }: Forecast, proportion: number): Forecast {
  const training = errorParts.training.map((error) =>
    error < SATURATED_ERROR ? error * Math.sqrt(proportion) : error,
  );
  return createForecast({ ...errorParts, training });
}

/**
 * Corrects the `screened` forecasts of nested subsets, of size 1 upwards, with the `trained` ones that some have, the
 * last among them. Between those anchors, the logarithm of each class's factor is linear in the summed changes of
 * ln(error), so a subset follows the anchor whose error is nearer. A single feature needs no correction.
 */
export function anchorForecasts(screened: readonly Forecast[], trained: readonly (Forecast | undefined)[]): Forecast[] {
  const positions = [0];
  for (let index = 1; index < screened.length; index++) {
    const errorDistance = Math.abs(Math.log(screened[index].error / screened[index - 1].error)) || 0;
    positions.push(positions[index - 1] + errorDistance + SIZE_DISTANCE_FACTOR / index);
  }
  const getFactors = (index: number): number[] =>
    computeAnchorFactors(screened[index], trained[index] ?? screened[index]);
  return screened.map((forecast, index) => {
    if (trained[index] || index === 0) return trained[index] ?? forecast;
    const lower = Math.max(
      0,
      trained.findLastIndex((anchor, other) => anchor && other < index),
    );
    const upper = trained.findIndex((anchor, other) => anchor && other > index);
    const weight = (positions[index] - positions[lower]) / (positions[upper] - positions[lower]);
    const upperFactors = getFactors(upper);
    return scaleForecast(
      forecast,
      getFactors(lower).map((factor, k) => factor ** (1 - weight) * upperFactors[k] ** weight),
    );
  });
}
