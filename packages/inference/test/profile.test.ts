import { createRandom, type Objective } from "@mixfit/core";
import { addScaled, dot, multiplyMatrixVector } from "@mixfit/numeric";
import { expect, test } from "vitest";
import { createBinnedCost, deviance } from "../src/costs/binned.ts";
import { minimiseObjective } from "../src/objective/minimise.ts";
import { createLinearQuantity } from "../src/objective/parameters.ts";
import { addObjectives, createNormalTerm } from "../src/objective/terms.ts";
import { createTotalTerm, toYieldObjective } from "../src/objective/yields.ts";
import { computeProfileInterval } from "../src/profile/interval.ts";

const CLASSES = ["a", "b", "c"];
const SHAPES = [
  [0.5, 0.3, 0.15, 0.05],
  [0.2, 0.4, 0.3, 0.1],
  [0.05, 0.15, 0.3, 0.5],
];

const createShapeTerm = (data): Objective => ({
  parameters: [{ kind: "simplex", name: "fractions", classes: CLASSES }],
  evaluate: createBinnedCost(
    deviance,
    data,
    SHAPES,
    data.reduce((a, b) => a + b),
  ),
});

test.for([[[30, 25, 20, 25]], [[45, 15, 10, 30]], [[5, 2, 0, 0]]])(
  "intervals of %j agree with a scan of the simplex",
  ([data]) => {
    const objective = createShapeTerm(data);
    const fitted = minimiseObjective(objective);
    const accepted: number[][] = [];
    for (let i = 0; i <= 400; i++) {
      for (let j = 0; i + j <= 400; j++) {
        const point = [i / 400, j / 400, (400 - i - j) / 400];
        if (objective.evaluate(point, 0).value <= fitted.minimum.value + 4) accepted.push(point);
      }
    }
    for (const coefficients of [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0.4, 1],
    ]) {
      const values = accepted.map((point) => dot(point, coefficients));
      const request = { quantity: createLinearQuantity(coefficients), range: [0, 1] as [number, number], scale: 0.1 };
      const ends = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
      expect(computeProfileInterval(fitted, request, 2)).toEqual(ends.map((end) => expect.closeTo(end, 2)));
    }
  },
);

test("terms that share a parameter give the weighted mean, and an interval of a non-linear quantity follows it", () => {
  const parameters = [{ kind: "real", name: "x", initial: 0 }] as const;
  const terms = [
    { value: 1, error: 0.3 },
    { value: 2, error: 0.4 },
  ].map((measurement) => createNormalTerm(parameters, createLinearQuantity([1]), measurement));
  const fitted = minimiseObjective(addObjectives(terms));
  expect(fitted.minimum.point).toEqual([expect.closeTo(1.36, 8)]);
  const quantity = ([x]: readonly number[]) => ({ value: Math.exp(x), gradient: [Math.exp(x)] });
  expect(computeProfileInterval(fitted, { quantity, range: [0, Infinity], scale: 1 }, 1)).toEqual(
    [1.12, 1.6].map((x) => expect.closeTo(Math.exp(x), 3)),
  );
});

test("the objective over yields is the Poisson likelihood of the bins, with its derivatives", () => {
  const data = [30, 25, 20, 25];
  const { objective } = toYieldObjective(
    addObjectives([createShapeTerm(data), createTotalTerm(CLASSES, { weight: 100, variance: 100 })]),
  );
  const { uniform } = createRandom(1, "yields");
  const [point, step] = [CLASSES.map(() => 20 + 30 * uniform()), CLASSES.map(uniform)];
  const [own, direct] = [objective.evaluate(point, 2), createBinnedCost(deviance, data, SHAPES, 1)(point, 2)];
  expect(own.value).toBeCloseTo(direct.value, 9);
  expect(own.gradient).toEqual(direct.gradient!.map((slope) => expect.closeTo(slope, 9)));
  const difference = addScaled(
    multiplyMatrixVector(own.hessian!, step),
    multiplyMatrixVector(direct.hessian!, step),
    -1,
  );
  expect(dot(difference, difference)).toBeLessThan(1e-20);
});
