import { createRandom, features, run } from "mixfit";
import { expect, test } from "vitest";

const label = Array.from({ length: 400 }, (_, row) => row % 2);
const createBinaryValues = (size, oneCount) => Array.from({ length: size }, (_, row) => Number(row < oneCount));

test.each(["knn", "parzen"])("%s on a binary feature gives the closed-form fraction and error", async (projector) => {
  // The classes have 30% and 70% ones, and the mixture 60%, so the first fraction is 0.25.
  const x = label.map((k, row) => Number(row >> 1 < [60, 140][k]));
  const expectedError = Math.sqrt(0.24 / 400 + ((0.25 ** 2 + 0.75 ** 2) * 0.21) / 200) / 0.4;
  const { results } = await run(
    {
      training: { data: { label, x }, label: "label" },
      mixture: { data: { x: createBinaryValues(400, 240) } },
      estimators: { score: { projector }, poisson: { projector, fitter: "poisson" } },
    },
    { threads: 1 },
  );
  expect(results).toHaveLength(2);
  for (const { fractions, errors } of results) {
    expect(Math.abs(fractions[0] - 0.25)).toBeLessThan(0.03);
    expect(errors[0] / expectedError).toBeCloseTo(1, 0.6);
  }
});

test.each(["knn", "parzen"])("%s finds no information in a constant feature", async (projector) => {
  const { normal } = createRandom(1, "tied");
  const data = { label, constant: label.map(() => 7), shifted: label.map((k) => normal() + k) };
  const training = { data, label: "label" };
  const { ranking } = await features(
    { training, features: ["constant", "shifted"], estimators: { score: { projector } } },
    {},
    { threads: 1 },
  );
  expect(ranking.map(({ name }) => name)).toEqual(["shifted", "constant"]);
  expect(ranking[1].alone).toBeGreaterThan(0.25);

  const estimators = { bayes: { use: "bootstrap-bayes", projector, replicas: 20 } };
  const mixture = { data: { constant: data.constant } };
  const { results } = await run({ training, mixture, features: ["constant"], estimators }, { threads: 1 });
  expect(results[0].errors[0]).toBeGreaterThan(0.25);
});
