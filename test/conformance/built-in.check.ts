import { registry } from "@mixfit/cli";
import { checksFor } from "@mixfit/core/testing";
import { describe, expect, test } from "vitest";

const parts = {
  scores: { options: (columns) => ({ columns }) },
  count: { biased: true },
  // Its defaults would take half a minute.
  brain: { options: { epochs: 10, folds: 2 } },
};

const checks = registry.plugins
  .flatMap((plugin) => checksFor(plugin, { registry, parts }))
  // It ignores the mixture by design.
  .filter(({ part, check }) => !(part === "constant" && check === "recovery"));

describe("the built-in components", () => {
  test.for(checks)("$kind $part: $check", async ({ run }, context) => {
    const reasons = [];
    await expect(run({ skip: (reason) => reasons.push(reason) })).resolves.toBeUndefined();
    context.skip(reasons.length > 0, reasons[0]);
  });
});
