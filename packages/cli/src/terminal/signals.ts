import { constants } from "node:os";
import { discardStagedFiles, FileTransaction } from "@mixfit/pipeline";

export const TERMINATION_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

type SignalName = (typeof TERMINATION_SIGNALS)[number];

/** How long aborted work may take to unwind. A plugin need not check the abort signal at all. */
const GRACE_PERIOD_MS = 2000;

const controller = new AbortController();
let receivedSignal: SignalName | undefined;

/** Aborts when the process receives a trapped signal. */
export const terminationSignal: AbortSignal = controller.signal;

/** The shell's convention, 128 plus the signal's number; undefined until a trapped signal arrives. */
export const getSignalExitCode = (): number | undefined => receivedSignal && 128 + constants.signals[receivedSignal];

function terminateProcess(name: SignalName): void {
  discardStagedFiles();
  // Unlike `process.exit`, the default action does not wait for a thread that is blocked in a system call.
  process.removeAllListeners(name);
  process.kill(process.pid, name);
}

function handleSignal(name: SignalName): void {
  if (receivedSignal) return terminateProcess(name);
  receivedSignal = name;
  setTimeout(terminateProcess, GRACE_PERIOD_MS, name).unref();
  controller.abort();
}

/** Makes each of these signals abort `terminationSignal`. A second signal, or the grace period, ends the process. */
export function trapSignals(names: readonly SignalName[]): void {
  for (const name of names) if (!process.listeners(name).includes(handleSignal)) process.on(name, handleSignal);
}

/**
 * Commits the files that `work` stages, unless it fails or a signal arrives. A handler cannot run during synchronous
 * code, so SIGTERM and SIGHUP keep their default action until there is a file to remove.
 */
export async function writeOutputs<Value>(work: (outputs: FileTransaction) => Promise<Value>): Promise<Value> {
  using outputs = new FileTransaction(() => trapSignals(TERMINATION_SIGNALS));
  const value = await work(outputs);
  terminationSignal.throwIfAborted();
  outputs.commit();
  return value;
}
