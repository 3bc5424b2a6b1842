// usage: node bench/calibration/grid.ts [exact|mlp] [TOYS] [PATTERN of the scenarios' names]
import { PROJECTORS } from "./answers.ts";
import { computeMean, measureScenario } from "./measure.ts";
import type { Scenario } from "./scenario.ts";

const SHAPES = [
  { truth: [0.7, 0.3], distance: 2 },
  { truth: [0.5, 0.3, 0.2], distance: 2 },
  { truth: [0.16, 0.14, 0.12, 0.1, 0.1, 0.1, 0.08, 0.08, 0.06, 0.06], distance: 3 },
];

/** Where intervals must cover as they say. */
export const REGULAR_SCENARIOS: Record<string, Scenario> = Object.fromEntries(
  [200, 20_000].flatMap((training) =>
    [false, true].flatMap((weighted) =>
      SHAPES.map((shape) => [
        `${shape.truth.length} × ${training}${weighted ? " weighted" : ""}`,
        { ...shape, training, weighted, mixtures: [500, 10_000] },
      ]),
    ),
  ),
);

/** Where they may cover more, and never less. */
export const HARD_SCENARIOS: Record<string, Scenario> = {
  "few events": { truth: [0.5, 0.3, 0.2], distance: 2, training: 200, mixtures: [50] },
  "a class at 0": { truth: [0.7, 0.3, 0], distance: 3, training: 200, mixtures: [50, 500] },
  "two classes at 0": { truth: [0.7, 0.3, 0, 0], distance: 3, training: 200, mixtures: [50, 500] },
  "two classes at 0, overlapping": { truth: [0.7, 0.3, 0, 0], distance: 1.2, training: 2000, mixtures: [500, 10_000] },
  "a class at 3%, overlapping": { truth: [0.67, 0.3, 0.03], distance: 1.2, training: 2000, mixtures: [500] },
  "a class at 1%": { truth: [0.7, 0.29, 0.01], distance: 3, training: 200, mixtures: [50, 500] },
  "barely apart": { truth: [0.8, 0.2], distance: 0.4, training: 200, mixtures: [50, 10_000] },
};

const HEADINGS = [
  "Scenario",
  "Projector",
  "Toys",
  "Mixture",
  "Fitter",
  "68.27%",
  "least",
  "95%",
  "least",
  "Pull",
  "Distance",
  "p < 0.05",
];

const formatPercent = (proportion: number): string => (100 * proportion).toFixed(1);

async function* generateRows(projectors: readonly string[], toys: number, pattern: RegExp): AsyncGenerator<string[]> {
  yield HEADINGS;
  for (const projector of projectors as (keyof typeof PROJECTORS)[]) {
    for (const [name, scenario] of Object.entries({ ...HARD_SCENARIOS, ...REGULAR_SCENARIOS }).filter(([own]) =>
      pattern.test(own),
    )) {
      for (const { mixture, fitter, coverage, pulls, distance, rejected } of await measureScenario(
        scenario,
        projector,
        toys,
      )) {
        const covered = coverage.flatMap((shares) => [computeMean(shares), Math.min(...shares)]).map(formatPercent);
        const pull = pulls.reduce((worst, own) => (Math.abs(own) > Math.abs(worst) ? own : worst));
        yield [
          name,
          projector,
          `${toys}`,
          `${mixture}`,
          fitter,
          ...covered,
          pull.toFixed(2),
          distance.toFixed(3),
          formatPercent(rejected),
        ];
      }
    }
  }
}

/** The full grid. Its large networks take hours. */
export const measureCalibration = (): Promise<string[][]> =>
  Array.fromAsync(generateRows(Object.keys(PROJECTORS), 1000, /./));

if (import.meta.main) {
  const [projector = "exact", toys = "1000", pattern = "."] = process.argv.slice(2);
  for await (const row of generateRows([projector], Number(toys), new RegExp(pattern))) console.log(row.join("\t"));
}
