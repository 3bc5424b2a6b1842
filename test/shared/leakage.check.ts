import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { createRandom } from "mixfit";
import { expect, test } from "vitest";
import { runCliJson, formatCsv, createTemporaryDirectory, SHARED } from "../support/cli.ts";

const random = createRandom(1);

function readShuffledTable(path) {
  const text = gunzipSync(readFileSync(join(SHARED, "data", path))).toString();
  const [header, ...rows] = text
    .trimEnd()
    .split("\n")
    .map((line) => line.split(","));
  return { header, rows: random.shuffle(rows) };
}

const adult = readShuffledTable("categorical/adult.csv.gz");
const DISCRETE_COLUMNS = ["age", "educationYears", "capitalGain", "capitalLoss", "hours"];

test.each([
  [0.3, [...DISCRETE_COLUMNS, "fnlwgt"]],
  [2, [...DISCRETE_COLUMNS, "fnlwgt"]],
  [0.3, DISCRETE_COLUMNS],
  [2, DISCRETE_COLUMNS],
])("Adult with %d copies for each row of one class gives the result of `group`, with %j", (copyRate, features) => {
  const originals = adult.rows.slice(0, 1500).map((row, id) => [id, ...row]);
  const minority = originals.filter((row) => row.at(-1) === ">50K");
  const copies = Array.from({ length: copyRate * minority.length }, () => minority[random.integer(minority.length)]);
  const mixture = [...Map.groupBy(adult.rows.slice(1500), (row) => row.at(-1)).values()].flatMap((rows) =>
    rows.slice(0, 1500),
  );
  const directory = createTemporaryDirectory({
    "training.csv": formatCsv([["id", ...adult.header], ...originals, ...copies]),
    "mixture.csv": formatCsv([adult.header, ...mixture]),
    "pipeline.yaml": JSON.stringify({
      features,
      training: { file: "training.csv", label: "class" },
      mixture: "mixture.csv",
    }),
  });
  const [{ fractions, errors }] = runCliJson(directory, "run", "pipeline.yaml").results;
  const [expected] = runCliJson(directory, "run", "pipeline.yaml", "--set", "training.group=id").results;
  expect(Math.abs(fractions[0] - 0.5)).toBeLessThan(2.5 * errors[0]);
  expect(Math.abs(fractions[0] - expected.fractions[0])).toBeLessThan(errors[0]);
  expect(Math.abs(errors[0] / expected.errors[0] - 1)).toBeLessThan(0.1);
});

test("a shuffled copy of MAGIC, less three rows and with one column times 1.0002, shifts nothing", () => {
  const { header, rows } = readShuffledTable("benchmark/magic.csv.gz");
  const varied = random.shuffle(rows.slice(3, 6000)).map((row) => row.with(0, String(1.0002 * Number(row[0]))));
  const directory = createTemporaryDirectory({
    "training.csv": formatCsv([header, ...rows.slice(0, 6000)]),
    "varied.csv": formatCsv([header, ...varied]),
    "mixture.csv": formatCsv([header, ...rows.slice(6000)]),
    "pipeline.yaml": `
training: { file: training.csv, label: class }
mixture: mixture.csv
variations: { tiny: varied.csv }
estimators: { network: nn-projection, parzen: bootstrap-bayes }`,
  });
  const { results } = runCliJson(directory, "run", "pipeline.yaml");
  for (const [nominal, variation] of Map.groupBy(results, ({ estimator }) => estimator).values())
    expect(Math.abs(variation.shift[0])).toBeLessThan(0.1 * nominal.errors[0]);
});
