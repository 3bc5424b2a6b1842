import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checksFor } from "@mixfit/core/testing";
import { registry, run } from "mixfit";
import { describe, expect, test } from "vitest";
import plugin from "../../examples/plugin-sklearn/sklearn.ts";
import { BIN, createTemporaryDirectory, ROOT } from "../support/cli.ts";

const PIPELINE = join(ROOT, "examples/plugin-sklearn/pipeline.yaml");
const PYTHON = process.env.MIXFIT_PYTHON ?? "python3";
const LINEAR = "sklearn.linear_model.LogisticRegression";

const runWithPython = (python, ...parameters) =>
  spawnSync(BIN, [...parameters, "--json", "--quiet"], {
    encoding: "utf8",
    env: { ...process.env, MIXFIT_PYTHON: python },
  });

async function runClassifier(options) {
  const classes = { a: { mean: [0, 0] }, b: { mean: [2, 0] }, c: { mean: [0, 2] } };
  const { results } = await run(
    {
      plugins: [plugin],
      training: { generate: { use: "gaussians", events: 1500, classes, fractions: [0.6, 0.3, 0.1] } },
      mixture: { generate: { use: "gaussians", events: 2000, classes, fractions: [0.2, 0.3, 0.5] } },
      estimators: { tested: { projector: { use: "sklearn", ...options } }, reference: { projector: "logistic" } },
    },
    { threads: 1 },
  );
  return results;
}

describe("the scikit-learn plugin", () => {
  test.for(checksFor(plugin, { registry, parts: { sklearn: { options: { classifier: LINEAR } } } }))(
    "$check",
    ({ run: runCheck }, context) => expect(runCheck(context)).resolves.toBeUndefined(),
  );

  test("finds the truth with one process, and gives the same numbers on two threads", () => {
    const directory = createTemporaryDirectory({ python: `#!/bin/sh\necho >> "$0.log"\nexec "${PYTHON}" "$@"\n` });
    chmodSync(join(directory, "python"), 0o755);
    const runExample = (threads) =>
      JSON.parse(runWithPython(join(directory, "python"), "run", PIPELINE, "--threads", threads).stdout);
    const { results, modelSelections } = runExample("1");
    expect(readFileSync(join(directory, "python.log"), "utf8")).toBe("\n");
    for (const { fractions, errors } of results) expect(Math.abs(fractions[0] - 0.7)).toBeLessThan(3 * errors[0]);
    expect(modelSelections[0].selectedIndex).toBe(1);
    expect(runExample("2").results).toEqual(results);
  });

  test.each([
    { classifier: LINEAR },
    { classifier: "sklearn.svm.LinearSVC", parameters: { verbose: 1 } },
    { classifier: "sklearn.multiclass.OneVsRestClassifier", parameters: { estimator: { classifier: LINEAR } } },
  ])("$classifier agrees with the built-in logistic regression", async (options) => {
    const [tested, reference] = await runClassifier(options);
    for (const [index, error] of reference.errors.entries()) {
      expect(Math.abs(tested.fractions[index] - reference.fractions[index])).toBeLessThan(error);
      expect(tested.errors[index]).toBeLessThan(1.15 * error);
    }
  });

  test.each([
    [{ classifier: "sklearn.svm.Absent" }, /AttributeError: .*Absent/],
    [{ classifier: "collections.OrderedDict" }, /not a scikit-learn estimator/],
    [{ classifier: "sklearn.svm.SVR" }, /not a classifier/],
    [{ classifier: LINEAR, parameters: { C: -1 } }, /'C' parameter/],
  ])("invalid options %# fail with Python's message", async (options, message) => {
    expect((await runClassifier(options))[0].error.message).toMatch(message);
  });

  test("a missing Python is named", () => {
    const { stdout, stderr } = runWithPython("absent-python", "run", PIPELINE, "--threads", "1");
    expect(stdout + stderr).toMatch(/absent-python ended .*ENOENT.*MIXFIT_PYTHON/);
  });
});
