import { apply, check, run, train } from "mixfit";
import { describe, expect, test } from "vitest";
import { estimators } from "./support/analysis.ts";
import { createTemporaryDirectory, formatCsv, generateTwoClassRows } from "./support/cli.ts";

const rows = generateTwoClassRows(600, 0.5, 1);
const dropLabels = (own) => own.map(([x, y]) => [x, y]);
const formatMixture = (own) => formatCsv([["x", "y"], ...dropLabels(own)]);
const mixtureRows = generateTwoClassRows(300, 0.2, 2);
const FILES = { "training.csv": formatCsv([["x", "y", "class"], ...rows]), "mixture.csv": formatMixture(mixtureRows) };
const base = { training: { file: "training.csv", label: "class" }, mixture: "mixture.csv", estimators };

const createSettings = (files = {}) => ({ threads: 1, folder: createTemporaryDirectory({ ...FILES, ...files }) });
const getFractions = async (pipeline, files) => (await run(pipeline, createSettings(files))).results[0].fractions;

describe("a sample's own cuts", () => {
  test("give the result of files without the other rows, and are counted", async () => {
    const flag = (own, extra) => [...extra.map((row) => [...row, 0]), ...own.map((row) => [...row, 1])];
    const files = {
      // The excluded rows have a class of their own, or none.
      "flagged.csv": formatCsv([
        ["x", "y", "class", "triggered"],
        ...flag(rows, [
          [9, 9, "noise"],
          [8, 8, ""],
          [7, 7, "iron"],
        ]),
      ]),
      "runs.csv": formatCsv([
        ["x", "y", "good"],
        ...flag(dropLabels(mixtureRows), [
          [9, 9],
          [8, 8],
        ]),
      ]),
    };
    const training = { file: "flagged.csv", label: "class", cuts: "triggered == 1" };
    const pipeline = { training, mixture: { file: "runs.csv", cuts: ["good == 1"] }, estimators, correctForCuts: true };
    const settings = createSettings(files);
    const { classes, results, selection } = await run(pipeline, settings);
    expect(classes).toEqual(["iron", "proton"]);
    expect(results[0].fractions).toEqual(await getFractions(base));
    expect(selection.mixture).toMatchObject({ events: 302, cut: 2, kept: 300 });
    expect(selection.training.map(({ cut, efficiency }) => [cut, efficiency])).toEqual([
      [1, 1],
      [0, 1],
    ]);
    const applied = await apply(await train(pipeline, settings), "runs.csv", settings);
    expect(applied.results[0].fractions).toEqual(results[0].fractions);
  });

  test("name their key in an error", async () => {
    const pipeline = { ...base, mixture: { file: "mixture.csv", cuts: ["z > 0"] } };
    await expect(check(pipeline, createSettings())).rejects.toMatchObject({ path: ["mixture", "cuts", 0] });
  });
});

describe("byFile", () => {
  const files = {
    "samples/10.csv": formatMixture(generateTwoClassRows(200, 0.8, 3)),
    "samples/2.csv": FILES["mixture.csv"],
    "samples/3.csv": FILES["mixture.csv"],
  };

  test("gives each file the result that it has alone, in numeric order", async () => {
    const { results } = await run({ ...base, mixture: { file: "samples/*.csv", byFile: true } }, createSettings(files));
    expect(results.map(({ group }) => group)).toEqual(["samples/2.csv", "samples/3.csv", "samples/10.csv"]);
    for (const { group, fractions } of results)
      expect(fractions).toEqual(await getFractions({ ...base, mixture: group }, files));
  });

  test("gives a file with no events a failure, and lets files share the values of `group`", async () => {
    const grouped = formatCsv([
      ["x", "y", "shower"],
      ...dropLabels(mixtureRows).map((row, index) => [...row, index >> 1]),
    ]);
    const settings = createSettings({ "a.csv": grouped, "b.csv": "x,y,shower\n", "c.csv": grouped });
    const { results } = await run({ ...base, mixture: { file: "?.csv", byFile: true, group: "shower" } }, settings);
    expect(results.map(({ error }) => error?.code)).toEqual([undefined, "no-events", undefined]);
    expect(results[2].errors).toEqual(results[0].errors);
  });
});

describe("labelFile", () => {
  const labels = rows.map(([, , label]) => label);
  const codes = labels.map((label) => Number(label === "proton"));
  const pipeline = { ...base, training: { file: "x.csv", labelFile: "y.txt" } };
  const createFiles = (text) => ({ "x.csv": formatMixture(rows), "y.txt": text });

  test.each([
    ["text with no header", labels.join("\n")],
    ["text with a header", ["particle", ...labels].join("\r\n")],
    ["numbers", codes.map((code) => code.toFixed(1)).join("\n")],
    ["an index column", formatCsv([["", "y"], ...codes.map((code, row) => [row, code])])],
  ])("gives the result of a label column, from %s", async (_, text) => {
    const { results, provenance } = await run(pipeline, createSettings(createFiles(text)));
    expect(results[0].fractions).toEqual(await getFractions(base));
    expect(provenance.inputs.map(({ name }) => name)).toEqual(["x.csv", "y.txt", "mixture.csv"]);
  });

  test.each([599, 601])("rejects %i labels for 600 events", async (count) => {
    const settings = createSettings(createFiles([...codes, 0].slice(0, count).join("\n")));
    await expect(check(pipeline, settings)).rejects.toThrow(`y.txt has ${count} labels, and x.csv has 600 events`);
  });
});
