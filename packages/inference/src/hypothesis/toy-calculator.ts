import { type Context, FitError, type Notice, type Band, type Discovery, type ScanPoint } from "@mixfit/core";
import { computeNormalCdf, computeNormalQuantile, sum, type Vector } from "@mixfit/numeric";
import { type AsymptoticCalculator, computeAsymptoticDiscovery, lineariseCls } from "./asymptotic.ts";
import { BAND_SIGMAS, MAX_TOY_COUNT } from "./result.ts";
import type { TestStatistics } from "./statistics.ts";
import { computeImportanceWeights, ToyDistribution } from "./toy-distribution.ts";
import type { ToyBatch, ToyRunner } from "./toys.ts";

export interface ToySettings {
  readonly parameter: string;
  readonly toyCount: number;
  /** Whether toys of one hypothesis can be reweighted to the others. */
  readonly isWeighted: boolean;
  readonly runToys: ToyRunner;
  /** The fits that give each hypothesis its nuisance parameters: to the observed data, or blind to Asimov data. */
  readonly reference: TestStatistics;
  readonly observed?: TestStatistics;
  readonly asymptotic: AsymptoticCalculator;
}

/** CLs of the five expected curves and then the observed one, at one value. */
interface GridPoint {
  readonly value: number;
  readonly curves: readonly { readonly cls: number; readonly isResolved: boolean }[];
}

const BATCH_SIZE = 50;
/** A discovery toy needs two fits, and a limit's toy about ten. 10,000 unweighted toys resolve 3σ. */
const DISCOVERY_TOY_FACTOR = 5;
const REFINEMENT_FACTOR = 10;
const MAX_FAILURE_RATE = 0.01;
/** The ratio of neighbouring grid values, at which interpolation moves a limit by less than 0.5%. */
const GRID_RATIO = 1.3;
/** The grid spans the asymptotic limits at sizes this many times as great and as small. */
const SIZE_MARGIN = 3;
const MAX_GRID_SIZE = 16;
const MAX_GRID_EXTENSIONS = 6;
const CURVE_NAMES = ["-2σ", "-1σ", "median", "+1σ", "+2σ", "observed"];

const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));

/** A limit is the last crossing of `size`, so that every greater value on the grid is excluded. */
const findLastAccepted = (points: readonly GridPoint[], curve: number, size: number): number =>
  points.findLastIndex(({ curves }) => curves[curve].cls > size);

const toBand = (values: Vector): Band => ({
  ...(values.length > BAND_SIGMAS.length && { observed: values.at(-1) }),
  expected: values.slice(0, BAND_SIGMAS.length),
});

/**
 * Frequentist p-values from toys, which resample the main and the auxiliary data at (μ, θ̂̂(μ)) (ATLAS and CMS,
 * ATL-PHYS-PUB-2011-11). Where the toys give no estimate, the asymptotic value stands, within what they allow.
 */
export class ToyCalculator {
  readonly #settings: ToySettings;
  readonly #unresolved: string[] = [];
  #failureCount = 0;

  constructor(settings: ToySettings) {
    this.#settings = settings;
  }

  /** p₀ = P(q₀ ≥ observed | μ = 0). Weighted toys at μ̂ / 2 and μ̂ fill the tail, however far out it is. */
  async computeDiscovery(context: Context): Promise<Discovery | undefined> {
    const { observed, toyCount, isWeighted } = this.#settings;
    if (!observed) return undefined;
    const statistic = observed.computeDiscoveryStatistic();
    if (statistic === 0) return { significance: 0, pValue: 1 };
    const asymptotic = computeAsymptoticDiscovery(statistic);
    if (statistic === Infinity) return asymptotic;
    const hypotheses = isWeighted ? [0, observed.estimate / 2, observed.estimate] : [0];
    const plans = hypotheses.map((value) => ({
      value,
      values: [0],
      toyCount: isWeighted ? toyCount : DISCOVERY_TOY_FACTOR * toyCount,
    }));
    const tail = (await this.#generate("discovery", plans, context))(0, 0).estimateTail(statistic);
    if (!tail.isResolved)
      this.#unresolved.push(`the discovery p-value (the toys show that it is below ${tail.high.toPrecision(2)})`);
    const pValue = tail.isResolved ? tail.probability : clamp(asymptotic.pValue, tail.low, tail.high);
    return pValue === asymptotic.pValue
      ? asymptotic
      : { significance: Math.max(0, -computeNormalQuantile(pValue)), pValue };
  }

  /** CLs on a grid about the asymptotic limits, and the limits by interpolation. The grid grows until it holds them. */
  async computeExclusion(
    size: number,
    value: number | undefined,
    context: Context,
  ): Promise<{ cls?: Band; upperLimit: Band; scan: ScanPoint[] }> {
    const { asymptotic, toyCount } = this.#settings;
    const { observed, expected } = asymptotic.findLimits(size);
    const limits = observed === undefined ? expected : [...expected, observed];
    // CLs is 1 at μ = 0.
    let points: GridPoint[] = [{ value: 0, curves: limits.map(() => ({ cls: 1, isResolved: true })) }];
    let grid = [...new Set([...this.#chooseGrid(size), ...(value ? [value] : [])])].toSorted(
      (left, right) => left - right,
    );
    const addPoints = async (purpose: string, values: Vector, toyCount: number, progress: Context): Promise<void> => {
      const kept = points.filter((point) => !values.includes(point.value));
      points = [...kept, ...(await this.#scanGrid(purpose, values, toyCount, progress))].toSorted(
        (left, right) => left.value - right.value,
      );
    };
    for (let round = 0; grid.length > 0 && round <= MAX_GRID_EXTENSIONS; round++) {
      await addPoints(`limit ${round}`, grid, toyCount, round === 0 ? context : context.span(1, 1));
      const isOpen = limits.some((limit, curve) => limit < Infinity && points.at(-1)!.curves[curve].cls > size);
      grid = isOpen ? [1, 2, 3].map((power) => points.at(-1)!.value * GRID_RATIO ** power) : [];
    }
    // After a deficit both tails are small, and the observed limit needs more toys.
    const index = findLastAccepted(points, limits.length - 1, size);
    if (observed !== undefined && points.slice(index, index + 2).some(({ curves }) => !curves.at(-1)!.isResolved)) {
      const values = points.slice(Math.max(1, index), index + 3).map((point) => point.value);
      await addPoints("refinement", values, Math.min(MAX_TOY_COUNT, REFINEMENT_FACTOR * toyCount), context.span(1, 1));
    }
    const upperLimit = toBand(limits.map((_, curve) => this.#interpolateLimit(points, curve, size)));
    const scan = points.map((point) => ({ value: point.value, ...toBand(point.curves.map(({ cls }) => cls)) }));
    const curves = points.find((point) => point.value === value)?.curves;
    for (const [curve, { isResolved }] of curves?.entries() ?? [])
      if (!isResolved) this.#unresolved.push(`the ${CURVE_NAMES[curve]} CLs`);
    return { cls: curves && toBand(curves.map(({ cls }) => cls)), upperLimit, scan };
  }

  listWarnings(): Notice[] {
    const warnings: Notice[] = [];
    if (this.#unresolved.length > 0) {
      const message = `Too few toys fall in the tail for ${this.#unresolved.join(", ")}. These values are imprecise, or are asymptotic ones within the range that the toys allow. Raise "toys" from ${this.#settings.toyCount}.`;
      warnings.push({ code: "unresolved-tail", message });
    }
    if (this.#failureCount > 0)
      warnings.push({
        code: "failed-toys",
        message: `${this.#failureCount} toys are left out, since their fits did not converge.`,
      });
    return warnings;
  }

  #chooseGrid(size: number): number[] {
    const { asymptotic } = this.#settings;
    const sizes = [Math.min(SIZE_MARGIN * size, (1 + size) / 2), size, size / SIZE_MARGIN];
    const anchors = sizes
      .flatMap((other) => BAND_SIGMAS.map((sigmas) => asymptotic.findExpectedLimit(other, sigmas)))
      .filter(Number.isFinite);
    const [low, high] = [Math.min(...anchors), Math.max(...anchors)];
    const stepCount = clamp(Math.ceil(Math.log(high / low) / Math.log(GRID_RATIO)) || 1, 1, MAX_GRID_SIZE);
    const grid =
      anchors.length > 0
        ? Array.from({ length: stepCount + 1 }, (_, step) => low * (high / low) ** (step / stepCount))
        : [];
    const observed = sizes.map((other) => asymptotic.findObservedLimit(other) ?? Infinity).filter(Number.isFinite);
    return observed.every((limit) => limit > low && limit < high) ? grid : [...grid, ...observed];
  }

  /** CLs = P(q̃_μ ≥ q | μ) / P(q̃_μ ≥ q | 0), where q is observed, or is a quantile of the toys without signal. */
  async #scanGrid(purpose: string, grid: Vector, toyCount: number, context: Context): Promise<GridPoint[]> {
    const { isWeighted, observed, asymptotic } = this.#settings;
    const signalPlans = grid.map((value) =>
      isWeighted
        ? { value, values: grid, toyCount: Math.ceil(toyCount / grid.length) }
        : { value, values: [value], toyCount },
    );
    const getDistribution = await this.#generate(
      purpose,
      [{ value: 0, values: grid, toyCount }, ...signalPlans],
      context,
    );
    return grid.map((value, index) => {
      const [background, signal] = [getDistribution(0, value), getDistribution(index + 1, value)];
      const fallback = asymptotic.computeCls(value);
      const statistics = BAND_SIGMAS.map((sigmas) => background.findQuantile(computeNormalCdf(sigmas)));
      if (observed) statistics.push(observed.computeExclusionStatistic(value));
      const curves = statistics.map((statistic, curve) => {
        const [numerator, denominator] = [signal.estimateTail(statistic), background.estimateTail(statistic)];
        const isResolved = numerator.isResolved && denominator.isResolved;
        const cls =
          denominator.isResolved && numerator.probability > 0
            ? numerator.probability / denominator.probability
            : clamp(
                fallback.expected[curve] ?? fallback.observed,
                numerator.low / denominator.high,
                numerator.high / denominator.low,
              );
        return { cls: Math.min(1, cls), isResolved };
      });
      return { value, curves };
    });
  }

  #interpolateLimit(points: readonly GridPoint[], curve: number, size: number): number {
    const index = findLastAccepted(points, curve, size);
    if (index === points.length - 1) return Infinity;
    const [below, above] = [points[index], points[index + 1]];
    if (!below.curves[curve].isResolved || !above.curves[curve].isResolved)
      this.#unresolved.push(`the ${CURVE_NAMES[curve]} limit`);
    const [from, to] = [below, above].map(({ curves }) =>
      lineariseCls(Math.max(Number.MIN_VALUE * 2, curves[curve].cls)),
    );
    return below.value + ((above.value - below.value) * (lineariseCls(size) - from)) / (to - from);
  }

  /** Runs each plan's toys, and returns the distribution of the statistic at a value under the hypothesis of a plan. */
  async #generate(
    purpose: string,
    plans: readonly { readonly value: number; readonly values: Vector; readonly toyCount: number }[],
    context: Context,
  ): Promise<(hypothesis: number, value: number) => ToyDistribution> {
    const { parameter, isWeighted, reference, runToys } = this.#settings;
    const batches = plans.flatMap(({ values, toyCount }, hypothesis) =>
      Array.from({ length: Math.ceil(toyCount / BATCH_SIZE) }, (_, batchIndex): ToyBatch => ({
        hypothesis,
        batchIndex,
        values,
        toyCount: Math.min(BATCH_SIZE, toyCount - batchIndex * BATCH_SIZE),
      })),
    );
    const points = plans.map(({ value }) => reference.getHypothesisPoint(value));
    const outputs = await runToys({ parameter, purpose, points, isWeighted, batches }, context);
    const statistics = plans.map((_, hypothesis) =>
      outputs.flatMap((output, index) => (batches[index].hypothesis === hypothesis ? output.statistics : [])),
    );
    const toyCounts = statistics.map(({ length }) => length);
    const requestedCount = sum(plans.map(({ toyCount }) => toyCount));
    const failureCount = requestedCount - sum(toyCounts);
    if (failureCount > MAX_FAILURE_RATE * requestedCount)
      throw new FitError(
        "no-convergence",
        `The fits of ${failureCount} of ${requestedCount} toys did not converge. Use the asymptotic method, or fewer parameters.`,
      );
    this.#failureCount += failureCount;

    const weights = isWeighted
      ? computeImportanceWeights(
          outputs.flatMap(({ costs }) => costs),
          toyCounts,
        )
      : undefined;
    return (hypothesis, value) => {
      const column = plans[hypothesis].values.indexOf(value);
      const toys = weights ? statistics.flat() : statistics[hypothesis];
      return new ToyDistribution(
        toys.map((toy) => toy[column]),
        weights?.[hypothesis],
        toyCounts[hypothesis],
      );
    };
  }
}
