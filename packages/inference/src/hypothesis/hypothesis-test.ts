import {
  type Context,
  InputError,
  type Notice,
  type Objective,
  quote,
  type Band,
  type HypothesisTestResult,
  type ScanPoint,
} from "@mixfit/core";
import type { Minimum, Vector } from "@mixfit/numeric";
import { getInitialPoint } from "../objective/parameters.ts";
import { AsymptoticCalculator, computeAsymptoticDiscovery } from "./asymptotic.ts";
import { type HypothesisTestOptions, hypothesisTestOptionsSchema } from "./result.ts";
import { computeEffectiveCount, computeWaldError, createRiseFunction, findScale } from "./sensitivity.ts";
import { locateParameter, type ParameterOfInterest, requireFeasible, TestStatistics } from "./statistics.ts";
import { ToyCalculator } from "./toy-calculator.ts";
import { createThreadedRunner, runToyJob, type ToyOutput, type ToyThreads } from "./toys.ts";
import { validate } from "@mixfit/core/host";

/** What is tested. */
export interface HypothesisTestSubject<Source = unknown> {
  readonly objective: Objective;
  /** The name of a real parameter whose value 0 means no signal. */
  readonly parameter: string;
  /** A fit of the objective, if there already is one. */
  readonly minimum?: Minimum;
  /** Give only expected values, at the initial nuisance parameters. With `simulate`, the data are never evaluated. */
  readonly isBlind?: boolean;
  /**
   * Whether the objective is exactly −2 ln of the density that `simulate` draws from, up to a constant, with nothing
   * profiled inside it. Toys are then reweighted between hypotheses, which resolves far smaller probabilities.
   */
  readonly isExactLikelihood?: boolean;
  /** Leave out CLs and the limits, which take most of the time. For studies of the significance. */
  readonly isDiscoveryOnly?: boolean;
  /** Without it, toys run on the calling thread. */
  readonly threads?: ToyThreads<Source>;
}

/** `auto` takes toys below this effective background count. docs/hypothesis-tests.md has the errors on either side. */
export const MIN_ASYMPTOTIC_COUNT = 25;
/** A Hessian error beyond this multiple of the step that costs 1 comes from a vanishing curvature. */
const MAX_WALD_RATIO = 1e6;
const SCAN_STEP_COUNT = 20;
/** The scan ends at this multiple of the greatest limit. */
const SCAN_MARGIN = 1.1;

/** What the test can expect to see. */
interface Expectation {
  readonly asymptotic: AsymptoticCalculator;
  readonly computeSignificance: (value: number) => number;
  /** The fits that give each hypothesis its nuisance parameters. The Wald approximation has none. */
  readonly reference?: TestStatistics;
  readonly computeCount?: () => number;
}

function createWaldExpectation(objective: Objective, poi: ParameterOfInterest, observed?: TestStatistics): Expectation {
  const point = observed?.best.point ?? getInitialPoint(objective);
  const scale = findScale(createRiseFunction(objective, poi, point));
  const waldError = computeWaldError(objective, poi, point);
  // Without any counts the objective is linear, and its Hessian says nothing.
  const error = observed?.estimate === 0 && !(waldError < MAX_WALD_RATIO * scale) ? scale : waldError;
  const computeSeparation = (value: number): number => (scale < Infinity ? value / error : 0);
  return {
    asymptotic: new AsymptoticCalculator(observed, computeSeparation, scale < Infinity ? error : scale),
    computeSignificance: computeSeparation,
  };
}

function createAsimovExpectation(
  objective: Objective,
  poi: ParameterOfInterest,
  observed?: TestStatistics,
): Expectation {
  const getPoint = (value: number): Vector =>
    observed?.getHypothesisPoint(value) ?? requireFeasible(poi, getInitialPoint(objective), value);
  const fitAsimov = (point: Vector): TestStatistics =>
    new TestStatistics(objective.simulate!(point), poi, point, observed?.model);
  const nullPoint = getPoint(0);
  const asimov = fitAsimov(nullPoint);
  const computeRise = createRiseFunction(asimov.objective, poi, nullPoint);
  const scale = findScale(computeRise);
  return {
    asymptotic: new AsymptoticCalculator(
      observed,
      (value) => Math.sqrt(asimov.computeExclusionStatistic(value)),
      scale,
    ),
    computeSignificance: (value) => Math.sqrt(fitAsimov(getPoint(value)).computeDiscoveryStatistic()),
    reference: observed ?? asimov,
    computeCount: () => computeEffectiveCount(computeRise, scale),
  };
}

const listLimits = ({ observed, expected }: Band): number[] =>
  observed === undefined ? [...expected] : [observed, ...expected];

function computeAsymptoticExclusion(
  calculator: AsymptoticCalculator,
  size: number,
  value?: number,
): { cls?: Band; upperLimit: Band; scan: ScanPoint[] } {
  const upperLimit = calculator.findLimits(size);
  const end = SCAN_MARGIN * Math.max(0, ...listLimits(upperLimit).filter(Number.isFinite));
  const scan = Array.from({ length: end > 0 ? SCAN_STEP_COUNT + 1 : 0 }, (_, step) =>
    calculator.computeCls((end * step) / SCAN_STEP_COUNT),
  );
  if (value === undefined) return { upperLimit, scan };
  const { value: _, ...cls } = calculator.computeCls(value);
  return { cls, upperLimit, scan };
}

function listWarnings(
  name: string,
  { upperBound }: ParameterOfInterest,
  upperLimit: Band,
  estimate: number,
  discovery?: { significance: number },
): Notice[] {
  const limits = listLimits(upperLimit);
  const warnings: Notice[] = [];
  if (limits.some((limit) => limit > upperBound && limit < Infinity))
    warnings.push({
      code: "limit-beyond-bound",
      message: `An upper limit on ${quote(name)} exceeds its bound of ${upperBound}, so the bound was lifted to find it.`,
    });
  if (estimate > upperBound)
    warnings.push({
      code: "estimate-beyond-bound",
      message: `The best value of ${quote(name)} is ${estimate.toPrecision(4)}, but the significance is that of its upper bound, ${upperBound}, and is too low. Widen the bound.`,
    });
  if (limits.includes(Infinity))
    warnings.push({
      code: "no-upper-limit",
      message: `An upper limit on ${quote(name)} is infinite: no value that could be fitted is excluded. Check whether the signal has no effect, or the nuisance parameters can cancel it.`,
    });
  if (discovery?.significance === Infinity)
    warnings.push({
      code: "infinite-significance",
      message: `The data are impossible if ${quote(name)} is 0: a bin has events but no background. Give the background a yield and an uncertainty there.`,
    });
  return warnings;
}

/** Discovery significance, CLs (Read, J. Phys. G 28 (2002) 2693) and upper limits for one parameter of an objective. */
export async function testHypothesis<Source>(
  subject: HypothesisTestSubject<Source>,
  options: HypothesisTestOptions,
  context: Context,
): Promise<HypothesisTestResult> {
  const { objective, parameter, minimum, threads } = subject;
  const { level, value, method, toys } = validate(hypothesisTestOptionsSchema, options, ["hypothesisTest"]);
  if (method === "toys" && !objective.simulate)
    throw new InputError('Toys need an objective that has `simulate`. Use "asymptotic", or another fitter.', [
      "hypothesisTest",
      "method",
    ]);
  const poi = locateParameter(objective, parameter);
  const start = minimum?.point ?? getInitialPoint(objective);
  const observed = subject.isBlind
    ? undefined
    : new TestStatistics(objective, poi, requireFeasible(poi, start, Math.max(0, start[poi.index])), minimum?.model);
  const { asymptotic, computeSignificance, reference, computeCount } = (
    objective.simulate ? createAsimovExpectation : createWaldExpectation
  )(objective, poi, observed);
  const effectiveCount = method === "auto" ? computeCount?.() : undefined;
  const calculator =
    reference && (method === "toys" || (effectiveCount ?? Infinity) < MIN_ASYMPTOTIC_COUNT)
      ? new ToyCalculator({
          parameter,
          toyCount: toys,
          isWeighted: subject.isExactLikelihood ?? false,
          reference,
          observed,
          asymptotic,
          runToys: threads
            ? createThreadedRunner(threads)
            : (job, progress): Promise<ToyOutput[]> => runToyJob(objective, job, progress),
        })
      : undefined;

  const exclusion = subject.isDiscoveryOnly
    ? { upperLimit: { expected: [] }, scan: [] }
    : calculator
      ? await calculator.computeExclusion(1 - level, value, context.span(0, 0.8))
      : computeAsymptoticExclusion(asymptotic, 1 - level, value);
  const discovery = calculator
    ? await calculator.computeDiscovery(context.span(0.8, 1))
    : observed && computeAsymptoticDiscovery(observed.computeDiscoveryStatistic());
  return {
    method: calculator ? "toys" : reference ? "asymptotic" : "wald",
    level,
    ...(observed && { estimate: observed.estimate }),
    ...discovery,
    ...(value !== undefined && { value, expectedSignificance: computeSignificance(value) }),
    ...exclusion,
    ...(effectiveCount !== undefined && { effectiveCount }),
    ...(calculator && { toys }),
    warnings: [
      ...listWarnings(parameter, poi, exclusion.upperLimit, observed?.estimate ?? 0, discovery),
      ...(calculator?.listWarnings() ?? []),
    ],
  };
}
