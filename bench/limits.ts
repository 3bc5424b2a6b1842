// Runs a job at each limit on input size that the manual states: node bench/limits.ts [PATTERN]
import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { createRandom } from "mixfit";
import { getTemporaryPath, writeJsonFile, writeSampleFile } from "./inputs.ts";
import { measureCommand } from "./processes.ts";

/** A CSV file of two overlapping classes in `x`, with further cells that depend on the row. No row is repeated. */
function writeTaggedFile(name: string, rowCount: number, header: string, formatTags: (row: number) => string): string {
  const file = getTemporaryPath(`${name}.csv`);
  const { normal, integer } = createRandom(1, name);
  writeFileSync(file, `x,class,${header}\n`);
  const blockRows = Math.ceil(2 ** 20 / (10 + formatTags(0).length));
  for (let start = 0; start < rowCount; start += blockRows) {
    const lines = Array.from({ length: Math.min(blockRows, rowCount - start) }, (_, index) => {
      const label = integer(2);
      return `${2 * label + normal()},${"ab"[label]},${formatTags(start + index)}\n`;
    });
    appendFileSync(file, lines.join(""));
  }
  return file;
}

function createTaggedPipeline(
  trainingRows: number,
  mixtureRows: number,
  header: string,
  formatTags: (row: number) => string,
  keys: Record<string, object> = {},
): object {
  return {
    features: ["x"],
    ...keys,
    training: { file: writeTaggedFile("training", trainingRows, header, formatTags), label: "class", ...keys.training },
    mixture: { file: writeTaggedFile("mixture", mixtureRows, header, formatTags), ...keys.mixture },
  };
}

function createSamplePipeline(events: number, features: number, projector: object = {}): object {
  return {
    training: { file: writeSampleFile("training", { events, features }), label: "class" },
    mixture: { file: writeSampleFile("mixture", { events, features }) },
    estimators: { timed: { projector } },
  };
}

const EXTRA_COLUMNS = Array.from({ length: 19_998 }, (_, index) => `c${index}`).join();

const PIPELINES: Record<string, () => object> = {
  "2,000 features, 3,000 events": () => createSamplePipeline(3000, 2000),
  "20,000 columns, 1,000 events": () =>
    createTaggedPipeline(1000, 1000, EXTRA_COLUMNS, () => "1,".repeat(19_997) + "1"),
  "rows of 1 MB, 200 events": () => createTaggedPipeline(200, 200, "note", () => "n".repeat(1e6)),
  "100,000 mixtures of 20 events": () =>
    createTaggedPipeline(10_000, 2e6, "run", (row) => `${row % 1e5}`, { mixture: { by: "run" } }),
  "1,000 slices of 200 events": () =>
    createTaggedPipeline(2e5, 2e5, "energy", (row) => `${(row % 1000) + 0.5}`, {
      slices: { by: "energy", edges: Array.from({ length: 1001 }, (_, index) => index) },
    }),
  "50 folds, 10,000 events": () => createSamplePipeline(10_000, 10, { use: "mlp", folds: 50 }),
  "8 layers of 1,024 units, 1,000 events, one epoch": () =>
    createSamplePipeline(1000, 10, { use: "mlp", hidden: Array.from({ length: 8 }, () => 1024), epochs: 1 }),
  "16 million groups": () => createTaggedPipeline(16e6, 1e5, "shower", String, { training: { group: "shower" } }),
  "100 million training events, 3 features": () => ({
    training: { generate: { use: "showers", events: 1e8 } },
    mixture: { generate: { use: "showers", events: 1e5 } },
  }),
};

for (const [title, createPipeline] of Object.entries(PIPELINES)) {
  if (!new RegExp(process.argv[2] ?? "").test(title)) continue;
  measureCommand(title, "run", writeJsonFile(createPipeline()));
  for (const name of ["training", "mixture"]) rmSync(getTemporaryPath(`${name}.csv`), { force: true });
}
