import { sum, type Notice, type Options } from "@mixfit/core";
import type { Trial, TrialBlock } from "../jobs/job.ts";
import type { EstimatorSummary, Measure } from "./summary.ts";
import { ClusteredMean } from "./clustered-mean.ts";
import { computeAbsoluteError, computeKld, computeRelativeAbsoluteError } from "../components/measures.ts";

const PULL_BINNING = { low: -5, high: 5, bins: 40 };
const MAX_EXAMPLE_POINTS = 600;
/** An interval that ends on the true fraction, as at 0 or 1, covers it despite floating-point rounding. */
const COVERAGE_TOLERANCE = 1e-12;

/** Running sums of one estimator's trials, in memory that does not grow with them. */
export class TrialAccumulator {
  readonly #means = {
    absoluteError: new ClusteredMean(),
    relativeAbsoluteError: new ClusteredMean(),
    kld: new ClusteredMean(),
    coverage: new ClusteredMean(),
    intervalWidth: new ClusteredMean(),
  };
  readonly #classes: { bias: ClusteredMean; pull: ClusteredMean; squaredPull: ClusteredMean }[];
  readonly #training = new ClusteredMean();
  readonly #failures = new Map<string, Notice & { count: number }>();
  readonly #selectedByRepeat = new Map<number, Options>();
  readonly #pulls = Array.from({ length: PULL_BINNING.bins }, () => 0);
  readonly #examples: EstimatorSummary["examples"][number][] = [];
  readonly #stride: number;
  #trialCount = 0;
  #seconds = 0;

  constructor(classCount: number, trialCount: number) {
    this.#classes = Array.from({ length: classCount }, () => ({
      bias: new ClusteredMean(),
      pull: new ClusteredMean(),
      squaredPull: new ClusteredMean(),
    }));
    this.#stride = Math.ceil((trialCount * classCount) / MAX_EXAMPLE_POINTS);
  }

  add(repeat: number, { trials, selected, seconds }: TrialBlock): void {
    if (selected) this.#selectedByRepeat.set(repeat, selected);
    this.#training.add(repeat, seconds.training);
    this.#seconds += seconds.trials;
    for (const trial of trials) this.#addTrial(repeat, trial);
  }

  #addTrial(repeat: number, { events, truth, realised, fractions, errors, intervals, failure }: Trial): void {
    const isExample = this.#trialCount++ % this.#stride === 0;
    if (failure) this.#failures.getOrInsert(failure.code, { ...failure, count: 0 }).count++;
    if (!fractions || truth.length === 0) return;
    if (isExample) this.#examples.push({ truth, fractions });
    this.#means.absoluteError.add(repeat, computeAbsoluteError({ realised, fractions, events }));
    this.#means.relativeAbsoluteError.add(repeat, computeRelativeAbsoluteError({ realised, fractions, events }));
    this.#means.kld.add(repeat, computeKld({ realised, fractions, events }));
    for (const [index, { bias, pull, squaredPull }] of this.#classes.entries()) {
      const residual = fractions[index] - truth[index];
      bias.add(repeat, residual);
      if (intervals) {
        const [low, high] = intervals[index];
        this.#means.coverage.add(
          repeat,
          Number(low - COVERAGE_TOLERANCE <= truth[index] && truth[index] <= high + COVERAGE_TOLERANCE),
        );
        this.#means.intervalWidth.add(repeat, high - low);
      }
      if (!errors || errors[index] === 0) continue;
      const value = residual / errors[index];
      pull.add(repeat, value);
      squaredPull.add(repeat, value ** 2);
      this.#pulls[
        Math.min(
          PULL_BINNING.bins - 1,
          Math.max(
            0,
            Math.floor((PULL_BINNING.bins * (value - PULL_BINNING.low)) / (PULL_BINNING.high - PULL_BINNING.low)),
          ),
        )
      ]++;
    }
  }

  /**
   * A pull is (estimate − truth) / standard error. `pullWidth` is the root of its variance, averaged over the classes.
   */
  summarise(): Omit<EstimatorSummary, "name" | "rank"> {
    const listClassMeasures = (key: "bias" | "pull" | "squaredPull"): Measure[] | undefined => {
      const measures = this.#classes.flatMap((means) => means[key].measure ?? []);
      return measures.length === this.#classes.length ? measures : undefined;
    };
    const [pullMean, squares] = [listClassMeasures("pull"), listClassMeasures("squaredPull")];
    const failures = [...this.#failures.values()];
    const selected = Array.from(
      Map.groupBy(this.#selectedByRepeat.values(), (options) => JSON.stringify(options)).values(),
      (same) => ({ options: same[0], count: same.length }),
    );
    return {
      trials: this.#trialCount,
      failed: sum(failures.map(({ count }) => count)),
      failures,
      ...Object.fromEntries(Object.entries(this.#means).map(([name, { measure }]) => [name, measure])),
      ...(selected.length > 0 && { selected }),
      bias: listClassMeasures("bias"),
      pullMean,
      pullWidth:
        pullMean &&
        squares &&
        Math.sqrt(
          Math.max(0, sum(squares.map(({ mean }, index) => mean - pullMean[index].mean ** 2)) / squares.length),
        ),
      seconds: { training: this.#training.measure!.mean, mixture: this.#seconds / this.#trialCount },
      pulls: { low: PULL_BINNING.low, high: PULL_BINNING.high, counts: this.#pulls },
      examples: this.#examples,
    };
  }
}
