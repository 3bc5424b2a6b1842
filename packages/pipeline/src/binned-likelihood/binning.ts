import type { ProjectedTraining } from "@mixfit/core";
import { countBelow } from "../input/matching/points.ts";
import { type BinRange, MIN_BACKGROUND_EVENTS } from "./histograms.ts";

/** The odds of a background event lying above a cut grow by this factor from one cut to the next. */
const ODDS_RATIO = 3;
/** The last cut has this proportion of the background above it, at most. */
const MAX_TAIL_PROPORTION = 0.9;
/**
 * The background above its m-th event has a Gamma(m) distribution, with the median m − 1/3. A cut this far towards the next
 * event leaves a bin's count as often above its expectation as below.
 */
const CUT_OFFSET = 1 / 3;
/**
 * Where the first bin holds this proportion of the signal, it is cut again at the signal's quantiles. Those bins have hardly
 * any background, so they gain much sensitivity, but their counts are so discrete that p-values become conservative.
 */
const SEPARATED_EFFICIENCY = 0.9;
const SIGNAL_EFFICIENCIES = [0.5, 0.9, 0.99];
/** Keeps a cut off a discrete value, which the mixture may hold with other rounding. */
const TIE_MARGIN = 1e-5;

/**
 * Bins that resolve a small signal. Each other class has a region, where it is the likeliest background. There the
 * likelihood ratio of the signal to the backgrounds is cut at quantiles of the background, which grow geometrically
 * finer towards the signal. No cut is optimised, since that would select downward fluctuations of the background.
 */
export class SignalBinning {
  /** Within a region, the most signal-like bin comes first. */
  readonly regions: readonly BinRange[];
  readonly binCount: number;
  readonly #signalIndex: number;
  readonly #inversePriors: Float64Array;
  /** For each class's region, rising. */
  readonly #cuts: readonly Float64Array[];
  readonly #regionStarts: readonly number[];
  #region = 0;
  #probability = 0;

  constructor({ size, labels, posteriors, priors }: ProjectedTraining, signalIndex: number) {
    this.#signalIndex = signalIndex;
    this.#inversePriors = Float64Array.from(priors, (prior) => 1 / prior);
    const keys = priors.map((): number[][] => [[], []]);
    for (let row = 0; row < size; row++) {
      const key = this.#computeKey(posteriors, row * priors.length);
      keys[this.#region][Number(labels[row] === signalIndex)].push(key);
    }
    this.#cuts = keys.map(([background, signal]) =>
      chooseCuts(Float64Array.from(background).sort(), Float64Array.from(signal).sort()),
    );
    let binCount = 0;
    const ranges = this.#cuts.map(({ length }, k) => ({
      start: binCount,
      end: (binCount += k === signalIndex ? 0 : length + 1),
    }));
    this.#regionStarts = ranges.map(({ start }) => start);
    this.regions = ranges.toSpliced(signalIndex, 1);
    this.binCount = binCount;
  }

  /** The signal's posterior, at equal priors, of the event that was last binned. */
  get signalProbability(): number {
    return this.#probability;
  }

  /** The bin of the event whose posteriors start at `offset`. An event on a cut is on its signal-like side. */
  findBin(posteriors: Float64Array | Float32Array, offset: number): number {
    const key = this.#computeKey(posteriors, offset);
    return this.#regionStarts[this.#region] + countBelow(this.#cuts[this.#region], key, false);
  }

  /** The ratio of the backgrounds to the signal. It sets the event's region and probability. */
  #computeKey(posteriors: Float64Array | Float32Array, offset: number): number {
    let [signal, background, greatest] = [0, 0, -1];
    for (let k = 0; k < this.#inversePriors.length; k++) {
      // Some samples are stored in single precision, and equal events must stay in one bin.
      const likelihood = Math.fround(posteriors[offset + k]) * this.#inversePriors[k];
      if (k === this.#signalIndex) {
        signal = likelihood;
        continue;
      }
      background += likelihood;
      if (likelihood <= greatest) continue;
      greatest = likelihood;
      this.#region = k;
    }
    this.#probability = signal / (signal + background);
    return background / signal;
  }
}

/** From the sorted keys of one region's training events. */
function chooseCuts(background: Float64Array, signal: Float64Array): Float64Array {
  const { length } = background;
  const cuts = new Set<number>();
  for (let count = MIN_BACKGROUND_EVENTS; count <= MAX_TAIL_PROPORTION * length;) {
    const key = background[count - 1];
    const beyond = key * (background[count] / key) ** CUT_OFFSET;
    cuts.add((Number.isFinite(beyond) ? beyond : key) * (1 + TIE_MARGIN));
    // A key that many events share gets a bin of its own.
    if (key > 0 && background[Math.min(length, 2 * count) - 1] === key)
      cuts.add(Math.min(Number.MAX_VALUE, key * (1 - TIE_MARGIN)));
    count = Math.ceil((length * ODDS_RATIO * count) / (length + (ODDS_RATIO - 1) * count));
  }
  const getSignalKey = (efficiency: number): number =>
    signal[Math.floor(efficiency * signal.length)] * (1 + TIE_MARGIN);
  const firstCut = Math.min(...cuts);
  if (getSignalKey(SEPARATED_EFFICIENCY) < firstCut)
    for (const key of SIGNAL_EFFICIENCIES.map(getSignalKey)) if (key < firstCut) cuts.add(key);
  return Float64Array.from(cuts).sort();
}
