import { writeJsonFile } from "../inputs.ts";
import { runCommand, createMixfitCommand } from "../processes.ts";
import type { Comparison } from "../comparison.ts";

const BINS = 100;

function createComparison(job: string, parameters: readonly string[], maxSlowdown: number): Comparison {
  return {
    job,
    peer: "node -e 0",
    targetRatio: 1 / maxSlowdown,
    isBuiltIn: true,
    rounds: 15,
    timeMixfit: () => runCommand(createMixfitCommand(...parameters)).seconds,
    timePeer: () => runCommand([process.execPath, "-e", "0"]).seconds,
  };
}

export function createComparisons(): Comparison[] {
  const shapes = [0, 2, 4].map((phase) =>
    Array.from({ length: BINS }, (_, bin) => Math.round(100 + 90 * Math.sin(bin / 20 + phase))),
  );
  const data = shapes[0].map((count, bin) => Math.round(0.5 * count + 0.3 * shapes[1][bin] + 0.2 * shapes[2][bin]));
  const file = writeJsonFile({ data, templates: shapes.map((sumw) => ({ sumw })) });
  return [
    createComparison("mixfit --help", ["--help"], 4),
    createComparison(`mixfit fit on ${BINS} bins`, ["fit", file], 8),
  ];
}
