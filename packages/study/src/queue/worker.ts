import { once } from "node:events";
import { mkdtempDisposableSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { InputError, getErrorMessage, quote, type Registry } from "@mixfit/core";
import { validateThreadCount } from "@mixfit/pipeline";
import { BlobStore } from "../jobs/blob-store.ts";
import { listDataKeys, listInputKeys, listOutputKeys, type Job } from "../jobs/job.ts";
import { runLocally, type JobEnvironment } from "../jobs/local.ts";
import { getCodeHashes, inspectPlugins, type CodeHashes } from "../plan/code.ts";
import { BlobDownloader } from "./blob-downloader.ts";
import { QUEUE_NAME, QueueConnection, type JobReply } from "./connection.ts";
import { getPluginModules, Pool, VERSION } from "@mixfit/core/host";
import { Worker } from "bullmq";

export interface WorkerSettings {
  readonly queue: string;
  /** The only code that it runs. */
  readonly registry: Registry;
  readonly threads?: number;
  /** It works until this aborts. */
  readonly signal: AbortSignal;
  readonly onLog?: (message: string) => void;
}

/** A job whose lock is not renewed for this long goes to another worker. */
const LOCK_DURATION_MS = 10_000;
const MAX_STALLS = 10;

/** Processes the jobs of `queue`, `threads` at a time, until `signal` aborts. */
export async function work({
  queue,
  registry,
  threads = availableParallelism(),
  signal,
  onLog,
}: WorkerSettings): Promise<void> {
  if (!getPluginModules(registry))
    throw new InputError("A worker needs its plugins by path or package name, so that its threads can load them.");
  const hashes = getCodeHashes(await inspectPlugins(registry.plugins));
  // Even one job runs on a thread, so that a busy plugin cannot keep its lock from being renewed.
  await using pool = new Pool(Math.max(2, validateThreadCount(threads)));
  const concurrency = Math.min(threads, pool.size);
  using connection = await QueueConnection.connect(queue);
  using directory = mkdtempDisposableSync(join(tmpdir(), "mixfit-worker-"));
  const blobs = new BlobStore(directory.path);
  const environment = { work: blobs, trials: blobs, registry, pool };
  const downloader = new BlobDownloader(connection, blobs);

  const worker = new Worker<Job, JobReply>(
    QUEUE_NAME,
    async ({ data: job }) => {
      const mismatch = describeMismatch(job, hashes);
      if (mismatch) onLog?.(`Refused a job: ${mismatch}`);
      return mismatch
        ? { isDone: false, mismatch }
        : { isDone: await processJob(job, connection, downloader, environment) };
    },
    {
      connection: connection.client,
      concurrency,
      lockDuration: LOCK_DURATION_MS,
      stalledInterval: LOCK_DURATION_MS / 4,
      maxStalledCount: MAX_STALLS,
      runRetryDelay: 500,
    },
  );
  // A job's progress creates keys, and the coordinator that would give them an expiry may be dead.
  const expireKeys = (job?: { readonly id?: string }): void =>
    void connection.expireQueue(job?.id === undefined ? [] : [job.id], "if-unset").catch(() => undefined);
  worker.on("active", expireKeys).on("completed", expireKeys).on("failed", expireKeys);
  using _expiryTimer = setInterval(expireKeys, LOCK_DURATION_MS / 4);
  let lastMessage = "";
  worker.on("error", (error) => {
    const message = getErrorMessage(error);
    if (message !== lastMessage) onLog?.(`Retrying after an error: ${message}`);
    lastMessage = message;
  });
  worker.on("failed", (_job, error) => onLog?.(`A job failed: ${getErrorMessage(error)}`));
  onLog?.(`Taking jobs from ${connection.address}, ${concurrency} at a time.`);
  if (!signal.aborted) await once(signal, "abort");
  // Active jobs are left for other workers, which take them when their locks expire.
  await worker.close(true);
}

function describeMismatch({ version, code }: Job, hashes: CodeHashes): string | undefined {
  if (version !== VERSION) return `it runs mixfit ${VERSION}, and the study ${quote(String(version))}.`;
  const [name] = Object.entries(code).find(([plugin, expected]) => hashes[plugin] !== expected) ?? [];
  if (name === undefined) return undefined;
  return Object.hasOwn(hashes, name)
    ? `its code for the plugin ${quote(name)} differs from the study's.`
    : `it lacks the plugin ${quote(name)}, which --plugin loads.`;
}

async function processJob(
  job: Job,
  connection: QueueConnection,
  downloader: BlobDownloader,
  environment: JobEnvironment,
): Promise<boolean> {
  await Promise.all(listInputKeys(job).map((key) => downloader.fetchBlob(key, listDataKeys(job).includes(key))));
  if (!(await runLocally(job, environment))) return false;
  await Promise.all(
    listOutputKeys(job).map(async (key) => {
      await connection.putBlob(key, environment.work.read(key));
      if (job.kind === "trials") environment.work.remove(key);
      else await downloader.fetchBlob(key, false);
    }),
  );
  return true;
}
