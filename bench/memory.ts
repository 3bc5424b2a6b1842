import { rmSync } from "node:fs";
import { convertFile, writeGaussiansFile, getTemporaryPath, writeSampleFile, writeJsonFile } from "./inputs.ts";
import { measureCommand, runCommand, hasPeers, createMixfitCommand } from "./processes.ts";

const HEADINGS = ["Job", "Seconds", "Peak MB"];

/** The paper's example, with ever larger mixtures. */
export async function measureMemory(): Promise<string[][]> {
  const training = await writeGaussiansFile(750_000);
  const rows = [HEADINGS];
  for (const events of [300_000, 3_000_000, 10_000_000]) {
    rows.push(
      measureCommand(
        `750,000 + ${events.toLocaleString("en")} events, from CSV`,
        "estimate",
        training,
        await writeGaussiansFile(events),
        "--label",
        "class",
      ),
    );
  }
  return rows;
}

/** Long mixtures in 10 columns, with 100 values of `by` and the per-event file. It needs 10 GB of disk. */
export async function measureStreaming(): Promise<string[][]> {
  const [model, events] = [getTemporaryPath("streaming.mixfit"), getTemporaryPath("events.csv")];
  const [shortMixture, longMixture] = [3e6, 3e7].map((size) => writeSampleFile("mixture", { events: size, runs: 100 }));
  const pipeline = writeJsonFile({
    training: { file: writeSampleFile("training", { events: 500_000 }), label: "class" },
    mixture: { file: longMixture, by: "run" },
  });
  runCommand(createMixfitCommand("train", pipeline, "--model", model));
  const measureApply = (title: string, file: string): string[] =>
    measureCommand(`apply, ${title}`, "apply", model, file, "--per-event", events);
  const rows = [
    HEADINGS,
    measureCommand(
      "train, 7.5 million events",
      "train",
      writeJsonFile({ training: { generate: { use: "gaussians", events: 7.5e6 } } }),
      "--model",
      getTemporaryPath("large.mixfit"),
    ),
    measureCommand("run, 30 million events from CSV", "run", pipeline, "--per-event", events),
    measureApply("3 million events from CSV", shortMixture),
    measureApply("30 million events from gzip", await convertFile(longMixture, "csv.gz")),
    ...(hasPeers() ? [measureApply("30 million events from Parquet", await convertFile(longMixture, "parquet"))] : []),
  ];
  rmSync(events);
  return rows;
}
