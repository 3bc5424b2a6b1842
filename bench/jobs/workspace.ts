import { existsSync } from "node:fs";
import { join } from "node:path";
import { createRandom, type Random, sum } from "@mixfit/core";
import type { Comparison } from "../comparison.ts";
import { writeJsonFile } from "../inputs.ts";
import { createMixfitCommand, createPeerCommand, measureCommand, runCommand } from "../processes.ts";

const ATLAS_FILE = join(import.meta.dirname, "../../../shared/data/workspaces/atlas-wh.json");
const TEST_PARAMETERS = ["--set", "hypothesisTest.value=1", "--json", "--quiet"];

// The shape of the ATLAS workspace: 14 bins, and 126 parameters with the staterror of each bin.
const CHANNEL_BIN_COUNTS = [1, 1, 1, 1, 1, 3, 3, 3];
const SAMPLE_COUNT = 9;
const NORMFACTOR_COUNT = 4;
const SYSTEMATIC_COUNT = 108;
const SIGNAL_STRENGTH = 0.3;

function generateSample(
  random: Random,
  sampleIndex: number,
  channel: string,
  contents: number[],
  systematicCount: number,
): object {
  // More systematics share the same total uncertainty.
  const size = 0.25 / Math.sqrt(systematicCount);
  const systematics = Array.from({ length: systematicCount }, (_, index) => {
    const [name, shift] = [`systematic_${index}`, size * random.normal()];
    const slopes = contents.map(() => size * random.normal());
    const vary = (factor: number): number[] =>
      contents.map((content, bin) => Number((content * (1 + factor * slopes[bin])).toFixed(5)));
    return [
      { name, type: "normsys", data: { hi: 1 + shift, lo: 1 - 0.8 * shift } },
      { name, type: "histosys", data: { hi_data: vary(1), lo_data: vary(-0.8) } },
    ].filter(() => random.uniform() < 0.5);
  });
  const normfactors =
    sampleIndex < NORMFACTOR_COUNT ? [{ name: `mu_${sampleIndex}`, type: "normfactor", data: null }] : [];
  const staterror = { name: `staterror_${channel}`, type: "staterror", data: contents.map((content) => 0.1 * content) };
  return {
    name: `sample_${sampleIndex}`,
    data: contents,
    modifiers: [...normfactors, staterror, ...systematics.flat()],
  };
}

/** Control regions of one bin and signal regions of three, with more bins and more systematics by the given factors. */
function generateWorkspace(binFactor: number, systematicFactor: number): object {
  const random = createRandom(1, "workspace");
  const channels = CHANNEL_BIN_COUNTS.map((binCount, channelIndex) => {
    const name = `channel_${channelIndex}`;
    const contents = Array.from({ length: SAMPLE_COUNT }, (_, sampleIndex) => {
      const isEnriched = sampleIndex === 1 + (channelIndex % (NORMFACTOR_COUNT - 1));
      const scale = binCount > 1 ? 1 : sampleIndex === 0 ? 0.1 : isEnriched ? 300 : 20;
      return Array.from({ length: binCount * binFactor }, () => scale * Math.exp(0.7 * random.normal()));
    });
    const data = contents[0].map((signal, bin) =>
      random.poisson(sum(contents.map((content) => content[bin])) - (1 - SIGNAL_STRENGTH) * signal),
    );
    const samples = contents.map((content, index) =>
      generateSample(random, index, name, content, SYSTEMATIC_COUNT * systematicFactor),
    );
    return { name, samples, data };
  });
  return {
    channels: channels.map(({ name, samples }) => ({ name, samples })),
    observations: channels.map(({ name, data }) => ({ name, data })),
    measurements: [{ name: "measurement", config: { poi: "mu_0", parameters: [] } }],
    version: "1.0.0",
  };
}

/** Whole processes: the best fit with its errors, and CLs. mixfit also gives the upper limits and a profile scan. */
export function createComparisons(): Comparison[] {
  const hasAtlas = existsSync(ATLAS_FILE);
  const file = hasAtlas ? ATLAS_FILE : writeJsonFile(generateWorkspace(1, 1));
  return [
    {
      job: `Fit and CLs of ${hasAtlas ? "the ATLAS" : "a generated"} workspace, 126 parameters`,
      peer: "pyhf with JAX",
      targetRatio: 20,
      timeMixfit: () => runCommand(createMixfitCommand("fit", file, ...TEST_PARAMETERS)).seconds,
      timePeer: () => runCommand(createPeerCommand("histfactory.py", "jax", file)).seconds,
    },
  ];
}

/** Time and memory at ten times the bins, the systematics, and both. */
export async function measureScaling(): Promise<string[][]> {
  const rows = [
    [1, 1],
    [10, 1],
    [1, 10],
    [10, 10],
  ].map(([binFactor, systematicFactor]) => {
    const binCount = binFactor * sum(CHANNEL_BIN_COUNTS);
    const parameterCount = binCount + NORMFACTOR_COUNT + systematicFactor * SYSTEMATIC_COUNT;
    const file = writeJsonFile(generateWorkspace(binFactor, systematicFactor));
    return measureCommand(`${binCount} bins, ${parameterCount} parameters`, "fit", file, ...TEST_PARAMETERS);
  });
  return [["Workspace", "Time (s)", "Peak memory (MB)"], ...rows];
}
