import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { run } from "mixfit";
import { expect, test } from "vitest";
import { SHARED } from "../support/cli.ts";

const FILE = join(SHARED, "data/categorical/adult.csv.gz");

/** The table as a user would encode it: a column of 0 and 1 for each value of each text column. */
function readOneHotColumns() {
  const lines = gunzipSync(readFileSync(FILE)).toString().trimEnd().split("\n");
  const [header, ...rows] = lines.map((line) => line.split(","));
  return Object.fromEntries(
    header.flatMap((name, column) => {
      const cells = rows.map((row) => row[column]);
      if (name === "class") return [[name, cells]];
      if (cells.every((cell) => /^\d+$/.test(cell))) return [[name, cells.map(Number)]];
      return Array.from(new Set(cells), (value) => [`${name}_${value}`, cells.map((cell) => Number(cell === value))]);
    }),
  );
}

test("Adult as it is has no larger an error than with one-hot columns", async () => {
  const runClosure = (source) => run({ training: { ...source, label: "class" }, mixture: { holdout: 0.3 } });
  const [native, oneHot] = [await runClosure({ file: FILE }), await runClosure({ data: readOneHotColumns() })];
  expect(native.provenance.features.used).toHaveLength(14);
  const [{ fractions, errors, truth }] = native.results;
  console.log({ native: errors[0], oneHot: oneHot.results[0].errors[0] });
  expect(Math.abs(fractions[0] - truth[0])).toBeLessThan(3 * errors[0]);
  expect(errors[0]).toBeLessThanOrEqual(oneHot.results[0].errors[0]);
});
