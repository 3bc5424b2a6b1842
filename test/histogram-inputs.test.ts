import { join } from "node:path";
import { createRandom, sum } from "@mixfit/core";
import { fit } from "mixfit";
import { describe, expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, runCli } from "./support/cli.ts";

const FIXTURES = join(import.meta.dirname, "fixtures/histograms");
const DATA = [520, 300, 180];
const A = [600, 300, 100];
const B = [200, 300, 500];
const TEMPLATES = [
  { name: "A", sumw: A },
  { name: "B", sumw: B },
];
/** Five bins, in which the data are 0.7 of the first template. */
const COLUMNS = { data: [383, 302, 137, 100, 78], A: [503, 299, 101, 58, 39], B: [103, 309, 221, 198, 169] };

const scaleValues = (values, factor) => values.map((value) => value * factor);
const fitFixture = (name, keys = {}) => fit({ file: join(FIXTURES, name), ...keys });
const fitText = (text, keys = {}) =>
  fit({ file: "h.csv", ...keys }, {}, { folder: createTemporaryDirectory({ "h.csv": text }) });
const formatColumns = (columns: Record<string, unknown[]>) =>
  formatCsv([
    Object.keys(columns),
    ...columns.data.map((_, bin) => Object.values(columns).map((values) => values[bin])),
  ]);
const fitColumns = (columns, keys = {}) => fitText(formatColumns(columns), keys);

function expectFraction({ results: [{ fractions, errors }] }, fraction, error?) {
  expect(fractions).toHaveLength(2);
  expect(fractions[0]).toBeCloseTo(fraction, 3);
  expect(errors[0]).toSatisfy((value) => (error ? Math.abs(value - error) < 5e-4 : value > 0));
}

describe("weighted data", () => {
  const data = scaleValues(DATA, 37.31);
  const dataSumw2 = scaleValues(DATA, 37.31 ** 2);

  test("give the errors of the counts that they scale, from each format", async () => {
    expectFraction(await fit({ data, dataSumw2, templates: TEMPLATES }), 0.8, 0.035);
    expectFraction(await fitColumns({ data, data_sumw2: dataSumw2, A, B }), 0.8, 0.035);
    expectFraction(await fitColumns({ data, "Data error": dataSumw2.map(Math.sqrt), A, B }), 0.8, 0.035);
    expectFraction(
      await fitColumns({ data: scaleValues(DATA, 4), data_sumw2: scaleValues(DATA, 16), A, B }),
      0.8,
      0.035,
    );
    const [weighted, counted] = await Promise.all(
      ["weighted", "data_labelled"].map((region) => fitFixture("cases.root", { data: `${region}/data_obs` })),
    );
    expectFraction(weighted, 0.7, counted.results[0].errors[0]);
  });

  test("need their variances, or a statement that they are Asimov data", async () => {
    await expect(fit({ data, templates: TEMPLATES })).rejects.toThrow(/"dataSumw2".*--asimov/);
    await expect(fitColumns({ data, A, B })).rejects.toThrow(/line 2, column "data".*"data_sumw2".*--asimov/);
    await expect(fitFixture("cases.root", { data: "asimov/data_obs" })).rejects.toThrow(/Sumw2.*--asimov/);
    await expect(fitFixture("cases.root", { data: "weighted_nan/data_obs" })).rejects.toThrow(/bin 2.*NaN/);
    // The Fisher information of a multinomial: N Σ (A - B)² / p.
    const error = (37_310 * (0.16 / 0.52 + 0.16 / 0.18)) ** -0.5;
    const document = await fit({ data, dataSumw2, templates: TEMPLATES, asimov: true, exact: true });
    expect(document.results[0].errors[0]).toBeCloseTo(error, 6);
    expect(document.provenance.pipeline).toMatchObject({ asimov: true, exact: true });
  });

  test("may have a negative bin", async () => {
    const templates = TEMPLATES.map(({ sumw }) => ({ sumw: [...sumw, 1] }));
    const { results } = await fit({ data: [...DATA, -1], dataSumw2: [...DATA, 3], templates });
    expect(results[0].fractions[0]).toBeCloseTo(0.8, 2);
    await expect(fit({ data: [...DATA, -1], templates })).rejects.toThrow(/data\.3.*"dataSumw2"/);
  });

  test("give √Σw² as the error of a separate class's yield, also when a bin is left out", async () => {
    const templates = [{ sumw: [1e9, 0, 0] }, { sumw: [0, 1e9, 0] }];
    const getYieldErrors = async (sumw, sumw2) =>
      (await fit({ data: sumw, dataSumw2: sumw2, templates })).results[0].yieldErrors;
    expect(await getYieldErrors([2700, 300, 1500], [8100, 900, 75_000])).toEqual([
      expect.closeTo(90, 1),
      expect.closeTo(30, 1),
    ]);
    const [light, heavy] = await getYieldErrors([9000, 10_000, 0], [9000, 100_000, 0]);
    expect(light / Math.sqrt(9000)).toBeCloseTo(1, 1);
    expect(heavy / Math.sqrt(100_000)).toBeCloseTo(1, 1);
  });

  test("with weights that differ by bin give calibrated errors of fractions and yields", async () => {
    const { normal } = createRandom(1, "weighted bins");
    const weights = [0.5, 2, 6];
    const pulls = [[], []];
    for (let toy = 0; toy < 400; toy++) {
      const counts = DATA.map((mean, bin) => (10 * mean) / weights[bin]).map((mean) => mean + normal() * mean ** 0.5);
      const [sumw, sumw2] = [1, 2].map((power) => counts.map((count, bin) => count * weights[bin] ** power));
      const [result] = (await fit({ data: sumw, dataSumw2: sumw2, templates: TEMPLATES, exact: true })).results;
      pulls[0].push((result.fractions[0] - 0.8) / result.errors[0]);
      pulls[1].push((result.yields[0] - 8000) / result.yieldErrors[0]);
    }
    for (const values of pulls) expect(Math.abs(Math.hypot(...values) / 20 - 1)).toBeLessThan(0.1);
  });

  test("are counts where only an empty bin, rounding or an unset variance says otherwise", async () => {
    const [expected] = (await fit({ data: DATA, templates: TEMPLATES })).results;
    for (const errors of [
      [23, 17, 13.4],
      [0, 0, 0],
      [22.8, "", 13.4],
    ])
      expect((await fitColumns({ data: DATA, data_err: errors, A, B })).results[0]).toEqual(expected);
    expectFraction(await fitFixture("nan-sumw2.root"), 0.8, 0.035);
    const [padded] = (await fitFixture("empty-bin-error.root")).results;
    expect([padded.fractions[0], padded.errors[0]]).toEqual([expect.closeTo(0.8, 2), expect.closeTo(0.035, 2.5)]);
    const [unset] = (await fitFixture("cases.root", { data: "unset_sumw2/data_obs" })).results;
    expect(unset).toEqual((await fitFixture("cases.root", { data: "data_labelled/data_obs" })).results[0]);
  });
});

describe("exact templates", () => {
  test("are declared by the flag that the refusal names", () => {
    const { status, stderr } = runCli(FIXTURES, "fit", "smooth-templates.root");
    expect([status, stderr]).toEqual([2, expect.stringContaining("--exact")]);
    expectFraction(runCliJson(FIXTURES, "fit", "smooth-templates.root", "--exact"), 0.8, 0.029);
    expect(runCli(FIXTURES, "fit", "smooth-templates.root", "--exact", "A").stderr).toContain('"B" is not made of');
  });

  test("may be named, in a JSON file or by a flag", async () => {
    const templates = [{ name: "A", sumw: scaleValues(A, 1e-3) }, TEMPLATES[1]];
    const [expected] = (await fit({ data: DATA, templates: [{ sumw: A, sumw2: [0, 0, 0] }, { sumw: B }] })).results;
    const directory = createTemporaryDirectory({
      "key.json": JSON.stringify({ data: DATA, templates, exact: ["A"] }),
      "flag.json": JSON.stringify({ data: scaleValues(DATA, 1 + 1e-9), templates }),
    });
    expectFraction(runCliJson(directory, "fit", "key.json"), 0.8, expected.errors[0]);
    expectFraction(runCliJson(directory, "fit", "flag.json", "--asimov", "--exact", "A"), 0.8, expected.errors[0]);
  });

  test("need no valid variances", async () => {
    const data = "nan_template/data_obs";
    await expect(fitFixture("cases.root", { data })).rejects.toThrow(/bin 1.*NaN.*--exact/);
    expectFraction(await fitFixture("cases.root", { data, exact: ["nan_template/signal"] }), 0.7);
  });
});

describe("ROOT bin labels", () => {
  test("align the bins", async () => {
    expectFraction(await fitFixture("bin-labels-reordered.root"), 0.8, 0.035);
    for (const region of ["extended", "label_ids", "data_labelled", "planes"])
      expectFraction(await fitFixture("cases.root", { data: `${region}/data_obs` }), 0.7);
  });

  test("are refused where they cannot", async () => {
    await expect(fitFixture("bin-labels-different.root")).rejects.toThrow(/"data" and "B".*"tt", "mm"/);
    await expect(fitFixture("cases.root", { data: "partly_labelled/data_obs" })).rejects.toThrow("Label every bin");
  });
});

describe("histograms that were not asked for", () => {
  test.for([
    ["regions.root", { data: "SR/data", templates: ["SR/A", "SR/B"] }, 0.8],
    ["regions.root", { data: "SR/data" }, 0.8],
    ["regions.root", { templates: ["SR/A", "SR/B"] }, 0.8],
    ["histograms-beside-tree.root", {}, 0.8],
    ["shapes.root", { data: "signal_region/data_obs" }, 0.7],
    ["shapes.root", { data: "control_region/data_obs" }, 0.7],
    ["cases.root", { templates: ["other_binning/signal", "other_binning/background"] }, 0.7],
    ["tree-of-bins.root", {}, 0.7],
  ] as const)("do not affect %s with %j", async ([name, keys, fraction]) => {
    expectFraction(await fitFixture(name, keys), fraction);
  });

  test.for([
    ["shapes.root", {}, /several directories.*--data/],
    ["shapes.root", { data: "data_obs" }, /whole path: "signal_region\/data_obs"/],
    ["histograms-beside-tree.root", { templates: ["A", "b2"] }, /no histogram "b2"/],
    ["cases.root", { data: "other_binning/data_obs" }, /cutflow" have different bins.*--templates/],
    ["cases.root", { data: "nested/data_obs" }, /subdirectory.*--templates/],
  ] as const)("make %s with %j ambiguous", async ([name, keys, message]) => {
    await expect(fitFixture(name, keys)).rejects.toThrow(message);
  });
});

describe("columns that are no class", () => {
  const EDGES = [20, 30, 50, 100, 200];

  test.for([
    { width: [10, 20, 50, 100, 300] },
    { BinWidth: [5, 5, 5, 5, 5] },
    { xbin: [1, 2, 3, 1, 2], ybin: [1, 1, 1, 2, 2] },
    { mgg_low: EDGES, mgg_high: [30, 50, 100, 200, "inf"] },
    { low: EDGES.toReversed(), high: [500, 200, 100, 50, 30] },
    { bin_centre: [1.5, 3, 7, 20, 80] },
    { A_jesUp: [510, 299, 99, 55, 37], A_jesDown: [495, 299, 103, 61, 42] },
  ])("%j are left out, before or after the others", async (extra) => {
    for (const columns of [
      { ...extra, ...COLUMNS },
      { ...COLUMNS, ...extra },
    ]) {
      const document = await fitColumns(columns);
      expectFraction(document, 0.7);
      expect(document.provenance.features.leftOut.map(({ column }) => column)).toEqual(Object.keys(extra));
    }
  });

  test.for([
    { pt: EDGES },
    { pt: EDGES.toReversed() },
    { mjj: EDGES },
    { jet_eta: [1, 2, 4, 7, 9] },
    { total: COLUMNS.A.map((content, bin) => content + COLUMNS.B[bin]) },
    { data_sig: [400, 310, 140, 100, 80] },
    { A_unc: [22, 17, 10, 8, 6] },
    { A_jesUp: [510, 299, 99, 55, 37] },
  ])("%j are refused without --templates", async (extra) => {
    for (const columns of [
      { ...extra, ...COLUMNS },
      { ...COLUMNS, ...extra },
    ]) {
      await expect(fitColumns(columns)).rejects.toThrow(new RegExp(`"${Object.keys(extra)[0]}".*--templates`));
      expectFraction(await fitColumns(columns, { templates: ["A", "B"] }), 0.7);
    }
  });

  test("the coordinates of a grid are refused under any name", async () => {
    const columns = { data: [52, 20, 13, 15], A: [70, 20, 6, 4], B: [10, 22, 30, 41], layer: [1, 2, 1, 2] };
    await expect(fitColumns(columns)).rejects.toThrow(/"layer" repeats/);
  });

  test.for(["combinatorial", "Z", "data_driven", "minbias", "pileup", "top"])(
    "an increasing template named %s is a class",
    async (name) => {
      expect((await fitColumns({ ...COLUMNS, [name]: [3, 41, 97, 310, 549] })).classes).toEqual(["A", "B", name]);
    },
  );

  test("a class is never left out for its name or its format", async () => {
    const { data, A: left, B: centre } = COLUMNS;
    const increasing = [3, 41, 97, 310, 549];
    await expect(fitColumns({ data, left, centre, right: increasing })).rejects.toThrow("--templates");
    await expect(fitColumns({ ...COLUMNS, high_mass: increasing })).rejects.toThrow("--templates");
    await expect(fitColumns({ C: increasing.map((count) => `${count}%`), ...COLUMNS })).rejects.toThrow('"3%"');
    await expect(fitColumns({ ...COLUMNS, C: increasing.map((count) => `${count} ± 2`) })).rejects.toThrow(
      /line 2, column "C".*not a number/,
    );
  });
});

describe("a row of totals", () => {
  const addTotals = (columns) =>
    Object.fromEntries(Object.entries<number[]>(columns).map(([name, values]) => [name, [...values, sum(values)]]));

  test.for([
    { bin: [1, 2, 3, 4, 5, "Total"] },
    { mjj: [20, 30, 50, 100, 200, "SUM:"] },
    { channel: ["a", "b", "c", "d", "e", "All"] },
    { low: [0, 1, 2, 3, 4, "total"], high: [1, 2, 3, 4, 5, ""] },
  ])("is left out under the labels %j", async (labels) => {
    const { results, provenance } = await fitColumns({ ...labels, ...addTotals(COLUMNS) });
    expect(results).toEqual((await fitColumns(COLUMNS)).results);
    expect(provenance.features.leftOut.at(-1).reason).toBe("row of totals");
  });

  test("is refused without a label, first or last, unless it is declared a bin", async () => {
    await expect(fitColumns(addTotals(COLUMNS))).rejects.toThrow(/line 7: .*table\.detectTotals=false/);
    await expect(fitText("data,A,B\n10,1.0,9\n5,0.667,2\n5,0.334,7\n")).rejects.toThrow("line 2: ");
    expect((await fitColumns(addTotals(COLUMNS), { detectTotals: false })).results[0].events).toBe(2000);
  });

  test("is refused where it is not the sum", async () => {
    await expect(fitColumns({ channel: ["a", "b", "Subtotal", "c", "d"], ...COLUMNS })).rejects.toThrow(
      /line 4: .*"Subtotal"/,
    );
  });
});

describe("messages of the command", () => {
  const formatJson = (keys) => JSON.stringify({ data: DATA, templates: TEMPLATES, ...keys }, undefined, "\t");

  test.for([
    ["h.csv", "data,A,B\n5,6,2\n3,,3\n", [], /h\.csv, line 3, column "A": .*0 for an empty bin/],
    ["h.csv", "data,A,A_err,B\n5,6,1,2\n3,1,-1,3\n", [], /line 3, column "A_err": .*found -1/],
    ["h.csv", "data,A\n5,6\n3,1\n", [], /h\.csv has 1 template \("A"\)/],
    ["h.csv", "data,A,B\n5,6,2\n3,1,3\n", ["--templates", "A"], /--templates: Name two or more/],
    ["h.csv", "data,A,B\n5,6,2\n3,1,3\n", ["--set", "level=0"], /--set level: .*above 0, but found 0/],
    ["h.json", formatJson({}), ["--exact", "C"], /^error: --exact: There is no template "C"/],
    ["h.json", formatJson({ data: [5, null, 3] }), [], /h\.json:4:3: data\.1: Expected a finite number/],
    ["h.json", formatJson({ dataSumw2: [1, 2] }), [], /dataSumw2: There are 2 bins here, and 3/],
    ["h.json", formatJson({ data_sumw2: DATA }), [], /Unknown key "data_sumw2".*"dataSumw2"/],
    ["h.json", '{\n"data": [1, NaN]}', [], /h\.json .*line 2, column 13: .*NaN/],
  ] as const)("name the location, the cause and the remedy: %#", ([name, text, flags, message]) => {
    const { status, stderr } = runCli(createTemporaryDirectory({ [name]: text }), "fit", name, ...flags);
    expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
  });
});
