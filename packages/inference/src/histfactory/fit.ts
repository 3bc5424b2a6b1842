import {
  type Context,
  type GoodnessOfFit,
  InputError,
  type Interval,
  formatList,
  type Notice,
  type HypothesisTestResult,
  type WorkspaceChannel,
  type WorkspaceParameter,
} from "@mixfit/core";
import {
  computeChiSquareSurvival,
  computeCriticalValue,
  createUnitVector,
  type Minimum,
  sum,
  type Vector,
} from "@mixfit/numeric";
import { predictStarts } from "../hypothesis/predictor.ts";
import type { HypothesisTestOptions } from "../hypothesis/result.ts";
import { type FittedObjective, minimiseObjective } from "../objective/minimise.ts";
import { createLinearQuantity } from "../objective/parameters.ts";
import { computeProfileInterval, computeProfilePoint, type ProfilePoint } from "../profile/interval.ts";
import { computeParameterErrors, type ParameterErrors, toMinuitError } from "./errors.ts";
import { testWorkspace } from "./hypothesis-test.ts";
import type { WorkspaceModel } from "./model.ts";
import { MIN_GAMMA } from "./modifiers.ts";
import { createWorkspaceObjective } from "./objective.ts";
import { flushToZero, RateCalculator } from "./rates.ts";

export interface WorkspaceFitOptions {
  /** Of the profile interval. Default: one standard deviation. */
  readonly level?: number;
  readonly hypothesisTest?: HypothesisTestOptions;
}

export interface PoiProfile {
  readonly level: number;
  readonly interval: Interval;
  /** −2 Δ ln L, by increasing value. */
  readonly scan: readonly { readonly value: number; readonly rise: number }[];
}

export interface WorkspaceFit {
  readonly measurement: string;
  readonly minimiser: Pick<Minimum, "status" | "iterations">;
  readonly parameters: readonly WorkspaceParameter[];
  /** A fixed parameter of interest has no `profile`. */
  readonly poi?: {
    readonly name: string;
    readonly value: number;
    readonly error: number;
    readonly profile?: PoiProfile;
  };
  readonly channels: readonly WorkspaceChannel[];
  /** Against the saturated model. Absent without a degree of freedom. */
  readonly goodnessOfFit?: GoodnessOfFit;
  readonly hypothesisTest?: HypothesisTestResult;
  readonly warnings: readonly Notice[];
}

const ONE_SIGMA_LEVEL = 0.6826894921370859;
/** The scan reaches this many standard deviations, in this many steps on each side. */
const SCAN_SIGMAS = 3;
const SCAN_STEP_COUNT = 10;
/** A profile point that is lower than the minimum by this much shows that the minimum is only a local one. */
const RISE_TOLERANCE = 1e-3;
const MAX_RESTARTS = 5;

function scanProfile(fitted: FittedObjective, index: number, scale: number, sigmas: number): ProfilePoint[] {
  const { cost, domain, minimum } = fitted;
  const quantity = createLinearQuantity(createUnitVector(minimum.point.length, index));
  const [best, range]: [number, Interval] = [minimum.point[index], [domain.lower[index], domain.upper[index]]];
  return computeProfileInterval(fitted, { quantity, range, scale }, sigmas).flatMap((end) => {
    const points: ProfilePoint[] = [];
    for (let step = 1; end !== best && step <= SCAN_STEP_COUNT; step++) {
      const target = best + ((end - best) * step) / SCAN_STEP_COUNT;
      const previous = points.at(-1) ?? { minimum, slope: 0 };
      const known = [minimum, ...points.map((point) => point.minimum)].map(({ point }) => point);
      const start = predictStarts(known, index, target, domain).find((point) => cost(point, 0).value < Infinity)!;
      const slope = points.length > 1 ? 2 * previous.slope - points.at(-2)!.slope : previous.slope;
      const nearby = { minimum: { ...previous.minimum, point: [...start] }, slope };
      points.push(computeProfilePoint(fitted, quantity, target, Math.abs(end - best) / sigmas, nearby));
    }
    return points;
  });
}

/** Fits from `start`, and again from the lowest point of the profile scan while that is below the minimum. */
function fitAndProfile(
  model: WorkspaceModel,
  level: number,
): ParameterErrors & { readonly minimum: Minimum; readonly profile?: PoiProfile } {
  const { poiIndex } = model;
  const objective = createWorkspaceObjective(model);
  let start: Vector | undefined;
  for (let restart = 0; ; restart++) {
    const found = minimiseObjective(objective, start);
    const errors = computeParameterErrors(found, poiIndex);
    const minimum = { ...found.minimum, model: errors.model };
    if (poiIndex === undefined || model.parameters[poiIndex].isFixed) return { ...errors, minimum };

    const [fitted, scale, sigmas] = [{ ...found, minimum }, errors.errors[poiIndex], computeCriticalValue(level)];
    const quantity = createLinearQuantity(createUnitVector(minimum.point.length, poiIndex));
    const interval = computeProfileInterval(
      fitted,
      { quantity, range: model.parameters[poiIndex].bounds, scale },
      sigmas,
    );
    const points = scanProfile(fitted, poiIndex, scale, Math.max(SCAN_SIGMAS, sigmas));
    start = points.toSorted((left, right) => left.rise - right.rise).find(({ rise }) => rise < -RISE_TOLERANCE)
      ?.minimum.point;
    if (start && restart < MAX_RESTARTS) continue;
    const scan = [{ value: minimum.point[poiIndex], rise: 0 }, ...points]
      .map(({ value, rise }) => ({ value, rise: Math.max(0, rise) }))
      .toSorted((left, right) => left.value - right.value);
    return { ...errors, minimum, profile: { level, interval, scan } };
  }
}

function describeParameters(
  model: WorkspaceModel,
  point: Vector,
  { errors, impacts }: ParameterErrors,
): WorkspaceParameter[] {
  return model.parameters.map(({ name, type, bounds, isFixed, constraint }, index) => ({
    name,
    type,
    value: point[index],
    error: toMinuitError(errors[index], point[index], bounds),
    curvatureError: errors[index],
    state: isFixed ? "fixed" : bounds.includes(point[index]) ? "at-bound" : "free",
    ...(constraint &&
      !isFixed && {
        pull: (point[index] - constraint.centre) / constraint.width,
        constraint: errors[index] / constraint.width,
      }),
    impacts: model.poiIndex === undefined || index === model.poiIndex ? [] : [impacts[index]],
  }));
}

function describeChannels(model: WorkspaceModel, point: Vector): WorkspaceChannel[] {
  const calculator = new RateCalculator(model.channels, point.length);
  const totals = calculator.computeRates(point);
  return model.channels.map(({ name, binOffset, binCount }, index) => ({
    name,
    observed: [...model.data.counts.subarray(binOffset, binOffset + binCount)],
    expected: [...totals.subarray(binOffset, binOffset + binCount)],
    samples: calculator.states[index].map(({ sample, rates }) => ({
      name: sample.name,
      expected: Array.from(rates, flushToZero),
    })),
  }));
}

/**
 * The objective's minimum is the likelihood ratio to the saturated model (Baker and Cousins, NIM 221 (1984) 437). Each
 * constraint adds one measurement and one parameter, so only the unconstrained parameters take degrees of freedom.
 */
function computeGoodnessOfFit(
  { channels, parameters, data }: WorkspaceModel,
  value: number,
): GoodnessOfFit | undefined {
  const filledBinCounts = channels.map(
    ({ samples, binOffset }) =>
      samples[0].nominal.filter(
        (_, bin) => data.counts[binOffset + bin] > 0 || samples.some(({ nominal }) => nominal[bin] !== 0),
      ).length,
  );
  const effective = new Set<number>();
  for (const { nominal, factorIndices, perBinIndices } of channels.flatMap(({ samples }) => samples)) {
    for (const [bin, count] of nominal.entries()) {
      if (count === 0) continue;
      for (const index of factorIndices) effective.add(index);
      for (const index of perBinIndices) effective.add(index + bin);
    }
  }
  const dof =
    sum(filledBinCounts) -
    parameters.filter(({ isFixed, constraint }, index) => !isFixed && !constraint && effective.has(index)).length;
  const statistic = Math.max(0, value);
  return dof > 0 ? { statistic, dof, pValue: computeChiSquareSurvival(statistic, dof) } : undefined;
}

function listWarnings(
  model: WorkspaceModel,
  parameters: readonly WorkspaceParameter[],
  channels: readonly WorkspaceChannel[],
): Notice[] {
  const createWarning = (
    code: string,
    items: readonly { name: string }[],
    format: (names: string) => string,
  ): Notice[] => (items.length > 0 ? [{ code, message: format(formatList(items.map(({ name }) => name))) }] : []);
  const getBounds = (index: number): Interval => model.parameters[index].bounds;
  return [
    ...model.warnings,
    ...createWarning(
      "parameter-at-bound",
      // A factor of 0 is a physical boundary, and no wider bound would help.
      parameters.filter(({ state, value }) => state === "at-bound" && Math.abs(value) > MIN_GAMMA),
      (names) => `The fit ends at a bound of ${names}. Widen the bounds in the measurement.`,
    ),
    ...createWarning(
      "unconstrained-parameter",
      parameters.filter(
        ({ state, curvatureError }, index) =>
          state !== "fixed" && curvatureError >= (getBounds(index)[1] - getBounds(index)[0]) / 2,
      ),
      (names) =>
        `The data do not constrain ${names} within the bounds, so the error given is half of the range. Fix the parameter or widen its bounds.`,
    ),
    ...createWarning(
      "negative-expectation",
      channels.filter(({ expected }) => expected.some((count) => count < 0)),
      (names) =>
        `The fit expects a negative count in an empty bin of ${names}. A penalty keeps it near 0, so the result can differ from that of pyhf. Merge the bin, or reduce its histosys variations.`,
    ),
  ];
}

/** The maximum-likelihood fit of a workspace's model. It throws a `FitError` if the minimiser does not converge. */
export async function fitWorkspace(
  model: WorkspaceModel,
  options: WorkspaceFitOptions,
  context: Context,
): Promise<WorkspaceFit> {
  if (model.isBlind)
    throw new InputError("A blind model has no observations to fit. Request only its hypothesis test.");
  const fit = fitAndProfile(model, options.level ?? ONE_SIGMA_LEVEL);
  const { minimum, profile } = fit;
  const [parameters, channels] = [
    describeParameters(model, minimum.point, fit),
    describeChannels(model, minimum.point),
  ];
  const poi = model.poiIndex === undefined ? undefined : parameters[model.poiIndex];
  const hypothesisTest =
    options.hypothesisTest && (await testWorkspace(model, options.hypothesisTest, context, minimum));
  return {
    measurement: model.measurement,
    minimiser: { status: minimum.status, iterations: minimum.iterations },
    parameters,
    poi: poi && { name: poi.name, value: poi.value, error: poi.error, profile },
    channels,
    goodnessOfFit: computeGoodnessOfFit(model, minimum.value),
    hypothesisTest,
    warnings: listWarnings(model, parameters, channels),
  };
}
