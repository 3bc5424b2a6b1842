import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, runCli } from "../support/cli.ts";
import { STUDY_FILES, readTrials } from "../support/study.ts";

const createPlugin = (expression) => `import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { z } from "@mixfit/core";
const cwd = import.meta.dirname;
const load = () => ({ train: (_sample, options) => Number(${expression}), estimate: (guess) => ({ fractions: [guess, 1 - guess] }) });
export default { name: "external", estimators: [{ name: "external", description: "", options: z.object({ path: z.string().optional() }), load }] };`;

const createStudyFiles = (expression, estimator = "external") => ({
  "events.csv": STUDY_FILES["events.csv"],
  "plugin/index.js": createPlugin(expression),
  "study.yaml": `plugins: [./plugin/index.js]
data: { file: events.csv, label: primary }
protocol: { mixtures: 3, events: 50 }
repeats: 1
estimators: { external: ${estimator}, builtIn: { projector: logistic } }`,
});

const STUDY = ["study", "study.yaml", "--out", "out", "--threads", "1"];

function readGuess(directory) {
  const [header, firstRow] = readTrials(directory, "out")
    .split("\n", 2)
    .map((line) => line.split(","));
  return Number(firstRow[header.indexOf("fraction")]);
}

test.each([
  [
    "a script in a command line",
    'execFileSync("sh", ["-c", "sh guess.sh --quick"], { cwd })',
    "plugin/guess.sh",
    "echo GUESS",
  ],
  ["a script with no extension", 'execFileSync("sh", ["guess"], { cwd })', "plugin/guess", "echo GUESS"],
  ["a script that another one runs", 'execFileSync("sh", ["outer.sh"], { cwd })', "plugin/lib/inner", "echo GUESS"],
  [
    "a file with a computed name",
    'readFileSync(cwd + "/" + readdirSync(cwd).find((name) => name.startsWith("my")))',
    "plugin/my guess.txt",
    "GUESS",
  ],
  ["a file that an option names", "readFileSync(options.path)", "elsewhere/guess.txt", "GUESS"],
])("an edit to %s reruns the plugin's trials, and only those", (_, expression, path, content) => {
  const estimator = expression.includes("options") ? `{ use: external, path: ${path} }` : undefined;
  const directory = createTemporaryDirectory({
    ...createStudyFiles(expression, estimator),
    "plugin/outer.sh": "sh lib/inner",
    [path]: content.replace("GUESS", "0.25"),
  });
  expect(runCliJson(directory, ...STUDY).trials).toEqual({ total: 6, reused: 0 });
  expect(readGuess(directory)).toBe(0.25);
  expect(runCli(directory, ...STUDY).stdout).toContain("Reused 6 trials from the cache, and ran 0 trials.");
  writeFileSync(join(directory, path), content.replace("GUESS", "0.75"));
  expect(runCliJson(directory, ...STUDY).trials).toEqual({ total: 6, reused: 3 });
  expect(readGuess(directory)).toBe(0.75);
});

test("the study file, outputs and logs beside a plugin invalidate nothing", () => {
  const { "plugin/index.js": plugin, "study.yaml": study, ...files } = createStudyFiles("0.5");
  const directory = createTemporaryDirectory({
    ...files,
    "index.js": plugin,
    "study.yaml": study.replace("plugin/", ""),
  });
  runCliJson(directory, ...STUDY);
  runCliJson(directory, ...STUDY, "--out", "other");
  writeFileSync(join(directory, "slurm-1.out"), "finished");
  const studyFile = join(directory, "study.yaml");
  writeFileSync(studyFile, readFileSync(studyFile, "utf8").replace("repeats: 1", "repeats: 2"));
  expect(runCliJson(directory, ...STUDY).trials).toEqual({ total: 12, reused: 6 });
  expect(readFileSync(join(directory, "out/report.html"), "utf8")).toContain("Reused 6 trials");
});
