// The time and memory of nuisance parameters, hypothesis tests, tables, workspaces and the report, up to their stated limits.
// usage: node bench/inference-sizes.ts [PATTERN of the jobs' names]
import { writeFileSync } from "node:fs";
import { computeNormalCdf } from "@mixfit/numeric";
import { createRandom, sum } from "mixfit";
import { getTemporaryPath, writeJsonFile, writeSampleFile } from "./inputs.ts";
import { measureCommand } from "./processes.ts";

const listIndices = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const LINEAR = { linear: { projector: "logistic" } };

/** Each parameter adds to one of ten features 2% of another, or for the first ten a constant. */
const createTransforms = (count: number): object =>
  Object.fromEntries(
    listIndices(count).map((index) => {
      const [column, other] = [index, index + Math.floor(index / 10)].map((axis) => `x${(axis % 10) + 1}`);
      return [
        `p${index}`,
        { transform: { [column]: `${column} + 0.02 * p${index}${index < 10 ? "" : ` * ${other}`}` } },
      ];
    }),
  );

function createRun(
  shape: { events: number; mixtureEvents: number; classes?: number; runs?: number },
  keys: object,
): string[] {
  const { events, mixtureEvents, classes, runs } = shape;
  const training = { file: writeSampleFile("training", { events, classes }), label: "class" };
  const file = writeSampleFile("mixture", { events: mixtureEvents, classes, runs: runs ?? 1 });
  return [
    "run",
    writeJsonFile({ training, mixture: { file, ...(runs && { by: "run" }) }, estimators: LINEAR, ...keys }),
  ];
}

/** Slices of equal size in a unit normal feature. */
const createSlices = (count: number): object => ({
  by: "x10",
  edges: listIndices(count + 1).map((index) => (2 * index) / count - 1),
});

/** A search for a few events of signal, where `auto` takes toys. */
function createSearch(keys: object): string[] {
  const classes = { signal: { mean: [3, 0] }, background: { mean: [0, 0] } };
  const pipeline = {
    training: { generate: { use: "gaussians", events: 20_000, classes } },
    mixture: { generate: { use: "gaussians", events: 500, classes, fractions: [1, 99] } },
    estimators: LINEAR,
    hypothesisTest: { class: "signal" },
  };
  return ["run", writeJsonFile({ ...pipeline, ...keys })];
}

/** Four normal peaks. Each parameter multiplies the templates by a cosine of its own, of 3%. */
function createTable(binCount: number, sliceCount: number, parameterCount: number, keys: object = {}): string[] {
  const random = createRandom(1, "table");
  const classes = ["a", "b", "c", "d"];
  const sides = listIndices(parameterCount).flatMap((index) => [1, -1].map((side) => ({ index, side })));
  const lines = listIndices(sliceCount * binCount).map((row) => {
    const bin = row % binCount;
    const getCdf = (edge: number, k: number): number => computeNormalCdf((11 * edge) / binCount - 3 - 1.7 * k);
    const templates = classes.map((_, k) => 1000 * binCount * (getCdf(bin + 1, k) - getCdf(bin, k)));
    const varied = sides.flatMap(({ index, side }) =>
      templates.map(
        (content, k) => content * (1 + 0.03 * side * Math.cos(k + ((index + 1) * Math.PI * bin) / binCount)),
      ),
    );
    const contents = [...templates, ...templates, ...varied].map((content) => content.toPrecision(6));
    return [Math.floor(row / binCount), random.poisson(sum(templates) / 40), ...contents].join();
  });
  const getNames = (index: number, side: number): string[] =>
    classes.map((name) => `${name}${index}${side > 0 ? "u" : "d"}`);
  const file = getTemporaryPath(`table-${binCount}-${sliceCount}-${parameterCount}.csv`);
  const header = [
    "energy",
    "data",
    ...classes,
    ...classes.map((name) => `${name}_sumw2`),
    ...sides.flatMap(({ index, side }) => getNames(index, side)),
  ];
  writeFileSync(file, `${[header.join(), ...lines].join("\n")}\n`);
  const nuisances = Object.fromEntries(
    listIndices(parameterCount).map((index) => [
      `p${index}`,
      { up: { templates: getNames(index, 1) }, down: { templates: getNames(index, -1) } },
    ]),
  );
  const settings = Object.entries({ nuisances, ...keys }).flatMap(([key, value]) => [
    "--set",
    `${key}=${JSON.stringify(value)}`,
  ]);
  return ["fit", file, "--templates", classes.join(), ...(sliceCount > 1 ? ["--slice-by", "energy"] : []), ...settings];
}

/** Each channel has a signal, and a background with `shapesys` and `systematicCount` of the `normsys` parameters. */
function createWorkspace(
  channelCount: number,
  binCount: number,
  systematicCount: number,
  parameterCount: number,
): string[] {
  const random = createRandom(1, "workspace");
  const signal = listIndices(binCount).map((bin) => 1 + (5 * bin) / binCount);
  const channels = listIndices(channelCount).map((index) => {
    const background = signal.map(() => 50 + random.integer(50));
    const systematics = listIndices(systematicCount).map((offset) => {
      const shift = (0.1 * random.normal()) / Math.sqrt(systematicCount);
      const name = `systematic${(Math.floor((index * parameterCount) / channelCount) + offset) % parameterCount}`;
      return { name, type: "normsys", data: { hi: 1 + shift, lo: 1 - shift } };
    });
    const createNoise = (name: string, contents: number[]): object => ({
      name: `${name}${index}`,
      type: "shapesys",
      data: contents.map((content) => content / 20),
    });
    const samples = [
      {
        name: "signal",
        data: signal,
        modifiers: [
          { name: "mu", type: "normfactor", data: null },
          ...(index > 0 || channelCount === 1 ? [createNoise("signal", signal)] : []),
        ],
      },
      { name: "background", data: background, modifiers: [createNoise("background", background), ...systematics] },
    ];
    return {
      name: `channel${index}`,
      samples,
      data: background.map((content, bin) => random.poisson(content + signal[bin])),
    };
  });
  const workspace = {
    channels: channels.map(({ name, samples }) => ({ name, samples })),
    observations: channels.map(({ name, data }) => ({ name, data })),
    measurements: [{ name: "measurement", config: { poi: "mu", parameters: [] } }],
    version: "1.0.0",
  };
  return ["fit", writeJsonFile(workspace), "--set", "hypothesisTest.value=1"];
}

const addReport = (parameters: string[]): string[] => [...parameters, "--out", getTemporaryPath("report")];
const SMALL = { events: 6000, mixtureEvents: 2000 };
const LARGE = { events: 300_000, mixtureEvents: 100_000 };

/** Each gives the arguments of a command. */
export const JOBS: Record<string, () => string[]> = {
  "Events: 6,000, 2 parameters": () => createRun(SMALL, { nuisances: createTransforms(2) }),
  "Events: 300,000, 100 parameters": () => createRun(LARGE, { nuisances: createTransforms(100) }),
  "Events: 20 classes, 2 parameters": () => createRun({ ...LARGE, classes: 20 }, { nuisances: createTransforms(2) }),
  "Events: 1,000 mixtures, 2 parameters": () =>
    createRun({ events: 30_000, mixtureEvents: 300_000, runs: 1000 }, { nuisances: createTransforms(2) }),
  "Events: 100 slices, 2 parameters": () =>
    createRun(LARGE, { nuisances: createTransforms(2), slices: createSlices(100) }),
  "Events: 1,000 slices, 2 parameters, 2 features": () =>
    createRun(
      { ...LARGE, classes: 2 },
      { features: ["x1", "x2"], nuisances: createTransforms(2), slices: createSlices(1000) },
    ),
  "Toys: no parameter": () => createSearch({}),
  "Toys: 2 parameters": () => createSearch({ nuisances: createTransforms(2) }),
  "Toys: 2 parameters, 3 slices": () =>
    createSearch({ nuisances: createTransforms(2), slices: { by: "x2", edges: [-5, -0.5, 0.5, 5] } }),
  "Toys: 100,000, three bins": () => [
    "fit",
    writeJsonFile({
      data: [3, 10, 90],
      templates: [
        { name: "s", sumw: [700, 200, 100] },
        { name: "b", sumw: [10, 100, 900] },
      ],
    }),
    "--set",
    "hypothesisTest={ class: s, toys: 100000 }",
  ],
  "Table: 30 bins, 2 parameters": () => createTable(30, 1, 2),
  "Table: 1,000 bins, 100 parameters": () => createTable(1000, 1, 100),
  "Table: 1 million bins, 1 parameter": () => createTable(1_000_000, 1, 1),
  "Table: 1,000 slices, 5 parameters": () => createTable(30, 1000, 5),
  "Table: 100 slices, 5 parameters, a constrained yield": () =>
    createTable(30, 100, 5, { constrainedYields: { a: { value: 75_000, error: 1000 } } }),
  "Workspace: 100,000 bins, 200,000 parameters": () => createWorkspace(100, 1000, 10, 20),
  "Workspace: 4,000 normsys": () => createWorkspace(10, 10, 3999, 3999),
  "Workspace: 1 million modifiers": () => createWorkspace(10_000, 1, 97, 200),
  "Report: 50 classes": () => addReport(createRun({ events: 50_000, mixtureEvents: 20_000, classes: 50 }, {})),
  "Report: 10,000 mixtures": () => addReport(createRun({ events: 30_000, mixtureEvents: 500_000, runs: 10_000 }, {})),
};

if (import.meta.main) {
  const pattern = new RegExp(process.argv[2] ?? "");
  for (const [name, createJob] of Object.entries(JOBS)) if (pattern.test(name)) measureCommand(name, ...createJob());
}
