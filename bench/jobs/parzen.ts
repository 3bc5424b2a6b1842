import { writeFileSync } from "node:fs";
import { createRandom } from "@mixfit/core";
import { getTemporaryPath, writeJsonFile } from "../inputs.ts";
import { runCommand, createMixfitCommand, createPeerCommand, runWithPeakMemory, type Command } from "../processes.ts";
import type { Comparison } from "../comparison.ts";

/** Three overlapping normal classes, as files for the peer and as our command. */
function prepareJob(events: number, dimension: number): { files: string[]; command: Command } {
  const files = ["training", "mixture"].map((role) => {
    const random = createRandom(1, role);
    const names = Array.from({ length: dimension }, (_, axis) => `x${axis + 1}`);
    const lines = Array.from({ length: events }, () => {
      const label = random.integer(3);
      return `${names.map((_, axis) => (random.normal() + (axis === label ? 1.5 : 0)).toFixed(5)).join()},C${label}\n`;
    });
    const file = getTemporaryPath(`parzen-${role}-${events}-${dimension}.csv`);
    writeFileSync(file, `${names.join()},class\n${lines.join("")}`);
    return file;
  });
  const pipeline = writeJsonFile({
    training: { file: files[0], label: "class" },
    mixture: { file: files[1] },
    estimators: { parzen: "bootstrap-bayes" },
  });
  return { files, command: createMixfitCommand("run", pipeline) };
}

function createComparison(dimension: number, targetRatio: number): Comparison {
  const { files, command } = prepareJob(10_000, dimension);
  return {
    job: `bootstrap-bayes, 10,000 + 10,000 events in ${dimension} dimensions`,
    peer: "parzen.py numpy",
    targetRatio,
    timeMixfit: () => runCommand(command).seconds,
    timePeer: () => runCommand(createPeerCommand("parzen.py", "numpy", ...files, "200")).seconds,
  };
}

export const createComparisons = (): Comparison[] => [createComparison(4, 2), createComparison(10, 1)];

export async function measureScaling(): Promise<string[][]> {
  const rows = [10_000, 100_000].map((events) => {
    const { seconds, megabytes } = runWithPeakMemory(prepareJob(events, 4).command);
    return [events.toLocaleString("en"), seconds.toPrecision(3), megabytes.toFixed(0)];
  });
  return [["Events in each sample", "Seconds", "Peak MB"], ...rows];
}
