import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer as createTlsServer } from "node:tls";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTemporaryDirectory } from "../support/cli.ts";
import { findFreePort, PASSWORD, startServer, WAIT_OPTIONS } from "../support/redis.ts";
import { listCachedBlocks, startCli, STUDY_FILES } from "../support/study.ts";

const EVENT_COUNT = 200_000;
/** Two features of 8 bytes, and a label of 2. */
const DATA_BYTES = 18 * EVENT_COUNT;
const LARGE_STUDY = JSON.stringify({
  data: { generate: { use: "gaussians", events: EVENT_COUNT, classes: { a: { mean: [0, 0] }, b: { mean: [2, 0] } } } },
  trainingEvents: 500,
  repeats: 1,
  protocol: { mixtures: 2, events: 100 },
  estimators: { linear: { projector: "logistic" } },
});

const startWorker = (url, env = {}) =>
  startCli(
    createTemporaryDirectory(STUDY_FILES),
    ["worker", "--queue", url, "--threads", "1", "--plugin", "./extras.ts"],
    env,
  );
const startStudy = (directory, url, env = {}) =>
  startCli(directory, ["study", "study.yaml", "--out", "out", "--queue", url, "--quiet"], env);

const limitRate = (bytesPerSecond) =>
  async function* (source) {
    for await (const bytes of source) {
      if (bytesPerSecond) await sleep((1000 * bytes.length) / bytesPerSecond);
      yield bytes;
    }
  };

/** Forwards each connection to a local server, at rates in bytes a second. It resolves to the proxy's port. */
async function startProxy(proxy, event, port, rates = {}) {
  proxy.on(event, (client) => {
    const server = connect(port, "127.0.0.1");
    // A process that is killed resets its connections.
    void Promise.allSettled([
      pipeline(client, limitRate(rates.upload), server),
      pipeline(server, limitRate(rates.download), client),
    ]);
  });
  onTestFinished(() => void proxy.close());
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return proxy.address().port;
}

test.each([
  ["download", 16],
  ["upload", 70],
])("a slow %s of %i s causes no timeout", async (direction, seconds) => {
  const { url, port } = await startServer();
  const proxyPort = await startProxy(createServer(), "connection", port, { [direction]: DATA_BYTES / seconds });
  const slowUrl = url.replace(`:${port}`, `:${proxyPort}`);
  const worker = startWorker(direction === "download" ? slowUrl : url);
  const study = startStudy(
    createTemporaryDirectory({ "study.yaml": LARGE_STUDY }),
    direction === "upload" ? slowUrl : url,
  );
  expect([await study.closed, study.output]).toEqual([0, expect.stringContaining("abs. error")]);
  expect(worker.output).toMatch(/^Taking jobs.*\n$/);
});

test("rediss:// sends the server name, and refuses a certificate that is not trusted", async () => {
  const { port } = await startServer();
  const directory = createTemporaryDirectory({ "study.yaml": LARGE_STUDY });
  const request =
    "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", request.split(" "), { cwd: directory, stdio: "pipe" });
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => readFileSync(join(directory, name)));
  const serverNames = new Set();
  const proxy = createTlsServer({ key, cert }, ({ servername }) => serverNames.add(servername));
  const url = `rediss://:${PASSWORD}@localhost:${await startProxy(proxy, "secureConnection", port)}`;
  const env = { NODE_EXTRA_CA_CERTS: join(directory, "cert.pem") };
  startWorker(url, env);
  expect(await startStudy(directory, url, env).closed).toBe(0);
  expect([...serverNames]).toEqual(["localhost"]);
  const untrusting = startWorker(url);
  expect([await untrusting.closed, untrusting.output]).toEqual([1, expect.stringMatching(/self.signed certificate/)]);
});

test.each([
  ["waiting", false],
  ["finished after it died", true],
])("every key of a killed study expires within a day, with jobs %s", async (_, hasWorker) => {
  const { url } = await startServer();
  const client = new Redis(url);
  onTestFinished(() => client.disconnect());
  const directory = createTemporaryDirectory(STUDY_FILES);
  const study = startStudy(directory, url);
  if (hasWorker) startWorker(url, { TRIAL_MS: "5" });
  await vi.waitUntil(
    () => (hasWorker ? listCachedBlocks(directory, "out").length : client.llen("bull:mixfit:wait")),
    WAIT_OPTIONS,
  );
  study.child.kill("SIGKILL");
  await study.closed;
  if (hasWorker)
    await vi.waitUntil(async () => (await client.exists("bull:mixfit:wait", "bull:mixfit:active")) === 0, WAIT_OPTIONS);
  const findLastingKeys = async () => {
    const keys = await client.keys("*");
    expect(keys.some((key) => /^bull:mixfit:[0-9a-f]{64}$/.test(key))).toBe(true);
    const lifetimes = await Promise.all(keys.map((key) => client.ttl(key)));
    return keys.filter((_key, index) => lifetimes[index] === -1 || lifetimes[index] > 24 * 3600);
  };
  await expect.poll(findLastingKeys).toEqual([]);
});

test.each([
  ["with", true],
  ["without", false],
])("a server in cluster mode, %s slots, is refused by name", async (_, hasSlots) => {
  const { url } = await startServer({ "cluster-enabled": "yes", "cluster-port": await findFreePort() });
  const client = new Redis(url);
  onTestFinished(() => client.disconnect());
  if (hasSlots) {
    await client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16_383);
    await vi.waitUntil(async () => (await client.cluster("INFO")).includes("cluster_state:ok"), WAIT_OPTIONS);
  }
  for (const running of [startWorker(url), startStudy(createTemporaryDirectory(STUDY_FILES), url)])
    expect([await running.closed, running.output]).toEqual([
      2,
      expect.stringMatching(/^error: .* runs in cluster mode/),
    ]);
});
