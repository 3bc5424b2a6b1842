import { InputError } from "@mixfit/core";
import { createContext, Pool } from "@mixfit/core/host";
import { expect, test } from "vitest";
import { Prefetcher } from "../src/threads/prefetcher.ts";
import { countRun, throwInputError } from "./tasks.ts";

const module = new URL("tasks.ts", import.meta.url).href;

test("prefetched jobs run once, with the same outputs and errors on any thread", async () => {
  await using pool = new Pool(2);
  const context = createContext({ seed: 5, pool });
  const runCounts = new Int32Array(new SharedArrayBuffer(4 * 12));
  using prefetcher = new Prefetcher({ module, run: countRun }, context, true);
  // No worker thread has started yet, so the calling thread takes this one.
  expect(await prefetcher.startJob({ runCounts, index: 0 })()).toEqual({ index: 0, onMain: true });
  const jobs = Array.from({ length: 11 }, (_, index) => prefetcher.startJob({ runCounts, index: index + 1 }));
  await expect.poll(() => Math.min(...runCounts), { timeout: 20_000 }).toBe(1);
  expect(await Promise.all(jobs.map((getOutput) => getOutput()))).toEqual(
    jobs.map((_, index) => ({ index: index + 1, onMain: false })),
  );
  expect([...runCounts]).toEqual(Array(12).fill(1));

  using failing = new Prefetcher({ module, run: throwInputError }, context, true);
  await expect(failing.startJob("bad row")()).rejects.toEqual(new InputError("bad row", ["training"]));
});
