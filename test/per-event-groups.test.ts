import { createRandom, run } from "mixfit";
import { expect, test } from "vitest";

async function collectColumns(nights) {
  const random = createRandom(1);
  const drawValues = () => Array.from({ length: 200 }, (_, row) => random.normal() + 2 * (row % 2));
  const kind = Array.from({ length: 200 }, (_, row) => "ab"[row % 2]);
  const pipeline = {
    training: { data: { x: drawValues(), kind }, label: "kind" },
    mixture: { data: { x: drawValues(), night: kind.map((_, row) => nights[row % nights.length]) }, by: "night" },
    estimators: { linear: { projector: "logistic" } },
  };
  const columns = [];
  await run(pipeline, { threads: 1, onEvents: ({ numbers }) => void columns.push(...numbers.values()) });
  return columns;
}

test("rows whose `by` values are 4 and 4.0 get the posteriors and sWeights of their common fit", async () => {
  const expected = await collectColumns(["4"]);
  expect(expected.map((values) => values.every(Number.isFinite))).toEqual([true, true, true, true]);
  expect(await collectColumns(["4", "4.0"])).toEqual(expected);
});
