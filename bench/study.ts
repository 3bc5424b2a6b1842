import { spawn, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { getTemporaryPath, writeJsonFile } from "./inputs.ts";
import { measureCommand, runCommand, createMixfitCommand, type Command } from "./processes.ts";

const PORT = "16379";
const QUEUE = `redis://127.0.0.1:${PORT}`;
const SERVER = process.env.MIXFIT_TEST_SERVER ?? "redis-server";
const CLIENT = SERVER.replace(/server$/, "cli");

const data = {
  generate: {
    use: "gaussians",
    events: 20_000,
    classes: { a: { mean: [0, 0] }, b: { mean: [1.8, 0] }, c: { mean: [0.9, 1.5] } },
  },
};
const estimators = { score: "nn-projection", poisson: { fitter: "poisson" } };
const writeStudyFile = (repeats: number, mixtures: number, events: number, overrides: object = {}): string =>
  writeJsonFile({ data, repeats, protocol: { mixtures, events }, estimators, ...overrides });
const measureStudy = (title: string, study: string, ...flags: string[]): string[] =>
  measureCommand(title, "study", study, "--out", getTemporaryPath(randomUUID()), ...flags);

/** Starts a program, and waits until it says that it is ready. */
async function startProcess(
  [program, ...parameters]: Command,
  stream: "stdout" | "stderr",
): Promise<ChildProcess & Disposable> {
  const child = spawn(program, parameters);
  await once(child[stream], "data");
  return child;
}

const getServerCpuSeconds = (): number =>
  [...runCommand([CLIENT, "-p", PORT, "info", "cpu"]).stdout.matchAll(/^used_cpu_(?:sys|user):(\S+)/gm)].reduce(
    (total, [, seconds]) => total + Number(seconds),
    0,
  );

/** How a study scales with threads, workers and trials. It needs `redis-server`. */
export async function measureStudyScaling(): Promise<string[][]> {
  const standardStudy = writeStudyFile(6, 1500, 1000);
  const rows = [
    ["Study", "Seconds", "Peak MB"],
    ...["1", "2"].map((threads) =>
      measureStudy(`18,000 trials, ${threads} threads`, standardStudy, "--threads", threads),
    ),
  ];
  for (const mixtures of [1000, 10_000])
    rows.push(measureStudy(`${(10 * mixtures).toLocaleString("en")} small trials`, writeStudyFile(5, mixtures, 100)));

  using _server = await startProcess(
    [
      SERVER,
      "--port",
      PORT,
      "--bind",
      "127.0.0.1",
      "--save",
      "",
      "--appendonly",
      "yes",
      "--dir",
      getTemporaryPath("."),
    ],
    "stdout",
  );
  const plugin = join(import.meta.dirname, "idle-plugin.ts");
  const worker = createMixfitCommand("worker", "--queue", QUEUE, "--threads", "1", "--plugin", plugin);
  using _first = await startProcess(worker, "stderr");
  // So little work in each job that what is left is the cost of a job.
  const jobCount = 2000;
  const idleStudy = writeStudyFile(1, 50 * jobCount, 1, { plugins: [plugin], estimators: { idle: "idle" } });
  const local = measureStudy(`${jobCount} light jobs, 1 thread`, idleStudy, "--threads", "1");
  const startSeconds = getServerCpuSeconds();
  const queued = measureStudy(`${jobCount} light jobs, 1 worker`, idleStudy, "--queue", QUEUE);
  rows.push(local, queued, [
    "The server's CPU time for those",
    (getServerCpuSeconds() - startSeconds).toPrecision(3),
    "",
  ]);
  rows.push(measureStudy("18,000 trials, 1 worker", standardStudy, "--queue", QUEUE));
  using _second = await startProcess(worker, "stderr");
  rows.push(measureStudy("18,000 trials, 2 workers", standardStudy, "--queue", QUEUE));
  return rows;
}
