import { setImmediate } from "node:timers/promises";

/** Work on a sequence of items, each of which may be processed on this thread or on a worker thread. */
export interface AdaptiveMapPlan<Item, Output> {
  /** An item need be valid only until the next is taken. */
  readonly items: Iterable<Item>;
  /** The number of values in an item. */
  readonly getSize: (item: Item) => number;
  readonly totalSize: number;
  /** Whether a single item may form a batch, however large it is. */
  readonly isItemSizeBounded?: boolean;
  /** The largest size of a batch, for items and outputs that take less memory than their size. */
  readonly maxBatchSize?: number;
  /** With `isRetained`, the output must stay valid while later items are processed. */
  readonly runInline: (item: Item, isRetained: boolean) => Promise<Output>;
  /** Called once, when the work proves long. Returns undefined if the work cannot leave this thread. */
  readonly createStrategy: () => WorkerStrategy<Item, Output> | undefined;
}

export interface WorkerStrategy<Item, Output> {
  /** A copy that stays valid, or undefined for an item that must stay on this thread. */
  readonly copyItem: (item: Item) => Item | undefined;
  /** Processes copies on a worker thread. If it rejects, all remaining work runs inline, where a real error recurs. */
  readonly runBatch: (copies: Item[]) => Promise<Output[]>;
}

/** Bounds the memory of a worker thread to 4 MB of events. */
const MAX_BATCH_SIZE = 2 ** 19;
/** Each batch carries the model. */
const MIN_BATCH_MS = 15;
/** A thread's first batch has to start it. */
const MIN_THREAD_WORK_MS = 100;
/** Until then, the throughput is mostly that of unoptimised code. */
const WARM_UP_MS = 50;
/** A thread with a lower utilisation is waiting for worker threads that the work already uses. */
const MIN_UTILISATION = 0.7;

const getBusyMilliseconds = (): number => performance.now() - performance.nodeTiming.idleTime;

/** Measures this thread's throughput over the items that it processes. */
class ThroughputMeter {
  #size = 0;
  #busyMs = 0;
  #elapsedMs = 0;

  async measureWork<Output>(size: number, work: () => Promise<Output>): Promise<Output> {
    const [busyStart, start] = [getBusyMilliseconds(), performance.now()];
    const output = await work();
    this.#size += size;
    this.#busyMs += getBusyMilliseconds() - busyStart;
    this.#elapsedMs += performance.now() - start;
    return output;
  }

  /** The time that work of this size would take, or 0 until that is known. */
  estimateMilliseconds(size: number): number {
    const isMeasured = this.#busyMs > WARM_UP_MS && this.#busyMs > MIN_UTILISATION * this.#elapsedMs;
    return isMeasured ? (size * this.#busyMs) / this.#size : 0;
  }
}

/**
 * Yields each item's output, in order. Once the work proves long, worker threads take batches of it while this thread
 * continues. Timing decides which thread processes an item, so its output must not depend on the thread.
 */
export async function* mapAdaptively<Item, Output>(
  {
    items,
    getSize,
    totalSize,
    isItemSizeBounded,
    maxBatchSize = MAX_BATCH_SIZE,
    runInline,
    createStrategy,
  }: AdaptiveMapPlan<Item, Output>,
  threadCount: number,
): AsyncGenerator<Output> {
  const meter = new ThroughputMeter();
  const source = Iterator.from(items);
  let next = source.next();
  let remainingSize = totalSize;
  let cached: { readonly strategy?: WorkerStrategy<Item, Output> } | undefined;

  /** Copies the next items, up to a total size of `capacity`. */
  function takeBatch({ copyItem }: WorkerStrategy<Item, Output>, capacity: number): Item[] {
    const copies = [];
    const endSize = remainingSize - capacity;
    for (; !next.done && remainingSize - getSize(next.value) >= endSize; next = source.next()) {
      const copy = copyItem(next.value);
      if (copy === undefined) break;
      copies.push(copy);
      remainingSize -= getSize(next.value);
    }
    return copies;
  }

  function processInline(item: Item, isRetained: boolean): Promise<Output> {
    remainingSize -= getSize(item);
    return meter.measureWork(getSize(item), () => runInline(item, isRetained));
  }

  while (!next.done) {
    const maxSize = Math.max(maxBatchSize, isItemSizeBounded ? getSize(next.value) : 0);
    // A worker thread starts with unoptimised code, so it gets less than an equal proportion.
    const threadWork = remainingSize / (threadCount + 0.5);
    const capacity = Math.min(maxSize, threadWork);
    const isParallel =
      threadCount > 1 &&
      meter.estimateMilliseconds(capacity) > MIN_BATCH_MS &&
      (cached !== undefined || meter.estimateMilliseconds(threadWork) > MIN_THREAD_WORK_MS);
    const strategy = isParallel ? (cached ??= { strategy: createStrategy() }).strategy : undefined;
    const batches = Array.from({ length: strategy ? threadCount - 1 : 0 }, () => takeBatch(strategy!, capacity))
      .filter((copies) => copies.length > 0)
      .map((copies) => ({ copies, outputs: strategy!.runBatch(copies).catch(() => undefined) }));
    if (batches.length === 0) {
      yield await processInline(next.value, false);
      next = source.next();
      continue;
    }
    const round = { isOver: false };
    void Promise.all(batches.map(({ outputs }) => outputs)).then(() => (round.isOver = true));
    const inlineOutputs: Output[] = [];
    const endSize = remainingSize - 2 * maxSize;
    for (; !next.done && !round.isOver && remainingSize > endSize; next = source.next()) {
      // Messages to and from worker threads pass only between turns of the event loop.
      await setImmediate();
      inlineOutputs.push(await processInline(next.value, true));
    }
    for (const batch of batches) {
      const outputs = await batch.outputs;
      if (!outputs) cached = {};
      for (const [index, copy] of batch.copies.entries()) yield outputs ? outputs[index] : await runInline(copy, false);
    }
    yield* inlineOutputs;
  }
}
