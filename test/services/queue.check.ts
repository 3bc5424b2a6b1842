import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import { expect, test, vi } from "vitest";
import { runCliJson, createTemporaryDirectory } from "../support/cli.ts";
import { findFreePort, PASSWORD, startServer, WAIT_OPTIONS } from "../support/redis.ts";
import { listCachedBlocks, PLUGIN, startCli, STUDY_FILES, readTrials } from "../support/study.ts";

/** Each worker has a directory of its own, with the plugin and without the data. */
function startWorker(url, files = {}, flags = ["--plugin", "./extras.ts"]) {
  const directory = createTemporaryDirectory({ "extras.ts": PLUGIN, "guess.ts": STUDY_FILES["guess.ts"], ...files });
  return startCli(directory, ["worker", "--queue", url, "--threads", "1", ...flags], { TRIAL_MS: "25" });
}

const startCoordinator = (directory, url) =>
  startCli(directory, ["study", "study.yaml", "--out", "out", "--queue", url, "--quiet"]);
const waitForBlocks = (directory, count) =>
  vi.waitUntil(() => listCachedBlocks(directory, "out").length >= count, WAIT_OPTIONS);

let local;
async function expectSameAsLocal(directory, running) {
  expect([await running.closed, running.output]).toEqual([0, expect.stringContaining("abs. error")]);
  local ??= (
    runCliJson(directory, "study", "study.yaml", "--out", "local", "--threads", "1"),
    readTrials(directory, "local")
  );
  expect(readTrials(directory, "out")).toBe(local);
}

test("three workers give the trials of one thread, and the password shows nowhere", async () => {
  const { url } = await startServer();
  const directory = createTemporaryDirectory(STUDY_FILES);
  const workers = [startWorker(url), startWorker(url), startWorker(url)];
  const running = startCoordinator(directory, url);
  await expectSameAsLocal(directory, running);
  for (const { child } of workers) child.kill("SIGTERM");
  expect(await Promise.all(workers.map(({ closed }) => closed))).toEqual([0, 0, 0]);
  expect(
    [running, ...workers].map(({ output }) => output).join() + readFileSync(join(directory, "out/study.json"), "utf8"),
  ).not.toContain(PASSWORD);
});

test("a worker killed in mid-job and a killed coordinator lose no trial", async () => {
  const { url } = await startServer();
  const directory = createTemporaryDirectory(STUDY_FILES);
  const doomed = startWorker(url);
  const first = startCoordinator(directory, url);
  await waitForBlocks(directory, 3);
  doomed.child.kill("SIGKILL");
  startWorker(url);
  await waitForBlocks(directory, 15);
  first.child.kill("SIGKILL");
  expect(await first.closed).toBeNull();
  await sleep(2000);
  await expectSameAsLocal(directory, startCoordinator(directory, url));
});

test.each([
  ["with", true],
  ["without", false],
])("a server restarted %s persistence loses no trial", async (_, isPersistent) => {
  const { url, restart } = await startServer({ appendonly: isPersistent ? "yes" : "no" });
  const directory = createTemporaryDirectory(STUDY_FILES);
  startWorker(url);
  const running = startCoordinator(directory, url);
  await waitForBlocks(directory, 5);
  await restart();
  startWorker(url);
  await expectSameAsLocal(directory, running);
});

test("a worker refuses other code, and never loads a plugin that only the study names", async () => {
  const { url } = await startServer();
  const directory = createTemporaryDirectory(STUDY_FILES);
  for (const [files, flags, message] of [
    [{ "guess.ts": "export const GUESS = 0.1;" }, undefined, /its code for the plugin "extras" differs/],
    [{}, [], /it lacks the plugin "extras"/],
  ]) {
    const wrong = startWorker(url, files, flags);
    const running = startCoordinator(directory, url);
    expect([await running.closed, running.output]).toEqual([2, expect.stringMatching(message)]);
    wrong.child.kill("SIGTERM");
    await wrong.closed;
  }
  startWorker(url);
  await expectSameAsLocal(directory, startCoordinator(directory, url));
});

test("two coordinators of one study share a queue, unaffected by unrelated jobs", async () => {
  const { url, port } = await startServer();
  const queue = new Queue("mixfit", { connection: { host: "127.0.0.1", port, password: PASSWORD } });
  await queue.addBulk([null, "text", { version: "0" }].map((data) => ({ name: "job", data })));
  await queue.close();
  const folders = [createTemporaryDirectory(STUDY_FILES), createTemporaryDirectory(STUDY_FILES)];
  const running = folders.map((directory) => startCoordinator(directory, url));
  startWorker(url);
  startWorker(url);
  for (const [index, directory] of folders.entries()) await expectSameAsLocal(directory, running[index]);
});

test("a user's name in the address goes with a password from the environment", async () => {
  const { port } = await startServer();
  const address = `redis://default@127.0.0.1:${port}`;
  const running = startCli(createTemporaryDirectory(), ["worker", "--queue", address], {
    MIXFIT_QUEUE_PASSWORD: PASSWORD,
  });
  await vi.waitUntil(() => running.output, WAIT_OPTIONS);
  expect(running.output).toMatch(/^Taking jobs/);
});

test("a password with characters that are not encoded is refused, and not shown", async () => {
  const port = await findFreePort();
  for (const address of [`redis://:not%it@127.0.0.1:${port}`, `redis://127.0.0.1:${port}?not-it@127.0.0.1`]) {
    const running = startWorker(address);
    expect([await running.closed, running.output]).toEqual([2, expect.stringMatching(/^error: The queue's address/)]);
  }
});

test("a server that is down, or a wrong password, gets a clear error with no credentials", async () => {
  const { port } = await startServer();
  const directory = createTemporaryDirectory(STUDY_FILES);
  for (const [target, cause] of [
    [await findFreePort(), /ECONNREFUSED/],
    [port, /WRONGPASS/],
  ]) {
    const url = `redis://:not-it@127.0.0.1:${target}`;
    const both = [startCoordinator(directory, url), startWorker(url)];
    for (const running of both) {
      expect(await running.closed).toBe(1);
      expect(running.output).toMatch(new RegExp(`^error: Cannot use the queue at redis://127.0.0.1:${target}: .*\\n$`));
      expect(running.output).toMatch(cause);
      expect(running.output).not.toContain("not-it");
    }
  }
});
