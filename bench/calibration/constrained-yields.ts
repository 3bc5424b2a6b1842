// Coverage with a constrained yield that small training samples divide among slices, and a parameter that may move it.
// usage: node bench/calibration/constrained-yields.ts [TOYS] [PATTERN of the scenarios' names]
import { createRandom, type Estimate, type PipelineInput, type Random, run, sum } from "mixfit";

interface Scenario {
  readonly variation?: "independent" | "transform";
  /** The parameter's effect on the logarithm of the energy. */
  readonly scale: number;
  readonly edges?: number[];
}

const EDGES = [0.3, 0.6, 1, 1.5, 10];
export const YIELD_SCENARIOS: Record<string, Scenario> = {
  "Slices, no parameter": { scale: 0, edges: EDGES },
  "Slices, independent samples with no effect": { variation: "independent", scale: 0, edges: EDGES },
  "Slices, independent samples": { variation: "independent", scale: 0.3, edges: EDGES },
  "Slices, a transform": { variation: "transform", scale: 0.1, edges: EDGES },
  "A cut, independent samples with no effect": { variation: "independent", scale: 0 },
  "A cut, independent samples": { variation: "independent", scale: 0.1 },
};
const [TRAINING_EVENT_COUNT, BACKGROUND_YIELD, SIGNAL_YIELD, YIELD_ERROR] = [1000, 6000, 1500, 0.005];

/** Both classes have exponential energies, and unit normal x that are 2 apart. */
function drawEvents(counts: readonly number[], logScale: number, random: Random): Record<string, (number | string)[]> {
  const kind = counts.flatMap((count, k) => Array.from({ length: count }, () => "bs"[k]));
  const x = kind.map((name) => random.normal() + (name === "s" ? 2 : 0));
  const energy = kind.map(() => -Math.exp(logScale) * Math.log(1 - random.uniform()));
  return {
    kind,
    x,
    energy,
    b: x.map((value) => 1 / (1 + Math.exp(2 * value - 2))),
    s: x.map((value) => 1 / (1 + Math.exp(2 - 2 * value))),
  };
}

/** The first slice's result, and the parameter's true value. The true signal fraction is 0.2 in every slice. */
export async function fitYieldToy({ variation, scale, edges }: Scenario, seed: number): Promise<[Estimate, number]> {
  const random = createRandom(seed, "constrained yields");
  const value = random.normal();
  const drawSample = (node: number): { data: ReturnType<typeof drawEvents> } => ({
    data: drawEvents([TRAINING_EVENT_COUNT, TRAINING_EVENT_COUNT], scale * node, random),
  });
  const counts = [BACKGROUND_YIELD * (1 + YIELD_ERROR * random.normal()), SIGNAL_YIELD].map((mean) =>
    random.poisson(mean),
  );
  const nominalYield = BACKGROUND_YIELD * Math.exp(-EDGES[0]);
  const pipeline = {
    features: ["x"],
    training: { ...drawSample(0), label: "kind" },
    mixture: { data: drawEvents(counts, scale * value, random) },
    cuts: [`energy > ${EDGES[0]}`],
    ...(edges && { slices: { by: "energy", edges } }),
    estimators: {
      tested: { projector: variation === "transform" ? "logistic" : { use: "scores", columns: { b: "b", s: "s" } } },
    },
    constrainedYields: { b: { value: nominalYield, error: YIELD_ERROR * nominalYield } },
    ...(variation && {
      nuisances: {
        scale:
          variation === "transform"
            ? { transform: { energy: `energy * exp(${scale} * scale)` } }
            : { up: drawSample(1), down: drawSample(-1) },
      },
    }),
  };
  const [result] = (await run(pipeline as PipelineInput, { threads: 1 })).results;
  if (result.error) throw new Error(result.error.message);
  return [result, value];
}

if (import.meta.main) {
  const [toyCount = "200", pattern = ""] = process.argv.slice(2);
  console.log("| Scenario | Coverage | RMS pull | Mean error | The parameter's mean error | Its RMS pull |");
  for (const [name, scenario] of Object.entries(YIELD_SCENARIOS).filter(([key]) => new RegExp(pattern).test(key))) {
    const toys = await Array.fromAsync({ length: Number(toyCount) }, (_, seed) => fitYieldToy(scenario, seed));
    const computeMean = (measure: (estimate: Estimate, value: number) => number): number =>
      sum(toys.map((toy) => measure(...toy))) / toys.length;
    const figures = [
      computeMean(({ intervals }) => Number(intervals![1][0] <= 0.2 && intervals![1][1] >= 0.2)),
      computeMean(({ fractions, errors }) => ((fractions[1] - 0.2) / errors![1]) ** 2) ** 0.5,
      computeMean(({ errors }) => errors![1]),
      ...(scenario.variation
        ? [
            computeMean(({ parameters }) => parameters![0].error),
            computeMean(({ parameters }, value) => ((parameters![0].value - value) / parameters![0].error) ** 2) ** 0.5,
          ]
        : []),
    ];
    console.log(`| ${[name, ...figures.map((figure) => figure.toFixed(3))].join(" | ")} |`);
  }
}
