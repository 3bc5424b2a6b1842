import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");
const PEER_DIRECTORY = join(ROOT, ".peers");
const PEER_PACKAGES = [
  "python",
  "scikit-learn",
  "jax",
  "iminuit",
  "pyhf",
  "numba",
  "pandas",
  "pyarrow",
  "polars",
  "h5py",
];

export type Command = readonly [program: string, ...parameters: string[]];

export interface CommandResult {
  readonly seconds: number;
  readonly stdout: string;
  readonly stderr: string;
}

export function runCommand([program, ...parameters]: Command): CommandResult {
  // These variables would slow the peers' BLAS.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("OPENBLAS_")));
  const start = performance.now();
  const { status, error, stdout, stderr } = spawnSync(program, parameters, {
    env,
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  if (status !== 0) throw new Error(`${program} ${parameters.join(" ")} failed: ${error?.message ?? stderr}`);
  return { seconds: (performance.now() - start) / 1000, stdout, stderr };
}

/** The user and system CPU time of this process during `runWork`. */
export function measureCpuSeconds(runWork: () => unknown): number {
  const start = process.cpuUsage();
  runWork();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

export const createMixfitCommand = (...parameters: string[]): Command => [
  process.execPath,
  join(ROOT, "packages/cli/bin/mixfit.js"),
  ...parameters,
];

/** Runs a Node.js command, and gives its peak resident memory too. */
export function runWithPeakMemory([program, ...parameters]: Command): CommandResult & { readonly megabytes: number } {
  const probe = new URL("peak-memory.ts", import.meta.url).href;
  const result = runCommand([program, "--import", probe, ...parameters]);
  return { ...result, megabytes: Number([...result.stderr.matchAll(/^peak (\d+)$/gm)].at(-1)![1]) / 1024 };
}

/** A row of a table: a title, and the seconds and the peak megabytes of a mixfit command. */
export function measureCommand(title: string, ...parameters: string[]): string[] {
  const { seconds, megabytes } = runWithPeakMemory(createMixfitCommand(...parameters));
  const row = [title, seconds.toPrecision(3), megabytes.toFixed(0)];
  console.error(row.join("  "));
  return row;
}

export const pinToOneCore = (command: Command): Command =>
  process.platform === "linux" ? ["taskset", "-c", "0", ...command] : command;

const python = process.env.MIXFIT_PEER_PYTHON ?? join(PEER_DIRECTORY, "bin/python");

export const hasPeers = (): boolean => existsSync(python);

export const createPeerCommand = (script: string, ...parameters: string[]): Command => [
  python,
  join(import.meta.dirname, "peers", script),
  ...parameters,
];

export function installPeers(): void {
  runCommand([
    "micromamba",
    "create",
    "--yes",
    "--prefix",
    PEER_DIRECTORY,
    "--override-channels",
    "--channel",
    "conda-forge",
    ...PEER_PACKAGES,
  ]);
}
