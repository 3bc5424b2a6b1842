import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";

import { mapAdaptively } from "../src/runtime/map-adaptively.ts";

function busyWait(milliseconds) {
  for (const end = performance.now() + milliseconds; performance.now() < end;);
}

/** Items of one size that share a buffer, as a spool's chunks do. The first is slow, so that batches are sent. */
function* generateItems(inlineFlags) {
  const item = {};
  for (const [index, mustRunInline] of inlineFlags.entries()) yield Object.assign(item, { index, mustRunInline });
}

async function mapItems(inlineFlags, threads, runBatch) {
  const plan = {
    items: generateItems(inlineFlags),
    getSize: () => 1e5,
    totalSize: 1e5 * inlineFlags.length,
    runInline: async ({ index }) => (busyWait(index === 0 ? 120 : 0), { index, isOnWorker: false }),
    createStrategy: () => ({ copyItem: (item) => (item.mustRunInline ? undefined : { ...item }), runBatch }),
  };
  return Array.fromAsync(mapAdaptively(plan, threads));
}

test("every item is processed once and in order, and one that cannot be copied runs inline", async () => {
  let workerCount = 0;
  const inlineFlag = fc.nat(7).map((draw) => draw === 0);
  const property = fc.asyncProperty(
    fc.array(inlineFlag, { minLength: 20, maxLength: 80 }),
    fc.integer({ min: 1, max: 5 }),
    async (inlineFlags, threads) => {
      const runBatch = (copies) =>
        sleep(
          copies[0].index % 4,
          copies.map(({ index }) => ({ index, isOnWorker: true })),
        );
      const outputs = await mapItems(inlineFlags, threads, runBatch);
      expect(outputs.map(({ index }) => index)).toEqual([...inlineFlags.keys()]);
      expect(outputs.filter(({ index, isOnWorker }) => isOnWorker && (inlineFlags[index] || threads === 1))).toEqual(
        [],
      );
      workerCount += outputs.filter(({ isOnWorker }) => isOnWorker).length;
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 12 });
  expect(workerCount).toBeGreaterThan(10);
});

test("a batch that fails runs inline, and no more batches are sent", async () => {
  const inlineFlags = Array.from({ length: 40 }, () => false);
  const runBatch = vi.fn(() => Promise.reject(new Error("broken")));
  expect(await mapItems(inlineFlags, 2, runBatch)).toEqual(
    inlineFlags.map((_, index) => ({ index, isOnWorker: false })),
  );
  expect(runBatch).toHaveBeenCalledOnce();
});
