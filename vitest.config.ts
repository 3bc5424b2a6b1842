import { defineConfig, type ViteUserConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const SOURCE = "@mixfit/source";
/** Tests that mock a module, and so need a process of their own. */
const ISOLATED_TESTS = ["packages/core/test/pool-failure.test.ts"];

/** On a fresh clone vitest starts with the largest files, and the slowest are small. */
const isSlow = ({ moduleId }: TestSpecification): number =>
  Number(/conformance|precision|install|docs|queue|categorical\.check/.test(moduleId));

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}

/** What the tests and the checks have in common. */
export const BASE_CONFIG = {
  ssr: { resolve: { conditions: [SOURCE] } },
  // Node runs `using` itself, and lowering it would need a runtime package.
  oxc: { target: "esnext" },
  test: {
    // Worker threads that the tests start inherit this, and so run from source too.
    execArgv: [`--conditions=${SOURCE}`],
    maxWorkers: "100%",
    sequence: { sequencer: SlowestFirst },
    // The ROOT library logs errors for the files that tests corrupt on purpose.
    silent: "passed-only",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
} satisfies ViteUserConfig;

export default defineConfig({
  ...BASE_CONFIG,
  test: {
    ...BASE_CONFIG.test,
    projects: [
      {
        extends: true,
        test: {
          name: "tests",
          include: ["packages/*/test/**/*.test.ts", "test/**/*.test.ts"],
          exclude: ISOLATED_TESTS,
          // Each worker then loads and compiles the source once, and not once per file.
          isolate: false,
        },
      },
      { extends: true, test: { name: "isolated", include: ISOLATED_TESTS } },
    ],
  },
});
