import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, formatCsv, generateTwoClassRows, runCliJson } from "../support/cli.ts";
import { startServer } from "../support/redis.ts";
import { listCachedBlocks, readTrials, startCli } from "../support/study.ts";

const PLUGIN = `import { definePlugin, z } from "@mixfit/core";
const definePart = (name, code) => ({ name, description: "", options: z.object({}), load: () => code });
export default definePlugin({
  name: "extras",
  protocols: [definePart("rare", { createPopulations: () => ({ getFractions: (_, random) => [random.uniform(), 2] }) })],
  measures: [definePart("first", { compute: ({ fractions, realised }) => Math.abs(fractions[0] - realised[0]) })],
});`;

const formatEvents = (count, seed) => formatCsv([["x", "y", "primary"], ...generateTwoClassRows(count, 0.5, seed)]);
const SAMPLE_IDS = [0, 1, 2];

const FILES = {
  "extras.ts": PLUGIN,
  "events.csv": formatEvents(600, 1),
  "test.csv": formatEvents(300, 2),
  ...Object.fromEntries(SAMPLE_IDS.map((id) => [`samples/${id}.csv`, formatEvents(100, 3 + id)])),
  "truth.csv": formatCsv([["id", "iron", "proton"], ...SAMPLE_IDS.map((id) => [id, 0.5, 0.5])]),
  "study.yaml": `plugins: [./extras.ts]
data:
  split: { file: events.csv, label: primary }
  fixed: { file: events.csv, label: primary, test: test.csv }
  drawn: { file: events.csv, label: primary, samples: { file: samples/*.csv, fractions: truth.csv } }
nuisances: { shift: { transform: { x: x + 0.1 * shift } } }
protocol: { use: rare, mixtures: 4, events: test, replacement: true }
repeats: 2
measures: [first, intervalScore]
resampledErrors: false
estimators:
  posterior: { projector: logistic, fitter: bayesian }
  tuned:
    projector: logistic
    select: { sweep: { fitter: [count, score] }, measure: first, protocol: { mixtures: 5, events: 100 } }
`,
};

test("selection, nuisances, test files, samples and a plugin's protocol give the same bytes however a study runs", async () => {
  const directory = createTemporaryDirectory(FILES);
  const runStudy = (out, threads) => runCliJson(directory, "study", "study.yaml", "--out", out, "--threads", threads);
  const readOutputs = (out) => [
    readTrials(directory, out),
    readFileSync(join(directory, out, "predictions/drawn.tuned.2.txt"), "utf8"),
    JSON.parse(readFileSync(join(directory, out, "study.json"), "utf8")).rankings,
  ];
  const { cells } = runStudy("one", "1");
  expect(cells.flatMap(({ estimators }) => estimators.flatMap(({ failures }) => failures))).toEqual([]);
  const expected = readOutputs("one");

  cpSync(join(directory, "one/cache"), join(directory, "two/cache"), { recursive: true });
  for (const name of listCachedBlocks(directory, "two").slice(4)) rmSync(join(directory, "two/cache/trials", name));
  expect(runStudy("two", "2").trials.reused).toBeGreaterThan(0);
  expect(readOutputs("two")).toEqual(expected);

  const { url } = await startServer();
  startCli(createTemporaryDirectory({ "extras.ts": PLUGIN }), [
    "worker",
    "--queue",
    url,
    "--threads",
    "1",
    "--plugin",
    "./extras.ts",
  ]);
  const queued = startCli(directory, ["study", "study.yaml", "--out", "queued", "--queue", url, "--quiet"]);
  expect([await queued.closed, queued.output]).toEqual([0, expect.stringContaining("average rank")]);
  expect(readOutputs("queued")).toEqual(expected);

  writeFileSync(join(directory, "extras.ts"), PLUGIN.replace(", 2]", ", 3]"));
  // Only the trials of "posterior" on the pre-drawn samples run none of the plugin's code.
  expect(runStudy("one", "1").trials.reused).toBe(2 * SAMPLE_IDS.length);
});
