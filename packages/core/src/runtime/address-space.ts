import { readFileSync } from "node:fs";

// Batch systems limit a process's address space (`ulimit -v`), which counts memory that is reserved but never used.

const MEGABYTE = 2 ** 20;
const WASM_PAGE_BYTES = 2 ** 16;
const MAX_WASM_MEMORY_BYTES = 2 ** 32;
/** What Node.js reserves before it starts a worker thread, rounded up. */
const PROCESS_BYTES = 2048 * MEGABYTE;
/** V8 reserves 512 MB for each thread's compiled code by default. */
const CODE_RANGE_MEGABYTES = 64;
/** A thread's code range, stack, heap and malloc arenas, as measured on Linux. */
const THREAD_BYTES = 400 * MEGABYTE;
/** The rest is left for events and models. */
const THREAD_PROPORTION = 0.7;

export interface AddressSpaceBudget {
  /** Options of `node` without which each WebAssembly memory reserves 8 GB. */
  readonly nodeOptions: readonly string[];
  readonly maxThreads: number;
  readonly codeRangeSizeMb: number;
}

export function computeAddressSpaceBudget(limitBytes: number): AddressSpaceBudget {
  // A module that declares no maximum reserves all of this. Node.js's type stripper is one, on each thread that loads TypeScript.
  const wasmBytes = Math.min(MAX_WASM_MEMORY_BYTES, limitBytes / 16);
  const threadCount = (THREAD_PROPORTION * (limitBytes - PROCESS_BYTES)) / (THREAD_BYTES + wasmBytes);
  return {
    nodeOptions: ["--disable-wasm-trap-handler", `--wasm-max-mem-pages=${Math.floor(wasmBytes / WASM_PAGE_BYTES)}`],
    maxThreads: Math.max(1, Math.floor(threadCount)),
    codeRangeSizeMb: CODE_RANGE_MEGABYTES,
  };
}

/** Undefined where the address space is unlimited. Only Linux enforces a limit. */
export function readAddressSpaceBudget(): AddressSpaceBudget | undefined {
  try {
    const limit = /^Max address space +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1];
    return limit === undefined ? undefined : computeAddressSpaceBudget(Number(limit));
  } catch {
    return undefined;
  }
}
