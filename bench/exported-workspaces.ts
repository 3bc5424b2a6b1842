// Exports binned likelihoods, and compares pyhf's fit and test of each with the pipeline's own.
// usage: node bench/exported-workspaces.ts
import { alignColumns } from "@mixfit/report";
import { createRandom, type Estimate, fit, type PipelineInput, type ResultDocument, run, type Settings } from "mixfit";
import { writeJsonFile } from "./inputs.ts";
import { createPeerCommand, runCommand } from "./processes.ts";

const TOLERANCE = 0.01;
const HYPOTHESIS_TEST = { class: "signal", method: "asymptotic", value: 60 } as const;
const MEANS = { signal: [2, 0], first: [0, 0], second: [0, 2] };

function generateEvents(
  counts: Partial<Record<keyof typeof MEANS, number>>,
  seed: number,
): Record<string, (string | number)[]> {
  const { normal, uniform } = createRandom(seed, "events");
  const kind = (Object.keys(counts) as (keyof typeof MEANS)[]).flatMap((name) =>
    Array.from({ length: counts[name]! }, () => name),
  );
  const [x, y] = [0, 1].map((axis) => kind.map((name) => normal() + MEANS[name][axis]));
  return { kind, x, y, w: kind.map(() => 0.5 + uniform()), energy: kind.map(uniform) };
}

function runEvents(
  keys: Partial<PipelineInput>,
  second: number = 0,
  weight?: string,
): (settings: Settings) => Promise<ResultDocument> {
  const pipeline = {
    features: ["x", "y"],
    training: { data: generateEvents({ signal: 3000, first: 3000, second: 6 * second }, 1), label: "kind", weight },
    mixture: { data: generateEvents({ signal: 45, first: 1000, second }, 2), weight },
    estimators: { linear: { projector: "logistic" } },
    hypothesisTest: HYPOTHESIS_TEST,
  };
  return (settings) => run({ ...pipeline, ...keys }, settings);
}

const HISTOGRAMS = {
  data: [410, 260, 150, 95, 40],
  templates: [
    { name: "signal", sumw: [10, 40, 150, 400, 400] },
    { name: "first", sumw: [900, 560, 300, 150, 50] },
  ],
};
const shift = { transform: { x: "x + 0.1 * shift" } };

const CASES: Record<string, (settings: Settings) => Promise<ResultDocument>> = {
  histograms: (settings) => fit(HISTOGRAMS, { hypothesisTest: HYPOTHESIS_TEST }, settings),
  "three classes, weights": runEvents({}, 500, "w"),
  "nuisance, constrained yield": runEvents({
    nuisances: { shift },
    constrainedYields: { first: { value: 1000, error: 50 } },
  }),
  "flat prior": runEvents({ nuisances: { shift: { ...shift, prior: "flat" } } }),
  "combined slices": runEvents({
    slices: { by: "energy", edges: [0, 0.5, 1] },
    hypothesisTest: { ...HYPOTHESIS_TEST, combineSlices: true },
  }),
};

/** Throws if a value differs from pyhf's by more than 1%. */
export async function compareExportedWorkspaces(): Promise<string[][]> {
  const rows = [["Model", "Quantity", "mixfit", "pyhf"]];
  let isEqual = true;
  for (const [name, runCase] of Object.entries(CASES)) {
    let file = "";
    const { results } = await runCase({
      threads: 1,
      onWorkspace: (workspace) => void (file = writeJsonFile(workspace)),
    });
    const { estimate, significance, cls } = (results[0] as Estimate).hypothesisTest!;
    const own = { estimate, significance, cls: cls!.observed, expectedCls: cls!.expected[2] };
    const { stdout } = runCommand(createPeerCommand("exported.py", file, `${HYPOTHESIS_TEST.value}`));
    const peer = JSON.parse(stdout) as Record<string, number>;
    for (const [key, value] of Object.entries(own)) {
      rows.push([name, key, value!.toPrecision(5), peer[key].toPrecision(5)]);
      isEqual &&= Math.abs(value! - peer[key]) <= TOLERANCE * peer[key];
    }
  }
  if (!isEqual) throw new Error(`pyhf gives other values.\n${alignColumns(rows, 2).join("\n")}`);
  return rows;
}

if (import.meta.main) console.log(alignColumns(await compareExportedWorkspaces(), 2).join("\n"));
