import type { Tinypool } from "tinypool";
import { WORKER_URL } from "./worker-url.ts";
import {
  FitError,
  InputError,
  isFitError,
  isInputError,
  isResourceError,
  getErrorMessage,
  ResourceError,
  type KeyPath,
} from "../errors.ts";
import { readAddressSpaceBudget, type AddressSpaceBudget } from "./address-space.ts";

/** One call of a task, as data. */
export interface Job {
  readonly module: string;
  readonly name: string;
  readonly input: unknown;
  readonly seed: number;
  /** One shared element, to which the job writes its progress from 0 to 1. */
  readonly done: Float32Array;
}

/** An error as data: cloning one between threads would lose its class. */
interface SerialisedError {
  readonly message: string;
  readonly input?: { readonly path?: KeyPath };
  readonly fitCode?: string;
  readonly isResource?: boolean;
  readonly stack?: string;
}

export type JobResult = { readonly output: unknown; readonly error?: undefined } | { readonly error: SerialisedError };

export function serialiseError(error: unknown): SerialisedError {
  const message = getErrorMessage(error);
  if (isInputError(error)) return { message: error.reason, input: { path: error.path } };
  if (isFitError(error)) return { message, fitCode: error.code };
  if (isResourceError(error)) return { message, isResource: true };
  return { message, stack: Error.isError(error) ? error.stack : undefined };
}

function deserialiseError({ message, input, fitCode, isResource, stack }: SerialisedError): Error {
  if (input) return new InputError(message, input.path);
  if (isResource) return new ResourceError(message);
  return fitCode ? new FitError(fitCode, message) : Object.assign(new Error(message), { stack });
}

/** An idle thread holds some 60 MB, and a new one starts in a tenth of a second. */
const IDLE_TIMEOUT_MS = 2000;

/** Tasks keep their numbers in typed arrays, so a larger young generation would only hold garbage. */
const YOUNG_GENERATION_MEGABYTES = 12;

let addressSpace: { readonly budget: AddressSpaceBudget | undefined } | undefined;

const getBudget = (): AddressSpaceBudget | undefined => (addressSpace ??= { budget: readAddressSpaceBudget() }).budget;

function createThreadError(cause: unknown): ResourceError {
  const remedy = "Use fewer threads, or raise the limits on memory and processes.";
  return new ResourceError(`A worker thread failed (${getErrorMessage(cause)}). ${remedy}`, { cause });
}

/** Worker threads, started at the first job. */
export class Pool implements AsyncDisposable {
  /** Under a limit on address space, it may be less than was requested. */
  readonly size: number;
  #started: Promise<Tinypool> | undefined;
  /** The `reject` function of each job that is queued or running. */
  readonly #pendingJobs = new Set<(error: unknown) => void>();

  constructor(size: number) {
    this.size = size > 1 ? Math.min(size, getBudget()?.maxThreads ?? size) : size;
  }

  async run(job: Job): Promise<unknown> {
    const pool = await (this.#started ??= this.#startPool());
    const { promise, resolve, reject } = Promise.withResolvers<JobResult>();
    this.#pendingJobs.add(reject);
    Promise.try(() => pool.run(job)).then(resolve, (error: NodeJS.ErrnoException) => {
      const isThreadFailure = error?.code?.toString().startsWith("ERR_WORKER_");
      reject(isThreadFailure ? createThreadError(error) : error);
      if (isThreadFailure) this.#rejectOrphanedJobs(pool, error);
    });
    const result = await promise.finally(() => this.#pendingJobs.delete(reject));
    if (result.error) throw deserialiseError(result.error);
    return result.output;
  }

  /** tinypool does not replace a thread that fails, so with none left its queue would never drain. */
  #rejectOrphanedJobs(pool: Tinypool, cause: unknown): void {
    if (pool.threads.length === 0) for (const reject of this.#pendingJobs) reject(createThreadError(cause));
  }

  async #startPool(): Promise<Tinypool> {
    const { Tinypool } = await import("tinypool");
    const pool = new Tinypool({
      filename: WORKER_URL,
      minThreads: 0,
      maxThreads: this.size,
      idleTimeout: IDLE_TIMEOUT_MS,
      resourceLimits: {
        maxYoungGenerationSizeMb: YOUNG_GENERATION_MEGABYTES,
        codeRangeSizeMb: getBudget()?.codeRangeSizeMb,
      },
    });
    // Emitted for a thread that fails with no job, as at its start. Unhandled, it would end the process.
    pool.on("error", (error) => this.#rejectOrphanedJobs(pool, error));
    // An empty job starts a second thread beside the first job's, so that the next ones find it ready.
    Promise.try(() => pool.run(undefined, { name: "warmUp" })).catch(() => undefined);
    return pool;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const started = this.#started;
    this.#started = undefined;
    // `destroy` rejects if a thread fails while it is being terminated, which affects no job.
    await (await started)?.destroy().catch(() => undefined);
  }
}
