import { describe, expect, test } from "vitest";
import { checkPlugin } from "../src/testing/index.ts";
import { momentFitter, createPlugin, CORRECT, DEFECTIVE } from "./toy-components.ts";

describe("the conformance kit", () => {
  test.each(Object.keys(CORRECT))("passes a correct %s", async (kind) => {
    await expect(checkPlugin(createPlugin(kind, CORRECT[kind]))).resolves.toBeUndefined();
  });

  test("lists every failure, and does not pass a plugin with nothing to check", async () => {
    await expect(
      checkPlugin(
        createPlugin("fitter", { ...momentFitter, ...DEFECTIVE.find(([, check]) => check === "mixture order")[3] }),
      ),
    ).rejects.toThrow(/^1 of 12 checks failed.\nfitter "own": mixture order: With/);
    await expect(checkPlugin({ name: "empty" })).rejects.toThrow(/"empty" has no projector/);
  });
});
