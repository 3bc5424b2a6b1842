import { isDeepStrictEqual } from "node:util";
import type { Forecast } from "./forecast.ts";

/** The forecast for each of some subsets of the features. They may be computed in parallel. */
export type SubsetForecaster = (subsets: readonly (readonly string[])[]) => Promise<Forecast[]>;

export interface Elimination {
  /** The features, the last to be removed first. */
  readonly order: readonly string[];
  /** The features that remained, for each size from 1 to all. */
  readonly remainingSets: readonly (readonly string[])[];
}

// Set by judgement; test/features.test.ts checks known rankings. No result may depend on the number of threads.
/** The features that are tried at once, after the first of a step. */
const BATCH_SIZE = 2;
const MAX_PREDICTED_STEPS = 4;
/** Up to this size, every step tries all features. */
const MAX_SMALL_SIZE = 3;
/** The noise of a ratio of errors. It counts once for each feature tried, so that noise alone soon ends a step. */
const RATIO_TOLERANCE = 0.01;

export const omitFeature = (features: readonly string[], name: string): string[] =>
  features.filter((other) => other !== name);

/** Whether `size` is `featureCount` halved, and rounded down, any number of times. */
export const isCheckpointSize = (size: number, featureCount: number): boolean =>
  size >= featureCount ? size === featureCount : isCheckpointSize(size, featureCount >> 1);

const isFullScanSize = (size: number, featureCount: number): boolean =>
  size <= MAX_SMALL_SIZE || isCheckpointSize(size, featureCount);

/** `forecastSubsets`, called only for subsets that it has not had before and that are not `known`. */
export function cacheForecasts(
  forecastSubsets: SubsetForecaster,
  ...known: (readonly [readonly string[], Forecast])[]
): SubsetForecaster {
  const cache = new Map(known.map(([names, forecast]) => [JSON.stringify(names), forecast]));
  return async (subsets) => {
    const missing = subsets.filter((names) => !cache.has(JSON.stringify(names)));
    for (const [index, forecast] of (await forecastSubsets(missing)).entries())
      cache.set(JSON.stringify(missing[index]), forecast);
    return subsets.map((names) => cache.get(JSON.stringify(names))!);
  };
}

/** The subsets that the next steps leave if each removes the first of `candidates`, down to the next full scan at most. */
function predictSubsets(remaining: readonly string[], candidates: readonly string[], featureCount: number): string[][] {
  const subsets = [omitFeature(remaining, candidates[0])];
  while (subsets.length < MAX_PREDICTED_STEPS && !isFullScanSize(remaining.length - subsets.length, featureCount))
    subsets.push(omitFeature(subsets.at(-1)!, candidates[subsets.length]));
  return subsets;
}

/**
 * Sequential backward elimination: each step removes the feature whose removal leaves the smallest `error`. Unlike
 * forward selection, this keeps features that separate the classes only jointly. It is lazy (Minoux 1978): a step tries
 * features in the order of the ratios by which their removal last raised the error, until no untried one promises a
 * clearly smaller ratio. At each checkpoint size it tries all. That takes three to four forecasts for each feature.
 *
 * @param forecastSubsets It must cache, since subsets are requested repeatedly.
 */
export async function eliminateFeatures(
  features: readonly string[],
  forecastSubsets: SubsetForecaster,
): Promise<Elimination> {
  const errorRatios = new Map(features.map((name) => [name, 1]));
  const compareRatios = (left: string, right: string): number => errorRatios.get(left)! - errorRatios.get(right)!;
  // A ratio under 1 was noise, which promises nothing.
  const isWorthTrying = (name: string, tried: readonly string[]): boolean =>
    errorRatios.get(tried[0])! > Math.max(1, errorRatios.get(name)!) + RATIO_TOLERANCE * tried.length;
  const removed: string[] = [];
  const remainingSets = [features];
  let predictedSets: readonly (readonly string[])[] = [];
  for (let remaining = features; remaining.length > 1; remaining = remainingSets[0]) {
    const untried = remaining.toSorted(compareRatios);
    const isFullScan = isFullScanSize(remaining.length, features.length);
    if (!isFullScan && !predictedSets.some((names) => isDeepStrictEqual(names, omitFeature(remaining, untried[0])))) {
      // Most steps take their first candidate, so several steps can be computed at once.
      predictedSets = predictSubsets(remaining, untried, features.length);
      await forecastSubsets(predictedSets);
    }
    const tried: string[] = [];
    while (untried.length > 0 && (tried.length === 0 || isWorthTrying(untried[0], tried))) {
      const batch = untried.splice(0, isFullScan ? untried.length : tried.length === 0 ? 1 : BATCH_SIZE);
      const [{ error }, ...forecasts] = await forecastSubsets([
        remaining,
        ...batch.map((name) => omitFeature(remaining, name)),
      ]);
      for (const [index, name] of batch.entries()) errorRatios.set(name, forecasts[index].error / error);
      tried.push(...batch);
      tried.sort(compareRatios);
    }
    removed.unshift(tried[0]);
    remainingSets.unshift(omitFeature(remaining, tried[0]));
  }
  return { order: [...remainingSets[0], ...removed], remainingSets };
}
