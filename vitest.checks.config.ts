import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BASE_CONFIG } from "./vitest.config.ts";

const hasSharedData = existsSync(join(import.meta.dirname, "../shared/data"));

// Checks that are slow, or need more than the checkout: a server, a package registry, or public data beside it.
export default defineConfig({
  ...BASE_CONFIG,
  test: {
    ...BASE_CONFIG.test,
    include: ["packages/*/test/**/*.check.ts", "test/**/*.check.ts"],
    exclude: hasSharedData ? [] : ["test/shared/**"],
    // Several checks mostly wait, for a server or a timeout, so one more worker keeps the cores busy.
    maxWorkers: availableParallelism() + 1,
    silent: false,
    testTimeout: 400_000,
    hookTimeout: 400_000,
  },
});
