import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { createTemporaryDirectory } from "./cli.ts";

const PROGRAM = process.env.MIXFIT_TEST_SERVER ?? "redis-server";
export const PASSWORD = "open-sesame";
export const WAIT_OPTIONS = { timeout: 120_000 };

export async function findFreePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** A server on loopback that can be killed and started again. `settings` are those of redis.conf. */
export async function startServer(settings = {}) {
  const port = await findFreePort();
  const defaults = { port, bind: "127.0.0.1", dir: createTemporaryDirectory(), requirepass: PASSWORD, save: "" };
  const options = Object.entries({ ...defaults, ...settings }).flatMap(([key, value]) => [`--${key}`, String(value)]);
  let child;
  const launchServer = async () => {
    let log = "";
    child = spawn(PROGRAM, options);
    child.stdout.on("data", (bytes) => (log += bytes));
    await vi.waitUntil(() => /ready to accept/i.test(log), WAIT_OPTIONS);
  };
  onTestFinished(() => void child.kill("SIGKILL"));
  await launchServer();
  const restart = async () => {
    child.kill("SIGKILL");
    await sleep(1500);
    await launchServer();
  };
  return { port, url: `redis://:${PASSWORD}@127.0.0.1:${port}`, restart };
}
