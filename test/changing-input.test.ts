import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "mixfit";
import { expect, test } from "vitest";
import { formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "./support/cli.ts";

const FILES = {
  "training.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(600, 0.5, 1)]),
  "mixture.csv": formatCsv([["x", "y", "primary"], ...generateTwoClassRows(600, 0.3, 2)]),
  "appending.js": `import { appendFileSync } from "node:fs";
import { z } from "@mixfit/core";
const append = () => appendFileSync("mixture.csv", "1,1,iron\\n");
const load = () => ({ train: append, project: (_, { size }) => new Float64Array(2 * size).fill(0.5) });
export default { name: "appending", projectors: [{ name: "appending", description: "", options: z.object({}), load }] };`,
  "pipeline.yaml": `plugins: [./appending.js]
training: { file: training.csv, label: primary }
mixture: { file: mixture.csv }
estimators: { sound: { projector: logistic } }`,
};

test("a file that grows while it is read is refused", async () => {
  for (const [file, stagePattern] of [
    ["training.csv", /training/],
    ["mixture.csv", /mixture/],
  ]) {
    const directory = createTemporaryDirectory(FILES);
    const onProgress = ({ stage }) => stagePattern.test(stage) && appendFileSync(join(directory, file), "1,1,iron\n");
    const pipeline = { training: { file: "training.csv", label: "primary" }, mixture: "mixture.csv" };
    await expect(run(pipeline, { folder: directory, threads: 1, onProgress })).rejects.toThrow(
      `${file} changed while it was being read`,
    );
  }
});

test("a mixture that grows during training is fitted and written as it was read", () => {
  const directory = createTemporaryDirectory(FILES);
  const parameters = ["run", "pipeline.yaml", "--set", "estimators.appending={ projector: appending, fitter: count }"];
  expect(runCli(directory, ...parameters, "--per-event", "rows.csv").status).toBe(0);
  const countLines = (text) => text.trim().split("\n").length;
  expect(countLines(readFileSync(join(directory, "mixture.csv"), "utf8"))).toBeGreaterThan(
    countLines(FILES["mixture.csv"]),
  );
  expect(countLines(readFileSync(join(directory, "rows.csv"), "utf8"))).toBe(countLines(FILES["mixture.csv"]));
});
