import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { BIN, formatCsv, generateTwoClassRows } from "./cli.ts";

/** A plugin whose estimators are slow, blind or broken. */
export const PLUGIN = `import { definePlugin, z } from "@mixfit/core";
import { GUESS } from "./guess.ts";
const defineToy = (name, estimate) => ({ name, description: "", options: z.object({}), load: () => ({ train: () => null, estimate }) });
const waitForDelay = () => new Promise((resolve) => setTimeout(resolve, Number(process.env.TRIAL_MS ?? 0)));
export default definePlugin({ name: "extras", estimators: [
  defineToy("blind", async () => (await waitForDelay(), { fractions: [GUESS, 1 - GUESS] })),
  defineToy("moody", (_model, _mixture, _options, context) => { if (context.random().uniform() < 0.5) throw new Error("not today"); return { fractions: [0.5, 0.5] }; }),
] });`;

export const STUDY_FILES = {
  "events.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(3000, 0.5, 1)]),
  "extras.ts": PLUGIN,
  "guess.ts": "export const GUESS = 0.5;",
  "study.yaml": `plugins: [./extras.ts]
data: { file: events.csv, label: primary }
protocol: { use: uniform, mixtures: 150, events: 300 }
repeats: 3
estimators:
  net: nn-projection
  linear: { projector: logistic }
  binned: { projector: logistic, fitter: poisson }
  blind: blind
  moody: moody
`,
};

/** Starts the command, and kills it when the test ends. */
export function startCli(directory, parameters, env = {}) {
  const child = spawn(BIN, parameters, { cwd: directory, env: { ...process.env, TMPDIR: directory, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const running = { child, output: "", closed: new Promise((resolve) => child.on("close", resolve)) };
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes) => (running.output += bytes));
  return running;
}

export const readTrials = (directory, outputDirectory) =>
  readFileSync(join(directory, outputDirectory, "trials.csv"), "utf8");

export function listCachedBlocks(directory, outputDirectory) {
  const cache = join(directory, outputDirectory, "cache/trials");
  return existsSync(cache) ? readdirSync(cache).filter((name) => !name.endsWith(".partial")) : [];
}

/** The rows of a `trials.csv` with no quoted cells, as objects. */
export function parseTrials(text) {
  const [header, ...lines] = text
    .trimEnd()
    .split("\n")
    .map((line) => line.split(","));
  return lines.map((cells) => Object.fromEntries(header.map((name, index) => [name, cells[index]])));
}
