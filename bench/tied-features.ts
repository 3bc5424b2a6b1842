// Toys of known truth for the local projectors on discrete features: node bench/tied-features.ts [TOY_COUNT]
import { createRandom, run, sum, type Random } from "mixfit";

const TOY_COUNT = Number(process.argv[2] ?? 100);
const TRUE_FRACTION = 0.25;
const SCENARIOS: Record<string, (label: number, random: Random) => number> = {
  constant: () => 7,
  "binary noise": (_, random) => random.integer(2),
  binary: (label, random) => Number(random.uniform() < 0.3 + 0.4 * label),
  integers: (label, random) => Math.round(2 * (random.normal() + label)),
  tenths: (label, random) => Math.round(10 * (random.normal() + label)),
  "mostly zero": (label, random) => (random.uniform() < 0.7 ? 0 : random.normal() + 2 * label),
};
const estimators = Object.fromEntries(
  ["knn", "parzen"].flatMap((projector) => [
    [`${projector} score`, { projector }],
    [`${projector} poisson`, { projector, fitter: "poisson" }],
    [`${projector} bootstrap`, { use: "bootstrap-bayes", projector, replicas: 30 }],
  ]),
);

for (const [scenario, drawValue] of Object.entries(SCENARIOS)) {
  const estimates = new Map<string, { deviation: number; error: number; isCovered: boolean }[]>();
  for (let seed = 0; seed < TOY_COUNT; seed++) {
    const random = createRandom(seed, scenario);
    const label = Array.from({ length: 400 }, (_, row) => row % 2);
    const training = { data: { label, x: label.map((k) => drawValue(k, random)) }, label: "label" };
    const x = Array.from({ length: 400 }, () => drawValue(Number(random.uniform() >= TRUE_FRACTION), random));
    const pipeline = { training, mixture: { data: { x } }, features: ["x"], estimators, seed };
    for (const result of (await run(pipeline, { threads: 1 })).results) {
      const rows = estimates.getOrInsert(result.estimator, []);
      if (result.error) continue;
      const [low, high] = result.intervals![0];
      const isCovered = low <= TRUE_FRACTION && TRUE_FRACTION <= high;
      rows.push({ deviation: result.fractions[0] - TRUE_FRACTION, error: result.errors![0], isCovered });
    }
  }
  for (const [name, rows] of estimates) {
    const formatMean = (values: number[]): string => (sum(values) / values.length).toFixed(3);
    console.log(
      `${scenario}, ${name}: ${rows.length} fits, bias ${formatMean(rows.map(({ deviation }) => deviation))},`,
      `error ${formatMean(rows.map(({ error }) => error))},`,
      `coverage ${formatMean(rows.map(({ isCovered }) => Number(isCovered)))}`,
    );
  }
}
