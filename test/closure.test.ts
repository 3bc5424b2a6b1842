import { createRandom, run } from "mixfit";
import { expect, test } from "vitest";

test("a closure test has binomial errors, even where each group holds an event of every class", async () => {
  const { normal } = createRandom(1, "siblings");
  const rows = Array.from({ length: 4000 }, (_, row) => row);
  const data = {
    x: rows.map((row) => 12 * (row % 2) + normal()),
    kind: rows.map((row) => "ab"[row % 2]),
    family: rows.map((row) => row >> 1),
  };
  const { results } = await run(
    {
      features: ["x"],
      training: { data, label: "kind", group: "family" },
      mixture: { holdout: 0.5, fractions: { a: 0.5, b: 0.5 } },
      estimators: { linear: { projector: "logistic" } },
    },
    { threads: 1 },
  );
  const [{ errors, events }] = results;
  expect(errors[0] / Math.sqrt(0.25 / events)).toBeCloseTo(1, 1);
});
