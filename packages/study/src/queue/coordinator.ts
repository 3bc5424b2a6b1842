import { addAbortListener } from "node:events";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { InputError, type Context } from "@mixfit/core";
import { listDataKeys, listOutputKeys, type Executor, type Job } from "../jobs/job.ts";
import type { JobEnvironment } from "../jobs/local.ts";
import { hashJson } from "../plan/plan.ts";
import { TTL_SECONDS, QUEUE_NAME, QueueConnection, type JobReply } from "./connection.ts";
import { Queue } from "bullmq";

const POLL_INTERVAL_MS = 15;
const RESUBMIT_INTERVAL_MS = 2000;
const OUTAGE_TIMEOUT_MS = 60_000;
const RETENTION = { age: TTL_SECONDS };

/**
 * Runs jobs on a BullMQ queue. A job's id is the hash of its content, so adding it twice adds it once, and
 * its outputs are named by their settings, so running it twice writes the same trials. Finished jobs are
 * found by polling, since events are lost when either side restarts.
 */
export class QueueExecutor implements Executor {
  readonly concurrency = 32;
  readonly #connection: QueueConnection;
  readonly #queue: Queue<Job, JobReply>;
  readonly #environment: Pick<JobEnvironment, "work" | "trials">;
  readonly #pending = new Map<string, { readonly job: Job; readonly reply: PromiseWithResolvers<JobReply> }>();
  readonly #uploads = new Map<string, Promise<void>>();
  #lastUpload = Promise.resolve();
  /** Rejects when the study must stop. Anything that waits on the server waits on this too. */
  readonly #abort = Promise.withResolvers<never>();
  readonly #disposables = new DisposableStack();
  readonly #startTime = Date.now();

  private constructor(
    connection: QueueConnection,
    environment: Pick<JobEnvironment, "work" | "trials" | "signal">,
    context: Context,
  ) {
    this.#connection = this.#disposables.use(connection);
    this.#environment = environment;
    this.#queue = new Queue<Job, JobReply>(QUEUE_NAME, {
      connection: connection.client,
      streams: { events: { maxLen: 100 } },
    });
    // The client reconnects by itself, and a lasting outage is reported below.
    this.#queue.on("error", () => undefined);
    const { signal } = environment;
    if (signal) this.#disposables.use(addAbortListener(signal, () => this.#abort.reject(signal.reason)));
    this.#abort.promise.catch(() => undefined);
    let lastResponseTime = performance.now();
    this.#disposables.use(
      setInterval(() => {
        if (performance.now() - lastResponseTime > OUTAGE_TIMEOUT_MS)
          this.#abort.reject(connection.createUnreachableError());
      }, RESUBMIT_INTERVAL_MS),
    );
    this.#pollJobs(context, () => (lastResponseTime = performance.now())).catch(this.#abort.reject);
  }

  static async connect(
    address: string,
    environment: Pick<JobEnvironment, "work" | "trials" | "signal">,
    context: Context,
  ): Promise<QueueExecutor> {
    return new QueueExecutor(await QueueConnection.connect(address), environment, context);
  }

  run(job: Job): Promise<boolean> {
    return Promise.race([this.#runJob(job), this.#abort.promise]);
  }

  release(model: string): Promise<void> {
    return Promise.race([this.#connection.removeBlobs([model]), this.#abort.promise]);
  }

  async #runJob(job: Job): Promise<boolean> {
    for (const key of listDataKeys(job)) {
      await this.#uploads.getOrInsertComputed(key, () => this.#uploadAfterOthers(key));
    }
    const id = hashJson(job);
    const pending = this.#pending.getOrInsert(id, { job, reply: Promise.withResolvers() });
    await this.#addJobs([id]);
    const reply = await pending.reply.promise;
    if (reply.mismatch !== undefined)
      throw new InputError(
        `A worker refused the study: ${reply.mismatch} Fix or stop that worker, and run the study again.`,
      );
    if (!reply.isDone) for (const key of listDataKeys(job)) this.#uploads.delete(key);
    if (!reply.isDone || job.kind === "train") return reply.isDone;

    const keys = listOutputKeys(job);
    const blobs = await Promise.all(keys.map((key) => this.#connection.getBlob(key)));
    if (blobs.includes(undefined)) return false;
    await Promise.all(keys.map((key, index) => this.#environment.trials.write(key, blobs[index]!)));
    await this.#connection.removeBlobs(keys);
    return true;
  }

  /** Uploads run one at a time, since each blob is read whole into memory. */
  #uploadAfterOthers(key: string): Promise<void> {
    return (this.#lastUpload = this.#lastUpload.then(async () => {
      if (!(await this.#connection.hasBlob(key))) await this.#connection.putBlob(key, this.#environment.work.read(key));
    }));
  }

  async #addJobs(ids: readonly string[]): Promise<void> {
    const jobs = ids.map((jobId) => ({
      name: "job",
      data: this.#pending.get(jobId)!.job,
      opts: { jobId, removeOnComplete: RETENTION, removeOnFail: RETENTION },
    }));
    await this.#queue.waitUntilReady();
    // The jobs and their expiry leave in one write, so that no kill falls between them. BullMQ writes in a microtask.
    const socket = this.#connection.client.stream;
    socket.cork();
    const expiry = setImmediate().then(() => {
      const renewal = this.#connection.expireQueue(ids, "renew");
      socket.uncork();
      return renewal;
    });
    await Promise.all([this.#queue.addBulk(jobs), expiry]);
  }

  async #pollJobs(context: Context, onResponse: () => void): Promise<void> {
    for (
      let nextResubmitTime = performance.now() + RESUBMIT_INTERVAL_MS;
      !this.#disposables.disposed;
      await sleep(POLL_INTERVAL_MS)
    ) {
      const finished = await this.#queue.getRanges(["completed", "failed"], 0, -1);
      await Promise.all(finished.filter((id) => this.#pending.has(id)).map((id) => this.#collectReply(id)));
      onResponse();
      if (performance.now() < nextResubmitTime) continue;
      nextResubmitTime = performance.now() + RESUBMIT_INTERVAL_MS;
      // A server that restarts may have lost its last writes.
      await this.#addJobs([...this.#pending.keys()]);
      if ((await this.#queue.getActiveCount()) === 0)
        await context.stage(`Waiting for a worker on ${this.#connection.address}`).progress(0);
    }
  }

  async #collectReply(id: string): Promise<void> {
    const stored = await this.#queue.getJob(id);
    if (!stored?.finishedOn) return;
    await this.#queue.remove(id);
    const { reply } = this.#pending.get(id)!;
    this.#pending.delete(id);
    // A failure that an earlier run of the study left is retried, not reported.
    const returned = stored.returnvalue as JobReply | null;
    if (stored.timestamp < this.#startTime && !returned?.isDone) reply.resolve({ isDone: false });
    else if (returned) reply.resolve(returned);
    else reply.reject(new Error(`A job failed on its worker: ${stored.failedReason}`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const unfinished = [...this.#pending.keys()];
    const removeLeftovers = async (): Promise<void> => {
      await Promise.all(unfinished.map((id) => this.#queue.remove(id)));
      if (this.#uploads.size > 0) await this.#connection.removeBlobs([...this.#uploads.keys()]);
    };
    this.#pending.clear();
    // Whatever cannot be removed within a second expires by itself.
    await Promise.race([removeLeftovers().catch(() => undefined), sleep(1000, undefined, { ref: false })]);
    this.#disposables.dispose();
  }
}
