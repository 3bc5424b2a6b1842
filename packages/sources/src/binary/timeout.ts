import { createContext, Script, type Context } from "node:vm";

const MIN_TIMEOUT_MILLISECONDS = 5000;
/** Far slower than any decoder, since one buffer may be the whole file. */
const BYTES_PER_MILLISECOND = 10_000;

const CALL = new Script("decode()");
let scope: Context | undefined;

/**
 * Runs a decoder that corrupt input can send into a synchronous infinite loop, which SIGINT does not interrupt.
 * The timeout also expires in a suspended process, so `decode` must be restartable.
 */
export function runWithTimeout<Decoded>(byteCount: number, decode: () => Decoded): Decoded {
  const timeout = MIN_TIMEOUT_MILLISECONDS + Math.ceil(byteCount / BYTES_PER_MILLISECOND);
  const start = process.threadCpuUsage();
  Object.assign((scope ??= createContext()), { decode });
  for (;;) {
    try {
      return CALL.runInContext(scope, { timeout }) as Decoded;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      const { user, system } = process.threadCpuUsage(start);
      if ((user + system) / 1000 > timeout / 2) throw new Error("decoding timed out", { cause: error });
    }
  }
}
