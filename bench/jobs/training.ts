import { sum } from "@mixfit/core";
import { createPeakThroughputMeter } from "../peak-throughput.ts";
import { runCommand, pinToOneCore, createPeerCommand } from "../processes.ts";
import type { Comparison } from "../comparison.ts";
import { measureTrainingSpeed } from "../training.ts";

const EVENTS = 1e7;

function createComparison(hidden: readonly number[], targetRatio: number): Comparison {
  return {
    job: `Training 10-${hidden.join("-")}-3 on one core, 10 million events`,
    peer: "the compiled JAX loop",
    targetRatio,
    timeMixfit: () => EVENTS / measureTrainingSpeed([10, ...hidden, 3], Math.ceil(160 / hidden[0])),
    timePeer: () =>
      EVENTS / Number(runCommand(pinToOneCore(createPeerCommand("training.py", ...hidden.map(String)))).stdout),
  };
}

export async function createComparisons(): Promise<Comparison[]> {
  const sizes = [10, 64, 64, 3];
  const weights = sizes.slice(1).map((size, layer) => size * sizes[layer]);
  // Each weight is used forward, for its own gradient and, past the first layer, backward.
  const multiplyAdds = 3 * sum(weights) - weights[0];
  const measurePeakThroughput = await createPeakThroughputMeter();
  const wide = {
    ...createComparison([64, 64], 0.75),
    peer: "128-bit multiply-adds alone",
    isBuiltIn: true,
    timePeer: (): number => (EVENTS * multiplyAdds) / measurePeakThroughput(),
  };
  return [createComparison([8, 8], 3), createComparison([32, 32], 1), wide];
}
