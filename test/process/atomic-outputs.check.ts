import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import {
  runCliJson,
  formatCsv,
  createTemporaryDirectory,
  runCli,
  runCliWithLimit,
  generateTwoClassRows,
} from "../support/cli.ts";
import { listCachedBlocks, startCli, STUDY_FILES } from "../support/study.ts";

/** It generates 100 chunks. With STALL set, it makes each write to a file stall, as a slow disk does. */
const SOURCE_PLUGIN = `import { open } from "node:fs/promises";
import { z } from "@mixfit/core";
const handle = await open(import.meta.filename);
const prototype = Object.getPrototypeOf(handle);
await handle.close();
const { writeFile } = prototype;
prototype.writeFile = async function (data) {
  await writeFile.call(this, data);
  if (!process.env.STALL) return;
  console.error("stalled");
  await new Promise((resolve) => setTimeout(resolve, Number(process.env.STALL)));
};
const x = Float64Array.from({ length: 1000 }, (_, row) => Math.sin(row) + 1);
async function* read({ numbers }) {
  for (let chunk = 0; chunk < 100; chunk++) yield { size: x.length, numbers: numbers.map(() => x), texts: [] };
}
const load = () => ({ generate: () => ({ columns: [{ name: "x", type: "number" }], read }) });
export default { name: "stalling", generators: [{ name: "stalling", description: "", options: z.object({}), load }] };`;

const FILES = {
  ...STUDY_FILES,
  "mixture.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(40, 0.3, 2)]),
  "stalling.js": SOURCE_PLUGIN,
  "pipeline.yaml": "training: { file: events.csv, label: primary }\nmixture: { file: mixture.csv }",
};
const RUN = ["run", "pipeline.yaml", "--quiet", "--out", "out", "--per-event", "rows.csv"];
const STUDY = ["study", "study.yaml", "--quiet", "--out", "out", "--set", "repeats=1", "--set", "protocol.mixtures=4"];

/** Every file but a study's finished trials and its working data. */
function readFiles(directory) {
  const paths = readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !/^[0-9a-f]{64}$/.test(entry.name))
    .map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, "latin1")]));
}

// A limit on file size makes a write fail part-way, as a full disk does.
describe("a write that fails changes no output, and its message has the path", () => {
  test.each([
    ["the per-event file", RUN, 1, /rows\.csv/],
    ["the report", RUN, 40, /out\/(report\.html|figures\/\S+)/],
    ["a model", ["train", "pipeline.yaml", "--quiet", "--model", "model.mixfit"], 8, /model\.mixfit/],
    ["a study's cache", STUDY, 8, /\S+out\/cache\/work\/\w+/],
    [
      "a study's report",
      [
        ...STUDY,
        "--set",
        "data={ generate: { use: gaussians, events: 200, classes: { a: { mean: [0] }, b: { mean: [3] } } } }",
        "--set",
        "estimators={ a: { projector: logistic } }",
        "--set",
        "protocol.events=20",
        "--set",
        "repeats=2",
      ],
      12,
      /out\/report\.html/,
    ],
  ])("%s", (_, parameters, kilobytes, path) => {
    const directory = createTemporaryDirectory(FILES);
    expect(runCli(directory, ...parameters).status).toBe(0);
    const expected = readFiles(directory);
    const { status, stderr } = runCliWithLimit(directory, `-f ${kilobytes}`, [...parameters, "--set", "seed=2"]);
    expect(stderr).toMatch(
      new RegExp(`error: Cannot write ${path.source} \\(EFBIG: file too large\\)\\. Free some space`),
    );
    expect(status).toBe(1);
    expect(readFiles(directory)).toEqual(expected);
  });
});

describe("a signal changes no output and leaves no temporary file", () => {
  const STALLING = [...RUN, "--set", "plugins=[./stalling.js]", "--set", "mixture={ generate: stalling }"];

  test.each([
    ["SIGTERM", "100", [143, null]],
    ["SIGHUP", "100", [129, null]],
    ["SIGTERM", "600000", [null, "SIGTERM"]],
  ])("%s during per-event output, with writes that stall for %s ms", async (signal, stallMs, expectedEnd) => {
    const directory = createTemporaryDirectory(FILES);
    runCliJson(directory, ...RUN);
    const expected = readFiles(directory);
    const running = startCli(directory, STALLING, { STALL: stallMs, NODE_DISABLE_COMPILE_CACHE: "1" });
    await vi.waitUntil(() => running.output.includes("stalled"), { timeout: 60_000 });
    running.child.kill(signal);
    expect([await running.closed, running.child.signalCode]).toEqual(expectedEnd);
    expect(readFiles(directory)).toEqual(expected);
  });

  test("SIGTERM during a study, whose finished trials are kept", async () => {
    const directory = createTemporaryDirectory(FILES);
    const expected = readFiles(directory);
    const parameters = ["study", "study.yaml", "--out", "out", "--quiet", "--threads", "2"];
    const running = startCli(directory, parameters, { TRIAL_MS: "20", NODE_DISABLE_COMPILE_CACHE: "1" });
    await vi.waitUntil(() => listCachedBlocks(directory, "out").length > 0, { timeout: 60_000 });
    running.child.kill("SIGTERM");
    expect([await running.closed, running.output]).toEqual([143, "Stopped. No result was written.\n"]);
    expect(readFiles(directory)).toEqual(expected);
    expect(runCliJson(directory, ...parameters).trials.reused).toBeGreaterThan(0);
  });
});

test("two outputs with one path are refused", () => {
  const directory = createTemporaryDirectory(FILES);
  const { status, stderr } = runCli(directory, ...RUN, "--export-workspace", "out/result.json");
  expect([status, stderr]).toEqual([2, expect.stringContaining("Two outputs have the path out/result.json")]);
  expect(existsSync(join(directory, "out/result.json"))).toBe(false);
});

// The events of the first mixture overflow the spool's memory. Of the second, only the posteriors do.
test.each([1_500_000, 400_000])(
  "a spool that cannot be written ends a run of %i events, and changes no output",
  (events) => {
    const directory = createTemporaryDirectory(FILES);
    runCliJson(directory, ...RUN);
    const expected = readFiles(directory);
    const classes = "classes: { a: { mean: [0, 0] }, b: { mean: [2, 0] } }";
    const overrides = [
      `training={ generate: { use: gaussians, events: 600, ${classes} } }`,
      `mixture={ generate: { use: gaussians, events: ${events}, ${classes} } }`,
      "estimators={ a: { projector: { use: brain, epochs: 1 } } }",
    ];
    const parameters = [...RUN, ...overrides.flatMap((override) => ["--set", override])];
    const { status, stderr } = runCliWithLimit(directory, "-f 1000", parameters, {
      TMPDIR: directory,
      NODE_DISABLE_COMPILE_CACHE: "1",
    });
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(`^error: Cannot write a temporary file in ${directory} `),
    ]);
    expect(readFiles(directory)).toEqual(expected);
  },
);
