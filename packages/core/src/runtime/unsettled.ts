import type { Awaitable } from "../contracts/context.ts";

/** The `reject` function of each pending call, the innermost last. */
const pendingCalls = new Set<(cause: Error) => void>();

// With an empty event loop, no pending call can settle, and Node.js would exit with code 13.
process.on("beforeExit", () => {
  const reject = [...pendingCalls].at(-1);
  // On a new turn of the event loop, so that this event is emitted again if another call hangs.
  if (reject) setImmediate(reject, new Error("it returned a promise that never settles."));
});

/** Awaits `work`, and rejects if the event loop empties first. */
export async function rejectIfUnsettled<Value>(work: () => Awaitable<Value>): Promise<Value> {
  const { promise, resolve, reject } = Promise.withResolvers<Value>();
  pendingCalls.add(reject);
  Promise.try(work).then(resolve, reject);
  try {
    return await promise;
  } finally {
    pendingCalls.delete(reject);
  }
}
