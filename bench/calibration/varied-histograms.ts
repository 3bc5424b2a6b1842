// Coverage of `mixfit fit` with a nuisance parameter that shifts the peaks, whose true value is drawn from its prior.
// usage: node bench/calibration/varied-histograms.ts [TOYS] [PATTERN of the scenarios' names]
import { computeNormalCdf } from "@mixfit/numeric";
import { alignColumns } from "@mixfit/report";
import { createRandom, type Estimate, fit, type Random, sum } from "mixfit";

interface Scenario {
  readonly truth: readonly number[];
  readonly binCount: number;
  readonly eventCount: number;
  /** Of the peaks when the parameter is 1, in units of their width. */
  readonly shift: number;
  /** Simulated events of each class. Without them the templates are exact. */
  readonly templateEventCount?: number;
  /** The varied templates are the nominal events, reweighted. Otherwise they are separate simulations. */
  readonly isReweighted?: boolean;
  /** The data's weight falls by this factor from one end of the axis to the other. */
  readonly weightRatio?: number;
  readonly fitter?: string;
}

const BASE = { truth: [0.3, 0.7], binCount: 30, eventCount: 10_000, shift: 0.1 };

const SCENARIOS: Record<string, Scenario> = {
  exact: BASE,
  "exact, 4 classes": { ...BASE, truth: [0.4, 0.1, 0.45, 0.05], shift: 0.2 },
  "exact, 100 events": { ...BASE, eventCount: 100, shift: 0.3 },
  "exact, a class at 0": { ...BASE, truth: [0.4, 0.6, 0] },
  "exact, chi2": { ...BASE, fitter: "chi2" },
  "exact, weighted data": { ...BASE, weightRatio: 30 },
  reweighted: { ...BASE, templateEventCount: 20_000, isReweighted: true },
  "independent, 20x the data": { ...BASE, templateEventCount: 200_000 },
  "independent, 2x the data": { ...BASE, templateEventCount: 20_000 },
  "independent, small shift": { ...BASE, templateEventCount: 20_000, shift: 0.03 },
  "independent, sparse": { ...BASE, templateEventCount: 2000, binCount: 100, eventCount: 2000 },
};

/** Normal peaks of unit width, 1.5 apart. */
function computeShape({ truth, binCount, shift }: Scenario, classIndex: number, value: number): number[] {
  const width = (7 + 1.5 * (truth.length - 1)) / binCount;
  const getCdf = (edge: number): number => computeNormalCdf(edge * width - 3.5 - 1.5 * classIndex - shift * value);
  return Array.from({ length: binCount }, (_, bin) => getCdf(bin + 1) - getCdf(bin));
}

function drawTemplates(scenario: Scenario, random: Random): { sumw: number[]; sumw2: number[] }[][] {
  const { truth, templateEventCount, isReweighted } = scenario;
  const byClass = truth.map((_, classIndex) => {
    const shapes = [0, 1, -1].map((value) => computeShape(scenario, classIndex, value));
    if (!templateEventCount) return shapes.map((sumw) => ({ sumw, sumw2: sumw.map(() => 0) }));
    const counts = shapes.map((shape) => shape.map((probability) => random.poisson(templateEventCount * probability)));
    return shapes.map((shape, node) => {
      const weights = shape.map((probability, bin) => (isReweighted ? probability / shapes[0][bin] || 1 : 1));
      const sumw = counts[isReweighted ? 0 : node].map((count, bin) => count * weights[bin]);
      return { sumw, sumw2: sumw.map((content, bin) => content * weights[bin]) };
    });
  });
  return [0, 1, 2].map((node) => byClass.map((templates) => templates[node]));
}

async function fitToy(scenario: Scenario, value: number, random: Random): Promise<Estimate | undefined> {
  const { truth, binCount, eventCount, weightRatio, fitter } = scenario;
  const shapes = truth.map((_, classIndex) => computeShape(scenario, classIndex, value));
  const weights = shapes[0].map((_, bin) => (weightRatio ?? 1) ** (0.5 - bin / binCount));
  const data = weights.map(
    (weight, bin) =>
      weight * random.poisson((eventCount * sum(truth.map((fraction, k) => fraction * shapes[k][bin]))) / weight),
  );
  const [templates, up, down] = drawTemplates(scenario, random);
  const { results } = await fit(
    { data, dataSumw2: data.map((content, bin) => content * weights[bin]), templates },
    { fitter, nuisances: { shift: { up: { templates: up }, down: { templates: down } } } },
    { threads: 1 },
  );
  return results[0].error ? undefined : results[0];
}

async function measureScenario(name: string, toyCount: number): Promise<string[]> {
  const scenario = SCENARIOS[name];
  const [truth] = scenario.truth;
  const toys: Record<"isCovered" | "error" | "pull" | "parameterError" | "parameterPull", number>[] = [];
  for (let toyIndex = 0; toyIndex < toyCount; toyIndex++) {
    const random = createRandom(1, name, toyIndex);
    const value = random.normal();
    const estimate = await fitToy(scenario, value, random);
    if (!estimate) continue;
    const [[low, high], [error], [parameter]] = [estimate.intervals![0], estimate.errors!, estimate.parameters!];
    toys.push({
      isCovered: Number(low <= truth && truth <= high),
      error,
      pull: (estimate.fractions[0] - truth) / error,
      parameterError: parameter.error,
      parameterPull: (parameter.value - value) / parameter.error,
    });
  }
  const computeMean = (key: keyof (typeof toys)[number], power: number = 1): number =>
    (sum(toys.map((toy) => toy[key] ** power)) / toys.length) ** (1 / power);
  const figures = [
    computeMean("isCovered"),
    computeMean("pull"),
    computeMean("pull", 2),
    computeMean("error"),
    computeMean("parameterPull", 2),
    computeMean("parameterError"),
  ];
  return [name, ...figures.map((figure) => figure.toFixed(3)), String(toyCount - toys.length)];
}

if (import.meta.main) {
  const [toyCount = "1000", pattern = "."] = process.argv.slice(2);
  const names = Object.keys(SCENARIOS).filter((name) => new RegExp(pattern).test(name));
  const headings = [
    "Scenario",
    "Coverage",
    "Mean pull",
    "RMS pull",
    "Error",
    "Parameter's RMS pull",
    "Its error",
    "Failed",
  ];
  const rows = await Array.fromAsync(names, (name) => measureScenario(name, Number(toyCount)));
  console.log(alignColumns([headings, ...rows]).join("\n"));
}
