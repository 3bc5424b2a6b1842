import { formatCount, InputError, type LabelledSample, quote, sum } from "@mixfit/core";
import { takeRows } from "@mixfit/core/host";
import { checkClasses, type LoadedProtocol, type Sampling } from "@mixfit/pipeline";
import type { StudyEvents } from "./data.ts";
import { getTestSample, type Split, splitTrainTest } from "./split.ts";

/**
 * A judgement: in the normal approximation a draw exhausts a class with probability 3e-7. It sets how many mixtures a
 * summary reports as `shortened`; test/study.test.ts checks that studies at the limit finish.
 */
const MARGIN_SIGMAS = 5;
/** The proportion of a repeat's mixtures that may be shortened, so that a few extreme ones do not stop a study. */
const MAX_SHORTENED_PROPORTION = 0.05;

/** The largest mixtures that can be drawn from a test sample. */
export class TestPoolCapacity {
  readonly counts: number[];
  /** sqrt(Σ m² / n) over cluster sizes m: how much drawing whole groups widens a class count's distribution. */
  readonly #clusterFactor: number = 1;

  constructor({ classes, labels, groups, size }: LabelledSample) {
    this.counts = classes.map(() => 0);
    for (const label of labels) this.counts[label]++;
    if (!groups) return;
    const clusterSizes = new Map<number, number>();
    for (const [row, group] of groups.entries()) {
      const cluster = group * classes.length + labels[row];
      clusterSizes.set(cluster, (clusterSizes.get(cluster) ?? 0) + 1);
    }
    this.#clusterFactor = Math.sqrt(sum(Array.from(clusterSizes.values(), (count) => count ** 2)) / size);
  }

  /** The size of a mixture that is not shortened. */
  getRequestedSize({ events }: Sampling): number {
    return events === "test" ? sum(this.counts) : events;
  }

  /**
   * For each class, the largest mixture size n with n f + z c sqrt(n f (1 − f)) ≤ the class's count, where f is its
   * entry of `fractions`, z is `MARGIN_SIGMAS` and c the cluster factor. It is fixed before the draw, so adds no bias.
   * Exact counts need no margin, and with replacement one event suffices.
   */
  computeMaxSizes(fractions: readonly number[], { replacement, counts }: Sampling): number[] {
    return fractions.map((fraction, label) => {
      if (fraction === 0) return Infinity;
      const count = this.counts[label];
      if (replacement) return count > 0 ? Infinity : 0;
      if (counts === "exact") return Math.floor(count / fraction);
      const margin = MARGIN_SIGMAS * this.#clusterFactor * Math.sqrt(fraction * Math.max(0, 1 - fraction));
      const root = (Math.sqrt(margin ** 2 + 4 * fraction * count) - margin) / (2 * fraction);
      return Math.max(count, Math.floor(root ** 2));
    });
  }
}

/** Throws an `InputError` if `split` of the data set `name` has too few events to train on. */
export function validateTrainingSize(name: string, sample: LabelledSample, split: Split): void {
  const withoutColumns = { ...sample, columns: [] };
  const { training } = splitTrainTest(withoutColumns, split);
  try {
    checkClasses(takeRows(withoutColumns, training), ` to train on, in ${quote(name)}`);
  } catch (error) {
    const key = split.trainingEvents === undefined ? "data" : "trainingEvents";
    throw new InputError((error as InputError).reason, [key]);
  }
}

/**
 * Throws an `InputError` if `split` of the data set `name` has too few events to draw its mixtures from. Returns the
 * size of those that are not shortened.
 */
export function validateMixtureSizes(
  name: string,
  { sample, test }: StudyEvents,
  split: Split,
  { mixtureCount, getFractions }: LoadedProtocol,
  sampling: Sampling,
): number {
  const capacity = new TestPoolCapacity(getTestSample({ sample: { ...sample, columns: [] }, test }, split));
  const requestedSize = capacity.getRequestedSize(sampling);
  let shortened = 0;
  let worst = { limit: requestedSize, label: 0 };
  for (let index = 0; index < mixtureCount; index++) {
    const maxSizes = capacity.computeMaxSizes(getFractions(split, index), sampling);
    const limit = Math.min(...maxSizes);
    if (limit < requestedSize) shortened++;
    if (limit < worst.limit) worst = { limit, label: maxSizes.indexOf(limit) };
  }
  if (worst.limit > 0 && shortened <= MAX_SHORTENED_PROPORTION * mixtureCount) return requestedSize;
  const [className, remedy] = [quote(sample.classes[worst.label]), test ? 'add events to "test"' : 'raise "holdout"'];
  if (worst.limit === 0)
    throw new InputError(`${quote(name)} has no event of the class ${className} to test with: ${remedy}.`, ["data"]);
  throw new InputError(
    `A mixture may need more events of the class ${className} than the ${capacity.counts[worst.label]} that ` +
      `${quote(name)} has to test with. No event is drawn twice: ask for at most ${formatCount(worst.limit, "event")}, ` +
      `${remedy}, or set "protocol.replacement: true".`,
    ["protocol", "events"],
  );
}
