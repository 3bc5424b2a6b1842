import { computeNormalCdf } from "@mixfit/numeric";
import { type Estimate, fit, sum } from "mixfit";
import { describe, expect, test } from "vitest";
import { createTemporaryDirectory, formatCsv, runCli, runCliJson } from "./support/cli.ts";

const BINS = [...Array(16).keys()];
const FRACTIONS = { 10: 0.2, 2: 0.5, 30: 0.7 };
/** Of the peaks when the parameter is 1. */
const SHIFT = 0.1;

const computeShape = (mean) =>
  BINS.map((bin) => computeNormalCdf((bin + 1) / 2 - mean) - computeNormalCdf(bin / 2 - mean));
const computeShapes = (value) => [3.25, 4.75].map((mean) => computeShape(mean + SHIFT * value));
const computeData = (fraction, value, events = 10_000) => {
  const [a, b] = computeShapes(value);
  return BINS.map((bin) => events * ((fraction * a[bin]) / sum(a) + ((1 - fraction) * b[bin]) / sum(b)));
};

/** Asimov data at the parameter `truth` and templates at `value`, for each energy. */
function createRows(value, truth = 0) {
  const [a, b] = computeShapes(value);
  const rows = Object.entries(FRACTIONS).flatMap(([energy, fraction]) =>
    computeData(fraction, truth).map((count, bin) => [energy, bin / 2, (bin + 1) / 2, count, a[bin], b[bin]]),
  );
  return [["energy", "depth_low", "depth_high", "data", "a", "b"], ...rows];
}

const createFiles = (truth = 0) => ({
  "t.csv": formatCsv(createRows(0, truth)),
  "up.csv": formatCsv(createRows(1)),
  "down.csv": formatCsv(createRows(-1)),
});

const NUISANCES = { nuisances: { scale: { up: "up.csv", down: { file: "down.csv" } } } };

async function fitFiles(files, table, options = {}, settings = {}) {
  const folder = createTemporaryDirectory(files);
  const { results } = await fit({ file: "t.csv", exact: true, asimov: true, ...table }, options, {
    folder,
    ...settings,
  });
  return results as Estimate[];
}

async function fitArrays(data, shapes, options = {}) {
  const templates = shapes.map((sumw, index) => ({ name: "ab"[index], sumw }));
  return (await fit({ data, templates, exact: true, asimov: true }, options)).results[0] as Estimate;
}

const createVaried = (value) => ({ templates: computeShapes(value).map((sumw) => ({ sumw })) });

/** The Fisher information on (α, θ), by central differences of the true model. */
function computeInformation(fraction, value) {
  const differentiate = (step, move) =>
    BINS.map(
      (bin) =>
        (computeData(fraction + step, value + move)[bin] - computeData(fraction - step, value - move)[bin]) / 2e-4,
    );
  const [means, alongFraction, alongValue] = [
    computeData(fraction, value),
    differentiate(1e-4, 0),
    differentiate(0, 1e-4),
  ];
  const multiply = (left, right) => sum(means.map((mean, bin) => (left[bin] * right[bin]) / mean));
  return [
    multiply(alongFraction, alongFraction),
    multiply(alongFraction, alongValue),
    multiply(alongValue, alongValue),
  ];
}

describe("a column that splits a table", () => {
  test("gives each value the result of its own rows, in numeric order, wherever the rows are", async () => {
    const [header, ...rows] = createRows(0);
    const interleaved = rows.toSorted((left, right) => Number(left[1]) - Number(right[1]));
    const results = await fitFiles({ "t.csv": formatCsv([header, ...interleaved]) }, { by: "energy" });
    expect(results.map(({ group }) => group)).toEqual(["2", "10", "30"]);
    for (const { group, ...result } of results)
      expect(result).toEqual(await fitArrays(computeData(FRACTIONS[group!], 0), computeShapes(0)));
  });

  test("leaves out each part's row of totals, and reports a part without data", async () => {
    const text = "run,bin,data,a,b\n1,x,52,60,20\n1,y,48,40,80\n1,Total,100,100,100\n2,x,0,60,20\n2,y,0,40,80\n";
    const results = await fitFiles({ "t.csv": text }, { sliceBy: "run" });
    expect(results).toMatchObject([
      { slice: "run = 1", events: 100, fractions: [expect.closeTo(0.8, 6), expect.closeTo(0.2, 6)] },
      { slice: "run = 2", error: { code: "no-events" } },
    ]);
  });

  test("plots along the table's axis", async () => {
    const [{ details }] = await fitFiles(createFiles(), { by: "energy" }, {}, { plots: true });
    expect(details!.stack!.axis).toMatchObject({ title: "depth", low: 0, high: 8, bins: 16 });
  });

  test.for([
    ["pt_low", [1, 2, 4], { title: "pt", low: 1, high: 6 }],
    ["xmax", [1, 2, 3], { title: "xmax", low: 0.5, high: 3.5 }],
    ["channel", ["ee", "em", "mm"], { title: "channel", categories: ["ee", "em", "mm"] }],
  ] as const)("takes an axis from the single column %s", async ([name, values, axis]) => {
    const rows = [
      [name, "data", "a", "b"],
      [values[0], 52, 60, 20],
      [values[1], 30, 30, 30],
      [values[2], 18, 10, 50],
    ];
    const [{ details }] = await fitFiles({ "t.csv": formatCsv(rows) }, { templates: ["a", "b"] }, {}, { plots: true });
    expect(details!.stack!.axis).toMatchObject(axis);
  });

  test.for([
    ["e,data,a,b\n1,5,6,2\n,4,4,8\n", { by: "e" }, /line 3, column "e": This cell is empty/],
    ["e,data,a,b\nx,5,6,2\nx,4,4,8\n", { sliceBy: "e" }, /line 2.*needs a finite number/],
    ["e,data,a,b\n1,5,6,2\n1,4,4,8\n", { by: "data" }, /is fitted, so it cannot also split/],
    ["e,data,a,b,c\n1,5,6,2,7\n1,4,4,8,7\n2,5,6,2,9\n2,4,4,8,9\n", { by: "e" }, /"c" has one value in each fit/],
  ] as const)("refuses %j", async ([text, table, message]) => {
    await expect(fitFiles({ "t.csv": text }, table)).rejects.toThrow(message);
  });
});

describe("a nuisance parameter", () => {
  test("has the errors of the Fisher information, and a profile interval", async () => {
    const options = { nuisances: { scale: { up: createVaried(1), down: createVaried(-1) } } };
    const { errors, errorParts, parameters, intervals } = await fitArrays(
      computeData(0.3, 0),
      computeShapes(0),
      options,
    );
    const [fraction, cross, value] = computeInformation(0.3, 0);
    const error = (fraction - cross ** 2 / (value + 1)) ** -0.5;
    expect(errors![0] / error).toBeCloseTo(1, 1.7);
    expect(errorParts!.nuisances![0] / Math.sqrt(error ** 2 - 1 / fraction)).toBeCloseTo(1, 1.7);
    expect(parameters![0].error * Math.sqrt(value + 1 - cross ** 2 / fraction)).toBeCloseTo(1, 1.7);
    expect((intervals![0][1] - intervals![0][0]) / (2 * error)).toBeCloseTo(1, 1.3);
  });

  test("is shared by slices, and independent between groups", async () => {
    const files = createFiles(0.8);
    const information = [2, 10, 30].map((energy) => {
      const [fraction, cross, value] = computeInformation(FRACTIONS[energy], 0.8);
      return value - cross ** 2 / fraction;
    });
    const expectPosterior = ({ parameters }, amount) => {
      expect(parameters[0].value).toBeCloseTo((0.8 * amount) / (amount + 1), 1.5);
      expect(parameters[0].error * Math.sqrt(amount + 1)).toBeCloseTo(1, 1);
    };
    for (const result of await fitFiles(files, { sliceBy: "energy" }, NUISANCES))
      expectPosterior(result, sum(information));
    for (const [index, result] of (await fitFiles(files, { by: "energy" }, NUISANCES)).entries())
      expectPosterior(result, information[index]);
  });

  test("with a flat prior finds the truth, from one side's templates too", async () => {
    const options = { nuisances: { scale: { down: createVaried(-1), prior: "flat" } } };
    const { fractions, parameters } = await fitArrays(computeData(0.3, -1), computeShapes(0), options);
    expect([fractions[0], parameters![0].value]).toEqual([expect.closeTo(0.3, 4), expect.closeTo(-1, 3)]);
  });

  test("changes a constrained yield by its templates' sums", async () => {
    const [a, b] = computeShapes(0);
    const up = { templates: [{ name: "b", sumw: b.map((content) => 1.02 * content) }] };
    const constrain = (error) => ({ constrainedYields: { b: { value: 7100, error } } });
    const data = computeData(0.3, 0);
    const varied = await fitArrays(data, [a, b], { ...constrain(0), nuisances: { rate: { up, classes: "b" } } });
    const direct = await fitArrays(data, [a, b], constrain(0.02 * 7100));
    expect(varied.fractions[0]).toBeCloseTo(direct.fractions[0], 4);
    expect(varied.errors![0] / direct.errors![0]).toBeCloseTo(1, 1.5);
  });

  test("takes its templates from other columns, or from a file without data in another order", async () => {
    const [nominal, up] = [createRows(0), createRows(1)];
    const wide = nominal.map((row, index) => [...row, ...(index === 0 ? ["x", "y"] : up[index].slice(4))]);
    const reordered = [up[0], ...up.slice(1).toSorted((left, right) => Number(right[0]) - Number(left[0]))];
    const files = { "t.csv": formatCsv(wide), "up.csv": formatCsv(reordered.map((row) => row.toSpliced(3, 1))) };
    const [fromColumns, fromFile] = await Array.fromAsync([{ templates: { a: "x", b: "y" } }, "up.csv"], (varied) =>
      fitFiles(files, { by: "energy", templates: ["a", "b"] }, { nuisances: { scale: { up: varied } } }),
    );
    expect(fromFile).toEqual(fromColumns);
  });

  test.for([
    [(rows) => rows.toSpliced(3, 1), /up\.csv, energy = 2 has 15 bins, and t\.csv has 16/],
    [(rows) => rows.with(1, rows[2]).with(2, rows[1]), /up\.csv, line 2, column "depth_low": .*same order/],
    [(rows) => rows.map((row) => row.slice(0, -1)), /up\.csv has no column "b"/],
  ] as const)("refuses a file with other bins or classes: %#", async ([change, message]) => {
    const files = { ...createFiles(), "up.csv": formatCsv(change(createRows(1))) };
    await expect(fitFiles(files, { by: "energy" }, NUISANCES)).rejects.toThrow(message);
  });
});

test("a variation adds its shift to the total error, and an alternative does not", async () => {
  const variations = { scale: "up.csv", model: { file: "down.csv", alternative: true } };
  const [nominal, varied, alternative] = await fitFiles(createFiles(), { by: "energy" }, { variations });
  const { fractions } = await fitArrays(computeData(FRACTIONS[2], 0), computeShapes(1));
  expect(varied).toMatchObject({ variation: "scale", fractions });
  expect(alternative).toMatchObject({ variation: "model", alternative: true });
  expect(nominal.systematicErrors![0]).toBeCloseTo(Math.abs(fractions[0] - FRACTIONS[2]), 5);
});

test("an alternative model follows the nominal one's nuisance parameter", async () => {
  const files = { ...createFiles(3.8), "model.csv": formatCsv(createRows(3)) };
  const options = { variations: { model: { file: "model.csv", alternative: true } }, ...NUISANCES };
  const [, { parameters, fractions }] = await fitFiles(files, { sliceBy: "energy" }, options);
  expect([parameters![0].value, fractions[0]]).toEqual([expect.closeTo(0.8, 1), expect.closeTo(FRACTIONS[2], 2)]);
});

test("the command's flags set those keys", async () => {
  const directory = createTemporaryDirectory(createFiles());
  const parameters = ["fit", "t.csv", "--exact", "--asimov", "--slice-by", "energy", "--alternative", "model=up.csv"];
  const options = { variations: { model: { file: "up.csv", alternative: true } }, ...NUISANCES };
  expect(runCliJson(directory, ...parameters, "--nuisance", "scale=up.csv,down.csv").results).toEqual(
    JSON.parse(JSON.stringify(await fitFiles(createFiles(), { sliceBy: "energy" }, options))),
  );
  expect(runCli(directory, ...parameters, "--nuisance", "up.csv")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("expected NAME=UP,DOWN"),
  });
});
