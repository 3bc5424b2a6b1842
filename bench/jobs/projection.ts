import { convertFile, writeGaussiansFile } from "../inputs.ts";
import { runCommand, hasPeers, createMixfitCommand, createPeerCommand } from "../processes.ts";
import type { Comparison } from "../comparison.ts";

function createComparison(job: string, files: readonly string[], engine: string, targetRatio: number): Comparison {
  return {
    job,
    peer: `projection.py ${engine}`,
    targetRatio,
    timeMixfit: () => runCommand(createMixfitCommand("estimate", ...files, "--label", "class")).seconds,
    timePeer: () => runCommand(createPeerCommand("projection.py", engine, ...files)).seconds,
  };
}

function compareThreads(job: string, files: readonly string[]): Comparison {
  const timeOnThreads = (threads: number): number =>
    runCommand(createMixfitCommand("estimate", ...files, "--label", "class", "--threads", `${threads}`)).seconds;
  return {
    job: `${job}, on two threads`,
    peer: "one thread",
    isBuiltIn: true,
    targetRatio: 1.6,
    timeMixfit: () => timeOnThreads(2),
    timePeer: () => timeOnThreads(1),
  };
}

export async function createComparisons(): Promise<Comparison[]> {
  const large = [await writeGaussiansFile(750_000), await writeGaussiansFile(300_000)];
  const parquet = hasPeers() ? await Promise.all(large.map((file) => convertFile(file, "parquet"))) : undefined;
  return [
    ...(parquet ? [createComparison("The paper's example, from Parquet", parquet, "jax", 2.5)] : []),
    createComparison("The paper's example, from CSV", large, "jax", 2.5),
    compareThreads("The paper's example, from CSV", large),
    ...(parquet ? [compareThreads("The paper's example, from Parquet", parquet)] : []),
    // The peer is so slow that one round is enough.
    { ...createComparison("The paper's example, from CSV", large, "sklearn", 10), rounds: 1 },
    createComparison(
      "3,000 + 1,000 events",
      [await writeGaussiansFile(3000), await writeGaussiansFile(1000)],
      "sklearn",
      5,
    ),
  ];
}
