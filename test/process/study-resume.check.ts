import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { runCliJson, createTemporaryDirectory, runCli } from "../support/cli.ts";
import { listCachedBlocks, startCli, STUDY_FILES, readTrials, parseTrials } from "../support/study.ts";
import { computeMean } from "../support/statistics.ts";

test("trials are the same on one thread, on two, and after a kill; and the summary follows from them", async () => {
  const directory = createTemporaryDirectory(STUDY_FILES);
  const summary = runCliJson(directory, "study", "study.yaml", "--out", "one", "--threads", "1");
  const expected = readTrials(directory, "one");

  const killed = startCli(directory, ["study", "study.yaml", "--out", "two", "--threads", "2"], { TRIAL_MS: "20" });
  await vi.waitUntil(() => listCachedBlocks(directory, "two").length >= 5, { timeout: 60_000 });
  killed.child.kill("SIGKILL");
  await killed.closed;
  const getModificationTimes = () =>
    Object.fromEntries(
      listCachedBlocks(directory, "two").map((name) => [
        name,
        statSync(join(directory, "two/cache/trials", name)).mtimeMs,
      ]),
    );
  const before = getModificationTimes();
  expect(Object.keys(before).length).toBeLessThan(3 * 3 * 5);
  const { stdout } = runCli(directory, "study", "study.yaml", "--out", "two", "--threads", "2");
  expect(readTrials(directory, "two")).toBe(expected);
  expect(getModificationTimes()).toMatchObject(before);
  expect(stdout).toMatch(/"moody" failed in \d+ trials: .*not today/);

  const rows = parseTrials(expected);
  expect(rows).toHaveLength(3 * 150 * 5 * 2);
  const byName = Object.fromEntries(summary.cells[0].estimators.map((estimator) => [estimator.name, estimator]));
  const selectRows = (name) => rows.filter(({ estimator }) => estimator === name);
  expect(byName.net.absoluteError.mean).toBeCloseTo(
    computeMean(selectRows("net").map((row) => Math.abs(row.fraction - row.realised))),
    12,
  );
  expect(byName.net.coverage.mean).toBeCloseTo(
    computeMean(selectRows("net").map((row) => Number(+row.low <= +row.truth && +row.truth <= +row.high))),
    12,
  );
  expect(byName.moody.failed).toBe(selectRows("moody").filter(({ failure }) => failure).length / 2);
  // Guessing a half against a flat truth misses by a quarter.
  expect(Math.abs(byName.blind.absoluteError.mean - 0.25)).toBeLessThan(0.03);
  expect(summary.cells[0].comparisons).toContainEqual(
    expect.objectContaining({ better: "linear", worse: "blind", distinguishable: true }),
  );
  expect(selectRows("net").map(({ realised }) => realised)).toEqual(
    selectRows("blind").map(({ realised }) => realised),
  );
});

test("a change in the data, the settings or a file that a plugin imports invalidates the cached trials", () => {
  const directory = createTemporaryDirectory(STUDY_FILES);
  const small = [
    "--set",
    "protocol.mixtures=5",
    "--set",
    "repeats=1",
    "--set",
    "estimators={ blind: blind, linear: { projector: logistic } }",
  ];
  const runForFractions = (...overrides) => {
    runCliJson(directory, "study", "study.yaml", "--out", "out", "--threads", "1", ...small, ...overrides);
    const [blind, , linear] = parseTrials(readTrials(directory, "out"));
    return [blind.fraction, linear.fraction];
  };
  const first = runForFractions();
  writeFileSync(join(directory, "guess.ts"), "export const GUESS = 0.25;");
  expect(runForFractions()).toEqual(["0.25", first[1]]);
  expect(listCachedBlocks(directory, "out")).toHaveLength(3);
  expect(runForFractions("--set", "seed=2")[1]).not.toBe(first[1]);
  writeFileSync(join(directory, "events.csv"), STUDY_FILES["events.csv"].replaceAll(/^-1\./gm, "-1.5"));
  expect(runForFractions()[1]).not.toBe(first[1]);
});

test("a file beside a plugin counts as its code, whatever the plugin is called", () => {
  const directory = createTemporaryDirectory({
    ...STUDY_FILES,
    "extras.ts": STUDY_FILES["extras.ts"].replace('"extras"', '"@mixfit/copy"'),
    "guess.ts": `import { readFileSync } from "node:fs";
      export const GUESS = Number(readFileSync(new URL("guess.txt", import.meta.url)));`,
  });
  for (const guess of ["0.25", "0.75"]) {
    writeFileSync(join(directory, "guess.txt"), guess);
    const small = ["--set", "repeats=1", "--set", "estimators={ blind: blind }"];
    runCliJson(directory, "study", "study.yaml", "--out", "out", "--threads", "1", ...small);
    expect(parseTrials(readTrials(directory, "out"))[0].fraction).toBe(guess);
  }
});

test("a plugin that exits is a failure on a thread, and no success on the calling one", () => {
  const directory = createTemporaryDirectory({
    ...STUDY_FILES,
    "extras.ts": STUDY_FILES["extras.ts"].replace('throw new Error("not today")', "process.exit(0)"),
  });
  const small = ["--out", "out", "--set", "repeats=1", "--set", "estimators={ moody: moody }"];
  expect(runCli(directory, "study", "study.yaml", "--threads", "1", ...small)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("The study ended early"),
  });
  expect(runCli(directory, "study", "study.yaml", "--threads", "2", ...small).stdout).toMatch(
    /"moody" failed in \d+ trials: .*process.exit/,
  );
});

test("a plugin that failed on a missing external file is retried", () => {
  const directory = createTemporaryDirectory({
    ...STUDY_FILES,
    "extras.ts": STUDY_FILES["extras.ts"].replace(
      "context.random().uniform() < 0.5",
      '!process.getBuiltinModule("fs").existsSync("installed")',
    ),
  });
  const small = ["--out", "out", "--threads", "1", "--set", "repeats=1", "--set", "estimators={ moody: moody }"];
  expect(runCli(directory, "study", "study.yaml", ...small).status).toBe(1);
  writeFileSync(join(directory, "installed"), "");
  expect(runCliJson(directory, "study", "study.yaml", ...small).cells[0].estimators[0].failed).toBe(0);
});
