import { expect, onTestFinished, test, vi } from "vitest";
import { createContext, Pool } from "../src/host/index.ts";
import { drawNormal } from "./tasks.ts";

vi.mock(import("../src/runtime/worker-url.ts"), () => ({ WORKER_URL: new URL("absent.js", import.meta.url).href }));

test("threads that fail at their start reject every queued job, and the pool is disposed without an error", async () => {
  const pool = new Pool(2);
  onTestFinished(() => pool[Symbol.asyncDispose]());
  const task = { module: new URL("tasks.ts", import.meta.url).href, run: drawNormal };
  await expect(createContext({ seed: 1, pool }).parallel(task, [1, 2, 3, 4, 5])).rejects.toMatchObject({
    name: "ResourceError",
    message: expect.stringMatching(/^A worker thread failed \(.*absent\.js/),
  });
});
