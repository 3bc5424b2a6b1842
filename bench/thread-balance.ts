// usage: npm run build && node bench/thread-balance.ts
// How a job's CPU time divides between the main thread and the others. Unlike wall time, it holds on a busy machine.
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { alignColumns } from "@mixfit/report";
import { getTemporaryPath, writeGaussiansFile, writeJsonFile, writeSampleFile } from "./inputs.ts";
import { createMixfitCommand, runCommand } from "./processes.ts";

/** A copy of a CSV file with a column of unique ids, and with `x1` cut into about 20 named categories. */
function addTextColumns(file: string, name: string): string {
  const [header, ...lines] = readFileSync(file, "utf8").trimEnd().split("\n");
  const rows = lines.map((line, row) => `event-${row},level${Math.round(3 * Number.parseFloat(line))},${line}\n`);
  writeFileSync(getTemporaryPath(name), `uuid,level,${header}\n${rows.join("")}`);
  return getTemporaryPath(name);
}

const [training, mixture] = [await writeGaussiansFile(750_000), await writeGaussiansFile(300_000)];
const shape = { features: 36, classes: 6 };
const JOBS = {
  "The paper's example": { training: { file: training, label: "class" }, mixture },
  "The same with ids and a categorical feature": {
    training: { file: addTextColumns(training, "training-text.csv"), label: "class" },
    mixture: addTextColumns(mixture, "mixture-text.csv"),
  },
  "36 features, 6 classes and 100 mixtures": {
    training: { file: writeSampleFile("training", { ...shape, events: 3000 }), label: "class" },
    mixture: { file: writeSampleFile("mixture", { ...shape, events: 50_000, runs: 100 }), by: "run" },
  },
};

const probe = new URL("thread-usage.ts", import.meta.url).href;
const table = [["Job", "Threads", "Wall (s)", "CPU (s)", "Main thread (s)", "Its proportion"]];
for (const [title, pipeline] of Object.entries(JOBS)) {
  for (const threads of new Set([1, 2, availableParallelism()])) {
    const [program, ...parameters] = createMixfitCommand("run", writeJsonFile(pipeline), "--threads", String(threads));
    const { seconds, stderr } = runCommand([program, "--import", probe, ...parameters]);
    const [main, total] = /^cpu (\S+) (\S+)$/m.exec(stderr)!.slice(1).map(Number);
    table.push([title, String(threads), ...[seconds, total, main, main / total].map((value) => value.toFixed(2))]);
  }
}
console.log(alignColumns(table).join("\n"));
