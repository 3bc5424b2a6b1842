import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createRandom } from "@mixfit/core";
import { onTestFinished } from "vitest";

export const ROOT = join(import.meta.dirname, "../..");
export const SHARED = join(ROOT, "../shared");
export const BIN = join(ROOT, "node_modules/.bin/mixfit");

/** A temporary directory with the given files, removed when the test ends. */
export function createTemporaryDirectory(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), "mixfit-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, content] of Object.entries<string | Buffer>(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

/** Runs the built command in `directory`. */
/** Progress lines are removed from `stderr`, since whether any appear depends on the machine's speed. */
export function runCli(directory, ...parameters) {
  const result = spawnSync(BIN, parameters, { cwd: directory, encoding: "utf8", maxBuffer: 2 ** 30 });
  return { ...result, stderr: result.stderr.replaceAll(/^[A-Z].*: \d+%\n/gm, "") };
}

/** The result document of a command that must succeed. */
export function runCliJson(directory, ...parameters) {
  const { status, stdout, stderr } = runCli(directory, ...parameters, "--json");
  if (status !== 0) throw new Error(`mixfit exited with ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

/** Rows of x, y and class, for two overlapping normal classes. */
export function generateTwoClassRows(eventCount, ironFraction, seed) {
  const random = createRandom(seed, "rows");
  return Array.from({ length: eventCount }, () => {
    const isIron = random.uniform() < ironFraction;
    return [(random.normal() + (isIron ? 2 : 0)).toFixed(5), random.normal().toFixed(5), isIron ? "iron" : "proton"];
  });
}

export const formatCsv = (rows) => `${rows.map((row) => row.join()).join("\n")}\n`;

/** Runs the built command under a shell's `ulimit`, such as "-v 16777216". */
export function runCliWithLimit(directory, limit, parameters, env = {}) {
  return spawnSync("bash", ["-c", `ulimit ${limit} && exec "$@"`, "bash", BIN, ...parameters], {
    cwd: directory,
    encoding: "utf8",
    env: { ...process.env, ...env },
  });
}
