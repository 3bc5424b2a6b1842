import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, SHARED } from "../support/cli.ts";

test("bootstrap-bayes recovers mixtures of simulated showers to 0.012", () => {
  const directory = createTemporaryDirectory({
    "pipeline.yaml": JSON.stringify({
      training: { file: "training.csv", label: "class" },
      mixture: { file: "mixtures.csv", by: "sample" },
      estimators: { parzen: "bootstrap-bayes" },
    }),
  });
  execFileSync(process.execPath, [
    join(SHARED, "tools/mixtures.mjs"),
    join(SHARED, "data/benchmark/showers.csv.gz"),
    directory,
    "1",
  ]);
  const { samples } = JSON.parse(readFileSync(join(directory, "truth.json"), "utf8"));
  const misses = runCliJson(directory, "run", "pipeline.yaml").results.flatMap(({ group, fractions }) =>
    fractions.map((fraction, k) => Math.abs(fraction - samples[group].realised[k])),
  );
  const meanMiss = misses.reduce((total, miss) => total + miss) / misses.length;
  console.log(`mean absolute error ${meanMiss.toFixed(4)}`);
  expect(misses).toHaveLength(400);
  expect(meanMiss).toBeLessThan(0.012);
});
