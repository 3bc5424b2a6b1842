// Coverage of `mixfit fit` on histograms with negative weights, padded bins and sparse bins.
// usage: node bench/calibration/histograms.ts [TOYS] [PATTERN of the scenarios' names] [FITTER,...]
import { createRandom, fit, type Random } from "mixfit";

/** Classes on [0, 1], and how each is simulated. */
export interface HistogramScenario {
  readonly truth: readonly number[];
  readonly binCount: number;
  readonly mixtureEventCount: number;
  /** Simulated events of each class. */
  readonly templateEventCounts: readonly number[];
  readonly shape: keyof typeof SHAPES;
  /** The probability that a simulated event has a negative weight. */
  readonly negativeProbability?: number;
  /** The standard deviation of the logarithm of a simulated event's weight. */
  readonly logWeightSpread?: number;
  /** The content and the error written in place of an empty template bin. */
  readonly padding?: number;
}

export interface HistogramCoverage {
  /** Of the first class's 68.27% interval. */
  readonly coverage: number;
  readonly meanPull: number;
  readonly pullWidth: number;
  readonly meanError: number;
  /** Toys that are over 4 standard errors from the truth, or that have no answer. */
  readonly outlierCount: number;
  readonly poorFitRate: number;
}

/** The density of class `classIndex` at `x`, up to a factor. */
const SHAPES = {
  peaks: (x: number, classIndex: number): number => Math.exp(-0.5 * ((x - 0.4 - 0.15 * classIndex) / 0.11) ** 2),
  slopes: (x: number, classIndex: number): number => Math.exp(-x * (12 - 4.5 * classIndex)),
  ramps: (x: number, classIndex: number): number => 0.2 + (classIndex === 0 ? 1 - x : x),
};

const BASE = { truth: [0.3, 0.7], shape: "peaks", binCount: 20, mixtureEventCount: 10_000 } as const;
const NEGATIVE = { ...BASE, templateEventCounts: [5000, 5000], negativeProbability: 0.3 };
const PADDED = { ...BASE, templateEventCounts: [1000, 1000], mixtureEventCount: 100_000, padding: 1e-5 };
const SPARSE = { ...BASE, templateEventCounts: [2000, 2000], mixtureEventCount: 2000, binCount: 1000 };

export const HISTOGRAM_SCENARIOS: Record<string, HistogramScenario> = {
  negative: NEGATIVE,
  "negative, slopes": { ...NEGATIVE, shape: "slopes" },
  "negative, small templates": { ...NEGATIVE, templateEventCounts: [1000, 1000] },
  "negative, small mixture": { ...NEGATIVE, mixtureEventCount: 500 },
  "negative, 100 bins": { ...NEGATIVE, binCount: 100, mixtureEventCount: 100_000, logWeightSpread: 0.5 },
  "negative, 3 classes": { ...NEGATIVE, truth: [0.3, 0.5, 0.2], templateEventCounts: [20_000, 10_000, 20_000] },
  padded: PADDED,
  "padded, slopes": { ...PADDED, shape: "slopes" },
  "padded, weighted": { ...PADDED, logWeightSpread: 0.7, padding: 1e-3, binCount: 40 },
  "padded, unequal sizes": { ...PADDED, templateEventCounts: [100_000, 500] },
  sparse: SPARSE,
  "sparse, ramps": { ...SPARSE, shape: "ramps" },
  "sparse, slopes": { ...SPARSE, shape: "slopes" },
  "sparse, weighted": { ...SPARSE, logWeightSpread: 0.7 },
  "sparse, large mixture": { ...SPARSE, mixtureEventCount: 100_000, shape: "ramps" },
  "sparse, 3 classes": { ...SPARSE, truth: [0.3, 0.5, 0.2], templateEventCounts: [2000, 2000, 2000] },
  "sparse, 20 events a bin": {
    ...SPARSE,
    templateEventCounts: [20_000, 20_000],
    mixtureEventCount: 100_000,
    shape: "ramps",
    logWeightSpread: 0.5,
  },
};

/** Returns a function that draws a bin index of one class, by inverting the cumulative distribution. */
function createBinSampler({ shape, binCount }: HistogramScenario, classIndex: number): (random: Random) => number {
  let total = 0;
  const cumulative = Array.from(
    { length: binCount },
    (_, bin) => (total += SHAPES[shape]((bin + 0.5) / binCount, classIndex)),
  );
  return (random) => {
    const target = random.uniform() * total;
    let low = 0;
    for (let high = binCount - 1; low < high;) {
      const middle = (low + high) >> 1;
      if (cumulative[middle] < target) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}

function drawHistograms(scenario: HistogramScenario, random: Random): Parameters<typeof fit>[0] {
  const { truth, binCount, negativeProbability = 0, logWeightSpread = 0, padding = 0 } = scenario;
  const samplers = truth.map((_, classIndex) => createBinSampler(scenario, classIndex));
  const data = new Float64Array(binCount);
  for (let event = 0; event < scenario.mixtureEventCount; event++) data[samplers[random.pick(truth)](random)]++;
  const templates = scenario.templateEventCounts.map((eventCount, classIndex) => {
    const [sumw, sumw2] = [new Float64Array(binCount), new Float64Array(binCount)];
    for (let event = 0; event < eventCount; event++) {
      const bin = samplers[classIndex](random);
      const magnitude = logWeightSpread > 0 ? Math.exp(logWeightSpread * random.normal()) : 1;
      sumw[bin] += random.uniform() < negativeProbability ? -magnitude : magnitude;
      sumw2[bin] += magnitude ** 2;
    }
    return {
      sumw: sumw.map((content, bin) => (sumw2[bin] > 0 ? content : padding)),
      sumw2: sumw2.map((variance) => variance || padding ** 2),
    };
  });
  return { data, templates };
}

/** Fits toys that each have fresh templates and a fresh mixture. */
export async function measureHistogramCoverage(
  name: string,
  toyCount: number,
  fitter?: string,
): Promise<HistogramCoverage> {
  const scenario = HISTOGRAM_SCENARIOS[name];
  const [truth] = scenario.truth;
  const sums = { covered: 0, pull: 0, pullSquare: 0, error: 0, outliers: 0, poorFits: 0 };
  for (let toy = 0; toy < toyCount; toy++) {
    const histograms = drawHistograms(scenario, createRandom(toy, "histograms", name));
    const [result] = (await fit(histograms, { fitter })).results;
    if (result.error) {
      sums.outliers++;
      continue;
    }
    const [[low, high], error] = [result.intervals![0], result.errors![0]];
    const pull = (result.fractions[0] - truth) / error;
    sums.covered += Number(low <= truth && truth <= high);
    sums.pull += pull;
    sums.pullSquare += pull ** 2;
    sums.error += error;
    sums.outliers += Number(Math.abs(pull) > 4);
    sums.poorFits += Number(result.warnings.some(({ code }) => code === "poor-fit"));
  }
  return {
    coverage: sums.covered / toyCount,
    meanPull: sums.pull / toyCount,
    pullWidth: Math.sqrt(sums.pullSquare / toyCount - (sums.pull / toyCount) ** 2),
    meanError: sums.error / toyCount,
    outlierCount: sums.outliers,
    poorFitRate: sums.poorFits / toyCount,
  };
}

if (import.meta.main) {
  const [toyCount = "1000", pattern = ".", fitters = "barlow-beeston"] = process.argv.slice(2);
  for (const name of Object.keys(HISTOGRAM_SCENARIOS).filter((key) => new RegExp(pattern).test(key))) {
    for (const fitter of fitters.split(",")) {
      const figures = Object.entries<number>({ ...(await measureHistogramCoverage(name, Number(toyCount), fitter)) });
      console.log(
        [
          name.padEnd(26),
          fitter.padEnd(14),
          ...figures.map(([key, value]) => `${key} ${Number(value.toFixed(4))}`),
        ].join("\t"),
      );
    }
  }
}
