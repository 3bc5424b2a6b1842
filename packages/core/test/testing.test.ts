import { describe, expect, test } from "vitest";
import { checksFor } from "../src/testing/index.ts";
import { createPlugin, CORRECT, DEFECTIVE } from "./toy-components.ts";

describe("the conformance kit", () => {
  test.each(DEFECTIVE)("fails a defective %s on %s: %s", async (kind, name, message, defect) => {
    const { run } = checksFor(createPlugin(kind, { ...CORRECT[kind], ...defect })).find(({ check }) => check === name);
    await expect(run()).rejects.toThrow(message);
  });

  test("has no check that nothing above fails", () => {
    const all = Object.keys(CORRECT).flatMap((kind) => checksFor(createPlugin(kind, {})).map(({ check }) => check));
    expect(new Set(DEFECTIVE.map(([, check]) => check))).toEqual(new Set(all));
  });
});

test("the check of errors is skipped, with the reason, for a component that gives none", async () => {
  const estimator = { train: () => null, estimate: () => ({ fractions: [0.5, 0.2, 0.3] }) };
  const { run } = checksFor(createPlugin("estimator", estimator)).find(({ check }) => check === "errors");
  const reasons = [];
  await run({ skip: (reason) => reasons.push(reason) });
  expect(reasons).toEqual([expect.stringMatching(/gives no covariance/)]);
});
