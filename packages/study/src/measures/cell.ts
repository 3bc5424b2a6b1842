import { computeTwoSidedTPValue } from "@mixfit/numeric";
import { sum, type Awaitable } from "@mixfit/core";
import type { BlobStore } from "../jobs/blob-store.ts";
import type { Trial, TrialBlock } from "../jobs/job.ts";
import type { Cell } from "../plan/plan.ts";
import type { CellSummary, Comparison } from "./summary.ts";
import { ClusteredMean } from "./clustered-mean.ts";
import { TrialAccumulator } from "./trial-accumulator.ts";
import { deserialise } from "@mixfit/core/host";
import type { LoadedMeasure } from "@mixfit/pipeline";

/** The conventional level of a test. Within a cell, it has no correction for multiple comparisons. */
export const SIGNIFICANCE_LEVEL = 0.05;
/** A mean difference below this proportion of the means is floating-point rounding. */
const DIFFERENCE_TOLERANCE = 1e-9;

/** Some mixtures of one repeat, with every estimator's trial on each. */
export interface TrialRows extends Pick<CellSummary, "data" | "classes" | "sweep"> {
  /** Both count from 0. */
  readonly repeat: number;
  readonly start: number;
  /** The ids of pre-drawn samples. */
  readonly sampleIds?: readonly string[];
  readonly estimators: readonly { readonly name: string; readonly trials: readonly Trial[] }[];
}

export type TrialSink = (rows: TrialRows) => Awaitable<void>;

export interface StudyMeasure extends LoadedMeasure {
  readonly name: string;
}

export interface CellResult {
  readonly summary: CellSummary;
  /** The estimators, in the study's order. */
  readonly names: readonly string[];
  /** How much worse `name` is than `other` on the mixtures where both have a value. 0 for a tie, or with no such mixture. */
  readonly getLoss: (measure: string, name: string, other: string) => number;
}

/** One measure's running means: of each estimator, and of the loss of each against each earlier one. */
class MeasureAccumulator {
  readonly means: ClusteredMean[];
  readonly losses: ClusteredMean[][];
  readonly #measure: LoadedMeasure;

  constructor(measure: LoadedMeasure, estimatorCount: number) {
    this.#measure = measure;
    this.means = Array.from({ length: estimatorCount }, () => new ClusteredMean());
    this.losses = this.means.map((_, index) => Array.from({ length: index }, () => new ClusteredMean()));
  }

  add(repeat: number, level: number, blocks: readonly TrialBlock[]): void {
    const { compute, isHigherBetter } = this.#measure;
    const values = blocks.map(({ trials }) =>
      trials.map(({ fractions, ...trial }) =>
        fractions && trial.truth.length > 0 ? compute({ ...trial, fractions, level }) : Number.NaN,
      ),
    );
    const sign = isHigherBetter ? -1 : 1;
    for (const [index, own] of values.entries()) {
      for (const [mixture, value] of own.entries()) {
        this.means[index].add(repeat, value);
        for (let other = 0; other < index; other++)
          this.losses[index][other].add(repeat, sign * (value - values[other][mixture]));
      }
    }
  }

  getLoss(index: number, other: number): number {
    if (index < other) return -this.getLoss(other, index);
    const loss = this.losses[index][other].measure?.mean ?? 0;
    return Math.abs(loss) > DIFFERENCE_TOLERANCE * Math.abs(this.means[index].measure?.mean ?? 0) ? loss : 0;
  }
}

/**
 * Reads a cell's trials from `cache` in their fixed order, passes them to `sink`, and summarises them. Adds to
 * `failedKeys` the keys of the blocks in which a component threw on every mixture.
 */
export async function summariseCell(
  { data, point, protocol, blocks }: Cell,
  measures: readonly StudyMeasure[],
  cache: BlobStore,
  sink: TrialSink,
  failedKeys: Set<string>,
): Promise<CellResult> {
  const heading = { data: data.name, classes: data.events.sample.classes, sweep: point.sweep };
  const names = point.estimators.map(([name]) => name);
  const mixtureCount = sum(blocks.map(({ range }) => range.end - range.start));
  const accumulators = names.map(() => new TrialAccumulator(heading.classes.length, mixtureCount));
  const byMeasure = new Map(measures.map((measure) => [measure.name, new MeasureAccumulator(measure, names.length)]));
  let shortened = 0;

  for (const { config, range, keys } of blocks) {
    const { repeat, level } = config;
    const trialBlocks = keys.map((key) => readBlock(cache, key));
    for (const [index, block] of trialBlocks.entries()) {
      accumulators[index].add(repeat, block);
      if (block.trials.every(({ failure }) => failure?.code === "part-failed")) failedKeys.add(keys[index]);
    }
    shortened += trialBlocks[0].shortened;
    for (const accumulator of byMeasure.values()) accumulator.add(repeat, level, trialBlocks);
    await sink({
      ...heading,
      repeat,
      start: range.start,
      ...(data.samples && { sampleIds: data.samples.ids.slice(range.start, range.end) }),
      estimators: trialBlocks.map(({ trials }, index) => ({ name: names[index], trials })),
    });
  }

  const ranking = byMeasure.get(measures[0].name)!;
  const comparisons = ranking.losses.flatMap((losses, second) =>
    losses.flatMap(
      (loss, first) => compareEstimators(names[first], names[second], loss, ranking.getLoss(second, first) === 0) ?? [],
    ),
  );
  // Plain means would favour an estimator that fails on the hard mixtures. With no failures the two orders agree.
  const wins = Map.groupBy(comparisons, ({ better }) => better);
  const countWins = (index: number): number => wins.get(names[index])?.length ?? 0;
  const getMeanLoss = (index: number): number =>
    (measures[0].isHigherBetter ? -1 : 1) * (ranking.means[index].measure?.mean ?? Number.NaN);
  const isUnscored = (index: number): number => Number(Number.isNaN(getMeanLoss(index)));
  const estimators = [...names.keys()]
    .toSorted(
      (a, b) => countWins(b) - countWins(a) || isUnscored(a) - isUnscored(b) || getMeanLoss(a) - getMeanLoss(b) || 0,
    )
    .map((index, position) => ({
      name: names[index],
      rank: position + 1,
      ...accumulators[index].summarise(),
      measures: Object.fromEntries(
        [...byMeasure].flatMap(([name, { means }]) => (means[index].measure ? [[name, means[index].measure]] : [])),
      ),
    }));
  return {
    summary: { ...heading, protocol, shortened, estimators, comparisons },
    names,
    getLoss: (measure, name, other) => byMeasure.get(measure)!.getLoss(names.indexOf(name), names.indexOf(other)),
  };
}

function readBlock(cache: BlobStore, key: string): TrialBlock {
  try {
    return deserialise(cache.read(key)) as TrialBlock;
  } catch (cause) {
    cache.remove(key);
    throw new Error(
      `A file in ${cache.directory} was damaged, and is now removed. Run the study again to redo its trials.`,
      { cause },
    );
  }
}

/**
 * A two-sided paired t test of how much worse `second` is than `first`: t = mean / standard error, on repeatCount − 1
 * degrees of freedom. One repeat gives no p-value.
 */
function compareEstimators(
  first: string,
  second: string,
  { measure, repeatCount }: ClusteredMean,
  isTie: boolean,
): Comparison | undefined {
  if (!measure) return undefined;
  const { mean, error } = measure;
  const [better, worse] = mean < 0 ? [second, first] : [first, second];
  const difference = { ...measure, mean: Math.abs(mean) };
  if (error === undefined) return { better, worse, difference, distinguishable: false };
  const pValue = isTie ? 1 : computeTwoSidedTPValue(mean / error, repeatCount - 1);
  return { better, worse, difference, pValue, distinguishable: pValue < SIGNIFICANCE_LEVEL };
}
