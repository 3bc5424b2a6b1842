import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createRandom } from "@mixfit/core";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory } from "../support/cli.ts";

// A user's name may be that of a member of Object.prototype. Both lists are in alphabetical order.
const ORDINARY = ["_alpha", "bravo", "charlie"];
const RESERVED = ["__proto__", "constructor", "toString"];

function createFiles(classes, [first, second, third]) {
  const random = createRandom(1, "names");
  const drawRows = (count) =>
    Array.from({ length: count }, (_, row) => {
      const features = classes.map((_name, k) => (random.normal() + (row % 3 === k ? 3 : 0)).toFixed(4));
      return [...features, 1 + (row % 2), classes[row % 3]];
    });
  const header = [...classes, "w", "label"];
  const estimators = `estimators: { ${first}: { projector: logistic }, ${second}: { projector: logistic, fitter: poisson } }`;
  return {
    "training.csv": formatCsv([header, ...drawRows(1500)]),
    "mixture.csv": formatCsv([header, ...drawRows(300)]),
    "pipeline.yaml": `training: { file: training.csv, label: label }
mixture: { file: mixture.csv }
features: [${classes.join(", ")}]
cuts: [${first} > -2]
variations: { ${first}: { weight: w }, ${third}: { weight: w } }
merge: { ${first}: [${second}, ${third}] }
${estimators}`,
    "study.yaml": `data: { ${first}: { file: training.csv, label: label }, ${second}: { file: training.csv, label: label } }
exclude: [w]
repeats: 1
protocol: { use: fixed, fractions: { ${first}: 0.5, ${second}: 0.3, ${third}: 0.2 }, mixtures: 2, events: 100 }
${estimators}`,
  };
}

/** What some commands print and write, with the names replaced by their indices and no hashes or timings. */
function collectOutputs(classes, rotation) {
  const names = classes.map((_, index) => classes[(index + rotation) % 3]);
  const directory = createTemporaryDirectory(createFiles(classes, names));
  const readOutput = (file) => readFileSync(join(directory, file), "utf8");
  const fixed = ["--set", `fixed.${names[0]}=0.6`];
  const constrained = ["--set", `constrained.${names[0]}={ value: 0.4, error: 0.01 }`];
  const { results } = runCliJson(
    directory,
    "run",
    "pipeline.yaml",
    ...fixed,
    "--out",
    "out",
    "--per-event",
    "rows.csv",
  );
  expect(results[0].fractions[rotation]).toBe(0.6);
  runCliJson(directory, "train", "pipeline.yaml", "--model", "model", ...constrained);
  runCliJson(directory, "study", "study.yaml", "--out", "study", "--threads", "1");
  const outputs = [
    results,
    runCliJson(directory, "apply", "model", "mixture.csv").results,
    readOutput("rows.csv"),
    readOutput("study/trials.csv"),
  ];
  return classes.reduce((text, name, index) => text.replaceAll(name, `name${index}`), JSON.stringify(outputs));
}

test.each([0, 1])(
  "names of Object.prototype's members give the results of ordinary names (rotation %i)",
  (rotation) => {
    expect(collectOutputs(RESERVED, rotation)).toBe(collectOutputs(ORDINARY, rotation));
  },
);

test("options that are keyed by class keep the name __proto__", () => {
  const directory = createTemporaryDirectory({
    "pipeline.yaml": `training:
  generate:
    use: gaussians
    events: 2000
    classes: { __proto__: { mean: [3, 2] }, toString: { mean: [-3, 0] } }
    fractions: { __proto__: 0.6, toString: 0.4 }
mixture: { holdout: 0.4, fractions: { __proto__: 0.7, toString: 0.3 } }
estimators:
  scores: { projector: { use: scores, columns: { __proto__: x1 }, priors: { __proto__: 1, toString: 1 } } }
  knn: { projector: { use: knn, priors: { __proto__: 2, toString: 1 } } }`,
  });
  for (const { fractions, errors } of runCliJson(directory, "run", "pipeline.yaml").results)
    expect(Math.abs(fractions[0] - 0.7)).toBeLessThan(4 * errors[0]);
  const forecast = [
    "--set",
    "estimators={ a: { projector: logistic } }",
    "--fractions",
    "__proto__=0.75,toString=0.25",
  ];
  expect(runCliJson(directory, "features", "pipeline.yaml", ...forecast).fractions).toEqual([0.75, 0.25]);
});
