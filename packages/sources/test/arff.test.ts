import { expect, test } from "vitest";
import { readColumns, readTable, openTable, writeTemporaryFile } from "./helpers.ts";

const saveArff = (rows) =>
  writeTemporaryFile(`@relation r\n@attribute x numeric\n@attribute k {EU,NA}\n@data\n${rows}`, "a.arff");

test.each([
  ["1,EU\n2,EU % checked\n3,NA\n", ["EU", "EU", "NA"]],
  ["1\tEU\r\n2 \t EU\r\n3\tNA", ["EU", "EU", "NA"]],
  ["1 EU%it's {5}\n\n  % note\n2, EU,\n3,?\n", ["EU", "EU", ""]],
  [`1,'5% {2}'\n2,"a,\\"b"\n3,'?'\n`, ["5% {2}", 'a,"b', "?"]],
])("%j", async (rows, k) => {
  expect(await readTable(saveArff(rows))).toEqual({ x: [1, 2, 3], k });
});

test.each([
  ["1,EU,{5}\n2,NA\n3 EU { 0.25 } % note\n", [5, 1, 0.25]],
  [`${"1,EU\n".repeat(250_000)}2,NA,{3}\n`, [1, 1, 3]],
])("instance weights are a column, in which a row without one has 1 (%#)", async (rows, expected) => {
  const [weights] = await readColumns(await openTable(saveArff(rows)), { numbers: ["instance_weight"] });
  expect(weights.slice(-3)).toEqual(expected);
});

test("instance weights are the table's weights", async () => {
  expect((await openTable(saveArff("1,EU,{5}\n"))).weight).toBe("instance_weight");
});

test.each([
  ["1,EU\n2\n", /line 6: this row has 1 value, but the header declares 2/],
  ["1,EU,5\n", /line 5: this row has 3 values/],
  ["1,'EU\n2,NA'\n", /line 5: a quote or a brace does not close/],
  ["one,EU\n", /line 5, column "x": "one" is not a number/],
  ["1,EU,{heavy}\n", /line 5: the instance weight "heavy"/],
  ["1,EU,{2},3\n", /line 5: an instance weight .* must end its row/],
  ["{0 1},{2}\n", /line 5: sparse/],
])("%j is refused", async (rows, message) => {
  const table = await openTable(saveArff(rows));
  await expect(readColumns(table, { numbers: table.columns.length > 2 ? [0, 2] : [0] })).rejects.toThrow(message);
});
