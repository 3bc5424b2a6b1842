import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sum as total } from "@mixfit/core";
import { expect, test } from "vitest";
import { readColumns, openTable } from "../../packages/sources/test/helpers.ts";

const DATA = join(import.meta.dirname, "../../../shared/data");
const expected = JSON.parse(readFileSync(join(DATA, "formats/expected.json"), "utf8"));

test.each(Object.keys(expected))("%s has its stated rows and sum", async (name) => {
  const { rows, column, columnIndex, columnCount, columns, sum, nulls, object } = expected[name];
  const table = await openTable(join(DATA, "formats", name), object ? { tree: object } : {});
  // The elements of an array are further columns, beside the branch that the reference lists.
  const names = table.columns.map((info) => info.name.split(".")[0]).filter((column) => !/\[\d+\]$/.test(column));
  expect(columns ? names : names.length).toEqual(columns ?? columnCount);
  expect(table.headerless ?? false).toBe(column === null);
  const [values] = await readColumns(table, { numbers: [column ?? columnIndex] });
  const present = values.filter((value) => !Number.isNaN(value));
  expect([values.length, values.length - present.length]).toEqual([rows, nulls]);
  expect(Math.abs(total(present) - sum)).toBeLessThanOrEqual(1e-10 * Math.abs(sum));
});

test("a jagged branch is refused by name", async () => {
  const table = await openTable(join(DATA, "formats/root/uproot-HZZ.root"));
  await expect(readColumns(table, { numbers: ["Jet_Px"] })).rejects.toThrow(/"Jet_Px" .* jagged/);
});

test.each([
  ["magic04.data", 19_020, 11, true],
  ["AlephBtag_MC_small_v2.csv", 33_968, 11, false],
  ["showers/QGSJet-proton-NPaticlesTotal.txt", 11_988, 9, true],
  ["higgs/train_sml_sig.csv", 4999, 35, false],
])("physics/%s reads as it is", async (name, rows, width, headerless) => {
  const table = await openTable(join(DATA, "physics", name));
  const numbers = table.columns.flatMap(({ type }, index) => (type === "number" ? [index] : []));
  const [first] = await readColumns(table, { numbers });
  expect([first.length, table.columns.length, table.headerless]).toEqual([rows, width, headerless]);
});
