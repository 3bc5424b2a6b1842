import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, generateTwoClassRows } from "../support/cli.ts";

/** Slow enough to be shared out. It reuses its output, and says where it ran in a file. */
const PLUGIN = `import { appendFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { definePlugin, z } from "@mixfit/core";
const buffer = new Float64Array(1e5);
class Slope { of(x) { return 2 * x - 2; } }
const load = () => ({
  holdOut: (sample, { plain }) => ({ model: plain ? null : new Slope(), posteriors: project(null, sample).slice() }),
  project(model, events) {
    appendFileSync("threads.txt", isMainThread ? "main " : "helper ");
    for (const end = performance.now() + 40; performance.now() < end;);
    return [project(model, events)];
  },
});
function project(model, { size, columns }) {
  for (let row = 0; row < size; row++) {
    buffer[2 * row] = 1 / (1 + Math.exp(-(model ?? new Slope()).of(columns[0][row])));
    buffer[2 * row + 1] = 1 - buffer[2 * row];
  }
  return buffer.subarray(0, 2 * size);
}
const options = z.object({ plain: z.boolean().default(true) });
export default definePlugin({ name: "slow", projectors: [{ name: "slow", description: "", options, load }] });`;

function runOnOneAndTwoThreads(events, mixture, estimators) {
  const rows = generateTwoClassRows(events, 0.3, 2).map(([x, y], row) => [x, y, 1 + (row % 3), row % 20]);
  const training = { file: "training.csv", label: "primary" };
  const directory = createTemporaryDirectory({
    "slow.ts": PLUGIN,
    "training.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(1000, 0.5, 1)]),
    "mixture.csv": formatCsv([["x", "y", "w", "run"], ...rows]),
    "p.yaml": JSON.stringify({
      plugins: ["./slow.ts"],
      training,
      mixture: { file: "mixture.csv", weight: "w", ...mixture },
      estimators,
    }),
  });
  const [one, three] = ["1", "3"].map((threads) => runCliJson(directory, "run", "p.yaml", "--threads", threads));
  expect(three).toEqual(one);
  expect(one.results[0].fractions[0]).toBeCloseTo(0.3, 0);
  return readFileSync(join(directory, "threads.txt"), "utf8");
}

test("many mixtures are shared among threads, and give the numbers of one", () => {
  const estimators = {
    slow: { projector: "slow" },
    network: "nn-projection",
    resampled: { projector: "logistic", fitter: "hellinger" },
    bootstrap: { use: "bootstrap-bayes", replicas: 20 },
  };
  expect(runOnOneAndTwoThreads(4000, { by: "run" }, estimators)).toContain("helper");
});

test("the chunks of one mixture are shared among threads, and give the numbers of one", () => {
  expect(runOnOneAndTwoThreads(150_000, {}, { slow: { projector: "slow" } })).toContain("helper");
});

test("a model that is not plain data stays on the calling thread", () => {
  const estimators = { slow: { projector: { use: "slow", plain: false } } };
  expect(runOnOneAndTwoThreads(4000, { by: "run" }, estimators)).not.toContain("helper");
});
