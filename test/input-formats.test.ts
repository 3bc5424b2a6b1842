import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, ROOT, generateTwoClassRows } from "./support/cli.ts";

const TRAINING = generateTwoClassRows(300, 0.5, 1);
const MIXTURE = generateTwoClassRows(200, 0.3, 2).map(([x, y]) => [x, y]);

function createProject(keys, files = {}) {
  const pipeline = {
    training: { file: "training.csv", label: "class" },
    mixture: { file: "mixture.csv" },
    estimators: { linear: { use: "nn-projection", projector: "logistic" } },
    ...keys,
  };
  return createTemporaryDirectory({
    "pipeline.yaml": JSON.stringify(pipeline),
    "training.csv": formatCsv([["x", "y", "class"], ...TRAINING]),
    "mixture.csv": formatCsv([["x", "y"], ...MIXTURE]),
    ...files,
  });
}

const getResult = (directory, ...parameters) => runCliJson(directory, "run", "pipeline.yaml", ...parameters).results[0];

test("a Windows-1252 header is exit 2 without the encoding option, and a feature with it", () => {
  const directory = createProject(
    {},
    {
      "training.csv": Buffer.from(formatCsv([["énergie", "y", "class"], ...TRAINING]), "latin1"),
      "mixture.csv": formatCsv([["énergie", "y"], ...MIXTURE]),
    },
  );
  expect(runCli(directory, "run", "pipeline.yaml")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"encoding"'),
  });
  const { provenance } = runCliJson(directory, "run", "pipeline.yaml", "--set", "training.encoding=windows-1252");
  expect(provenance.pipeline.features).toEqual(["énergie", "y"]);
});

test("pi is the column of that name, or else the constant, and the same in both samples", () => {
  const countBelow = (limit) => MIXTURE.filter(([x, y]) => Number(x) < limit(Number(y))).length;
  const keys = { features: ["x"], cuts: ["x < pi"] };
  const training = { "training.csv": formatCsv([["x", "pi", "class"], ...TRAINING]) };
  const mixture = { "mixture.csv": formatCsv([["x", "pi"], ...MIXTURE]) };
  expect(getResult(createProject(keys)).events).toBe(countBelow(() => Math.PI));
  expect(getResult(createProject(keys, { ...training, ...mixture })).events).toBe(countBelow((y) => y));
  for (const files of [training, mixture]) {
    const outcome = runCli(createProject(keys, files), "run", "pipeline.yaml");
    expect(outcome).toMatchObject({ status: 2, stderr: expect.stringContaining('"pi"') });
  }
});

test("timestamps a microsecond apart are separate groups", () => {
  const file = join(ROOT, "packages/sources/test/fixtures/microseconds.parquet");
  expect(runCliJson(createProject({ mixture: { file, by: "t" } }), "run", "pipeline.yaml").results).toHaveLength(3);
});

test.each(["root/jsroot.js", "LICENSES.txt"])("%s has the notices of the code that jsroot vendors", (name) => {
  const text = readFileSync(join(ROOT, "packages/sources/dist", name), "utf8");
  for (const author of ["Pierre Curto", "Nathan Rugg", "Masanao Izumo"]) expect(text).toContain(author);
});

test("ARFF instance weights give the result of a weight column", () => {
  const rows = MIXTURE.map(([x, y]) => [x, y, Number(x) > 1 ? 5 : 1]);
  const arffRows = rows.map(([x, y, weight]) => (weight === 1 ? [x, y] : [x, y, `{${weight}}`]));
  const files = {
    "mixture.csv": formatCsv([["x", "y", "w"], ...rows]),
    "mixture.arff": `@attribute x real\n@attribute y real\n@data\n${formatCsv(arffRows)}`,
  };
  const { fractions, errors } = getResult(createProject({ mixture: { file: "mixture.csv", weight: "w" } }, files));
  expect(getResult(createProject({ mixture: { file: "mixture.arff" } }, files))).toMatchObject({ fractions, errors });
});
