import { features, run, type PipelineInput } from "mixfit";
import type { Comparison } from "../comparison.ts";
import { writeJsonFile, writeSampleFile } from "../inputs.ts";
import { createMixfitCommand, runCommand } from "../processes.ts";
import { writeClusterFiles } from "./accuracy.ts";

const EVENTS = 10_000;

function createLinearPipeline(featureCount: number): PipelineInput {
  const shape = { events: EVENTS, features: featureCount };
  return {
    training: { file: writeSampleFile("training", shape), label: "class" },
    mixture: writeSampleFile("mixture", shape),
  };
}

/** Every member of the ensemble is trained, so the quick trainings are the most costly. */
function createClusterPipeline(featureCount: number): PipelineInput {
  const { training, mixtures } = writeClusterFiles(EVENTS, featureCount, 3, EVENTS);
  return { training: { file: training, label: "class" }, mixture: mixtures };
}

/** `features` may take up to `maxRuns` times as long as `run`. */
function createComparison(title: string, pipeline: PipelineInput, maxRuns: number): Comparison {
  const file = writeJsonFile(pipeline);
  return {
    job: `features: ${title}`,
    peer: `${maxRuns} times one run`,
    targetRatio: 1,
    isBuiltIn: true,
    rounds: 1,
    timeMixfit: () => runCommand(createMixfitCommand("features", file)).seconds,
    timePeer: () => maxRuns * runCommand(createMixfitCommand("run", file)).seconds,
  };
}

export const createComparisons = (): Comparison[] => [
  createComparison("10 features, normal classes", createLinearPipeline(10), 6),
  createComparison("10 features, skewed clusters", createClusterPipeline(10), 6),
  createComparison("100 features, normal classes", createLinearPipeline(100), 15),
];

/** Each subset's approximate error against that of `run` with those features, on a mixture of the forecast's size. */
export async function measureScreening(): Promise<string[][]> {
  const rows = [["Classes", "Features", "Approximate error", "Error of run", "Ratio"]];
  for (const [title, pipeline] of Object.entries({
    normal: createLinearPipeline(10),
    clusters: createClusterPipeline(10),
  })) {
    const { subsets } = await features(pipeline);
    for (const { features: names, error } of subsets.filter(({ approximate }) => approximate)) {
      const [result] = (await run({ ...pipeline, features: [...names] })).results;
      const errors = (!result.error && result.errors) || [Number.NaN];
      const trained = Math.hypot(...errors) / Math.sqrt(errors.length);
      rows.push([
        title,
        String(names.length),
        error.toPrecision(3),
        trained.toPrecision(3),
        (error / trained).toFixed(2),
      ]);
    }
  }
  return rows;
}
