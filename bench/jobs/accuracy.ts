import { writeFileSync } from "node:fs";
import { createRandom } from "mixfit";
import { getTemporaryPath, writeJsonFile } from "../inputs.ts";
import { runCommand, createMixfitCommand, createPeerCommand } from "../processes.ts";
import type { Comparison } from "../comparison.ts";

const MIXTURES = 100;
const MIXTURE_EVENTS = 500;
const CLUSTERS_PER_CLASS = 4;

/** Each class is a few clusters of skewed features, so that a linear model will not do and every member is trained. */
export function writeClusterFiles(
  events: number,
  features: number,
  classes: number,
  mixtureEvents: number,
): Record<"training" | "mixtures", string> {
  const random = createRandom(events, "clusters");
  const centres = Array.from({ length: CLUSTERS_PER_CLASS * classes }, () =>
    Array.from({ length: features }, () => (3 * random.normal()) / Math.sqrt(features)),
  );
  const writeEvents = (
    size: number,
    lastColumn: string,
    getLastValue: (row: number, label: number) => number,
  ): string => {
    const lines = Array.from({ length: size }, (_, row) => {
      const cluster = random.integer(centres.length);
      const values = centres[cluster].map((centre) => Math.exp((centre + random.normal()) / 3).toFixed(4));
      return `${values.join()},${getLastValue(row, cluster % classes)}\n`;
    });
    const file = getTemporaryPath(`clusters-${events}-${features}-${classes}-${lastColumn}.csv`);
    writeFileSync(file, `${centres[0].map((_, axis) => `x${axis + 1}`).join()},${lastColumn}\n${lines.join("")}`);
    return file;
  };
  const training = writeEvents(events, "class", (_, label) => label);
  const mixtures = writeEvents(mixtureEvents, "sample", (row) => Math.floor(row / MIXTURE_EVENTS));
  return { training, mixtures };
}

function createComparison(events: number, features: number, classes: number): Comparison {
  const { training, mixtures } = writeClusterFiles(events, features, classes, MIXTURES * MIXTURE_EVENTS);
  const pipeline = writeJsonFile({
    training: { file: training, label: "class" },
    mixture: { file: mixtures, by: "sample" },
  });
  return {
    job: `${events.toLocaleString("en")} events, ${features} features, ${classes} classes, and ${MIXTURES} mixtures`,
    peer: "MLPClassifier in five folds",
    targetRatio: 5,
    timeMixfit: () => runCommand(createMixfitCommand("run", pipeline, "--json")).seconds,
    timePeer: () => runCommand(createPeerCommand("accuracy.py", training)).seconds,
  };
}

export const createComparisons = (): Comparison[] => [createComparison(3000, 36, 6), createComparison(10_000, 10, 2)];
