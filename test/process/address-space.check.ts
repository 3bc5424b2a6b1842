import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, ROOT, runCliWithLimit } from "../support/cli.ts";
import { STUDY_FILES, readTrials } from "../support/study.ts";

const formatLimit = (gigabytes) => `-v ${gigabytes * 2 ** 20}`;

const PIPELINE = {
  training: { generate: { use: "gaussians", events: 3000, classes: { a: { mean: [0, 0] }, b: { mean: [2, 0] } } } },
  mixture: { holdout: 0.3 },
  estimators: { network: "nn-projection", parzen: { projector: "parzen" } },
};

describe.runIf(process.platform === "linux")("under a limit on address space", () => {
  test("a run gives the numbers of an unlimited one", () => {
    const directory = createTemporaryDirectory({ "pipeline.yaml": JSON.stringify(PIPELINE) });
    const expected = runCliJson(directory, "run", "pipeline.yaml");
    for (const [gigabytes, threads] of [
      [16, "1"],
      [16, "64"],
      [32, "2"],
      [64, "8"],
    ]) {
      const parameters = ["run", "pipeline.yaml", "--json", "--quiet", "--threads", threads];
      const { status, stdout, stderr } = runCliWithLimit(directory, formatLimit(gigabytes), parameters);
      expect([status, stderr]).toEqual([0, ""]);
      expect(JSON.parse(stdout)).toEqual(expected);
    }
  });

  test("a study with a TypeScript plugin takes only the threads that fit", () => {
    const directory = createTemporaryDirectory(STUDY_FILES);
    const parameters = ["study", "study.yaml", "--set", "repeats=16", "--set", "protocol.mixtures=2", "--out"];
    runCliJson(directory, ...parameters, "unlimited");
    const { status, stderr } = runCliWithLimit(directory, formatLimit(16), [
      ...parameters,
      "limited",
      "--threads",
      "64",
    ]);
    expect(status === 0 ? "" : stderr).toBe("");
    expect(readTrials(directory, "limited")).toBe(readTrials(directory, "unlimited"));
  });

  test("the library works with the documented option, and names it otherwise", () => {
    const script = `import("mixfit").then(({ run }) => run(${JSON.stringify(PIPELINE)}, { threads: 2 }))
      .then(({ results }) => results.map(({ error }) => error?.message ?? "answered").join(), ({ message }) => message)
      .then(console.log)`;
    const runScript = (option) =>
      spawnSync("bash", ["-c", `ulimit ${formatLimit(17)} && exec node ${option} -e "$0"`, script], {
        cwd: ROOT,
        encoding: "utf8",
      }).stdout;
    expect(runScript("--disable-wasm-trap-handler")).toBe("answered,answered\n");
    expect(runScript("")).toMatch(/Cannot allocate .* --disable-wasm-trap-handler/);
  });
});
