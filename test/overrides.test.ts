import { describe, expect, test } from "vitest";
import { runCliJson, createTemporaryDirectory, runCli } from "./support/cli.ts";
import { STUDY_FILES } from "./support/study.ts";

const FILES = {
  ...STUDY_FILES,
  "pipeline.yaml": `training: { file: events.csv, label: primary }
mixture: { holdout: 0.3 }
derive: { u: x + y, w: 1 + x * x }
cuts: [x > -9, y > -9]
variations: { 2: { weight: w }, other: { weight: w } }
estimators: { a: { projector: logistic, fitter: poisson }, b: nn-projection }`,
  "swept.yaml": `${STUDY_FILES["study.yaml"]}sweep: { protocol.events: [100, 200], holdout: [0.4, 0.5] }`,
};

const checkWithOverrides = (file, ...overrides) =>
  runCliJson(createTemporaryDirectory(FILES), "check", file, ...overrides.flatMap((override) => ["--set", override]));

describe("--set with an empty value", () => {
  test("removes an entry of a named map, an option, or an item of a list", () => {
    const { pipeline } = checkWithOverrides(
      "pipeline.yaml",
      "variations.2=",
      "estimators.b=",
      "derive.u=",
      "cuts.0=",
      "estimators.a.fitter=",
    );
    expect([pipeline.variations, pipeline.estimators, pipeline.derive].map(Object.keys)).toEqual([
      ["other"],
      ["a"],
      ["w"],
    ]);
    expect(pipeline.cuts).toEqual(["y > -9"]);
    expect(pipeline.estimators.a.fitter.use).toBe("score");
  });

  test("changes nothing where the key is absent", () => {
    expect(
      checkWithOverrides("pipeline.yaml", "slices.by=", "variations.absent=", "estimators.absent.fitter="),
    ).toEqual(checkWithOverrides("pipeline.yaml"));
  });

  test("removes a swept key, whose name has dots", () => {
    const { study } = checkWithOverrides("swept.yaml", "sweep.protocol.events=", "sweep.holdout.1=0.6");
    expect(study.sweep).toEqual({ holdout: [0.4, 0.6] });
  });
});

describe("mixfit check on a study", () => {
  test("reads its data and counts its trials", () => {
    const { status, stdout } = runCli(createTemporaryDirectory(FILES), "check", "swept.yaml");
    // 4 sweep points, 3 repeats, 150 mixtures and 5 estimators.
    expect(stdout).toMatch(/^The study and its input are valid\. It has 9,000 trials\.\n[^]*events\.csv +3,000 events/);
    expect(status).toBe(0);
  });

  test.each([
    ["data.label=absent", /data\.label: .*"absent"/],
    ["protocol.use=gird", /protocol\.use: .*"grid"/],
    ["protocol.events=100000", /protocol\.events/],
    ["estimators.net=absent", /estimators\.net: Unknown estimator/],
  ])("refuses %s", (override, message) => {
    const { status, stderr } = runCli(createTemporaryDirectory(FILES), "check", "study.yaml", "--set", override);
    expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
  });

  test("and the other commands name the right one for the file", () => {
    const directory = createTemporaryDirectory(FILES);
    expect(runCli(directory, "run", "study.yaml").stderr).toMatch(/is a study, not a pipeline/);
    expect(runCli(directory, "study", "pipeline.yaml", "--out", "out").stderr).toMatch(/is a pipeline, not a study/);
  });
});
