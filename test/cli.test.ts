import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { estimate } from "mixfit";
import { describe, expect, test } from "vitest";
import { runCliJson, BIN, formatCsv, createTemporaryDirectory, runCli, generateTwoClassRows } from "./support/cli.ts";

const training = generateTwoClassRows(1200, 0.5, 1);
const mixture = generateTwoClassRows(800, 0.3, 2).map(([x, y]) => [x, y]);
const FAST = "estimators:\n  fast: { projector: logistic }\n";
const PIPELINE = `training:\n  file: training.csv\n  label: primary\nmixture:\n  file: mixture.csv\n${FAST}`;
const FILES = {
  "training.csv": formatCsv([["x", "y", "primary"], ...training]),
  "mixture.csv": formatCsv([["x", "y"], ...mixture]),
  "pipeline.yaml": PIPELINE,
};
const runPipeline = (files, ...flags) =>
  runCliJson(createTemporaryDirectory({ ...FILES, ...files }), "run", "pipeline.yaml", ...flags).results;

test("estimate recovers the fractions, and the library gives the same numbers from arrays", async () => {
  const document = runCliJson(
    createTemporaryDirectory(FILES),
    "estimate",
    "training.csv",
    "mixture.csv",
    "--label",
    "primary",
  );
  const [{ fractions, errors, events }] = document.results;
  expect([document.format, document.classes, events]).toEqual([1, ["iron", "proton"], 800]);
  expect(Math.abs(fractions[0] - 0.3)).toBeLessThan(3 * errors[0]);
  expect(errors[0]).toBeLessThan(0.035);
  expect(document.provenance.inputs[1]).toMatchObject({
    name: "mixture.csv",
    sha256: hash("sha256", FILES["mixture.csv"]),
  });

  const toColumns = (rows) => ({ x: rows.map(([x]) => Number(x)), y: Float64Array.from(rows, ([, y]) => Number(y)) });
  const inMemory = await estimate(
    { ...toColumns(training), primary: training.map((row) => row[2]) },
    toColumns(mixture),
    {
      label: "primary",
    },
  );
  expect(inMemory.results).toEqual(document.results);
});

test("--out writes the document, and the table shows its numbers", () => {
  const directory = createTemporaryDirectory(FILES);
  const { stdout } = runCli(directory, "run", "pipeline.yaml", "--out", "deep/out");
  const [{ fractions, errors }] = JSON.parse(readFileSync(join(directory, "deep/out/result.json"), "utf8")).results;
  expect(stdout).toMatch(new RegExp(`iron +${fractions[0].toFixed(4)} +± ${errors[0].toFixed(4)}`));
  expect(stdout).toContain("features: x, y");
});

describe("the same events give the same results", () => {
  const createPipelineFile = (trainingKeys, mixtureKeys) => ({
    "pipeline.yaml": `training: ${trainingKeys}\nmixture: ${mixtureKeys}\n${FAST}`,
  });
  const header = ["x", "y", "primary"];
  const forms = {
    "from a glob and a gzipped file": {
      "parts/1.csv": formatCsv([header, ...training.slice(0, 500)]),
      "parts/2.csv": formatCsv([header, ...training.slice(500)].map((row) => row.toReversed())),
      "m.csv.gz": gzipSync(FILES["mixture.csv"]),
      ...createPipelineFile('{ file: "parts/*.csv", label: primary }', "m.csv.gz"),
    },
    "with no headers, and the label first": {
      "training.csv": formatCsv(training.map(([x, y, label]) => [label, x, y])),
      "mixture.csv": formatCsv(mixture),
      ...createPipelineFile("{ file: training.csv, label: c1 }", "{ file: mixture.csv }"),
    },
    "with named columns": {
      "training.csv": formatCsv(training),
      ...createPipelineFile(
        "{ file: training.csv, label: primary, columns: [x, y, primary] }",
        "{ file: mixture.csv }",
      ),
    },
    "with a pipeline saved as UTF-16": {
      "pipeline.yaml": Buffer.from(`\uFEFF${PIPELINE.replaceAll("\n", "\r\n")}`, "utf16le"),
    },
    "with anchors and empty keys": {
      "pipeline.yaml": `plugins:\ntraining: { <<: &csv { format: text }, file: training.csv, label: primary }\nmixture: { <<: *csv, file: mixture.csv }\n${FAST}`,
    },
  };
  let expected;
  test.each(Object.keys(forms))("%s", (form) => {
    expect(runPipeline(forms[form])).toEqual((expected ??= runPipeline({})));
  });
});

test("classes keep their written order, numbers too, and --set reaches inside a bare name", () => {
  const formatClassCsv = (name) =>
    formatCsv([["x", "y"], ...training.filter((row) => row[2] === name).map((row) => row.slice(0, 2))]);
  const directory = createTemporaryDirectory({
    ...FILES,
    "fe.csv": formatClassCsv("iron"),
    "p.csv": formatClassCsv("proton"),
    "sub/pipeline.yaml": `training:\n  classes: { 56: { file: ../fe.csv }, 1: ../p.csv }\nmixture: ../mixture.csv\n${FAST}`,
  });
  const { classes, results, provenance } = runCliJson(
    directory,
    "run",
    "--set",
    "estimators.fast.fitter=poisson",
    "--set",
    "estimators.fast.fitter.bins=8",
    "sub/pipeline.yaml",
  );
  expect(classes).toEqual(["56", "1"]);
  expect(Math.abs(results[0].fractions[0] - 0.3)).toBeLessThan(3 * results[0].errors[0]);
  expect(provenance.pipeline.estimators.fast.fitter).toMatchObject({ use: "poisson", bins: 8 });
});

test("a closure test prints the truth", () => {
  const { stdout } = runCli(
    createTemporaryDirectory(FILES),
    "run",
    "pipeline.yaml",
    "--set",
    "mixture={ holdout: 0.4, fractions: { proton: 0.7, iron: 0.3 } }",
  );
  expect(stdout).toMatch(/truth +pull\n +iron .* 0\.3000 /);
});

test("class names cannot inject terminal escape sequences", () => {
  const { stdout } = runCli(
    createTemporaryDirectory({ ...FILES, "training.csv": FILES["training.csv"].replaceAll("iron", "\u001B[2Jiron") }),
    "run",
    "pipeline.yaml",
  );
  expect(stdout).toContain("\\u001b[2Jiron");
  expect(stdout).not.toContain("\u001B");
});

test("fit gives the binomial estimate for separate templates", () => {
  const histograms = {
    data: [900, 100],
    templates: [
      { name: "z", sumw: [10_000, 0] },
      { name: "a", sumw: [0, 10_000] },
    ],
    note: "ignored",
  };
  const { classes, results } = runCliJson(
    createTemporaryDirectory({ "h.json": JSON.stringify(histograms) }),
    "fit",
    "h.json",
    "--fitter",
    "poisson",
  );
  expect(classes).toEqual(["z", "a"]);
  expect(results[0].fractions[0]).toBeCloseTo(0.9, 8);
  expect(results[0].errors[0]).toBeCloseTo(Math.sqrt((0.9 * 0.1) / 1000), 6);
});

test("check reads the input, and list shows components with their options", () => {
  const directory = createTemporaryDirectory(FILES);
  expect(runCli(directory, "check", "pipeline.yaml").stdout).toMatch(/valid[^]*training\.csv +1,200 events/);
  expect(runCli(directory, "list").stdout).toMatch(/projectors[^]*mlp: [^]*hidden[^]*fitters[^]*poisson: /);
});

test("a plugin's error is named, gives exit code 1, and leaves the other results", () => {
  const plugin = `import { definePlugin, z } from "@mixfit/core";
    const load = () => ({ train: (): null => null, estimate: () => ({ fractions: [NaN, 1] }) });
    export default definePlugin({ name: "mine", estimators: [{ name: "broken", description: "", options: z.object({}), load }] });`;
  const directory = createTemporaryDirectory({
    ...FILES,
    "mine.ts": plugin,
    "pipeline.yaml": `plugins: [./mine.ts]\n${PIPELINE}  other: broken\n`,
  });
  const { status, stdout, stderr } = runCli(directory, "run", "pipeline.yaml", "--json");
  expect(status).toBe(1);
  expect(stderr).toMatch(/"broken" failed: it must return 2 finite fractions/);
  expect(JSON.parse(stdout).results.map((result) => "fractions" in result)).toEqual([true, false]);
});

describe("invalid input gets exit code 2 and a message that names it", () => {
  const editPipeline = (from, to) => ({ "pipeline.yaml": PIPELINE.replace(from, to) });
  const RUN = ["run", "pipeline.yaml"];
  test.each([
    [/pipeline.yaml:3:3: training.lable: .*Did you mean "label"/, editPipeline("label", "lable"), RUN],
    [/pipeline.yaml:7:11: .*Did you mean "logistic"/, editPipeline("logistic", "logistik"), RUN],
    [/pipeline.yaml:3:3: .*no column "primry". Did you mean "primary"/, editPipeline("primary", "primry"), RUN],
    [
      /pipeline.yaml:5:3: .*No file matches "mixtur.csv".*Did you mean "mixture.csv"/,
      editPipeline("mixture.csv", "mixtur.csv"),
      RUN,
    ],
    [/pipeline.yaml:3:1: .*tabs/, editPipeline("  label", "\tlabel"), RUN],
    [/pipeline.yaml:1:1: This is not a pipeline/, { "pipeline.yaml": "" }, RUN],
    [/limit is 32 levels/, { "pipeline.yaml": `a: ${"[".repeat(20_000)}${"]".repeat(20_000)}` }, RUN],
    [
      /mixture.csv.*line 3.*"y".*oops/,
      { "mixture.csv": formatCsv([["x", "y"], ...mixture.with(1, ["1", "oops"])]) },
      RUN,
    ],
    [/mixture.csv.*line 4/, { "mixture.csv": formatCsv([["x", "y"], ...mixture.with(2, ["1"])]) }, RUN],
    [/mixture is empty.*mixture.csv/, { "mixture.csv": "x,y\n" }, RUN],
    [/class "gold" has 1 event/, { "training.csv": `${FILES["training.csv"]}1,1,gold\n` }, RUN],
    [/mixture repeats 1,200 training events/, editPipeline("mixture.csv", "training.csv"), RUN],
    [
      /has 1 column and training.csv has 3/,
      { "training.csv": formatCsv(training), "mixture.csv": "1\n2\n", ...editPipeline("primary", "c3") },
      RUN,
    ],
    [/--set seed: Expected a number/, {}, [...RUN, "--set", "seed=one"]],
    [/number of threads/, {}, [...RUN, "--threads", "0"]],
    [/Cannot write training.csv/, {}, [...RUN, "--out", "training.csv/out"]],
    [/Unknown argument: jsn/, {}, [...RUN, "--jsn"]],
    [
      /h.json:3:2: templates.0.sumw: .*"sumw2"/,
      { "h.json": '{"data": [1, 2],\n"templates": [\n{"sumw": [0.5, 1]}, {"sumw": [1, 2]}]}' },
      ["fit", "h.json"],
    ],
    [/h.json is not valid JSON/, { "h.json": '{"data": [1,' }, ["fit", "h.json"]],
  ])("%s", (message, files, parameters) => {
    const { status, stdout, stderr } = runCli(createTemporaryDirectory({ ...FILES, ...files }), ...parameters);
    expect(stderr).toMatch(message);
    expect(stderr.trim()).not.toContain("\n");
    expect([status, stdout]).toEqual([2, ""]);
  });
});

test.each(["1", "2"])("long work shows progress, and Ctrl-C stops it cleanly on %s threads", async (threads) => {
  const slow = "estimators: { slow: { projector: { use: mlp, hidden: [128, 128], epochs: 10000 } } }";
  const directory = createTemporaryDirectory({ ...FILES, "pipeline.yaml": PIPELINE.replace(FAST, slow) });
  const child = spawn(BIN, ["run", "pipeline.yaml", "--out", "out", "--threads", threads], { cwd: directory });
  let stderr = "";
  child.stderr.on("data", (bytes) => (stderr += bytes));
  await once(child.stderr, "data");
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([130, null]);
  expect(stderr).toMatch(/^\w.*: \d+%\nStopped. No result was written.\n$/);
  expect(readdirSync(join(directory, "out"))).toEqual([]);
});
