import { addAbortListener } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Context, Task } from "../contracts/context.ts";
import { createSharedArray, sum } from "../data/arrays.ts";
import type { Pool } from "./pool.ts";
import { createRandom, deriveSeed } from "./random.ts";

/** The argument of `onProgress`. */
export interface Progress {
  readonly stage: string;
  /** From 0 to 1. */
  readonly done: number;
}

export interface ContextSettings {
  readonly seed: number;
  /** Without a pool, all work runs on the calling thread. */
  readonly pool?: Pool;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

const YIELD_INTERVAL_MS = 50;
let lastYieldTime = 0;

/** The root context of a run. Progress is reported only within a `stage`. */
export function createContext(settings: ContextSettings): Context {
  return createSpanContext(settings, undefined, 0, 1);
}

/** Shared by all spans of a stage. They may overlap in time, so the largest progress so far is reported. */
interface StageState {
  readonly title: string;
  maxDone: number;
}

function createSpanContext(
  settings: ContextSettings,
  stage: StageState | undefined,
  start: number,
  width: number,
): Context {
  const { seed, pool, signal, onProgress } = settings;
  const reportProgress = (done: number): void => {
    if (!stage?.title) return;
    const stageDone = Math.min(1, start + width * done);
    if (stageDone > stage.maxDone) stage.maxDone = stageDone;
    onProgress?.({ stage: stage.title, done: stage.maxDone });
  };
  const context: Context = {
    seed,
    threads: pool?.size ?? 1,
    random: (...purpose) => createRandom(seed, ...purpose),
    derive: (...purpose) => createSpanContext({ ...settings, seed: deriveSeed(seed, ...purpose) }, stage, start, width),
    span: (from, to) => createSpanContext(settings, stage, start + width * from, width * (to - from)),
    stage: (title) => createSpanContext(settings, { title, maxDone: 0 }, 0, 1),
    async progress(done) {
      reportProgress(done);
      if (performance.now() - lastYieldTime > YIELD_INTERVAL_MS) {
        // Signals and timers are handled only between turns of the event loop.
        await setImmediate();
        lastYieldTime = performance.now();
      }
      signal?.throwIfAborted();
    },
    async parallel(task, inputs, options) {
      signal?.throwIfAborted();
      if (pool && pool.size > 1 && !options?.inline)
        return runOnThreads(task, inputs, { ...settings, pool }, reportProgress);
      const outputs = [];
      for (const [index, input] of inputs.entries()) {
        const progressContext = context.span(index / inputs.length, (index + 1) / inputs.length);
        outputs.push(await task.run(input, progressContext));
        await progressContext.progress(1);
      }
      return outputs;
    },
  };
  return context;
}

/** The calls of `parallel` that wait for each pool. Only the oldest reports, so that progress does not jump between them. */
const activeCalls = new WeakMap<Pool, Set<Float32Array>>();

async function runOnThreads<Input, Output>(
  { module, run }: Task<Input, Output>,
  inputs: readonly Input[],
  { seed, pool, signal }: ContextSettings & { readonly pool: Pool },
  reportProgress: (done: number) => void,
): Promise<Output[]> {
  const jobProgress = createSharedArray(Float32Array, inputs.length);
  const cancelled = Promise.withResolvers<never>();
  using _listener = signal && addAbortListener(signal, () => cancelled.reject(signal.reason));
  const calls = activeCalls.getOrInsertComputed(pool, () => new Set()).add(jobProgress);
  using _call = { [Symbol.dispose]: (): void => void calls.delete(jobProgress) };
  using _timer = setInterval(() => {
    if (calls.values().next().value === jobProgress) reportProgress(sum(jobProgress) / jobProgress.length);
  }, YIELD_INTERVAL_MS);
  const jobs = inputs.map(async (input, index) => {
    const output = await pool.run({
      module,
      name: run.name,
      input,
      seed,
      done: jobProgress.subarray(index, index + 1),
    });
    jobProgress[index] = 1;
    return output as Output;
  });
  return await Promise.race([Promise.all(jobs), cancelled.promise]);
}
