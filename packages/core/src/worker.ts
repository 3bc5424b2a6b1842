import { MessagePort } from "node:worker_threads";
// Nearly every task needs core, so a thread loads it while it waits for its first.
import "./index.ts";
import type { Task } from "./contracts/context.ts";
import { isPlainData } from "./data/plain-data.ts";
import { createContext } from "./runtime/context.ts";
import { serialiseError, type Job, type JobResult } from "./runtime/pool.ts";
import { rejectIfUnsettled } from "./runtime/unsettled.ts";

// The pool would wait for ever for a thread that ended itself.
process.exit = (code): never => {
  throw new Error(`it called process.exit(${code ?? ""}).`);
};

// An exception from a timer or an unawaited promise is attributed to the running job.
let rejectJob: ((error: unknown) => void) | undefined;
process.on("uncaughtException", (error) => (rejectJob ? rejectJob(error) : console.error(error)));

/** The pool would wait for ever for an output that cannot be cloned. */
function ensureCloneable(output: unknown): unknown {
  try {
    return isPlainData(output) ? output : structuredClone(output);
  } catch (cause) {
    throw new Error("it must return plain data: objects, arrays, numbers, strings and typed arrays.", { cause });
  }
}

/**
 * The pool's ports keep the event loop alive, which would hide a promise that never settles. tinypool does not expose
 * them, so they are found among the active handles, before any task has run.
 */
let poolPorts: MessagePort[] | undefined;

function findActivePorts(): MessagePort[] {
  const handles = (process as { _getActiveHandles?: () => unknown[] })._getActiveHandles?.() ?? [];
  return handles.filter((handle) => handle instanceof MessagePort);
}

async function runTask({ module, name, input, seed, done }: Job): Promise<unknown> {
  const exports: Record<string, Task<unknown, unknown>["run"]> = await import(module);
  const context = createContext({ seed, onProgress: (progress) => void (done[0] = progress.done) });
  // A bundler may rename a function and keep its export's name.
  const run = exports[name] ?? Object.values(exports).find((value) => value?.name === name);
  return run(input, context.stage(name));
}

export default async function runJob(job: Job): Promise<JobResult> {
  const uncaught = Promise.withResolvers<never>();
  rejectJob = uncaught.reject;
  for (const port of (poolPorts ??= findActivePorts())) port.unref();
  try {
    return { output: ensureCloneable(await rejectIfUnsettled(() => Promise.race([runTask(job), uncaught.promise]))) };
  } catch (error) {
    return { error: serialiseError(error) };
  } finally {
    rejectJob = undefined;
    for (const port of poolPorts) port.ref();
  }
}

export function warmUp(): void {}
