import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "./support/cli.ts";

const MIXTURE_ROWS = generateTwoClassRows(900, 0.3, 2);

const createDirectory = (edges, mixtureRows = MIXTURE_ROWS) =>
  createTemporaryDirectory({
    "training.csv": formatCsv([["x", "y", "kind"], ...generateTwoClassRows(2000, 0.5, 1)]),
    "mixture.csv": formatCsv([["x", "y", "kind"], ...mixtureRows]),
    "pipeline.yaml": `
features: [x]
missing: [.inf, .nan]
slices: { by: y, edges: ${edges} }
training: { file: training.csv, label: kind }
mixture: mixture.csv
estimators: { linear: { projector: logistic } }`,
  });

test("infinite edges survive in the result, the provenance, the report and the model", () => {
  const directory = createDirectory("[-.inf, 0, .inf]");
  const document = runCliJson(directory, "run", "pipeline.yaml");
  expect(document.results.map(({ sliceRange }) => sliceRange)).toEqual([
    ["-Infinity", 0],
    [0, "Infinity"],
  ]);
  const finite = runCliJson(directory, "run", "pipeline.yaml", "--set", "slices.edges=[-99, 0, 99]", "--out", "finite");
  expect(document.results.map(({ fractions }) => fractions)).toEqual(finite.results.map(({ fractions }) => fractions));

  writeFileSync(join(directory, "recorded.yaml"), JSON.stringify(document.provenance.pipeline));
  expect(runCliJson(directory, "run", "recorded.yaml")).toEqual(document);

  runCliJson(directory, "train", "pipeline.yaml", "--model", "model");
  expect(runCliJson(directory, "apply", "model", "mixture.csv")).toEqual(document);

  runCliJson(directory, "apply", "model", "mixture.csv", "--out", "out");
  const figure = readFileSync(join(directory, "out/figures/fractions-by-slice.svg"), "utf8");
  expect(figure).toContain(">[0, Infinity]<");
  expect(figure).not.toContain("NaN");
});

test.each(["[0, .nan]", "[.inf, .inf]", "[0, -.inf]", "[0, high]"])("the edges %s are refused", (edges) => {
  expect(runCli(createDirectory(edges), "check", "pipeline.yaml")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/slices\.edges.*(must be above|Expected a number)/),
  });
});

test("an empty slice is reported in its result, and the exit code is 0", () => {
  const directory = createDirectory(
    "[-.inf, 0, .inf]",
    MIXTURE_ROWS.filter(([, y]) => Number(y) > 0),
  );
  const { status, stdout, stderr } = runCli(directory, "run", "pipeline.yaml", "--json", "--out", "out");
  expect(status).toBe(0);
  expect(JSON.parse(stdout).results).toMatchObject([
    { events: 0, error: { code: "no-events" } },
    { fractions: [expect.closeTo(0.3, 1), expect.closeTo(0.7, 1)] },
  ]);
  expect(stderr).toMatch(/^warning: linear, y in \[-Infinity, 0\): The mixture has no events/m);
});
