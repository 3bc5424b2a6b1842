import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runCliJson, ROOT } from "../support/cli.ts";

describe("the example plugin", () => {
  const directory = join(ROOT, "examples/plugin-gaussian");

  test("is short, and passes its own test", () => {
    expect(readFileSync(join(directory, "gaussian.ts"), "utf8").trimEnd().split("\n").length).toBeLessThan(60);
    const report = execFileSync(process.execPath, ["--test", "--test-reporter=tap"], {
      cwd: directory,
      encoding: "utf8",
    });
    expect(report).toMatch(/# pass 22\n# fail 0/);
  });

  test("finds the truth on threads, as precisely as the network", () => {
    const { results } = runCliJson(directory, "run", "pipeline.yaml", "--threads", "2");
    for (const { fractions, errors } of results) expect(Math.abs(fractions[0] - 0.7)).toBeLessThan(3 * errors[0]);
    expect(results[1].errors[0]).toBeLessThan(1.02 * results[2].errors[0]);
  });
});
