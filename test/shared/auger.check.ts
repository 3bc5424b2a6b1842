import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { type Estimate, fit, runReport, sum } from "mixfit";
import { expect, test } from "vitest";

const SHARED = join(import.meta.dirname, "../../../shared");
const CLASSES = ["p", "He", "N", "Fe"];

function fitEachEnergy(model: string) {
  const rows = parse<Record<string, number>>(readFileSync(join(SHARED, `data/physics/auger/${model}.csv`)), {
    columns: true,
    cast: true,
  });
  return Array.fromAsync(Map.groupBy(rows, ({ lgE }) => lgE).values(), async (bins) => {
    const getColumn = (name: string) => bins.map((row) => row[name]);
    const templates = CLASSES.map((name) => ({ name, sumw: getColumn(name), sumw2: getColumn(`${name}_sumw2`) }));
    return (await fit({ data: getColumn("data"), templates })).results[0];
  });
}

test.for(["epos", "qgsjet", "sibyll"])("every energy of the Auger data has an estimate under %s", async (model) => {
  const results = await fitEachEnergy(model);
  expect(results.map(({ error }) => error)).toEqual(Array(18).fill(undefined));
});

test("the Auger fractions and profile intervals agree with scipy", async () => {
  const { fits } = JSON.parse(readFileSync(join(SHARED, "oracles/auger.json"), "utf8"));
  for (const [index, result] of (await fitEachEnergy("epos")).entries()) {
    if (result.error) throw new Error(result.error.message);
    const { fractions, intervals } = fits[index];
    expect(result.fractions).toEqual(fractions.map((fraction) => expect.closeTo(fraction, 3)));
    for (const [classIndex, [low, high]] of intervals.entries()) {
      const [ownLow, ownHigh] = result.intervals![classIndex];
      expect(Math.max(Math.abs(ownLow - low), Math.abs(ownHigh - high)) / (high - low)).toBeLessThan(0.05);
    }
  }
});

test("with the scale as a nuisance parameter, the composition agrees with the published one", async () => {
  const folder = join(SHARED, "data/physics/auger");
  const logMasses = [0, 1.386, 2.639, 4.025];
  const document = await fit(
    { file: "epos.csv", sliceBy: "lgE" },
    {
      nuisances: { scale: { up: "epos-scale-up.csv", down: "epos-scale-down.csv" } },
      variations: {
        qgsjet: { file: "qgsjet.csv", alternative: true },
        sibyll: { file: "sibyll.csv", alternative: true },
      },
      combinations: { meanLnA: Object.fromEntries(CLASSES.map((name, index) => [name, logMasses[index]])) },
    },
    { folder, plots: true },
  );
  expect(document.results.map(({ error }) => error)).toEqual(Array(3 * 18).fill(undefined));

  // Each row has the energy, and for each class a value, two lower ends and two upper ends. The outer ones are totals.
  const published = readFileSync(join(folder, "published-epos.dat"), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).map(Number));
  const differences = (document.results as Estimate[])
    .filter(({ variation }) => variation === undefined)
    .flatMap(({ fractions, intervals, combinations }, index) => {
      const rows = CLASSES.map((_, k) => published[index].slice(1 + 5 * k, 6 + 5 * k));
      const meanLogMass = sum(rows.map(([value], k) => value * logMasses[k]));
      expect(Math.abs(combinations![0].value - meanLogMass)).toBeLessThan(0.15);
      return rows.map(([value, , low, , high], k) => {
        expect(Math.max(low, intervals![k][0])).toBeLessThanOrEqual(Math.min(high, intervals![k][1]));
        return Math.abs(fractions[k] - value);
      });
    });
  expect(sum(differences) / differences.length).toBeLessThan(0.04);

  const { figures } = await runReport(document);
  const trend = figures.find(({ file }) => file === "fractions-by-slice.svg")!;
  for (const label of ["lgE", "meanLnA", "sibyll"]) expect(trend.svg).toContain(label);
});

test("a constraint with no weight leaves the shared scale where the direct joint fit has it", async () => {
  const table = { file: "epos.csv", sliceBy: "lgE" };
  const nuisances = { scale: { up: "epos-scale-up.csv", down: "epos-scale-down.csv" } };
  const [[direct], [constrained]] = await Array.fromAsync(
    [{}, { constrained: { Fe: { value: 0, error: 1 } } }],
    async (keys) => {
      const { results } = await fit(table, { nuisances, ...keys }, { folder: join(SHARED, "data/physics/auger") });
      return (results[0] as Estimate).parameters!;
    },
  );
  expect(Math.abs(constrained.value - direct.value)).toBeLessThan(0.2 * direct.error);
  expect(constrained.error / direct.error).toBeCloseTo(1, 1);
});
