import type { Random } from "../contracts/context.ts";
import type { Labels, Sample } from "../contracts/sample.ts";
import { groupRowsByCode, sortRowsByCode, createSharedArray } from "../data/arrays.ts";
import { countGroups } from "../data/samples.ts";

const MAX_EVENTS_FOR_FIVE_FOLDS = 50_000;
const MIN_EVENTS_FOR_TWO_FOLDS = 300_000;

/**
 * The default number of folds for a sample of `size` events: 5 up to 50,000, 3 below 300,000, and 2 from there. More
 * folds give each model more of a small sample, and fewer save time on a large one. The thresholds are a judgement. They
 * affect precision and not bias: to check them, compare the errors of runs with different values of a projector's `folds`.
 */
export function chooseFoldCount({ size }: Pick<Sample, "size">): number {
  return size <= MAX_EVENTS_FOR_FIVE_FOLDS ? 5 : size < MIN_EVENTS_FOR_TWO_FOLDS ? 3 : 2;
}

/** Each event's fold, below `foldCount`, which is at most 256. Folds are stratified by class, and no group is split. */
export function assignFolds(sample: Labels & Pick<Sample, "groups">, foldCount: number, random: Random): Uint8Array {
  const { classes, labels, groups } = sample;
  const folds = createSharedArray(Uint8Array, labels.length);
  if (!groups) {
    let assignedCount = 0;
    for (const rows of groupRowsByCode(labels, classes.length)) {
      random.shuffle(rows);
      for (let i = 0; i < rows.length; i++) folds[rows[i]] = assignedCount++ % foldCount;
    }
    return folds;
  }

  // Largest group first, each to the fold that has the fewest events of its classes.
  const { rows, ends } = sortRowsByCode(groups, countGroups(groups));
  const getStart = (group: number): number => (group === 0 ? 0 : ends[group - 1]);
  const shuffled = random.shuffle(ends.map((_, group) => group));
  const sizes = shuffled.map((group) => ends[group] - getStart(group));
  const maxSize = sizes.reduce((largest, size) => Math.max(largest, size), 0);
  const order = sortRowsByCode(
    sizes.map((size) => maxSize - size),
    maxSize + 1,
  ).rows;
  const classCounts = Array.from({ length: foldCount }, () => new Float64Array(classes.length));
  for (let index = 0; index < order.length; index++) {
    const group = shuffled[order[index]];
    const start = getStart(group);
    let bestFold = 0;
    for (let fold = 0, minOverlap = Infinity; fold < foldCount; fold++) {
      let overlap = 0;
      for (let i = start; i < ends[group]; i++) overlap += classCounts[fold][labels[rows[i]]];
      if (overlap >= minOverlap) continue;
      minOverlap = overlap;
      bestFold = fold;
    }
    for (let i = start; i < ends[group]; i++) {
      folds[rows[i]] = bestFold;
      classCounts[bestFold][labels[rows[i]]]++;
    }
  }
  return folds;
}

/** The rows outside `fold`, which train its model, and the rows in it, which that model projects. */
export function splitAtFold(folds: Uint8Array, fold: number): { trainRows: Uint32Array; heldOutRows: Uint32Array } {
  const [trainRows, heldOutRows] = [new Uint32Array(folds.length), new Uint32Array(folds.length)];
  let heldOutCount = 0;
  // No branch here: folds are random, so it would be mispredicted. The next row overwrites the copy that is not needed.
  for (let row = 0; row < folds.length; row++) {
    trainRows[row - heldOutCount] = heldOutRows[heldOutCount] = row;
    heldOutCount += Number(folds[row] === fold);
  }
  return {
    trainRows: trainRows.subarray(0, folds.length - heldOutCount),
    heldOutRows: heldOutRows.subarray(0, heldOutCount),
  };
}
